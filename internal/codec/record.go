package codec

import (
	"fmt"

	"apigenie/internal/value"
	"apigenie/internal/wire"
)

// The record headers that may hold a schema's id in place of the first bytes of the key or value.
const (
	KeyIDHeader   = "__key_schema_id"
	ValueIDHeader = "__value_schema_id"
)

// IDHeader is the one for a key, or for a value.
func IDHeader(isKey bool) string {
	if isKey {
		return KeyIDHeader
	}
	return ValueIDHeader
}

// Codecs is how a region writes and reads keys and values.
type Codecs struct {
	Key, Value Codec
	// For, if set, picks the codec that reads one message's key or value, in place of those two.
	For func(m *wire.Message, isKey bool) Decoder
}

// ByID is the decoder of bytes that look as if they name their schema. Otherwise, if set, reads those that turn out not to.
type ByID struct {
	Decoder
	Otherwise Decoder
}

// Default reads keys as text and detects the format of values.
var Default = Codecs{Key: Text, Value: Detect}

// Decoded is a key or value after decoding. If Err is set, Value is the bytes as text or hex.
type Decoded struct {
	Value  any
	Format string
	Err    error
	// ByID is whether the bytes named their own schema.
	ByID bool
	// Unread is whether the bytes stand for something that no schema or format was at hand to read.
	Unread bool
}

// IsOpaque reports whether the bytes are only text or binary, with no fields to look into.
func (d Decoded) IsOpaque() bool { return d.Format == FormatText || d.Format == FormatBinary }

// Record is a message that decodes its key and value once, when they are first looked at.
// It is not safe for concurrent use.
type Record struct {
	*wire.Message
	codecs     Codecs
	key, value Decoded
}

// Record wraps a message.
func (c Codecs) Record(m *wire.Message) *Record { return &Record{Message: m, codecs: c} }

// DecodedKey is the key as a value.
func (r *Record) DecodedKey() Decoded { return r.decode(&r.key, true, r.Key, "key") }

// DecodedValue is the payload as a value.
func (r *Record) DecodedValue() Decoded { return r.decode(&r.value, false, r.Value, "value") }

func (r *Record) codec(isKey bool) Decoder {
	switch {
	case r.codecs.For != nil:
		return r.codecs.For(r.Message, isKey)
	case isKey:
		return r.codecs.Key
	default:
		return r.codecs.Value
	}
}

func (r *Record) decode(d *Decoded, isKey bool, data []byte, what string) Decoded {
	switch {
	case d.Format != "":
	case data == nil:
		d.Format = FormatTombstone
	default:
		var err error
		decoder := r.codec(isKey)
		byID, hasID := decoder.(ByID)
		d.Value, d.Format, err = decoder.Decode(data)
		if d.ByID = hasID && err == nil; err != nil && byID.Otherwise != nil {
			d.Value, d.Format, err = byID.Otherwise.Decode(data)
		}
		if err != nil {
			d.Value, d.Format, _ = Text.Decode(data)
			d.Err = fmt.Errorf("its %s cannot be decoded: %w", what, err)
		}
		if d.IsOpaque() && decoder != Decoder(Hex) {
			_, isBinary := d.Value.(value.Binary)
			id, _ := r.Header(IDHeader(isKey)) // Avro's length of a string may well be a printable byte
			d.Unread = isBinary || id != nil && !value.IsJSON(data)
		}
	}
	return *d
}

// IsPlain reports whether the value is read as the text that its bytes spell, with no schema.
func (r *Record) IsPlain() bool {
	_, plain := r.codec(false).(Format)
	return plain && (len(r.Value) == 0 || r.Value[0] != 0)
}

// HeaderValues maps each header's name to its last value.
func (r *Record) HeaderValues() *value.Object {
	headers := &value.Object{}
	for _, h := range r.Headers {
		headers.Set(h.Name, value.OfBytes(h.Value))
	}
	return headers
}

// Object is the record as assertions, templates and reports see it.
func (r *Record) Object() *value.Object {
	var partition, offset, timestamp any
	if r.Partition != wire.Unset {
		partition = value.Int(r.Partition)
	}
	if r.Offset != wire.Unset {
		offset = value.Int(r.Offset)
	}
	if !r.Time.IsZero() {
		timestamp = value.Int(r.Time.UnixMilli())
	}
	payload := r.DecodedValue()
	return value.NewObject("topic", r.Topic, "partition", partition, "offset", offset, "timestamp", timestamp,
		"key", r.DecodedKey().Value, "headers", r.HeaderValues(), "value", payload.Value, "format", payload.Format)
}

// Where names the record's place, as topic[partition]@offset.
func (r *Record) Where() string {
	switch {
	case r.Partition == wire.Unset && r.Offset == wire.Unset:
		return r.Topic
	case r.Partition == wire.Unset:
		return fmt.Sprintf("%s@%d", r.Topic, r.Offset)
	case r.Offset == wire.Unset:
		return fmt.Sprintf("%s[%d]", r.Topic, r.Partition)
	default:
		return fmt.Sprintf("%s[%d]@%d", r.Topic, r.Partition, r.Offset)
	}
}

// Objects is the array of the records' objects.
func Objects(records []*Record) []any {
	objects := make([]any, len(records))
	for i, r := range records {
		objects[i] = r.Object()
	}
	return objects
}

// Values is the array of the records' payloads.
func Values(records []*Record) []any {
	values := make([]any, len(records))
	for i, r := range records {
		values[i] = r.DecodedValue().Value
	}
	return values
}

// String writes the record on one line, its value last.
func (r *Record) String() string {
	text := r.Where()
	if r.Key != nil {
		text += " key " + value.JSON(r.DecodedKey().Value)
	}
	if len(r.Headers) > 0 {
		text += " headers " + value.JSON(r.HeaderValues())
	}
	if r.Value == nil {
		return text + " tombstone"
	}
	return text + " value " + value.JSON(r.DecodedValue().Value)
}
