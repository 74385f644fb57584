package avro

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"apigenie/internal/codec"
	"apigenie/internal/value"
)

// maxDepth bounds the nesting of a value, below the library's own limit.
const maxDepth = 900

// Encode writes v, filling in defaults. If v does not fit, the error is a *codec.Misfit.
// The bytes are never nil, which would be a tombstone.
func (s *Schema) Encode(v any) ([]byte, error) {
	base, misfit := new(encoder).convert(s.root, v)
	if misfit != nil {
		return nil, misfit
	}
	data, err := s.binary.AppendEncode([]byte{}, base)
	if err != nil { // only the library's limits are left to break
		return nil, codec.Misfitf("cannot be written as Avro: %v", err)
	}
	return data, nil
}

// encoder turns a value into the Go types that the library takes for Avro's base types.
type encoder struct {
	depth int
	// Nested unions of records would otherwise try the same object a number of times that doubles at each level.
	tried map[attempt]outcome
}

type attempt struct {
	union  *node
	object *value.Object
}

type outcome struct {
	base   any
	misfit *codec.Misfit
}

func (e *encoder) convert(n *node, v any) (any, *codec.Misfit) {
	e.depth++
	defer func() { e.depth-- }()
	switch {
	case e.depth > maxDepth:
		return nil, codec.Misfitf("is nested too deeply")
	case n.logical != "":
		if logical := logicalTypeOf(n); logical != nil {
			return logical.encode(n, v)
		}
	}
	switch n.kind {
	case "union":
		return e.union(n, v)
	case "int", "long":
		return toInteger(n, v)
	case "float":
		f, misfit := codec.ToFloat(v, 32)
		return float32(f), misfit
	case "double":
		return codec.ToFloat(v, 64)
	case "bytes", "fixed":
		data, misfit := codec.ToBytes(v)
		if misfit == nil && n.kind == "fixed" && len(data) != n.size {
			misfit = codec.Misfitf("must have %d bytes, and has %d", n.size, len(data))
		}
		return data, misfit
	}
	if value.Kind(v) != n.jsonKind() {
		return nil, codec.WrongKind(n.describe(), v)
	}
	switch v := v.(type) {
	case value.Binary:
		return nil, codec.Misfitf("must be text, not bytes")
	case string:
		if n.kind == "enum" && !slices.Contains(n.symbols, v) {
			return nil, codec.Misfitf("must be one of %s", strings.Join(n.symbols, ", "))
		}
	case []any:
		return e.items(n, v)
	case *value.Object:
		if n.kind == "map" {
			return e.entries(n, v)
		}
		return e.record(n, v)
	}
	return v, nil
}

func toInteger(n *node, v any) (any, *codec.Misfit) {
	if n.kind == "long" {
		return codec.ToInt(v, 64)
	}
	i, misfit := codec.ToInt(v, 32)
	return int32(i), misfit
}

func (e *encoder) items(n *node, items []any) (_ any, misfit *codec.Misfit) {
	base := make([]any, len(items))
	for i, item := range items {
		if base[i], misfit = e.convert(n.element, item); misfit != nil {
			return nil, misfit.Under(strconv.Itoa(i))
		}
	}
	return base, nil
}

func (e *encoder) entries(n *node, object *value.Object) (_ any, misfit *codec.Misfit) {
	base := make(map[string]any, object.Len())
	for key, member := range object.All() {
		if base[key], misfit = e.convert(n.element, member); misfit != nil {
			return nil, misfit.Under(key)
		}
	}
	return base, nil
}

func (e *encoder) record(n *node, object *value.Object) (_ any, misfit *codec.Misfit) {
	// An unknown field comes first, since it is often the misspelling of one that is missing.
	for key := range object.All() {
		if !slices.Contains(n.fieldNames, key) {
			return nil, codec.UnknownField(key, n.name, n.fieldNames)
		}
	}
	base := make(map[string]any, len(n.fields))
	for _, f := range n.fields {
		member, written := object.Get(f.name)
		switch {
		case !written && f.hasDefault: // the library fills it in
		case !written && f.typ.kind != "null" && f.typ.branch("null") == nil:
			return nil, codec.Misfitf("is required").Under(f.name)
		default:
			if base[f.name], misfit = e.convert(f.typ, member); misfit != nil {
				return nil, misfit.Under(f.name)
			}
		}
	}
	return base, nil
}

func (e *encoder) union(n *node, v any) (any, *codec.Misfit) {
	object, isObject := v.(*value.Object)
	if !isObject {
		return e.bare(n, v)
	}
	result, tried := e.tried[attempt{n, object}]
	if tried {
		return result.base, result.misfit
	}
	// The bare reading comes first, so that what Decode gives always means the same when it is sent again.
	if result.base, result.misfit = e.bare(n, v); result.misfit != nil && object.Len() == 1 {
		for name, inner := range object.All() {
			if b := n.branch(name); b != nil {
				if result.base, result.misfit = e.tagged(b, inner); result.misfit != nil {
					result.misfit = result.misfit.Under(name)
				}
			}
		}
	}
	if e.tried == nil {
		e.tried = map[attempt]outcome{}
	}
	e.tried[attempt{n, object}] = result
	return result.base, result.misfit
}

func (e *encoder) tagged(branch *node, v any) (any, *codec.Misfit) {
	base, misfit := e.convert(branch, v)
	if misfit != nil || branch.kind == "null" {
		return nil, misfit
	}
	return map[string]any{branch.name: base}, nil
}

// bare takes the first branch that fits, the likeliest first. If none does, it reports the one that came nearest.
func (e *encoder) bare(n *node, v any) (any, *codec.Misfit) {
	var nearest *codec.Misfit
	nearestScore := 0
	for fit := natural; fit <= foreign; fit++ {
		for _, b := range n.branches {
			if b.fit(v) != fit {
				continue
			}
			base, misfit := e.tagged(b, v)
			if misfit == nil {
				return base, nil
			}
			if score := b.likeness(v); fit != foreign && (nearest == nil || score > nearestScore) {
				nearest, nearestScore = misfit, score
			}
		}
	}
	if nearest != nil {
		return nil, nearest
	}
	names := make([]string, len(n.branches))
	for i, b := range n.branches {
		names[i] = b.describe()
	}
	return nil, codec.WrongKind(strings.Join(names, " or "), v)
}

// How well a type suits a value's JSON type.
const (
	natural  = iota
	possible // 1 is an integer before it is a float, and "a" a string before it is bytes
	foreign  // it may still be another way to write the value, as a number is for a timestamp
)

func (n *node) fit(v any) int {
	switch {
	case n.jsonKind() != value.Kind(v):
		return foreign
	case n.kind == "float" || n.kind == "double" || n.logical == "" && (n.kind == "bytes" || n.kind == "fixed"):
		return possible
	default:
		return natural
	}
}

// likeness counts the fields of a record that v has.
func (n *node) likeness(v any) (count int) {
	object, _ := v.(*value.Object)
	for _, f := range n.fields {
		if object.Index(f.name) >= 0 {
			count++
		}
	}
	return count
}

// jsonKind is the JSON type that Decode gives, by the names of value.Kind.
func (n *node) jsonKind() string {
	if logical := logicalTypeOf(n); logical != nil {
		return logical.jsonKind()
	}
	switch n.kind {
	case "int", "long", "float", "double":
		return "number"
	case "bytes", "fixed", "enum":
		return "string"
	case "record", "map":
		return "object"
	default:
		return n.kind
	}
}

func (n *node) describe() string {
	switch name := cmp.Or(n.logical, n.name); name {
	case "null", "bytes":
		return name
	case "int", "array":
		return "an " + name
	default:
		return "a " + name
	}
}
