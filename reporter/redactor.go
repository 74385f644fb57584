package reporter

import (
	"maps"
	"math"
	"slices"
	"strings"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/secret"
	"apigenie/internal/value"
)

// Redactor makes the masked copies from which all output is written. Texts are masked whole, before anything shortens
// or encodes them. With no Secrets it masks nothing.
type Redactor struct {
	Secrets *secret.Set
}

const everyRecord = math.MaxInt

// learn registers what a result holds under a secret's name, which may turn up later under another.
func (r Redactor) learn(result *event.Result) {
	r.Secrets.LearnText(result.URL)
	r.Secrets.LearnText(string(result.Body))
	for _, h := range result.Headers {
		r.Secrets.Learn(h.Name, h.Value)
	}
	for _, record := range slices.Concat(result.Sent, result.Records) {
		for _, h := range record.Headers {
			r.Secrets.Learn(h.Name, string(h.Value))
		}
		r.Secrets.LearnValue("", record.DecodedValue().Value)
	}
	if response := result.Response; response != nil {
		for name, values := range response.Headers {
			for _, text := range values {
				r.Secrets.LearnValue(name, text)
			}
		}
		r.Secrets.LearnValue("", response.Body)
	}
}

// region copies a result, with up to limit of its records each way.
func (r Redactor) region(result *event.Result, limit int) Region {
	if result.Unlogged {
		result = withoutContent(result)
	}
	region := Region{
		Iteration: result.Iteration, Attempts: result.Attempts, Unlogged: result.Unlogged,
		File: result.File, Line: result.Line, Name: r.Secrets.Mask(result.Name), Method: result.Method, URL: r.Secrets.Mask(result.URL),
		Unlisted: result.Unlisted.Read + result.Unlisted.Sent, StandIn: result.StandIn, Status: result.Status, DurationMs: float64(result.Duration.Microseconds()) / 1000,
		Sent: r.records(result, result.Sent, limit), Records: r.records(result, result.Records, limit), Findings: r.Findings(result.Findings),
	}
	if response := result.Response; response != nil && limit > 0 {
		region.Response = &Response{Status: response.Status, Headers: &value.Object{}, Body: r.Secrets.MaskValue("", response.Body)}
		for _, name := range slices.Sorted(maps.Keys(response.Headers)) {
			region.Response.Headers.Set(strings.ToLower(r.Secrets.Mask(name)), r.Secrets.MaskField(name, strings.Join(response.Headers[name], ", ")))
		}
	}
	return region
}

// withoutContent copies a result without its bodies and records, or what its findings quote of them.
func withoutContent(result *event.Result) *event.Result {
	bare := *result
	bare.Body, bare.Sent, bare.Records, bare.Findings = nil, nil, nil, nil
	if response := result.Response; response != nil {
		bare.Response = &event.Response{Status: response.Status, Headers: response.Headers}
	}
	for _, original := range result.Findings {
		f := *original
		if strings.HasPrefix(f.Code, "message.") {
			f.Message = "a record does not fit the contract"
		} else if strings.HasPrefix(f.Code, "script.") && f.Severity == diag.Error {
			f.Message = "a script failed"
		}
		if f.Literal.IsZero() || strings.Contains(f.Literal.Text(), "{{") { // it may have been filled in from a body
			f.Expected = ""
		}
		if f.Actual != "" || len(f.Details) > 0 || f.Message != original.Message {
			f.Actual, f.Details, f.Hint = "", nil, "@no-log hides the values"
		}
		bare.Findings.Add(&f)
	}
	return &bare
}

func (r Redactor) records(result *event.Result, records []*codec.Record, limit int) []*value.Object {
	objects := make([]*value.Object, min(len(records), limit))
	for i := range objects {
		objects[i] = records[i].Object()
		for _, field := range []string{"topic", "key", "headers", "value"} {
			v, _ := objects[i].Get(field)
			objects[i].Set(field, r.Secrets.MaskValue("", v))
		}
		if message, ok := result.Matches[records[i]]; ok {
			objects[i].Set("message", message)
		}
	}
	return objects
}

func (r Redactor) header(h event.Header) string {
	if h.Secret && r.Secrets != nil {
		return h.Name + ": " + secret.Redacted
	}
	return r.Secrets.Mask(h.Name) + ": " + r.Secrets.MaskField(h.Name, h.Value)
}

// Findings copies findings. The result is never nil.
func (r Redactor) Findings(findings diag.List) []Finding {
	copies := make([]Finding, len(findings))
	for i, f := range findings {
		copies[i] = r.finding(f)
	}
	return copies
}

func (r Redactor) finding(f *diag.Finding) Finding {
	// What a secret field is compared with is a secret too, even if it has not been seen as one.
	mask := r.Secrets.Mask
	if literal := f.Literal.Text(); r.Secrets != nil && literal != "" && secret.IsName(f.Subject) {
		mask = func(text string) string {
			if before, ok := strings.CutSuffix(strings.TrimRight(text, " \t"), literal); ok {
				text = before + secret.Redacted
			}
			return r.Secrets.Mask(text)
		}
	}
	out := Finding{
		Severity: f.Severity.String(), Code: f.Code, headline: mask(f.Message), Hint: mask(f.Hint), Pointer: mask(f.Pointer),
		Expected: f.Expected, Actual: f.Actual, Place: place(f.Span, r.Secrets.MaskLine),
	}
	if !f.Literal.IsZero() || f.Code != "assert.failed" {
		out.Expected = r.Secrets.MaskField(f.Subject, f.Expected)
	}
	if actual, err := value.Parse([]byte(f.Actual)); err == nil {
		out.Actual = value.JSON(r.Secrets.MaskValue(f.Subject, actual))
	} else { // it is nested too deeply, or is the word for nothing
		out.Actual = r.Secrets.Mask(f.Actual)
	}
	whole := []string{out.headline}
	if out.Expected != "" {
		whole = append(whole, "expected "+out.Expected)
	}
	if out.Actual != "" {
		whole = append(whole, "got "+clip(out.Actual, wideLine))
	}
	for _, detail := range f.Details {
		out.Details = append(out.Details, r.Secrets.Mask(detail))
		whole = append(whole, clip(out.Details[len(out.Details)-1], wideLine))
	}
	if !f.Rule.IsZero() {
		rule := place(f.Rule, r.Secrets.Mask)
		out.Rule, whole = &rule, append(whole, "see "+rule.String())
	}
	if out.Message = strings.Join(whole, "; "); out.Hint != "" {
		out.Message += " (" + out.Hint + ")"
	}
	return out
}

func place(span diag.Span, mask func(string) string) Place {
	if span.IsZero() {
		return Place{}
	}
	line := span.LineText()
	p := Place{File: span.File(), Line: span.Line(), Column: span.Column(), Source: mask(line)}
	from := span.Start - span.LineStart()
	if p.Source == line {
		p.from, p.to = from, min(max(span.End-span.LineStart(), from+1), len(line)+1)
	}
	if len(p.Source) > wideLine { // a document on one line, say
		start := min(max(p.from-wideLine/10, 0), len(p.Source))
		p.Source = clip(strings.ToValidUTF8(p.Source[start:], ""), wideLine)
		p.from, p.to = 0, 0
	}
	return p
}
