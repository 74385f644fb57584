package protobuf

import (
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"

	"apigenie/internal/codec"
	"apigenie/internal/value"
)

// form is the natural JSON of a message type that is not written as an object of its fields.
type form interface {
	fill(e *encoder, m protoreflect.Message, v any) *codec.Misfit
	read(d *decoder, m protoreflect.Message) any
	sample(d protoreflect.MessageDescriptor, name string) any
}

// formOf is nil for an ordinary message.
func formOf(d protoreflect.MessageDescriptor) form {
	// Going by the file too keeps out a type that only has the name of one of these.
	switch path := d.ParentFile().Path(); {
	case path == "google/protobuf/timestamp.proto":
		return standard{`"2030-01-01T12:00:00Z"`}
	case path == "google/protobuf/duration.proto":
		return standard{`"1.500s"`}
	case path == "google/protobuf/field_mask.proto":
		return standard{`"id"`}
	case path == "google/protobuf/struct.proto" && d.Name() == "ListValue":
		return standard{`["value"]`}
	case path == "google/protobuf/struct.proto":
		return standard{`{"key":"value"}`}
	case path == "google/protobuf/wrappers.proto":
		return wrapper{}
	case path == "google/protobuf/any.proto":
		return packed{}
	case d.FullName() == "confluent.type.Decimal" && isDecimal(d):
		return decimal{}
	}
	return nil
}

func numbered(m protoreflect.Message, number protoreflect.FieldNumber) protoreflect.FieldDescriptor {
	return m.Descriptor().Fields().ByNumber(number)
}

// standard is a type whose JSON is Protobuf's own.
type standard struct{ example string }

func (s standard) fill(_ *encoder, m protoreflect.Message, v any) (misfit *codec.Misfit) {
	value.Walk(v, "", func(_ string, scalar any) {
		if n, ok := scalar.(value.Number); ok && misfit == nil {
			if _, inexact := codec.ToFloat(n, 64); inexact != nil {
				misfit = codec.Misfitf("holds a number that %s", inexact.Problem)
			}
		}
	})
	// The library's own error quotes the value.
	if misfit == nil && (protojson.UnmarshalOptions{RecursionLimit: maxDepth}).Unmarshal(value.AppendJSON(nil, v), m.Interface()) != nil {
		misfit = codec.Misfitf("must be a %s, as in %s", m.Descriptor().FullName(), s.example)
	}
	return misfit
}

func (standard) read(d *decoder, m protoreflect.Message) any {
	if text, err := protojson.Marshal(m.Interface()); err == nil {
		if v, err := value.Parse(text); err == nil {
			return v
		}
	}
	return d.fields(m) // it is outside the range that the form can write
}

func (s standard) sample(protoreflect.MessageDescriptor, string) any {
	v, _ := value.Parse([]byte(s.example))
	return v
}

// wrapper is a message that makes a scalar optional.
type wrapper struct{}

func (wrapper) fill(e *encoder, m protoreflect.Message, v any) *codec.Misfit {
	return e.set(m, numbered(m, 1), v)
}

func (wrapper) read(d *decoder, m protoreflect.Message) any {
	return d.single(numbered(m, 1), m.Get(numbered(m, 1)))
}

func (wrapper) sample(d protoreflect.MessageDescriptor, name string) any {
	return sampleScalar(d.Fields().Get(0), name)
}

// decimal is Confluent's Decimal, as an exact number.
type decimal struct{}

func isDecimal(d protoreflect.MessageDescriptor) bool {
	for i, kind := range []protoreflect.Kind{protoreflect.BytesKind, protoreflect.Uint32Kind, protoreflect.Int32Kind} {
		if field := d.Fields().ByNumber(protoreflect.FieldNumber(i + 1)); field == nil || field.Kind() != kind || field.IsList() {
			return false
		}
	}
	return d.Fields().Len() == 3
}

func (decimal) fill(e *encoder, m protoreflect.Message, v any) *codec.Misfit {
	if _, spelledOut := v.(*value.Object); spelledOut {
		return e.fillFields(m, v)
	}
	n, misfit := codec.ToDecimal(v)
	if misfit == nil {
		m.Set(numbered(m, 1), protoreflect.ValueOfBytes(n.Bytes(0)))
		m.Set(numbered(m, 2), protoreflect.ValueOfUint32(uint32(n.Precision())))
		m.Set(numbered(m, 3), protoreflect.ValueOfInt32(int32(n.Scale)))
	}
	return misfit
}

func (decimal) read(d *decoder, m protoreflect.Message) any {
	n, misfit := codec.FromDecimal(m.Get(numbered(m, 1)).Bytes(), int(m.Get(numbered(m, 3)).Int()))
	d.fail(misfit)
	return n
}

func (decimal) sample(protoreflect.MessageDescriptor, string) any { return value.Number("1.5") }

// packed is an Any: the fields of the message in it beside "@type", or its own two fields if that type is not at hand.
type packed struct{}

const typeKey = "@type"

func (packed) fill(e *encoder, m protoreflect.Message, v any) *codec.Misfit {
	object, _ := v.(*value.Object)
	written, typed := object.Get(typeKey)
	if !typed {
		return e.fillFields(m, v)
	}
	typeURL, _ := written.(string)
	inner := e.file.find(typeURL)
	if inner == nil {
		return codec.Misfitf("must name a message of this file or its imports").Under(typeKey)
	}
	if !strings.Contains(typeURL, "/") {
		typeURL = "type.googleapis.com/" + typeURL
	}
	fields := &value.Object{}
	for key, member := range object.All() {
		if key != typeKey {
			fields.Set(key, member)
		}
	}
	var content any = fields
	if formOf(inner) != nil {
		var found bool
		if content, found = fields.Get("value"); !found || fields.Len() != 1 {
			return codec.Misfitf("must have only value beside %s", typeKey)
		}
	}
	data, misfit := e.marshal(inner, content)
	if misfit != nil && formOf(inner) != nil {
		return misfit.Under("value")
	}
	m.Set(numbered(m, 1), protoreflect.ValueOfString(typeURL))
	m.Set(numbered(m, 2), protoreflect.ValueOfBytes(data))
	return misfit
}

func (packed) read(d *decoder, m protoreflect.Message) any {
	typeURL := m.Get(numbered(m, 1)).String()
	inner := d.file.find(typeURL)
	if inner == nil {
		return d.fields(m)
	}
	content := func() any { return d.unmarshal(inner, m.Get(numbered(m, 2)).Bytes()) }
	object := value.NewObject(typeKey, typeURL)
	if formOf(inner) != nil {
		object.Set("value", d.under("value", content))
		return object
	}
	fields, _ := content().(*value.Object)
	for key, member := range fields.All() {
		object.Set(key, member)
	}
	return object
}

func (packed) sample(protoreflect.MessageDescriptor, string) any {
	return value.NewObject("type_url", "", "value", "")
}
