// Package codec turns the bytes of keys and values into values, and back. It does no I/O.
package codec

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"

	"apigenie/internal/value"
)

// Codec is one way of writing a key or value as bytes. A null key or value never reaches a codec.
type Codec interface {
	// Encode turns what the user wrote into bytes.
	Encode(text []byte) ([]byte, error)
	Decoder
}

// Decoder is the half of a Codec that reads.
type Decoder interface {
	// Decode returns the value and the name of its format.
	Decode(data []byte) (v any, format string, err error)
}

// The names of formats, as records show them.
const (
	FormatJSON      = "json"
	FormatText      = "text"
	FormatBinary    = "binary"
	FormatTombstone = "tombstone"
)

// Format is a codec that needs no schema.
type Format string

// Detect sends bytes as they are, and reads them as JSON, text or binary: the first that fits.
const Detect Format = ""

// The formats that a region may name.
const (
	Text   Format = "text"
	JSON   Format = "json"
	Hex    Format = "hex"
	Int32  Format = "int32"
	Int64  Format = "int64"
	Double Format = "double"
)

// Encode writes numbers as Java's serializers do.
func (f Format) Encode(text []byte) ([]byte, error) {
	word := func() string { return strings.TrimSpace(string(text)) }
	switch f {
	case JSON:
		if _, err := value.Parse(text); err != nil {
			return nil, fmt.Errorf("it is not JSON: %w", err)
		}
	case Hex:
		data, err := hex.AppendDecode([]byte{}, []byte(strings.Join(strings.Fields(strings.TrimPrefix(word(), "0x")), "")))
		if err != nil {
			return nil, fmt.Errorf("%q is not pairs of hex digits", word())
		}
		return data, nil
	case Int32, Int64:
		n, err := strconv.ParseInt(word(), 10, 8*f.size())
		if err != nil {
			return nil, fmt.Errorf("%q is not a whole number that fits %s", word(), f)
		}
		return binary.BigEndian.AppendUint64(nil, uint64(n))[8-f.size():], nil
	case Double:
		n, misfit := ToFloat(Unquote(word()), 64)
		if misfit != nil {
			return nil, fmt.Errorf("%q is not a number that a double holds with all its digits", word())
		}
		return binary.BigEndian.AppendUint64(nil, math.Float64bits(n)), nil
	}
	return text, nil
}

// Decode implements Codec.
func (f Format) Decode(data []byte) (any, string, error) {
	switch f {
	case Hex:
		return value.Binary(data), FormatBinary, nil
	case Int32, Int64, Double:
		if len(data) != f.size() {
			return nil, "", fmt.Errorf("it has %d bytes, and %s has %d", len(data), f, f.size())
		}
		return f.number(data), FormatBinary, nil
	case JSON, Detect:
		v, err := value.Parse(data)
		if err == nil {
			return v, FormatJSON, nil
		}
		if f == JSON {
			return nil, "", fmt.Errorf("it is not JSON: %w", err)
		}
	}
	v := value.OfBytes(data)
	if _, isText := v.(string); isText {
		return v, FormatText, nil
	}
	return v, FormatBinary, nil
}

func (f Format) size() int {
	if f == Int32 {
		return 4
	}
	return 8
}

func (f Format) number(data []byte) any {
	if f == Int32 {
		return value.Int(int32(binary.BigEndian.Uint32(data)))
	}
	bits := binary.BigEndian.Uint64(data)
	if f == Int64 {
		return value.Int(int64(bits))
	}
	return FromFloat(math.Float64frombits(bits), 64)
}
