package generate

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"apigenie/internal/wire"
)

// region is a KAFKA region on its way into the suite. All but its title and comments is already safe to write.
type region struct {
	title, comment, note   string
	directives             []string
	topic, subscribe       string
	key, body              string
	partition, compression string
	// unchecked is whether the region turns the contract off.
	unchecked bool
}

func (r *region) direct(name, text string) {
	r.directives = append(r.directives, strings.TrimSpace("# @"+name+" "+text))
}

// refer adds a directive whose value is a name from the document, unless it would not be read back as that name.
func (r *region) refer(directive, name string) bool {
	if name == "" || oneLine(name) != name || name[0] == '=' || strings.Contains(name, "{{") {
		return false
	}
	r.direct(directive, name)
	return true
}

// placeholder is a template that takes the place of a marker in a record.
type placeholder struct{ marker, template string }

// uuidMarker is the format of a marker that is a UUID.
const uuidMarker = "fedcba98-abcd-4ef0-bcde-%012d"

// unusedMarker numbers a format so that the record does not hold the result.
func unusedMarker(m *wire.Message, format string) string {
	for i := 0; ; i++ {
		marker := []byte(fmt.Sprintf(format, i))
		inHeader := slices.ContainsFunc(m.Headers, func(h wire.Header) bool { return bytes.Contains(h.Value, marker) })
		if !inHeader && !bytes.Contains(m.Key, marker) && !bytes.Contains(m.Value, marker) {
			return string(marker)
		}
	}
}

// carry makes the region produce a record.
func (r *region) carry(m *wire.Message, isJSON bool, placeholders ...placeholder) error {
	fill := func(text string) string {
		for _, p := range placeholders {
			text = strings.ReplaceAll(text, p.marker, p.template)
		}
		return text
	}
	for _, h := range m.Headers {
		if isUnwritable(h) {
			return fmt.Errorf("@property cannot write the header name %q", h.Name)
		}
		name := h.Name
		if strings.EqualFold(name, "user") || strings.ContainsAny(name, "=:") || strings.HasPrefix(string(h.Value), "= ") { // the short form would read these as its own syntax
			name = "user " + name
		}
		r.direct("property", name+" "+fill(literal(h.Value, false)))
	}
	if m.Key != nil {
		r.key = literal(m.Key, false)
	}
	r.body = fill(body(m.Value, isJSON))
	return nil
}

// String is the region below its ### line.
func (r *region) String() string {
	var text strings.Builder
	text.WriteString(comment(r.comment) + comment(r.note))
	for _, directive := range r.directives {
		text.WriteString(directive + "\n")
	}
	text.WriteString("KAFKA {{broker}}\n")
	for _, header := range [][2]string{{"topic", r.topic}, {"subscribe", r.subscribe}, {"key", r.key}, {"partition", r.partition}, {"compression", r.compression}} {
		if header[1] != "" {
			text.WriteString(header[0] + ": " + header[1] + "\n")
		}
	}
	if r.body != "" {
		text.WriteString("\n" + r.body + "\n")
	}
	return text.String()
}
