// Package value is JSON as users wrote it: numbers keep every digit, and objects keep the order of their keys.
//
// A value is nil, a bool, a string, a Number, a Binary, a []any or an *Object.
package value

import (
	"encoding/hex"
	"slices"
	"unicode"
	"unicode/utf8"
)

// Binary is bytes that are not text. It reads as "0x" and hex, and can be sent again unchanged.
type Binary string

func (b Binary) String() string { return "0x" + hex.EncodeToString([]byte(b)) }

// OfBytes is nil for nil, a string for printable UTF-8, and otherwise a Binary.
func OfBytes(data []byte) any {
	switch {
	case data == nil:
		return nil
	case printable(data):
		return string(data)
	default:
		return Binary(data)
	}
}

func printable(data []byte) bool {
	for _, r := range string(data) {
		if unicode.IsControl(r) && r != '\t' && r != '\n' && r != '\r' {
			return false
		}
	}
	return utf8.Valid(data)
}

// Text is a string as it stands, and any other value as JSON.
func Text(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case Number:
		return string(v)
	case Binary:
		return v.String()
	default:
		return JSON(v)
	}
}

// Kind names the value's JSON type.
func Kind(v any) string {
	switch v.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case Number:
		return "number"
	case []any:
		return "array"
	case *Object:
		return "object"
	default:
		return "string"
	}
}

// Equal compares as JSON does: numbers by their exact value, and objects whatever the order of their keys.
func Equal(a, b any) bool {
	if Kind(a) != Kind(b) {
		return false
	}
	switch a := a.(type) {
	case Number:
		return Compare(a, b.(Number)) == 0
	case []any:
		return slices.EqualFunc(a, b.([]any), Equal)
	case *Object:
		other := b.(*Object)
		for key, member := range a.All() {
			if twin, ok := other.Get(key); !ok || !Equal(member, twin) {
				return false
			}
		}
		return a.Len() == other.Len()
	default:
		return Text(a) == Text(b)
	}
}

// Walk calls f with each scalar of v, and the key of the nearest object member that holds it.
func Walk(v any, key string, f func(key string, scalar any)) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			Walk(item, key, f)
		}
	case *Object:
		for name, member := range v.All() {
			Walk(member, name, f)
		}
	default:
		f(key, v)
	}
}
