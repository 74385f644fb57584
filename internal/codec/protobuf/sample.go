package protobuf

import (
	"google.golang.org/protobuf/reflect/protoreflect"

	"apigenie/internal/value"
)

const (
	// fullSample is how many messages a sample holds before it leaves out those that are not required.
	fullSample = 200
	// maxSample ends a sample whose required messages have no end.
	maxSample = 10_000
)

// Sample returns a value that fits the message, the same one each time. It sets every field and the first of each
// oneof, except where a type would hold itself.
func (m *Message) Sample() any {
	return (&sampler{open: map[protoreflect.FullName]bool{}}).message(m.descriptor, "text")
}

type sampler struct {
	open  map[protoreflect.FullName]bool // the messages that are being filled in
	count int
}

func (s *sampler) message(d protoreflect.MessageDescriptor, name string) any {
	if form := formOf(d); form != nil {
		return form.sample(d, name)
	}
	s.count++
	s.open[d.FullName()] = true
	defer delete(s.open, d.FullName())
	object := &value.Object{}
	for _, field := range fieldsOf(d) {
		if oneof := field.ContainingOneof(); oneof != nil && oneof.Fields().Get(0).Number() != field.Number() {
			continue
		}
		element, name := elementOf(field), string(field.Name())
		var v any
		switch inner := element.Message(); {
		case inner == nil:
			v = sampleScalar(element, name)
		case s.open[inner.FullName()] || s.count > maxSample || s.count > fullSample && field.Cardinality() != protoreflect.Required:
			continue
		default:
			v = s.message(inner, name)
		}
		if field.IsMap() {
			v = value.NewObject(value.Text(sampleScalar(field.MapKey(), "key")), v)
		} else if field.IsList() {
			v = []any{v}
		}
		object.Set(name, v)
	}
	return object
}

// sampleScalar uses the name of the field as the text of a string.
func sampleScalar(field protoreflect.FieldDescriptor, name string) any {
	switch field.Kind() {
	case protoreflect.BoolKind:
		return true
	case protoreflect.StringKind, protoreflect.BytesKind:
		return name
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		return value.Number("1.5")
	case protoreflect.EnumKind: // by convention the first value means that none was chosen
		values := field.Enum().Values()
		return string(values.Get(min(1, values.Len()-1)).Name())
	default:
		return value.Int(1)
	}
}

// Symbols lists the names of the enum at a path, if there is one.
func (m *Message) Symbols(path []string) (names []any) {
	var element protoreflect.FieldDescriptor
	for d := m.descriptor; len(path) > 0; d = element.Message() {
		if d == nil || d.Fields().ByName(protoreflect.Name(path[0])) == nil {
			return nil
		}
		field := d.Fields().ByName(protoreflect.Name(path[0]))
		if element, path = elementOf(field), path[1:]; field.IsList() || field.IsMap() {
			if len(path) == 0 {
				return nil
			}
			path = path[1:]
		}
	}
	for i := 0; element != nil && element.Enum() != nil && i < element.Enum().Values().Len(); i++ {
		names = append(names, string(element.Enum().Values().Get(i).Name()))
	}
	return names
}
