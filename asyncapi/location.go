package asyncapi

import (
	"slices"
	"strings"
	"unicode/utf8"

	"apigenie/asyncapi/internal/schema"
	"apigenie/asyncapi/internal/tree"
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/value"
	"apigenie/internal/wire"
)

// Location is a place in a message, such as $message.header#/correlationId.
type Location struct {
	InHeader bool
	// Path is a JSON pointer's tokens. In a header, the first is the header's name.
	Path []string
	Span diag.Span
}

func (d *Document) location(n *tree.Node) *Location {
	if n.IsNull() {
		return nil
	}
	source, pointer, _ := strings.Cut(n.Text(), "#")
	l := &Location{InHeader: source == "$message.header", Path: tree.PointerTokens(pointer), Span: n.Span()}
	if l.InHeader && len(l.Path) > 0 || source == "$message.payload" {
		return l
	}
	d.faults.Add(diag.Errorf("spec.invalid", "%q is not a location", n.Text()).At(n.Span()).
		WithHint("write $message.header#/name or $message.payload#/path"))
	return nil
}

func (l *Location) String() string {
	if l.InHeader {
		return "header " + strings.Join(l.Path, "/")
	}
	return "payload /" + strings.Join(l.Path, "/")
}

// Text is what a record holds there: a header's own bytes, or else the value as text. Null and empty are nothing.
// It sees into an Avro or Protobuf payload if the record's codec does.
func (l *Location) Text(r *codec.Record) (string, bool) {
	if v := l.valueIn(r); v != nil {
		return value.Text(v), v != ""
	}
	return "", false
}

// valueIn is nil where the record has nothing.
func (l *Location) valueIn(r *codec.Record) any {
	var root any
	path := l.Path
	if l.InHeader {
		data, _ := r.Header(path[0])
		if path = path[1:]; len(path) == 0 && data != nil {
			return string(data)
		}
		root, _ = value.Parse(data)
	} else if decoded := r.DecodedValue(); hasSchema(decoded) {
		root = decoded.Value
	} else if payload, err := payloadAsJSON(r); err == nil {
		root = payload
	} else {
		root = value.OfBytes(r.Value)
	}
	v, _ := schema.At(root, path)
	return v
}

// Set writes an id or a reply address there, as the type that the message's schema asks for. It replaces the
// record's slices and never writes into them. The error is a *diag.Finding.
func (l *Location) Set(m *wire.Message, text string, u Use) error {
	switch {
	case l.InHeader && len(l.Path) == 1:
		setHeader(m, l.Path[0], []byte(text))
	case l.InHeader:
		old, _ := m.Header(l.Path[0])
		data, err := l.setInJSON(old, l.Path[1:], text, u)
		if err != nil {
			return err
		}
		setHeader(m, l.Path[0], data)
	case u.Message.rules().typedPayload != nil:
		return l.setInTyped(m, text, u.Message.rules())
	case len(l.Path) == 0 && !u.Message.IsJSON():
		m.Value = u.Message.rules().encode(text)
	default:
		framing, old := unframed(m.Value)
		data, err := l.setInJSON(old, l.Path, text, u)
		if err != nil {
			return err
		}
		m.Value = slices.Concat(framing, data)
	}
	return nil
}

func (l *Location) setInJSON(data []byte, path []string, text string, u Use) ([]byte, error) {
	if !utf8.ValidString(text) {
		return nil, l.refuse("JSON cannot hold bytes that are not UTF-8")
	}
	root, err := value.Parse(data)
	if err != nil && len(data) > 0 && len(path) > 0 {
		return nil, l.refuse("what should hold it is not JSON")
	}
	v := l.schemaIn(u).FromBytes([]byte(text))
	if value.Kind(v) == "string" {
		v = text
	}
	root, ok := schema.With(root, path, v)
	if !ok {
		return nil, l.refuse(noSuchMember)
	}
	return value.AppendJSON(nil, root), nil
}

const noSuchMember = "the way there leads through a value with no such member"

func (l *Location) refuse(reason string) error {
	return diag.Errorf(l.code(), "%s cannot be set: %s", l, reason).At(l.Span)
}

// setInTyped writes text into a payload with an Avro or Protobuf schema: as a string if that fits, and else as JSON.
func (l *Location) setInTyped(m *wire.Message, text string, r *rules) error {
	var root any
	if len(l.Path) > 0 && m.Value != nil {
		var ok bool
		if root, ok = r.typedValue(m.Value); !ok {
			return l.refuse("what should hold it does not fit its schema")
		}
	}
	choices := []any{text}
	if !utf8.ValidString(text) {
		choices[0] = value.Binary(text)
	} else if parsed, err := value.Parse([]byte(text)); err == nil {
		choices = append(choices, parsed)
	}
	var misfit *codec.Misfit
	for _, v := range choices {
		changed, ok := schema.With(root, l.Path, v)
		if !ok {
			return l.refuse(noSuchMember)
		}
		if misfit = r.typedPayload.Misfit(changed); misfit == nil {
			m.Value = r.encode(changed)
			return nil
		}
	}
	return l.refuse(misfit.Error())
}

// schemaIn is what a message asks of the value there.
func (l *Location) schemaIn(u Use) *schema.Schema {
	if l.InHeader {
		return u.Message.rules().headers.At(l.Path)
	}
	return u.Message.rules().payload.At(l.Path)
}

// setHeader replaces the header that counts, which is the last with its name, or adds one.
func setHeader(m *wire.Message, name string, data []byte) {
	m.Headers = slices.Clone(m.Headers)
	for i, h := range slices.Backward(m.Headers) {
		if h.Name == name {
			m.Headers[i].Value = data
			return
		}
	}
	m.Headers = append(m.Headers, wire.Header{Name: name, Value: data})
}

// code is the finding for a record that is wrong at this location.
func (l *Location) code() string {
	if l.InHeader {
		return CodeHeaders
	}
	return CodePayload
}
