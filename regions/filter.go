package regions

import (
	"apigenie/assert"
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// Filter is some @where tests. It is not safe for concurrent use.
type Filter struct {
	codecs codec.Codecs
	tests  []assert.Bound
	// Unjudged counts the records that did not pass because they lack the form that a test looks into.
	Unjudged int64
}

// Where compiles tests, of which a record must pass all.
func (r *Remote) Where(tests []string) (_ *Filter, findings diag.List) {
	filter := &Filter{codecs: r.Codecs}
	for _, text := range tests {
		source := &diag.Source{Name: "--where", Text: text}
		test, mistakes := assert.Compile(source.Span(0, len(text)).Trim(), assert.OnRecord)
		if findings.Add(mistakes...); test == nil {
			continue
		}
		bound, err := test.Bind(r.scope)
		if filter.tests = append(filter.tests, bound); err != nil {
			findings.Add(diag.From(err, "usage"))
		}
	}
	return filter, findings
}

// Passes reports whether a message passes every test.
func (f *Filter) Passes(m *wire.Message) bool {
	if len(f.tests) == 0 {
		return true
	}
	record := f.codecs.Record(m)
	for _, test := range f.tests {
		if !test.Passes(record) {
			if m.Value != nil && test.CannotJudge(record) {
				f.Unjudged++
			}
			return false
		}
	}
	return true
}
