// Package typed compiles a document's Avro and Protobuf schemas, reads bytes by them, and knows where each of their
// fields is written.
package typed

import (
	"errors"
	"slices"
	"strings"

	"apigenie/asyncapi/internal/tree"
	"apigenie/internal/codec"
	"apigenie/internal/codec/protobuf"
	"apigenie/internal/diag"
	"apigenie/internal/registry"
)

// ConfluentPrefix is the length of a zero byte and a schema id in Confluent's framing.
const ConfluentPrefix = 5

// Schema is an Avro schema or a Protobuf message. It is safe for concurrent use.
type Schema struct {
	Local *registry.Local
	// Format is avro.Format or protobuf.Format.
	Format string

	sample  func() any
	span    func(path []string) diag.Span
	symbols func(path []string) []any
}

// Span is where the schema describes the value at a JSON pointer, or else the nearest value that holds it.
func (s *Schema) Span(pointer string) diag.Span { return s.span(tree.PointerTokens(pointer)) }

// Symbols lists the values of the enum at a path, if there is one.
func (s *Schema) Symbols(path []string) []any { return s.symbols(path) }

// Sample is a value that fits, if there is one, and the same each time.
func (s *Schema) Sample() any { return s.sample() }

// Misfit is what the schema has against a value, or nil.
func (s *Schema) Misfit(v any) *codec.Misfit {
	_, err := s.Local.Type().Encode(v)
	return asMisfit(err)
}

// Encode writes a value. One that does not fit gives no bytes, which is still not a tombstone.
func (s *Schema) Encode(v any) []byte {
	if data, err := s.Local.Type().Encode(v); err == nil {
		return data
	}
	return []byte{}
}

// EncodeText writes what the user wrote.
func (s *Schema) EncodeText(text []byte) ([]byte, *codec.Misfit) {
	data, err := registry.EncodeText(s.Local.Type(), text)
	return data, asMisfit(err)
}

func asMisfit(err error) *codec.Misfit {
	if misfit, ok := errors.AsType[*codec.Misfit](err); ok || err == nil {
		return misfit
	}
	return codec.Misfitf("does not fit: %v", err)
}

// Reading is what a key's or a payload's bytes are to a schema.
type Reading struct {
	// Value is nil if the bytes do not decode.
	Value   any
	Misfits []*codec.Misfit
	// Named is whether the framing's indexes are those of this Protobuf message.
	Named bool
}

// Fits reports whether every byte was read, and belongs to a field of the schema.
func (r Reading) Fits() bool { return len(r.Misfits) == 0 }

// Plain reads bytes that have no prefix. IDHeader is the record's header with their schema's id, or nil.
func (s *Schema) Plain(data, idHeader []byte) Reading {
	reading := read(s.Local.Type(), data)
	if message, ok := s.Local.Type().(*protobuf.Message); ok && idHeader != nil {
		indexes, _, _ := splitIndexes(data, idHeader)
		reading.Named = slices.Equal(indexes, message.Indexes())
	}
	return reading
}

// HasPrefix reports whether bytes can start with a prefix of this length: a zero byte and a schema id.
func HasPrefix(data []byte, length int) bool {
	return length > 0 && len(data) >= length && data[0] == 0
}

// Framed reads bytes that have such a prefix. Only Confluent's is followed by a Protobuf message's indexes.
func (s *Schema) Framed(data []byte, length int) Reading {
	message, isProtobuf := s.Local.Type().(*protobuf.Message)
	if !isProtobuf || length != ConfluentPrefix {
		return read(s.Local.FramedType(), data[length:])
	}
	indexes, rest, err := splitIndexes(data, nil)
	if err != nil {
		return Reading{Misfits: []*codec.Misfit{codec.Misfitf("has no Protobuf message indexes after its schema id")}}
	}
	reading := read(message, rest)
	reading.Named = slices.Equal(indexes, message.Indexes())
	return reading
}

// Either reads bytes as plain, and else as framed, since plain Avro may start with a zero byte too.
func (s *Schema) Either(data, idHeader []byte, length int) Reading {
	plain := s.Plain(data, idHeader)
	if plain.Fits() || !HasPrefix(data, length) {
		return plain
	}
	if framed := s.Framed(data, length); framed.Fits() || plain.Value == nil {
		return framed
	}
	return plain
}

func splitIndexes(data, idHeader []byte) (indexes []int, rest []byte, err error) {
	frame, err := registry.Unframe(data, idHeader)
	if err != nil {
		return nil, nil, err
	}
	return frame.Protobuf()
}

func read(t registry.Type, data []byte) (reading Reading) {
	var err error
	if message, ok := t.(*protobuf.Message); ok {
		reading.Value, reading.Misfits, err = message.Inspect(data)
	} else {
		reading.Value, err = t.Decode(data)
	}
	if misfit := asMisfit(err); misfit != nil {
		problem, _, _ := strings.Cut(misfit.Problem, ": ") // the library's own words may quote the data
		return Reading{Misfits: []*codec.Misfit{{Pointer: misfit.Pointer, Problem: problem}}}
	}
	return reading
}

// invalid makes a compiler's error a fault of the document.
func invalid(err error) *diag.Finding {
	finding := diag.From(err, "")
	finding.Code = "spec.schema"
	return finding
}
