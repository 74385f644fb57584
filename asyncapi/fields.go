package asyncapi

import (
	"cmp"
	"slices"
	"strings"

	"apigenie/asyncapi/internal/schema"
	"apigenie/asyncapi/internal/tree"
	"apigenie/asyncapi/internal/typed"
	"apigenie/internal/diag"
	"apigenie/internal/value"
)

// Field describes one value of a message, for an editor to offer.
type Field struct {
	Name, Type, Description string
	Required                bool
	// Values are all that it may be, if the schema lists them.
	Values []any
	Span   diag.Span
}

// The parts of a message, as the first step of a path into it.
const (
	InPayload = "payload"
	InHeaders = "headers"
	InKey     = "key"
)

// Fields describes the value at a path, in which a number stands for any item of an array, and then its members.
// Where the schema has alternatives, it tells what any of them allows.
func (m *Message) Fields(part string, path []string) (own Field, members []Field) {
	r := m.rules()
	if binary := map[string]*typed.Schema{InPayload: r.typedPayload, InKey: r.typedKey}[part]; binary != nil {
		return typedFields(binary, path)
	}
	compiled := map[string]*schema.Schema{InPayload: r.payload, InHeaders: r.headers, InKey: r.key}[part]
	if compiled == nil {
		return own, nil
	}
	m.doc.mu.Lock()
	defer m.doc.mu.Unlock()
	nodes := m.doc.sameValue(compiled.Node)
	for _, name := range path {
		own, nodes = m.doc.field(nodes, name)
	}
	if len(path) == 0 {
		own = describeField(nodes)
	}
	for _, n := range nodes {
		for _, property := range n.Get("properties").Members() {
			if !slices.ContainsFunc(members, func(f Field) bool { return f.Name == property.Key }) {
				member, _ := m.doc.field(nodes, property.Key)
				members = append(members, member)
			}
		}
	}
	return own, members
}

// sameValue lists some schemas and all those that describe the same value.
func (d *Document) sameValue(written ...*tree.Node) (all []*tree.Node) {
	seen := map[*tree.Node]bool{}
	for ; len(written) > 0; written = written[1:] {
		n, _ := d.resolver.Resolve(written[0])
		if n == nil || seen[n] {
			continue
		}
		all, seen[n] = append(all, n), true
		for _, keyword := range []string{"allOf", "anyOf", "oneOf", "then", "else"} {
			written = append(written, n.Get(keyword).List()...)
		}
		written = append(written, schema.Wrapped(n))
	}
	return all
}

// field describes a member or an item of what some schemas describe, and returns its own schemas.
func (d *Document) field(parents []*tree.Node, name string) (Field, []*tree.Node) {
	var written []*tree.Node
	required := false
	for _, n := range parents {
		if property := n.Get("properties").Get(name); property != nil {
			written = append(written, property)
		} else if isIndex(name) {
			written = append(written, n.Get("items").List()...)
		}
		required = required || slices.ContainsFunc(n.Get("required").Items(), func(item *tree.Node) bool { return item.Text() == name })
	}
	nodes := d.sameValue(written...)
	field := describeField(nodes)
	if field.Name, field.Required = name, required; len(written) > 0 {
		field.Span = written[0].Span()
	}
	return field, nodes
}

func isIndex(step string) bool { return step != "" && strings.Trim(step, "0123456789") == "" }

func describeField(nodes []*tree.Node) (field Field) {
	var types []string
	for _, n := range nodes {
		field.Description = cmp.Or(field.Description, n.Get("description").Text(), n.Get("title").Text())
		for _, kind := range n.Get("type").List() {
			types = append(types, kind.Text())
		}
		for _, allowed := range slices.Concat(n.Get("enum").Items(), []*tree.Node{n.Get("const")}) {
			if allowed != nil {
				field.Values = append(field.Values, allowed.Value())
			}
		}
	}
	if field.Type = strings.Join(distinct(types), " or "); field.Type == "boolean" && field.Values == nil {
		field.Values = []any{true, false}
	}
	return field
}

// typedFields goes by a sample, which has the shape in which the values are written.
func typedFields(s *typed.Schema, path []string) (own Field, members []Field) {
	path = slices.Clone(path)
	pointer := ""
	for i, step := range path {
		if isIndex(step) {
			path[i] = "0"
		}
		own.Name, pointer = step, pointer+"/"+path[i]
	}
	v, found := schema.At(s.Sample(), path)
	if !found {
		return Field{}, nil
	}
	own.Type, own.Span, own.Values = value.Kind(v), s.Span(pointer), s.Symbols(path)
	object, _ := v.(*value.Object)
	for name, member := range object.All() {
		members = append(members, Field{Name: name, Type: value.Kind(member), Span: s.Span(pointer + "/" + name)})
	}
	return own, members
}

// Replies lists the messages that are promised in answer to some others.
func Replies(requests []Use) (replies []Use) {
	for _, use := range requests {
		if !use.IsReply && use.Operation != nil && use.Operation.Reply != nil {
			replies = append(replies, use.Operation.Reply.uses...)
		}
	}
	return replies
}
