package protobuf

import (
	"cmp"
	"slices"
	"strconv"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"apigenie/internal/codec"
	"apigenie/internal/value"
)

// Decode reads a message, with its fields in the order of their declaration. A field that the type does not have
// is kept under its number, as "#7", with its bytes. The error is a *codec.Misfit.
func (m *Message) Decode(data []byte) (any, error) {
	v, _, err := m.Inspect(data)
	return v, err
}

// Inspect is Decode that also lists the fields that the type does not have, for a check that allows none.
func (m *Message) Inspect(data []byte) (v any, unknown []*codec.Misfit, err error) {
	d := &decoder{file: m.file}
	if v = d.unmarshal(m.descriptor, data); d.failure != nil {
		return nil, nil, d.failure
	}
	return v, d.unknown, nil
}

type decoder struct {
	file    *File
	path    []string // the keys that lead to the value being read
	depth   int
	unknown []*codec.Misfit
	failure *codec.Misfit // the first
}

func (d *decoder) here(misfit *codec.Misfit) *codec.Misfit {
	for _, key := range slices.Backward(d.path) {
		misfit = misfit.Under(key)
	}
	return misfit
}

func (d *decoder) fail(misfit *codec.Misfit) {
	if d.failure == nil && misfit != nil {
		d.failure = d.here(misfit)
	}
}

func (d *decoder) under(key string, read func() any) any {
	d.path = append(d.path, key)
	defer func() { d.path = d.path[:len(d.path)-1] }()
	return read()
}

func (d *decoder) unmarshal(descriptor protoreflect.MessageDescriptor, data []byte) any {
	message := dynamicpb.NewMessage(descriptor)
	// The library counts the entry of a map as a level of its own.
	if err := (proto.UnmarshalOptions{AllowPartial: true, RecursionLimit: 2 * maxDepth}).Unmarshal(data, message); err != nil {
		d.fail(codec.Misfitf("is not a Protobuf %s: %s", descriptor.FullName(), reason(err)))
		return nil
	}
	return d.message(message)
}

func (d *decoder) message(m protoreflect.Message) any {
	d.depth++
	defer func() { d.depth-- }()
	if d.depth > maxDepth {
		d.fail(codec.Misfitf("is nested more than %d messages deep", maxDepth))
		return nil
	}
	// A natural form has no place for unknown fields.
	if form := formOf(m.Descriptor()); form != nil && len(m.GetUnknown()) == 0 {
		return form.read(d, m)
	}
	return d.fields(m)
}

func (d *decoder) fields(m protoreflect.Message) any {
	d.fail(missingField(m))
	object := &value.Object{}
	for _, field := range fieldsOf(m.Descriptor()) {
		// Where the wire cannot tell an absent field from its default, the default is the value.
		if m.Has(field) || !field.HasPresence() || field.HasDefault() && field.ContainingOneof() == nil {
			name := string(field.Name())
			object.Set(name, d.under(name, func() any { return d.field(field, m.Get(field)) }))
		}
	}
	d.keepUnknown(m, object)
	return object
}

func (d *decoder) keepUnknown(m protoreflect.Message, object *value.Object) {
	var numbers []protowire.Number
	raw := map[protowire.Number][]byte{}
	for rest := m.GetUnknown(); len(rest) > 0; {
		number, _, size := protowire.ConsumeField(rest) // Unmarshal has found it well-formed
		if raw[number] == nil {
			numbers = append(numbers, number)
		}
		raw[number], rest = append(raw[number], rest[:size]...), rest[size:]
	}
	for _, number := range numbers {
		key := "#" + strconv.Itoa(int(number))
		object.Set(key, value.Binary(raw[number]))
		misfit := codec.Misfitf("is not a field of %s", m.Descriptor().FullName())
		if field := m.Descriptor().Fields().ByNumber(number); field != nil {
			misfit = codec.Misfitf("has the number of %s, and another type than its %s", field.Name(), field.Kind())
		}
		d.unknown = append(d.unknown, d.here(misfit.Under(key)))
	}
}

func (d *decoder) field(field protoreflect.FieldDescriptor, v protoreflect.Value) any {
	switch {
	case field.IsMap():
		var keys []protoreflect.MapKey
		for key := range v.Map().Range {
			keys = append(keys, key)
		}
		slices.SortFunc(keys, func(a, b protoreflect.MapKey) int { return cmp.Compare(a.String(), b.String()) })
		object := &value.Object{}
		for _, key := range keys {
			name := value.Text(d.single(field.MapKey(), key.Value()))
			object.Set(name, d.under(name, func() any { return d.single(field.MapValue(), v.Map().Get(key)) }))
		}
		return object
	case field.IsList():
		items := make([]any, v.List().Len())
		for i := range items {
			items[i] = d.under(strconv.Itoa(i), func() any { return d.single(field, v.List().Get(i)) })
		}
		return items
	default:
		return d.single(field, v)
	}
}

func (d *decoder) single(field protoreflect.FieldDescriptor, v protoreflect.Value) any {
	switch single := v.Interface().(type) {
	case protoreflect.Message:
		return d.message(single)
	case protoreflect.EnumNumber:
		if known := field.Enum().Values().ByNumber(single); known != nil {
			return string(known.Name())
		}
		return value.Int(single)
	case int32, int64:
		return value.Int(v.Int())
	case uint32, uint64:
		return value.Number(strconv.FormatUint(v.Uint(), 10))
	case float32:
		return codec.FromFloat(v.Float(), 32)
	case float64:
		return codec.FromFloat(single, 64)
	case []byte:
		return codec.FromBytes(single)
	case string:
		if !utf8.ValidString(single) {
			d.fail(codec.Misfitf("holds text that is not UTF-8"))
		}
		return single
	default: // a boolean
		return single
	}
}
