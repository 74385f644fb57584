// Package avro writes plain JSON values as Avro's binary encoding, and reads them back. It does no I/O.
//
// The library parses schemas and handles the bytes. It sees only Avro's base types and unions that name their branch:
// logical types and the choice of a branch are settled here, where nothing is rounded or dropped.
package avro

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/avro"
)

// Format is the name that records show.
const Format = "avro"

// maxFields bounds the fields of a record with those of the records in it. Each may take no bytes at all,
// so the length of the data does not bound the work of reading them.
const maxFields = 100_000

// Schema is a parsed schema. It is safe for concurrent use.
type Schema struct {
	binary *avro.Schema
	root   *node
}

// node is a type, with its references resolved. A recursive type is a cycle of nodes.
type node struct {
	kind             string // Avro's name: record, union, long and so on
	name             string // a named type's full name, else the kind: what a union calls this branch
	logical          string // only if it is known, and stands on a kind that allows it
	fields           []field
	fieldNames       []string
	element          *node // of an array or map
	branches         []*node
	symbols          []string
	size             int
	precision, scale int
}

type field struct {
	name       string
	typ        *node
	hasDefault bool
}

// Parse reads a schema. The dependencies, in any order, define the named types that it uses and does not define.
func Parse(text string, dependencies ...string) (*Schema, error) {
	// A custom type with no functions turns the library's own logical types off.
	options := []avro.SchemaOpt{avro.WithLaxNames(nil)}
	for _, kind := range []string{"int", "long", "bytes", "fixed", "string"} {
		options = append(options, avro.CustomType{AvroType: kind})
	}
	var cache avro.SchemaCache
	for pending := slices.Clone(dependencies); len(pending) > 0; {
		var failure error
		before := len(pending)
		pending = slices.DeleteFunc(pending, func(dependency string) bool {
			_, err := cache.Parse(dependency, options...)
			failure = cmp.Or(failure, err)
			return err == nil
		})
		if len(pending) == before {
			return nil, fmt.Errorf("in a schema that it refers to: %w", failure)
		}
	}
	binary, err := cache.Parse(text, options...)
	if err != nil {
		return nil, err
	}
	types := namedTypes{}
	tree := binary.Root()
	types.declare(tree)
	root := types.link(tree, "")
	counts := map[*node]int{}
	for _, name := range slices.Sorted(maps.Keys(types)) {
		if countFields(types[name], counts) > maxFields {
			return nil, fmt.Errorf("the record %s always holds itself, or more than %d fields", name, maxFields)
		}
	}
	return &Schema{binary, root}, nil
}

// Name is the full name of the schema's type, or a word such as string or union if it has none.
func (s *Schema) Name() string { return s.root.name }

// IsBytes reports whether the whole schema is bytes, with or without a logical type.
func (s *Schema) IsBytes() bool { return s.root.kind == "bytes" }

// Text is the schema as JSON, with the types from its dependencies written into it.
func (s *Schema) Text() string { return s.binary.String() }

// Same reports whether both schemas give the same bytes the same meaning. Documentation and defaults may differ.
func (s *Schema) Same(other *Schema) bool { return same(s.root, other.root, map[[2]*node]bool{}) }

func same(a, b *node, assumed map[[2]*node]bool) bool {
	if a == nil || b == nil || assumed[[2]*node{a, b}] {
		return (a == nil) == (b == nil)
	}
	assumed[[2]*node{a, b}] = true
	return a.kind == b.kind && a.name == b.name && a.logical == b.logical && a.size == b.size &&
		a.precision == b.precision && a.scale == b.scale && slices.Equal(a.symbols, b.symbols) &&
		same(a.element, b.element, assumed) &&
		slices.EqualFunc(a.branches, b.branches, func(x, y *node) bool { return same(x, y, assumed) }) &&
		slices.EqualFunc(a.fields, b.fields, func(x, y field) bool { return x.name == y.name && same(x.typ, y.typ, assumed) })
}

func countFields(n *node, counts map[*node]int) int {
	if count, seen := counts[n]; seen {
		return count
	}
	counts[n] = maxFields + 1 // what a record finds if it holds itself
	count := 0
	for _, f := range n.fields {
		count = min(count+1+countFields(f.typ, counts), maxFields+1)
	}
	counts[n] = count
	return count
}

// namedTypes holds records, enums and fixed types by their full names.
type namedTypes map[string]*node

// declare makes an empty node for each named type, since a name may be used before its definition.
func (t namedTypes) declare(tree *avro.SchemaNode) {
	if tree == nil {
		return
	}
	if IsNamed(tree.Type) {
		t[FullName(tree.Name, tree.Namespace)] = &node{}
	}
	for i := range tree.Fields {
		t.declare(&tree.Fields[i].Type)
	}
	for i := range tree.Branches {
		t.declare(&tree.Branches[i])
	}
	t.declare(tree.Items)
	t.declare(tree.Values)
}

func (t namedTypes) link(tree *avro.SchemaNode, namespace string) *node {
	n, name := &node{}, tree.Type
	if IsNamed(tree.Type) {
		name = FullName(tree.Name, tree.Namespace)
		n, namespace = t[name], NamespaceOf(name)
	} else if !isUnnamed(tree.Type) && tree.Branches == nil {
		return cmp.Or(t[FullName(tree.Type, namespace)], t[tree.Type], n)
	}
	*n = node{kind: tree.Type, name: name, symbols: tree.Symbols, size: tree.Size}
	if tree.OkLogicalType() {
		n.logical, n.precision, n.scale = tree.LogicalType, tree.Precision, tree.Scale
	}
	switch tree.Type {
	case "record", "error":
		n.kind = "record"
		for _, f := range tree.Fields {
			n.fields = append(n.fields, field{f.Name, t.link(&f.Type, namespace), f.HasDefault})
			n.fieldNames = append(n.fieldNames, f.Name)
		}
	case "array":
		n.element = t.link(tree.Items, namespace)
	case "map":
		n.element = t.link(tree.Values, namespace)
	case "union":
		for i := range tree.Branches {
			n.branches = append(n.branches, t.link(&tree.Branches[i], namespace))
		}
	}
	return n
}

// branch finds a union's branch by its full name, or else by the last part of it.
func (n *node) branch(name string) *node {
	var short *node
	for _, b := range n.branches {
		if b.name == name {
			return b
		}
		if short == nil && strings.HasSuffix(b.name, "."+name) {
			short = b
		}
	}
	return short
}
