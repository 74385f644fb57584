package value

import (
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"
)

const maxDepth = 1000

// IsJSON reports whether data is one JSON value.
func IsJSON(data []byte) bool { return json.Valid(data) && utf8.Valid(data) }

// Parse reads strict JSON. Of repeated keys the last counts. A syntax error is a *json.SyntaxError.
func Parse(data []byte) (any, error) {
	if !json.Valid(data) {
		return nil, json.Unmarshal(data, new(json.RawMessage))
	}
	if !utf8.Valid(data) {
		return nil, errors.New("it is not UTF-8")
	}
	r := reader{text: string(data)}
	v := r.value(0)
	if r.tooDeep {
		return nil, fmt.Errorf("it is nested more than %d levels deep", maxDepth)
	}
	return v, nil
}

// reader builds the values of a text that encoding/json has already found valid. Its strings share one copy
// of that text, where jsontext's decoder would allocate each.
type reader struct {
	text    string
	pos     int
	tooDeep bool
}

// peek skips to the next token. Valid text needs no check of its separators.
func (r *reader) peek() byte {
	for {
		if c := r.text[r.pos]; c > ' ' && c != ',' && c != ':' {
			return c
		}
		r.pos++
	}
}

func (r *reader) value(depth int) any {
	r.tooDeep = r.tooDeep || depth > maxDepth
	switch r.peek() {
	case '{':
		object := &Object{members: make([]member, 0, 4)}
		for r.pos++; r.peek() != '}'; {
			object.Set(r.string(), r.value(depth+1))
		}
		r.pos++
		return object
	case '[':
		items := []any{}
		for r.pos++; r.peek() != ']'; {
			items = append(items, r.value(depth+1))
		}
		r.pos++
		return items
	case '"':
		return r.string()
	}
	start := r.pos
	for r.pos < len(r.text) && r.text[r.pos] > ' ' && r.text[r.pos] != ',' && r.text[r.pos] != ']' && r.text[r.pos] != '}' {
		r.pos++
	}
	switch word := r.text[start:r.pos]; word {
	case "null":
		return nil
	case "true", "false":
		return word == "true"
	default:
		return Number(word)
	}
}

func (r *reader) string() string {
	start, escaped := r.pos, false
	for r.pos++; r.text[r.pos] != '"'; r.pos++ {
		if r.text[r.pos] == '\\' {
			escaped = true
			r.pos++
		}
	}
	r.pos++
	if !escaped {
		return r.text[start+1 : r.pos-1]
	}
	text, _ := jsontext.AppendUnquote(nil, r.text[start:r.pos]) // half a surrogate pair becomes U+FFFD
	return string(text)
}

// JSON writes v on one line.
func JSON(v any) string { return string(AppendJSON(nil, v)) }

// AppendJSON appends v to dst as compact JSON.
func AppendJSON(dst []byte, v any) []byte {
	switch v := v.(type) {
	case nil:
		return append(dst, "null"...)
	case bool:
		return strconv.AppendBool(dst, v)
	case Number:
		return append(dst, v...)
	case []any:
		dst = append(dst, '[')
		for i, item := range v {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = AppendJSON(dst, item)
		}
		return append(dst, ']')
	case *Object:
		dst = append(dst, '{')
		for i := range v.Len() {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = append(appendQuoted(dst, v.members[i].key), ':')
			dst = AppendJSON(dst, v.members[i].value)
		}
		return append(dst, '}')
	case string, Binary:
		return appendQuoted(dst, Text(v))
	default:
		panic(fmt.Sprintf("value: %T is not a JSON value", v))
	}
}

func appendQuoted(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // what is not UTF-8 becomes U+FFFD
	return dst
}

// Escape is text as it stands between the quotes of a JSON string.
func Escape(text string) string {
	var buffer [128]byte
	quoted := appendQuoted(buffer[:0], text)
	if inner := quoted[1 : len(quoted)-1]; string(inner) != text {
		return string(inner)
	}
	return text
}

// MarshalJSON lets encoding/json write an object in its order.
func (o *Object) MarshalJSON() ([]byte, error) { return AppendJSON(nil, o), nil }

// MarshalJSON writes the hex form.
func (b Binary) MarshalJSON() ([]byte, error) { return AppendJSON(nil, b), nil }
