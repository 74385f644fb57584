// Package frame reads and writes whole requests and responses of Kafka's protocol, for what stands between a client and
// a broker. A frame starts with its four bytes of length.
package frame

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// HeaderLength is how much of a request ParseHeader needs.
	HeaderLength = 12
	// MaxLength is a little more than a broker takes by default. TLS and HTTP seem to state a greater length.
	MaxLength = 128 << 20
)

// ErrNotKafka is the error for bytes of another protocol.
var ErrNotKafka = errors.New("it is not Kafka's protocol, or is over the limit of 128 MiB")

// Header is the start of a request.
type Header struct {
	Length  int // of the whole frame
	Key     kmsg.Key
	Version int16
	ID      int32
}

// Read returns the next frame, which is long enough for ResponseID.
func Read(r io.Reader) ([]byte, error) {
	var start [4]byte
	if _, err := io.ReadFull(r, start[:]); err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(start[:])
	if length < 4 || length > MaxLength {
		return nil, ErrNotKafka
	}
	whole := append(make([]byte, 0, 4+length), start[:]...)[:4+length]
	_, err := io.ReadFull(r, whole[4:])
	return whole, err
}

// ParseHeader reads the start of a request.
func ParseHeader(request []byte) (Header, error) {
	r := kbin.Reader{Src: request}
	h := Header{Length: 4 + int(r.Int32()), Key: kmsg.Key(r.Int16()), Version: r.Int16(), ID: r.Int32()}
	if !r.Ok() || h.Length < HeaderLength || h.Length > MaxLength || h.Key < 0 || h.Version < 0 {
		return h, ErrNotKafka
	}
	return h, nil
}

// ResponseID is the ID of the request that a frame answers.
func ResponseID(response []byte) int32 { return int32(binary.BigEndian.Uint32(response[4:])) }

// Request decodes the frame that the header starts. The result shares its bytes.
func (h Header) Request(whole []byte) (kmsg.Request, error) {
	request, r := kmsg.RequestForKey(h.Key.Int16()), kbin.Reader{Src: whole[HeaderLength:]}
	if request == nil {
		return nil, ErrNotKafka
	}
	r.NullableString() // the client's id
	if request.SetVersion(h.Version); request.IsFlexible() {
		kmsg.SkipTags(&r)
	}
	return request, request.ReadFrom(r.Src)
}

// Response decodes the answer to the header's request. The result shares its bytes.
func (h Header) Response(whole []byte) (kmsg.Response, error) {
	response, r := kmsg.ResponseForKey(h.Key.Int16()), kbin.Reader{Src: whole[8:]}
	if response == nil {
		return nil, ErrNotKafka
	}
	if response.SetVersion(h.Version); hasTags(response) {
		kmsg.SkipTags(&r)
	}
	const unsupportedVersion = 35 // which is said in version 0
	if code := (&kbin.Reader{Src: r.Src}).Int16(); h.Key == kmsg.ApiVersions && code == unsupportedVersion {
		response.SetVersion(0)
	}
	return response, response.ReadFrom(r.Src)
}

// Answer encodes a response to the header's request.
func (h Header) Answer(response kmsg.Response) []byte {
	whole := kbin.AppendInt32(make([]byte, 4, 256), h.ID)
	if hasTags(response) {
		whole = append(whole, 0)
	}
	whole = response.AppendTo(whole)
	binary.BigEndian.PutUint32(whole, uint32(len(whole)-4))
	return whole
}

func hasTags(r kmsg.Response) bool { return r.IsFlexible() && kmsg.Key(r.Key()) != kmsg.ApiVersions }
