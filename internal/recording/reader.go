package recording

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"apigenie/internal/diag"
)

const (
	chunkBytes   = 512 << 10
	skimBytes    = 64 << 10 // which stays in the processor's cache
	maxLineBytes = 256 << 20
)

// Reader reads a recording a chunk at a time.
type Reader struct {
	Heading Heading
	// CutAt is the number of a last line that breaks off, once it has been reached.
	CutAt int

	name    string
	in      io.Reader
	buffer  []byte
	unread  []byte // the part of the buffer that is not yet parsed
	ended   bool
	line    int
	parser  parser
	records []Record
}

// NewReader reads the heading.
func NewReader(in io.Reader, name string) (*Reader, error) {
	r := &Reader{name: name, in: in, buffer: make([]byte, chunkBytes), line: 1}
	if err := r.fill(); err != nil {
		return nil, err
	}
	var first []byte
	first, r.unread, _ = bytes.Cut(bytes.TrimPrefix(r.unread, []byte("\ufeff")), []byte("\n"))
	err := json.Unmarshal(first, &r.Heading)
	switch {
	case r.Heading.Format == formatName && r.Heading.Version > Version:
		return nil, diag.Errorf("recording.version", "%s is of version %d, and this apigenie reads up to %d", name, r.Heading.Version, Version).WithHint("use a newer apigenie")
	case err != nil && bytes.Contains(first, []byte(formatName)):
		return nil, diag.Errorf("recording.invalid", "%s:1: the heading is damaged: %v", name, err)
	case err != nil || r.Heading.Format != formatName || r.Heading.Version < 1:
		return nil, diag.Errorf("recording.invalid", "%s is not a recording", name).
			WithHint(`apigenie record makes one: it is in UTF-8, and its first line is {"format":"%s","version":%d}`, formatName, Version)
	}
	return r, nil
}

// Skim has Next check each line as ever, but give nothing of use in keys, values and headers.
func (r *Reader) Skim() { r.parser.skim, r.buffer = true, r.buffer[:skimBytes] }

// fill reads on behind what is unread.
func (r *Reader) fill() error {
	kept := copy(r.buffer[:cap(r.buffer)], r.unread)
	if kept >= maxLineBytes {
		return diag.Errorf("limit.exceeded", "%s:%d is over the limit of %d MiB for a line", r.name, r.line+1, maxLineBytes>>20)
	} else if kept >= len(r.buffer) {
		r.buffer = slices.Grow(r.buffer[:kept], kept)[:2*kept]
	}
	n, err := io.ReadFull(r.in, r.buffer[kept:])
	r.unread, r.ended = r.buffer[:kept+n], errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if err != nil && !r.ended {
		return diag.From(err, "file.unreadable")
	}
	return nil
}

// Next returns some records, which last until it is called again, or io.EOF.
func (r *Reader) Next() ([]Record, error) {
	r.records, r.parser.headers = r.records[:0], r.parser.headers[:0]
	for {
		line, rest, whole := r.unread, []byte(nil), false
		if end := bytes.IndexByte(line, '\n'); end >= 0 {
			line, rest, whole = line[:end], line[end+1:], true
		}
		switch {
		case whole || r.ended && len(line) > 0:
		case len(r.records) > 0:
			return r.records, nil
		case r.ended:
			return nil, io.EOF
		default:
			if err := r.fill(); err != nil {
				return nil, err
			}
			continue
		}
		if r.unread, r.line, line = rest, r.line+1, bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		r.records = append(r.records, Record{})
		r.records[len(r.records)-1].Line = r.line
		if err := r.parser.parse(line, &r.records[len(r.records)-1]); errors.Is(err, errCut) && r.ended && len(bytes.TrimSpace(rest)) == 0 {
			r.records, r.CutAt = r.records[:len(r.records)-1], r.line
		} else if err != nil {
			return nil, diag.Errorf("recording.invalid", "%s:%d: %v", r.name, r.line, err)
		}
	}
}
