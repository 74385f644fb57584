package asyncapi

import (
	"cmp"
	"slices"
	"strings"

	"apigenie/asyncapi/internal/schema"
	"apigenie/asyncapi/internal/tree"
	"apigenie/internal/diag"
	"apigenie/internal/value"
)

// Lint returns the document's own faults: references that lead nowhere, schemas that cannot be used, and examples
// that break their schema. What we cannot check, through no fault of the document's, is a warning.
func (d *Document) Lint() diag.List {
	d.mu.Lock()
	for _, entry := range d.get(d.root, "components", "messages").Members() {
		d.message(entry, "components")
	}
	d.faults.Add(d.resolver.BrokenReferences(d.root)...)
	messages := make([]*Message, 0, len(d.messages))
	for _, m := range d.messages {
		messages = append(messages, m)
	}
	findings := d.lintSchemaExamples()
	d.mu.Unlock()

	for _, m := range messages {
		if fault := m.Unchecked(); fault != nil {
			findings.Add(fault)
		}
		for _, example := range m.examples() {
			findings.Add(example.violations(m)...)
		}
	}
	for _, c := range d.Channels {
		if c.isTemplate() {
			c.template()
		}
	}
	d.mu.Lock()
	findings.Add(d.faults...)
	d.mu.Unlock()

	for i, f := range findings {
		if findings[i] = diag.From(f, ""); f.Code == "feature.unsupported" {
			findings[i].Severity, findings[i].Code, findings[i].Hint = diag.Warning, CodeUnchecked, "a record that needs this message fails"
		}
	}
	slices.SortFunc(findings, func(a, b *diag.Finding) int {
		return cmp.Or(strings.Compare(a.Span.File(), b.Span.File()), cmp.Compare(a.Span.Start, b.Span.Start), strings.Compare(a.Message, b.Message))
	})
	return slices.CompactFunc(findings, func(a, b *diag.Finding) bool { return a.Span == b.Span && a.Message == b.Message })
}

// lintSchemaExamples only warns, since documents use a schema's examples loosely.
func (d *Document) lintSchemaExamples() (findings diag.List) {
	for _, n := range d.get(d.root, "components", "schemas").Members() {
		examples := n.Get("examples").Items()
		if len(examples) == 0 {
			continue
		}
		s, err := d.schemas.Compile(n)
		for i := 0; i < len(examples) && err == nil; i++ {
			if violations, _ := s.Validate(examples[i].Value()); len(violations) > 0 {
				finding := diag.Errorf("spec.example", "in an example of %s, %s %s", n.Key, cmp.Or(violations[0].Pointer, "the value"), violations[0].Problem)
				finding.Rule = violations[0].Rule.Span()
				findings.Add(finding.At(examples[i].Span()).WithSeverity(diag.Warning))
			}
		}
	}
	return findings
}

// example is one of a message's examples. A nil part is not given.
type example struct {
	name             string
	payload, headers *tree.Node
}

// examples reads the message's examples. One of another shape than the specification's is left out.
func (m *Message) examples() []example {
	var examples []example
	for _, n := range m.rules().node.Get("examples").Items() {
		if n.Get("payload") != nil || n.Get("headers") != nil {
			examples = append(examples, example{cmp.Or(n.Get("name").Text(), n.Get("summary").Text()), n.Get("payload"), n.Get("headers")})
		}
	}
	return examples
}

// payloadValue is the example's payload. Some authors write a JSON payload as a string.
func (e example) payloadValue(r *rules) any {
	v := e.payload.Value()
	if text, ok := v.(string); ok && r.refusesPayload(v) {
		if parsed, err := value.Parse([]byte(text)); err == nil {
			return parsed
		}
	}
	return v
}

func (r *rules) refusesPayload(v any) bool {
	return r.payload != nil && !r.payload.Accepts(v) || r.typedPayload != nil && r.typedPayload.Misfit(v) != nil
}

// headerValues is the example's headers, which may also be written as a string of JSON, or nil.
func (e example) headerValues() *value.Object {
	v := e.headers.Value()
	if text, ok := v.(string); ok {
		v, _ = value.Parse([]byte(text))
	}
	headers, _ := v.(*value.Object)
	return headers
}

func (e example) violations(m *Message) diag.List {
	var findings diag.List
	report := func(what string, n *tree.Node, pointer, problem string, rule diag.Span) {
		for _, token := range tree.PointerTokens(pointer) {
			n = cmp.Or(n.Child(token), n)
		}
		finding := diag.Errorf("spec.example", "in an example of %s, %s %s", m.Name, strings.TrimSpace(what+" "+pointer), problem)
		finding.Rule, finding.Pointer = rule, pointer
		findings.Add(finding.At(n.Span()).WithHint("correct the example or the schema"))
	}
	check := func(what string, s *schema.Schema, n *tree.Node, v any) {
		if s == nil || n == nil {
			return
		}
		violations, _ := s.Validate(v) // one that cannot be checked is not known to be wrong
		for _, violation := range violations {
			report(what, n, violation.Pointer, violation.Problem, violation.Rule.Span())
		}
	}
	r := m.rules()
	check("payload", r.payload, e.payload, e.payloadValue(r))
	if r.typedPayload != nil && e.payload != nil {
		if misfit := r.typedPayload.Misfit(e.payloadValue(r)); misfit != nil {
			report("payload", e.payload, misfit.Pointer, misfit.Problem, r.typedPayload.Span(misfit.Pointer))
		}
	}
	if given := e.headerValues(); given != nil && r.headers != nil {
		headers, _ := readHeaders(r.headers, headersOf(given)) // as bytes, in which 12345 is also a string
		check("headers", r.headers, e.headers, headers)
	} else {
		check("headers", r.headers, e.headers, e.headers.Value())
	}
	return findings
}
