package asyncapi

import (
	"strings"

	"apigenie/asyncapi/internal/schema"
	"apigenie/asyncapi/internal/tree"
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/value"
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
func (l *Location) Text(r *codec.Record) (string, bool) {
	var root any
	path := l.Path
	if l.InHeader {
		data, _ := r.Header(path[0])
		if path = path[1:]; len(path) == 0 {
			return string(data), len(data) > 0
		}
		root, _ = value.Parse(data)
	} else {
		root, _ = payloadAsJSON(r)
	}
	v, _ := schema.At(root, path)
	return value.Text(v), v != nil && v != ""
}

// code is the finding for a record that is wrong at this location.
func (l *Location) code() string {
	if l.InHeader {
		return CodeHeaders
	}
	return CodePayload
}
