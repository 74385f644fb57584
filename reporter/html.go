package reporter

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"strings"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/value"
)

//go:embed report.css
var stylesheet string

// htmlRecords bounds the records that the page shows for one region, each way. The JSON report has them all.
const htmlRecords = 200

// markup builds the page. html/template would do, but it calls methods by name, which stops the linker from dropping
// any unused method: 8 MB more binary.
type markup struct{ bytes.Buffer }

// tags is HTML that is written out in this file.
type tags string

// put writes tags with a %s for each value. Every value is escaped, and stands as text or in a quoted attribute.
func (m *markup) put(format tags, values ...any) {
	for i, v := range values {
		lines := strings.Split(clip(fmt.Sprint(v), 50*wideLine), "\n")
		for j, line := range lines {
			lines[j] = printable(strings.TrimSuffix(line, "\r"))
		}
		// A line that starts with :: would be a workflow command, if the page went to a log of GitHub Actions.
		values[i] = strings.ReplaceAll(html.EscapeString(strings.Join(lines, "\n")), "::", "&#58;:")
	}
	fmt.Fprintf(m, string(format)+"\n", values...)
}

// putIf leaves out what has no text.
func (m *markup) putIf(format tags, text string) {
	if text != "" {
		m.put(format, text)
	}
}

func newDocument(title string) *markup {
	m := &markup{}
	m.put(`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>%s</title>`, title)
	m.WriteString("<style>\n" + stylesheet + "</style>\n")
	return m
}

// writeHTML writes one page that needs no script and fetches nothing.
func writeHTML(w io.Writer, report *Report) error {
	s := report.Summary
	m := newDocument(fmt.Sprintf("apigenie: %d of %d passed", s.Passed, s.Total()))
	m.put(`<h1>apigenie</h1><p class="counts">`)
	for i, count := range []int{s.Passed, s.Failed, s.Errors, s.Skipped} {
		class, label := []string{"passed", "failed", "error", "skipped"}[i], []string{"passed", "failed", "with errors", "skipped"}[i]
		if count > 0 {
			m.put(`<span class="%s">%s %s</span>`, class, count, label)
		} else if i < 2 {
			m.put(`<span class="dim">0 %s</span>`, label)
		}
	}
	m.put(`</p><p class="dim">%s, in %s</p>`, report.began.UTC().Format("2006-01-02 15:04:05 UTC"), formatDuration(report.duration))
	for i, region := range report.Regions {
		if i == 0 || region.File != report.Regions[i-1].File {
			m.put(`<h2>%s</h2>`, cmp.Or(region.File, "The run"))
		}
		m.region(region, false)
	}
	if report.Coverage != nil {
		m.coverage(report.Coverage)
	}
	_, err := m.WriteTo(w)
	return err
}

// Panel is the page for an editor's side panel: the regions alone, each unfolded.
func Panel(report *Report) string {
	m := newDocument("apigenie")
	m.put(`<body class="panel">`)
	for _, region := range report.Regions {
		m.region(region, true)
	}
	return m.String()
}

func (m *markup) region(r Region, unfolded bool) {
	open, took := "", formatDuration(time.Duration(r.DurationMs*float64(time.Millisecond)))
	if unfolded || r.Status == event.Failed || r.Status == event.Errored {
		open = " open"
	}
	switch reason := r.skipReason(); {
	case reason != nil:
		took = reason.headline
	case r.StandIn:
		took = "stand-in"
	case r.Attempts > 0:
		took = diag.Count(r.Attempts, "attempt") + ", " + took
	}
	m.put(`<details%s><summary><span class="tag %s">%[2]s</span> %s <span class="dim">%s</span></summary><div>`, open, r.Status, r.Title(), took)
	if r.Method != "" {
		m.put(`<p class="dim"><code>%s %s</code>, line %s</p>`, r.Method, r.URL, r.Line)
	}
	for _, f := range r.Findings {
		m.finding(f)
	}
	m.records("Sent", r.Sent)
	m.records("Read", r.Records)
	if r.Response != nil {
		m.put(`<h3>Response %s</h3><dl>`, r.Response.Status)
		m.headers(r.Response.Headers)
		m.put(`</dl>`)
	}
	if r.Unlogged {
		m.put(`<p class="dim">@no-log leaves out its bodies and records</p>`)
	} else if r.Response != nil {
		m.putIf(`<pre>%s</pre>`, pretty(r.Response.Body))
	}
	m.put(`</div></details>`)
}

func (m *markup) finding(f Finding) {
	if f.isLog() {
		m.put(`<pre><span class="dim">log </span>%s</pre>`, f.headline)
		return
	}
	m.put(`<div class="finding %s"><span class="tag">%[1]s %s</span><p>%s</p>`, f.Severity, f.Code, f.headline)
	if f.Line > 0 {
		m.put(`<pre><span class="dim">%s | </span>%s</pre>`, f.Line, f.Source)
	}
	m.put(`<dl>`)
	m.putIf(`<dt>expected</dt><dd><code>%s</code></dd>`, f.Expected)
	m.putIf(`<dt>actual</dt><dd><code>%s</code></dd>`, f.Actual)
	if f.Rule != nil {
		m.put(`<dt>contract</dt><dd>%s:%s <code>%s</code></dd>`, f.Rule.File, f.Rule.Line, strings.TrimSpace(f.Rule.Source))
	}
	m.put(`</dl>`)
	for _, detail := range f.Details {
		m.put(`<p class="dim">%s</p>`, detail)
	}
	m.putIf(`<p>Hint: %s</p>`, f.Hint)
	m.put(`</div>`)
}

func (m *markup) records(heading string, records []*value.Object) {
	if len(records) > 0 {
		m.put(`<h3>%s</h3>`, heading)
	}
	for _, object := range records[:min(len(records), htmlRecords)] {
		r := viewOf(object)
		m.put(`<div class="record"><p><code>%s</code> <b>%s</b></p><dl><dt>key</dt><dd><code>%s</code></dd>`, r.where, r.message, pretty(r.key))
		m.headers(r.headers)
		if m.put(`</dl>`); r.tombstone {
			m.put(`<p class="dim">tombstone</p></div>`)
		} else {
			m.put(`<pre>%s</pre></div>`, pretty(r.value))
		}
	}
	if len(records) > htmlRecords {
		m.put(`<p class="dim">and %s more, which the JSON report has</p>`, len(records)-htmlRecords)
	}
}

func (m *markup) headers(headers *value.Object) {
	for name, v := range headers.All() {
		m.put(`<dt>%s</dt><dd><code>%s</code></dd>`, name, value.Text(v))
	}
}

func (m *markup) coverage(c *event.Coverage) {
	m.put(`<h2>Contract coverage</h2><p>%s</p><div class="bar"><span class="covered" style="flex: %s"></span>`+
		`<span class="mocked" style="flex: %s"></span><i style="flex: %s"></i></div><table>`, coverageLine(c), c.Covered, c.Mocked, c.Total-c.Covered-c.Mocked)
	for _, operation := range c.Operations {
		m.put(`<tbody><tr><th colspan="3">%s <span class="dim">%s on %s</span></th></tr>`, operation.ID, operation.Action, operation.Channel)
		for _, message := range operation.Messages {
			if m.put(`<tr><td>%s`, message.Name); message.Reply {
				m.put(`<span class="dim">reply</span>`)
			}
			m.put(`</td><td class="dim">%s ×</td><td class="tag %s">%[2]s</td></tr>`, message.Records, message.Status)
		}
		m.put(`</tbody>`)
	}
	m.put(`</table>`)
}

// pretty indents JSON, and leaves text as it is.
func pretty(v any) string {
	text := value.Text(v)
	var indented bytes.Buffer
	if kind := value.Kind(v); (kind == "object" || kind == "array") && json.Indent(&indented, []byte(text), "", "  ") == nil {
		return indented.String()
	}
	return text
}
