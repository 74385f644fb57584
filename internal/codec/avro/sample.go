package avro

import (
	"strings"

	"apigenie/internal/value"
)

const (
	// fullSample is how many values a sample holds before it leaves out all that it may.
	fullSample = 1000
	// maxFixedSample is the size of the largest fixed type that gets a sample.
	maxFixedSample = 1 << 20
)

// Sample returns a value that fits the schema, the same one each time. It fills in what is optional, except
// where a type would hold itself. It is nil for a schema that no value of a sensible size fits.
func (s *Schema) Sample() any {
	v, _ := (&sampler{open: map[*node]bool{}}).sample(s.root, "text")
	return v
}

type sampler struct {
	open  map[*node]bool // the records that are being filled in
	count int
}

// sample uses the name of the field as the text of a string. It fails for a type that leads back to an open record.
func (s *sampler) sample(n *node, name string) (_ any, ok bool) {
	if s.count++; s.open[n] || s.count > 2*maxFields || n.size > maxFixedSample {
		return nil, false
	}
	if logical := logicalTypeOf(n); logical != nil {
		return logical.sample(n), true
	}
	switch n.kind {
	case "boolean":
		return true, true
	case "int", "long":
		return value.Int(1), true
	case "float", "double":
		return value.Number("1.5"), true
	case "string", "bytes":
		return name, true
	case "fixed":
		return strings.Repeat("x", n.size), true
	case "enum":
		if len(n.symbols) == 0 {
			return nil, false
		}
		return n.symbols[0], true
	case "array":
		if item, ok := s.optional(n.element, name); ok {
			return []any{item}, true
		}
		return []any{}, true
	case "map":
		if member, ok := s.optional(n.element, name); ok {
			return value.NewObject("key", member), true
		}
		return &value.Object{}, true
	case "union":
		return s.union(n, name)
	case "record":
		return s.record(n)
	default:
		return nil, true
	}
}

func (s *sampler) optional(n *node, name string) (any, bool) {
	if s.count > fullSample {
		return nil, false
	}
	return s.sample(n, name)
}

func (s *sampler) union(n *node, name string) (any, bool) {
	nullable, sample := n.branch("null") != nil, s.sample
	if nullable {
		sample = s.optional
	}
	for _, b := range n.branches {
		if v, ok := sample(b, name); ok && v != nil {
			return v, true
		}
	}
	return nil, nullable
}

func (s *sampler) record(n *node) (any, bool) {
	s.open[n] = true
	defer delete(s.open, n)
	object := &value.Object{}
	for _, f := range n.fields {
		member, ok := s.sample(f.typ, f.name)
		if !ok {
			return nil, false
		}
		object.Set(f.name, member)
	}
	return object, true
}
