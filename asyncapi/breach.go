package asyncapi

import (
	"slices"
	"strings"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/value"
	"apigenie/internal/wire"
)

// Breach is a record that breaks exactly one rule of a message.
type Breach struct {
	Record *wire.Message
	// Problem says which: "payload /sku is required".
	Problem string
}

// ruleKinds groups the keywords of which one breach is enough. Any other keyword is a kind of its own.
var ruleKinds = map[string]string{
	"const": "enum", "minimum": "bounds", "maximum": "bounds", "exclusiveMinimum": "bounds", "exclusiveMaximum": "bounds",
	"minLength": "size", "maxLength": "size", "minItems": "size", "maxItems": "size",
}

// Breaches changes a valid record so that it fits none of the contract's candidates for q: once for each kind of
// rule that the payload has, once in the headers, and once in the key. With an Avro or Protobuf schema, the
// breach is bytes that do not decode. The records are unframed.
func (c *Contract) Breaches(u Use, valid *wire.Message, q Query) []Breach {
	var breaches []Breach
	var kinds []string
	q.Unframed = true
	try := func(kind string, change func(*wire.Message)) {
		if slices.Contains(kinds, kind) {
			return
		}
		m := valid.Detach()
		if change(m); m.Key == nil && u.Channel.Compacted { // the broker would refuse it
			return
		}
		own, verdict := u.findings(m), c.Check(codec.Default.Record(m), q)
		isCaught := len(verdict.Findings) > 0 && !slices.ContainsFunc(verdict.Findings, func(f *diag.Finding) bool { return !IsViolation(f) })
		if _, unaddressed := verdict.ReplyTo(codec.Default.Record(m)); len(own) == 1 && isCaught && unaddressed == nil {
			problem := strings.TrimSuffix(own[0].Message, " ("+u.Message.Name+")")
			breaches, kinds = append(breaches, Breach{m, problem}), append(kinds, kind)
		}
	}
	r, f := u.Message.rules(), judge(codec.Default.Record(valid), u)
	if r.payload != nil {
		for mutant, broken := range r.payload.Mutants(f.payload) {
			kind, grouped := ruleKinds[broken.Keyword]
			if !grouped {
				kind = broken.Keyword
			}
			try(kind, func(m *wire.Message) { m.Value = r.encode(mutant) })
		}
	}
	if r.typedPayload != nil {
		for _, data := range undecodable(valid.Value) {
			try(CodePayload, func(m *wire.Message) { m.Value = data })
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
		for mutant := range r.key.Mutants(f.key) {
			try(CodeKey, func(m *wire.Message) { m.Key = bytesOf(mutant) })
		}
		try(CodeKey, func(m *wire.Message) { m.Key = nil })
	}
	if r.typedKey != nil {
		for _, data := range undecodable(valid.Key) {
			try(CodeKey, func(m *wire.Message) { m.Key = data })
		}
	}
	return breaches
}

// undecodable offers a number that never ends, alone and after valid bytes. It is not text, so no run encodes it.
func undecodable(valid []byte) [][]byte {
	return [][]byte{{0xff}, slices.Concat(valid, []byte{0xff})}
}
