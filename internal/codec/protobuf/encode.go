package protobuf

import (
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"apigenie/internal/codec"
	"apigenie/internal/value"
)

// Encode writes v. If v does not fit, the error is a *codec.Misfit. The bytes are never nil, which would be a tombstone.
func (m *Message) Encode(v any) ([]byte, error) {
	data, misfit := (&encoder{file: m.file}).marshal(m.descriptor, v)
	if misfit != nil {
		return nil, misfit
	}
	return data, nil
}

type encoder struct {
	file  *File
	depth int
}

func (e *encoder) marshal(d protoreflect.MessageDescriptor, v any) ([]byte, *codec.Misfit) {
	message := dynamicpb.NewMessage(d)
	if misfit := e.fill(message, v); misfit != nil {
		return nil, misfit
	}
	// fill has checked the required fields, and can say where one is missing.
	data, err := proto.MarshalOptions{Deterministic: true, AllowPartial: true}.MarshalAppend([]byte{}, message)
	if err != nil {
		return nil, codec.Misfitf("cannot be written as Protobuf: %v", err)
	}
	return data, nil
}

func (e *encoder) fill(m protoreflect.Message, v any) *codec.Misfit {
	e.depth++
	defer func() { e.depth-- }()
	if e.depth > maxDepth {
		return codec.Misfitf("is nested more than %d messages deep", maxDepth)
	}
	if form := formOf(m.Descriptor()); form != nil {
		return form.fill(e, m, v)
	}
	return e.fillFields(m, v)
}

func (e *encoder) fillFields(m protoreflect.Message, v any) *codec.Misfit {
	d := m.Descriptor()
	object, ok := v.(*value.Object)
	if !ok {
		return codec.WrongKind("a "+string(d.FullName()), v)
	}
	for key, member := range object.All() {
		field := d.Fields().ByName(protoreflect.Name(key))
		if field == nil {
			if field = d.Fields().ByJSONName(key); field == nil {
				return codec.UnknownField(key, string(d.FullName()), namesOf(d.Fields().Len(), d.Fields().Get))
			}
			if object.Index(string(field.Name())) >= 0 {
				return codec.Misfitf("is already given as %s", field.Name()).Under(key)
			}
		}
		if member == nil && !takesNull(field) {
			continue
		}
		if oneof := field.ContainingOneof(); oneof != nil && m.WhichOneof(oneof) != nil {
			return codec.Misfitf("cannot stand beside %s, as both are in the oneof %s", m.WhichOneof(oneof).Name(), oneof.Name()).Under(key)
		}
		if misfit := e.set(m, field, member); misfit != nil {
			return misfit.Under(key)
		}
	}
	return missingField(m)
}

func missingField(m protoreflect.Message) *codec.Misfit {
	required := m.Descriptor().RequiredNumbers()
	for i := range required.Len() {
		if field := m.Descriptor().Fields().ByNumber(required.Get(i)); !m.Has(field) {
			return codec.Misfitf("is required").Under(string(field.Name()))
		}
	}
	return nil
}

// takesNull reports whether null is a value of the field, rather than a way to leave it out.
func takesNull(field protoreflect.FieldDescriptor) bool {
	return !field.IsList() && field.Message() != nil && field.Message().FullName() == "google.protobuf.Value"
}

func (e *encoder) set(m protoreflect.Message, field protoreflect.FieldDescriptor, v any) *codec.Misfit {
	switch {
	case field.IsMap():
		return e.setEntries(m.Mutable(field).Map(), field, v)
	case field.IsList():
		items, ok := v.([]any)
		if !ok {
			return codec.WrongKind("an array", v)
		}
		list := m.Mutable(field).List()
		for i, item := range items {
			element, misfit := e.single(field, item)
			if misfit != nil {
				return misfit.Under(strconv.Itoa(i))
			}
			list.Append(element)
		}
		return nil
	}
	single, misfit := e.single(field, v)
	if misfit == nil {
		m.Set(field, single)
	}
	return misfit
}

func (e *encoder) setEntries(entries protoreflect.Map, field protoreflect.FieldDescriptor, v any) *codec.Misfit {
	object, ok := v.(*value.Object)
	if !ok {
		return codec.WrongKind("an object", v)
	}
	for name, member := range object.All() {
		var written any = name
		if field.MapKey().Kind() == protoreflect.BoolKind && (name == "true" || name == "false") {
			written = name == "true"
		}
		key, misfit := e.single(field.MapKey(), written)
		if misfit != nil {
			return codec.Misfitf("has a key that %s", misfit.Problem).Under(name)
		}
		if entries.Has(key.MapKey()) {
			return codec.Misfitf("has the same key as an earlier entry").Under(name)
		}
		element, misfit := e.single(field.MapValue(), member)
		if misfit != nil {
			return misfit.Under(name)
		}
		entries.Set(key.MapKey(), element)
	}
	return nil
}

// single converts one value of a field's type. A number may be in quotes, as Protobuf's own JSON has 64-bit ones.
func (e *encoder) single(field protoreflect.FieldDescriptor, v any) (protoreflect.Value, *codec.Misfit) {
	switch field.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		message := dynamicpb.NewMessage(field.Message())
		return protoreflect.ValueOfMessage(message), e.fill(message, v)
	case protoreflect.EnumKind:
		number, misfit := toEnum(field.Enum(), v)
		return protoreflect.ValueOfEnum(number), misfit
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		n, misfit := codec.ToInt(codec.Unquote(v), 32)
		return protoreflect.ValueOfInt32(int32(n)), misfit
	case protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Sfixed64Kind:
		n, misfit := codec.ToInt(codec.Unquote(v), 64)
		return protoreflect.ValueOfInt64(n), misfit
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		n, misfit := codec.ToUint(codec.Unquote(v), 32)
		return protoreflect.ValueOfUint32(uint32(n)), misfit
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		n, misfit := codec.ToUint(codec.Unquote(v), 64)
		return protoreflect.ValueOfUint64(n), misfit
	case protoreflect.FloatKind:
		f, misfit := codec.ToFloat(codec.Unquote(v), 32)
		return protoreflect.ValueOfFloat32(float32(f)), misfit
	case protoreflect.DoubleKind:
		f, misfit := codec.ToFloat(codec.Unquote(v), 64)
		return protoreflect.ValueOfFloat64(f), misfit
	case protoreflect.BytesKind:
		data, misfit := codec.ToBytes(v)
		return protoreflect.ValueOfBytes(data), misfit
	case protoreflect.BoolKind:
		if b, ok := v.(bool); ok {
			return protoreflect.ValueOfBool(b), nil
		}
	case protoreflect.StringKind:
		if text, ok := v.(string); ok {
			return protoreflect.ValueOfString(text), nil
		}
	}
	return protoreflect.Value{}, codec.WrongKind("a "+field.Kind().String(), v)
}

func toEnum(enum protoreflect.EnumDescriptor, v any) (protoreflect.EnumNumber, *codec.Misfit) {
	values := enum.Values()
	if name, ok := v.(string); ok && values.ByName(protoreflect.Name(name)) != nil {
		return values.ByName(protoreflect.Name(name)).Number(), nil
	}
	n, misfit := codec.ToInt(v, 32)
	if number := protoreflect.EnumNumber(n); misfit == nil && (!enum.IsClosed() || values.ByNumber(number) != nil) {
		return number, nil
	}
	return 0, codec.Misfitf("must be one of %s", strings.Join(namesOf(values.Len(), values.Get), ", "))
}
