package registry

import (
	"context"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/sr"

	"apigenie/internal/diag"
)

const (
	// maxIndexes bounds how deeply a Protobuf message may be nested in its file.
	maxIndexes = 100
	// shownBytes is enough of an unknown framing to recognize it, and too little to show a secret.
	shownBytes = 8
)

// Frame is a key or value apart from the id of its schema.
type Frame struct {
	id       schemaID
	data     []byte
	inHeader bool
	header   []byte // what follows the id in a header
}

// IsFramed reports whether a key or value has an id header, or starts as one with Confluent's prefix does.
func IsFramed(data, idHeader []byte) bool { return idHeader != nil || len(data) >= 5 && data[0] == 0 }

// Unframe takes the schema's id from idHeader, or if that is nil from the start of data. It needs no registry.
func Unframe(data, idHeader []byte) (Frame, error) {
	var framing sr.ConfluentHeader
	var err error
	f := Frame{data: data, inHeader: idHeader != nil}
	if f.inHeader {
		if f.id.number, f.id.guid, f.header, err = framing.DecodeIDOrGUID(idHeader); err != nil {
			return f, unknownFraming("its schema id header", idHeader, "0x00 and a 4-byte id, or 0x01 and a GUID")
		}
	} else if f.id.number, f.data, err = framing.DecodeID(data); err != nil {
		return f, unknownFraming("it", data, "0x00 and a 4-byte schema id")
	}
	return f, nil
}

// Data is the bytes of an Avro or JSON value.
func (f Frame) Data() []byte { return f.data }

// Protobuf is the indexes of a Protobuf value's message type, and its bytes.
func (f Frame) Protobuf() (indexes []int, data []byte, err error) {
	var framing sr.ConfluentHeader
	start := f.data
	switch {
	case !f.inHeader:
		indexes, data, err = framing.DecodeIndex(start, maxIndexes)
	case len(f.header) == 0:
		return []int{0}, f.data, nil
	default:
		start, data = f.header, f.data
		indexes, _, err = framing.DecodeIndex(start, maxIndexes)
	}
	if err != nil {
		return nil, nil, unknownFraming("what follows its schema id", start, "the indexes of a Protobuf message")
	}
	return indexes, data, nil
}

func unknownFraming(what string, data []byte, wanted string) *diag.Finding {
	finding := diag.Errorf(codeUnknownFraming, "%s is empty, where Confluent's framing has %s", what, wanted)
	if len(data) > 0 {
		finding = diag.Errorf(finding.Code, "%s starts with 0x%x, where Confluent's framing has %s", what, data[:min(len(data), shownBytes)], wanted)
	}
	return finding.WithHint("if it was written without a registry, name its schema file or its format")
}

// Decode reads a key or value by its schema's id. idHeader is the value of its id header, or nil if it has none.
func (c *Client) Decode(ctx context.Context, data, idHeader []byte) (v any, format string, err error) {
	t, format, data, err := c.open(ctx, data, idHeader)
	if err != nil {
		return nil, "", err
	}
	return decodeAs(t, format, data)
}

// TypeOf names the type that reads prefixed bytes. It is "" if the registry has none that does.
func (c *Client) TypeOf(ctx context.Context, data []byte) (string, error) {
	if frame, err := Unframe(data, nil); err != nil || frame.id.number <= 0 || frame.id.number > math.MaxInt32 {
		return "", nil //nolint:nilerr // no schema has such an id
	}
	t, format, data, err := c.open(ctx, data, nil)
	if err == nil {
		_, _, err = decodeAs(t, format, data)
	}
	switch {
	case err == nil:
		return t.Name(), nil
	case slices.Contains([]string{codeUnknownID, codeUndecodable, codeUnknownFraming}, diag.From(err, "").Code):
		return "", nil
	default:
		return "", err
	}
}

// open finds the type of a key or value, and the bytes that are in it.
func (c *Client) open(ctx context.Context, data, idHeader []byte) (t Type, format string, rest []byte, err error) {
	frame, err := Unframe(data, idHeader)
	if err != nil {
		return nil, "", nil, err
	}
	s, err := c.schema(ctx, frame.id)
	if err != nil {
		return nil, "", nil, err
	}
	if s.file == nil {
		return s.reader, s.format, frame.Data(), nil
	}
	indexes, rest, err := frame.Protobuf()
	if err != nil {
		return nil, "", nil, err
	}
	message, err := s.file.MessageAt(indexes)
	if err != nil {
		return nil, "", nil, diag.From(err, codeUndecodable)
	}
	return message, s.format, rest, nil
}

// Writer writes values in one schema of the registry. It makes no requests, and is safe for concurrent use.
type Writer struct {
	prefix []byte
	typ    Type
}

func newWriter(id int, indexes []int, t Type) *Writer {
	prefix, _ := new(sr.ConfluentHeader).AppendEncode(nil, id, indexes) // it never fails
	return &Writer{prefix, t}
}

// Encode turns the JSON that the user wrote into bytes, behind Confluent's prefix.
func (w *Writer) Encode(text []byte) ([]byte, error) {
	data, err := encodeText(w.typ, text)
	if err != nil {
		return nil, err
	}
	return slices.Concat(w.prefix, data), nil
}

// Frame puts Confluent's prefix, with a Protobuf message's indexes, before what a Local has encoded.
func (w *Writer) Frame(encoded []byte) []byte {
	if _, isBare := w.typ.(bareBytes); isBare {
		encoded = withoutLength(encoded)
	}
	return slices.Concat(w.prefix, encoded)
}

// Header is the value of ValueIDHeader or KeyIDHeader, for a record whose bytes go without a prefix.
func (w *Writer) Header() []byte { return slices.Clone(w.prefix) }
