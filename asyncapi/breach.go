package asyncapi

import (
	"slices"

	"apigenie/asyncapi/internal/schema"
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/value"
	"apigenie/internal/wire"
)

// Breach is a record that breaks exactly one rule of a message.
type Breach struct {
	Record  *wire.Message
	Finding *diag.Finding
}

// ruleKinds groups the keywords of which one breach is enough. Any other keyword is a kind of its own.
var ruleKinds = map[string]string{
	"const": "enum", "minimum": "bounds", "maximum": "bounds", "exclusiveMinimum": "bounds", "exclusiveMaximum": "bounds",
	"minLength": "size", "maxLength": "size", "minItems": "size", "maxItems": "size",
}

// Breaches changes a valid record so that it fits none of the contract's candidates for q: once for each kind of
// rule that the payload has, once in the headers, and once in the key.
func (c *Contract) Breaches(u Use, valid *wire.Message, q Query) []Breach {
	var breaches []Breach
	var kinds []string
	try := func(kind string, change func(*wire.Message)) {
		if slices.Contains(kinds, kind) {
			return
		}
		m := valid.Detach()
		change(m)
		own, verdict := u.findings(m), c.Check(codec.Default.Record(m), q)
		isCaught := len(verdict.Findings) > 0 && !slices.ContainsFunc(verdict.Findings, func(f *diag.Finding) bool { return !IsViolation(f) })
		if _, unaddressed := verdict.ReplyTo(codec.Default.Record(m)); len(own) == 1 && isCaught && unaddressed == nil {
			breaches, kinds = append(breaches, Breach{m, own[0]}), append(kinds, kind)
		}
	}
	r, f := u.Message.rules(), judge(codec.Default.Record(valid), u, nil)
	if r.payload != nil {
		for mutant, broken := range r.payload.Mutants(f.payload) {
			kind, grouped := ruleKinds[broken.Keyword]
			if !grouped {
				kind = broken.Keyword
			}
			try(kind, func(m *wire.Message) { m.Value = r.encode(mutant) })
		}
	}
	if r.headers != nil {
		for mutant := range r.headers.Mutants(f.headers) {
			if headers, ok := mutant.(*value.Object); ok {
				try(CodeHeaders, func(m *wire.Message) { m.Headers = headersOf(headers) })
			}
		}
	}
	if r.key != nil {
		for mutant := range r.key.Mutants(r.key.FromBytes(valid.Key)) {
			try(CodeKey, func(m *wire.Message) { m.Key = bytesOf(mutant) })
		}
		try(CodeKey, func(m *wire.Message) { m.Key = nil })
	}
	return breaches
}

// Tag is a place where a message has a constant value, and others have not.
type Tag struct {
	Location *Location
	Value    any
}

// Tags lists the constants in a valid record of the message that rule out other candidates: first those that rule
// out the most, and of these the ones that the message requires.
func (u Use) Tags(valid *wire.Message, candidates []Use) []Tag {
	const maxPlaces = 200
	r, f := u.Message.rules(), judge(codec.Default.Record(valid), u, nil)
	var tags []Tag
	worth := map[*Location]int{}
	for _, inHeader := range []bool{false, true} {
		root, rules := f.payload, r.payload
		if inHeader {
			root, rules = f.headers, r.headers
		}
		for _, path := range schema.Paths(root, maxPlaces)[1:] {
			l := &Location{InHeader: inHeader, Path: path}
			v, _ := schema.At(root, path)
			if !l.schemaIn(u).Pinned() {
				continue
			}
			for _, other := range candidates {
				if other.Message != u.Message && !l.schemaIn(other).Accepts(v) {
					worth[l] += 2
				}
			}
			if worth[l] == 0 {
				continue
			}
			if tags = append(tags, Tag{l, v}); rules.Requires(root, path) {
				worth[l]++
			}
		}
	}
	slices.SortStableFunc(tags, func(a, b Tag) int { return worth[b.Location] - worth[a.Location] })
	return tags
}
