package assert

import (
	"bytes"
	"strings"

	"apigenie/internal/codec"
	"apigenie/internal/value"
)

// needle is text that a JSON value must hold for body PATH == VALUE to be true of it, or nil if there is none.
// Looking for it spares parsing nearly every record of a long backlog.
func (a *Assertion) needle(expected *operand) []byte {
	if a.subject != Body || !a.looksInside() || a.operator.Names[0] != "==" || a.count || a.path.Many() || a.path.LastKey() == "length" {
		return nil
	}
	switch expected.json.(type) {
	case []any, *value.Object:
		return nil
	case value.Number:
		if strings.ContainsAny(expected.text, ".eE") {
			return nil
		}
		return []byte(strings.Trim(expected.text, "-0"))
	default:
		return []byte(expected.text)
	}
}

// ruledOut reports whether a record certainly fails the test. Escapes and exponents can spell the same value in
// other bytes, so a record that has them is parsed.
func (b Bound) ruledOut(record *codec.Record) bool {
	if b.expected == nil || len(b.expected.needle) == 0 || !record.IsPlain() {
		return false
	}
	data := record.Value
	return !bytes.Contains(data, b.expected.needle) && bytes.IndexByte(data, '\\') < 0 && !hasFractionWithExponent(data)
}

func hasFractionWithExponent(data []byte) bool {
	for found := true; found; {
		_, data, found = bytes.Cut(data, []byte("."))
		if rest := bytes.TrimLeft(data, "0123456789"); len(rest) < len(data) && len(rest) > 0 && rest[0]|0x20 == 'e' {
			return true
		}
	}
	return false
}
