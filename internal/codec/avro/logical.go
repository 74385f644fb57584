package avro

import (
	"encoding/binary"
	"strings"
	"time"
	"uuid"

	"apigenie/internal/codec"
	"apigenie/internal/value"
)

// logicalType converts between a natural JSON form and the base type under it.
type logicalType interface {
	jsonKind() string
	encode(n *node, v any) (base any, misfit *codec.Misfit)
	decode(n *node, base any) (v any, misfit *codec.Misfit)
	sample(n *node) any
}

// logicalTypeOf is nil for a type that is read and written as its base type.
func logicalTypeOf(n *node) logicalType {
	switch n.logical {
	case "":
		return nil
	case "decimal":
		return decimal{}
	case "uuid":
		return identifier{}
	case "duration":
		return duration{}
	case "date":
		return moment{time.DateOnly, day}
	}
	cut := strings.LastIndex(n.logical, "-") + 1
	var m moment
	switch n.logical[:cut] {
	case "time-":
		m.layout = time.TimeOnly
	case "timestamp-":
		m.layout = time.RFC3339
	case "local-timestamp-":
		m.layout = "2006-01-02T15:04:05"
	default:
		return nil
	}
	switch n.logical[cut:] {
	case "millis":
		m.unit = time.Millisecond
	case "micros":
		m.unit = time.Microsecond
	default:
		m.unit = time.Nanosecond
	}
	return m
}

type decimal struct{}

func (decimal) jsonKind() string { return "number" }

func (decimal) encode(n *node, v any) (any, *codec.Misfit) {
	written, misfit := codec.ToDecimal(v)
	if misfit != nil {
		return nil, misfit
	}
	d, exact := written.Rescale(n.scale)
	if !exact {
		return nil, codec.Misfitf("has more decimal places than the %d of its scale", n.scale)
	}
	if d.Precision() > n.precision {
		return nil, codec.Misfitf("has more digits than the %d of its precision, %d of them after the point", n.precision, n.scale)
	}
	return d.Bytes(n.size), nil
}

func (decimal) decode(n *node, base any) (any, *codec.Misfit) {
	return codec.FromDecimal(base.([]byte), n.scale)
}

func (d decimal) sample(n *node) any {
	v, _ := d.decode(n, []byte{1})
	return v
}

type identifier struct{}

const sampleUUID = "123e4567-e89b-42d3-a456-426614174000"

func (identifier) jsonKind() string { return "string" }
func (identifier) sample(*node) any { return sampleUUID }

func (identifier) encode(n *node, v any) (any, *codec.Misfit) {
	written, _ := v.(string)
	id, err := uuid.Parse(written)
	switch {
	case err != nil || len(written) != len(sampleUUID):
		return nil, codec.Misfitf("must be a UUID, as in %s", sampleUUID)
	case n.kind == "fixed":
		return id[:], nil
	default:
		return written, nil
	}
}

func (identifier) decode(_ *node, base any) (any, *codec.Misfit) {
	if data, fixed := base.([]byte); fixed {
		return uuid.UUID(data).String(), nil
	}
	return text(base.(string))
}

// duration is three counts that do not convert into each other.
type duration struct{}

func (duration) parts() []string  { return []string{"months", "days", "milliseconds"} }
func (duration) jsonKind() string { return "object" }

func (d duration) encode(_ *node, v any) (any, *codec.Misfit) {
	object, ok := v.(*value.Object)
	if !ok {
		return nil, codec.WrongKind("an object of months, days and milliseconds", v)
	}
	counts := map[string]uint64{"months": 0, "days": 0, "milliseconds": 0}
	for key, member := range object.All() {
		if _, known := counts[key]; !known {
			return nil, codec.UnknownField(key, "a duration", d.parts())
		}
		var misfit *codec.Misfit
		if counts[key], misfit = codec.ToUint(member, 32); misfit != nil {
			return nil, misfit.Under(key)
		}
	}
	var data []byte
	for _, part := range d.parts() {
		data = binary.LittleEndian.AppendUint32(data, uint32(counts[part]))
	}
	return data, nil
}

func (d duration) decode(_ *node, base any) (any, *codec.Misfit) {
	object := &value.Object{}
	for i, part := range d.parts() {
		object.Set(part, value.Int(int64(binary.LittleEndian.Uint32(base.([]byte)[4*i:]))))
	}
	return object, nil
}

func (duration) sample(*node) any {
	return value.NewObject("months", value.Int(0), "days", value.Int(1), "milliseconds", value.Int(0))
}
