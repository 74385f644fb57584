package avro

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/twmb/avro"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/value"
)

// Decode reads a value that takes up all of data. Fields come in the schema's order, and a map's keys sorted.
// The error is a *codec.Misfit.
func (s *Schema) Decode(data []byte) (any, error) {
	var base any
	rest, err := s.binary.Decode(data, &base, avro.TaggedUnions())
	if _, short := errors.AsType[*avro.ShortBufferError](err); short {
		return nil, codec.Misfitf("ends in the middle of an Avro %s", s.Name())
	}
	if err != nil {
		return nil, codec.Misfitf("is not an Avro %s: %v", s.Name(), err)
	}
	if len(rest) > 0 {
		return nil, codec.Misfitf("has %s left after an Avro %s", diag.Count(len(rest), "byte"), s.Name())
	}
	v, misfit := plain(s.root, base)
	if misfit != nil {
		return nil, misfit
	}
	return v, nil
}

// plain turns what the library read into a value.
func plain(n *node, base any) (_ any, misfit *codec.Misfit) {
	if logical := logicalTypeOf(n); logical != nil {
		return logical.decode(n, base)
	}
	switch base := base.(type) {
	case int32:
		return value.Int(base), nil
	case int64:
		return value.Int(base), nil
	case float32:
		return codec.FromFloat(float64(base), 32), nil
	case float64:
		return codec.FromFloat(base, 64), nil
	case []byte:
		return codec.FromBytes(base), nil
	case string:
		return text(base)
	case []any:
		items := make([]any, len(base))
		for i, item := range base {
			if items[i], misfit = plain(n.element, item); misfit != nil {
				return nil, misfit.Under(strconv.Itoa(i))
			}
		}
		return items, nil
	case map[string]any:
		return plainObject(n, base)
	default: // null or a boolean
		return base, nil
	}
}

func text(base string) (any, *codec.Misfit) {
	if !utf8.ValidString(base) {
		return nil, codec.Misfitf("holds text that is not UTF-8")
	}
	return base, nil
}

func plainObject(n *node, base map[string]any) (any, *codec.Misfit) {
	fields := n.fields
	if n.kind != "record" {
		for _, key := range slices.Sorted(maps.Keys(base)) {
			if n.kind == "union" {
				return plain(n.branch(key), base[key])
			}
			if _, misfit := text(key); misfit != nil {
				return nil, misfit
			}
			fields = append(fields, field{name: key, typ: n.element})
		}
	}
	object := &value.Object{}
	for _, f := range fields {
		member, misfit := plain(f.typ, base[f.name])
		if misfit != nil {
			return nil, misfit.Under(f.name)
		}
		object.Set(f.name, member)
	}
	return object, nil
}
