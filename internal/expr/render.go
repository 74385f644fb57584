package expr

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"

	"apigenie/internal/diag"
	"apigenie/internal/value"
)

// quoting is a place in a JSON text, as far as strings go.
type quoting uint8

const (
	outside quoting = iota
	inString
	afterBackslash
	quotings
)

func (q quoting) after(text string, syntax Syntax) quoting {
	for i := 0; syntax == JSON && i < len(text); i++ {
		switch {
		case q == afterBackslash, q == outside && text[i] == '"':
			q = inString
		case text[i] == '"':
			q = outside
		case q == inString && text[i] == '\\':
			q = afterBackslash
		}
	}
	return q
}

// Text renders the template.
func (t *Template) Text(s *Scope) (string, error) {
	if text, ok := t.Literal(); ok {
		return text, nil
	}
	data, _, err := t.render(make([]byte, 0, 64), s, false)
	return string(data), err
}

// Bytes renders the template as a key, header or part. Exact means that the template is a single placeholder for
// null or for bytes, which no format should encode again.
func (t *Template) Bytes(s *Scope) (data []byte, exact bool, err error) {
	if s == nil || s.arena == nil {
		return t.render(make([]byte, 0, 128), s, len(t.pieces) == 1)
	}
	start := len(s.arena)
	if data, exact, err = t.render(s.arena, s, len(t.pieces) == 1); exact || err != nil {
		return data, exact, err
	}
	s.arena = data
	return data[start:len(data):len(data)], false, nil
}

// render appends to out, unless the result may be exact and is.
func (t *Template) render(out []byte, s *Scope, mayBeExact bool) (_ []byte, exact bool, _ error) {
	w := writer{Template: t, out: out, inQuery: t.syntax == Form}
	for i := range t.pieces {
		switch p := &t.pieces[i]; {
		case p.term == nil:
			w.authored(p.literal, p.leaves[w.quoting])
		case p.isUUID && w.quoting != afterBackslash: // the fresh id of each record in a load test
			w.out = appendUUID(w.out)
		default:
			segments, err := p.term.eval(s)
			if err != nil {
				return nil, false, diag.From(err, "variable.invalid").At(p.span)
			}
			if mayBeExact && len(segments) == 1 {
				if r, ok := p.term.(*Reference); ok && r.isRecordValue(s) {
					return s.record.Value, true, nil
				}
				if _, isBinary := segments[0].value.(value.Binary); isBinary || segments[0].value == nil {
					return rawBytes(segments[0].value), true, nil
				}
			}
			w.pathGoesOn = i+1 < len(t.pieces) && strings.HasPrefix(t.pieces[i+1].literal, "/")
			for _, seg := range segments {
				if err := w.write(seg); err != nil {
					return nil, false, err
				}
			}
		}
	}
	return w.out, false, nil
}

func rawBytes(v any) []byte {
	if raw, ok := v.(value.Binary); ok {
		return []byte(raw)
	}
	return nil
}

// writer escapes data for the place where it is inserted.
type writer struct {
	*Template
	out     []byte
	quoting quoting
	inQuery bool
	// pathGoesOn is whether a / follows the present placeholder.
	pathGoesOn bool
}

func (w *writer) authored(text string, leaves quoting) {
	w.out, w.quoting = append(w.out, text...), leaves
	w.inQuery = w.inQuery || w.syntax == URL && strings.Contains(text, "?")
}

func (w *writer) write(seg segment) error {
	text := value.Text(seg.value)
	switch {
	case seg.origin == authored:
		if raw, ok := seg.value.(value.Binary); ok {
			text = string(raw)
		} else if seg.value == nil && w.syntax != JSON {
			return diag.Errorf("variable.invalid", "{{$null}} must be the whole of a key, header or part").At(w.Span)
		}
		w.authored(text, w.quoting.after(text, w.syntax))
		return nil
	case w.quoting != outside:
		text = value.Escape(text)
	case w.inQuery:
		text = percentEncode(text)
	case seg.origin == received && w.inPath():
		if path, _, _ := strings.Cut(text, "?"); slices.Contains(strings.Split(path, "/"), "..") {
			return diag.Errorf("url.invalid", "the value %s leads out of the path that it stands in", value.JSON(text)).At(w.Span).
				WithHint("{{%%name}} encodes its slashes")
		}
		if text = strings.ReplaceAll(text, "#", "%23"); w.pathGoesOn {
			text = strings.ReplaceAll(text, "?", "%3F")
		}
	case seg.origin == received && w.whole && !value.IsJSON([]byte(text)):
		text = value.JSON(text)
	}
	w.out = append(w.out, text...)
	return nil
}

// inPath reports whether a URL's path has begun. Before that, a value may well be a whole address or path.
func (w *writer) inPath() bool {
	return w.syntax == URL && bytes.Count(w.out, []byte("/")) > 2*bytes.Count(w.out, []byte("://"))
}

func percentEncode(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// appendUUID writes one of version 4. The runtime's generator is ChaCha8, seeded by the system, and needs no system call.
func appendUUID(out []byte) []byte {
	var raw [16]byte
	binary.BigEndian.PutUint64(raw[:], rand.Uint64()&^0xf000|0x4000)
	binary.BigEndian.PutUint64(raw[8:], rand.Uint64()>>2|1<<63)
	out = append(out, "00000000-0000-0000-0000-000000000000"...)
	text := out[len(out)-36:]
	hex.Encode(text, raw[:4])
	hex.Encode(text[9:], raw[4:6])
	hex.Encode(text[14:], raw[6:8])
	hex.Encode(text[19:], raw[8:10])
	hex.Encode(text[24:], raw[10:])
	return out
}
