// Package recording is the file that holds recorded traffic: JSON Lines, a heading and then one record to a line.
// Lines are written and read by hand, since encoding/json takes several times as long as all the rest of the work.
package recording

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"io"
	"math/bits"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"apigenie/internal/wire"
)

// Version is that of the files that are written. Every later release must read each version whole.
const Version = 1

const formatName = "apigenie-recording"

// Heading is the first line.
type Heading struct {
	Format  string    `json:"format"`
	Version int       `json:"version"`
	Source  string    `json:"source,omitempty"`
	Began   time.Time `json:"began,omitzero"`
	// Partitions is how many each topic had, where that is known.
	Partitions map[string]int `json:"partitions,omitempty"`
}

// Side is what an application did with a record. One that was tapped has none.
type Side string

// The sides.
const (
	Fetched  Side = "fetched"
	Produced Side = "produced"
)

// Record is one line.
type Record struct {
	wire.Message
	Side Side
	Line int
}

// Writer writes whole lines.
type Writer struct {
	out     io.Writer
	pending []byte

	// The last topic and timestamp are kept as they were spelled, since a busy topic repeats both.
	topic       string
	millis      int64
	lead, stamp []byte
}

// NewWriter writes the heading.
func NewWriter(out io.Writer, heading Heading) (*Writer, error) {
	heading.Format, heading.Version = formatName, Version
	return &Writer{out: out}, json.NewEncoder(out).Encode(heading)
}

// Add writes a record, at the next Flush or sooner.
func (w *Writer) Add(m *wire.Message, side Side) error {
	if m.Topic != w.topic || w.lead == nil {
		w.topic, w.lead = m.Topic, append(appendBytes(append(w.lead[:0], `{"topic":`...), []byte(m.Topic)), `,"partition":`...)
	}
	b := strconv.AppendInt(append(w.pending, w.lead...), int64(m.Partition), 10)
	if m.Offset != wire.Unset {
		b = strconv.AppendInt(append(b, `,"offset":`...), m.Offset, 10)
	}
	if millis := m.Time.UnixMilli(); millis >= 0 { // Kafka takes any less for none
		if millis != w.millis || w.stamp == nil {
			w.millis, w.stamp = millis, strconv.AppendInt(append(w.stamp[:0], `,"timestamp":`...), millis, 10)
		}
		b = append(b, w.stamp...)
	}
	if side != "" {
		b = append(append(append(b, `,"side":"`...), side...), '"')
	}
	if m.Compression != "" {
		b = append(append(append(b, `,"compression":"`...), m.Compression...), '"')
	}
	b = appendBytes(append(b, `,"key":`...), m.Key)
	if len(m.Headers) > 0 {
		b = append(b, `,"headers":[`...)
		for _, h := range m.Headers {
			b = appendBytes(append(b, '['), []byte(h.Name))
			b = append(appendBytes(append(b, ','), h.Value), "],"...)
		}
		b[len(b)-1] = ']'
	}
	if w.pending = append(appendBytes(append(b, `,"value":`...), m.Value), "}\n"...); len(w.pending) > 256<<10 {
		return w.Flush()
	}
	return nil
}

// Flush writes what has been added.
func (w *Writer) Flush() (err error) {
	if len(w.pending) > 0 {
		_, err = w.out.Write(w.pending)
	}
	w.pending = w.pending[:0]
	return err
}

// appendBytes writes null, a string if the bytes are text, and otherwise base64. So no line holds a control character.
func appendBytes(dst, data []byte) []byte {
	if data == nil {
		return append(dst, "null"...)
	}
	text, from := appendPrintable(append(dst, '"'), data) // dst is kept for starting again
	for i := from; i < len(data); i++ {
		c := data[i]
		if c-' ' < 0x7f-' ' && c != '"' && c != '\\' {
			continue
		}
		switch c {
		case '"', '\\':
		case '\n':
			c = 'n'
		case '\r':
			c = 'r'
		case '\t':
			c = 't'
		default:
			r, size := utf8.DecodeRune(data[i:])
			if i += size - 1; size == 1 || r < 0xa0 {
				return append(base64.StdEncoding.AppendEncode(append(dst, `{"base64":"`...), data), `"}`...)
			}
			continue
		}
		text, from = append(append(text, data[from:i]...), '\\', c), i+1
	}
	return append(append(text, data[from:]...), '"')
}

// appendPrintable escapes eight bytes at a time for as long as they are printable ASCII, and tells how far it got.
func appendPrintable(dst, data []byte) (_ []byte, read int) {
	for ; read+8 <= len(data); read += 8 {
		word := binary.LittleEndian.Uint64(data[read:])
		if (word|(word+lowBits)|(word-lowBits*' '))&highBits != 0 {
			break
		}
		dst = slices.Grow(dst, 24)
		room, n := (*[24]byte)(dst[len(dst):len(dst)+24]), uint(0)
		binary.LittleEndian.PutUint64(room[:], word)
		for special := bytesEqual(word, '"') | bytesEqual(word, '\\'); special != 0; special &= special - 1 {
			at := uint(bits.TrailingZeros64(special)) / 8 % 8
			room[(at+n)%16] = '\\'
			n++
			binary.LittleEndian.PutUint64(room[(at+n)%16:], word>>(8*at))
		}
		dst = dst[:len(dst)+8+int(n)]
	}
	return dst, read
}
