// Package diag holds source texts, places in them, and the coded findings that point at those places.
package diag

import (
	"fmt"
	"io"
	"os"
	"sort"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileSize is the largest file that is read.
const MaxFileSize = 64 << 20

// ReadFunc supplies files, so that an editor can put unsaved text in place of what is on disk.
type ReadFunc func(path string) ([]byte, error)

// ReadFile is the ReadFunc of the file system.
func ReadFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return ReadAll(f, path)
}

// ReadAll reads r up to MaxFileSize, and refuses more.
func ReadAll(r io.Reader, name string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxFileSize+1))
	if len(data) > MaxFileSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, MaxFileSize>>20)
	}
	return data, err
}

// Source is a named text with LF line ends. It is safe for concurrent use.
type Source struct {
	Name string
	Text string

	once       sync.Once
	lineStarts []int
}

// NewSource decodes a file as UTF-8, or as its byte order mark says. The error is a *Finding.
func NewSource(name string, data []byte) (*Source, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, Errorf("file.encoding", "%s: %v", name, err)
	}
	s := &Source{Name: name, Text: strings.ReplaceAll(strings.ReplaceAll(string(decoded), "\r\n", "\n"), "\r", "\n")}
	if utf8.ValidString(s.Text) && strings.IndexByte(s.Text, 0) < 0 {
		return s, nil
	}
	for i, r := range s.Text {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(s.Text[i:], "\uFFFD") {
			return nil, Errorf("file.encoding", "byte 0x%02x is not UTF-8 text", s.Text[i]).
				At(s.Span(i, i+1)).WithHint("save the file as UTF-8")
		}
	}
	return s, nil
}

// Source reads and decodes a text file. The error is a *Finding.
func (read ReadFunc) Source(path string) (*Source, error) {
	data, err := read(path)
	if err != nil {
		return nil, Errorf("file.unreadable", "%v", err)
	}
	return NewSource(path, data)
}

// Span is the bytes from start up to end.
func (s *Source) Span(start, end int) Span { return Span{s, start, end} }

// Position is the span from a line and a column in characters, both counted from 1, to the end of that line.
func (s *Source) Position(line, column int) Span {
	starts := s.lines()
	span := s.Span(starts[min(max(line, 1), len(starts))-1], 0)
	text := span.LineText()
	span.End = span.Start + len(text)
	for i := range text {
		if column--; column <= 0 {
			span.Start += i
			break
		}
	}
	return span
}

func (s *Source) lines() []int {
	s.once.Do(func() {
		s.lineStarts = make([]int, strings.Count(s.Text, "\n")+1)
		for i := 1; i < len(s.lineStarts); i++ {
			s.lineStarts[i] = s.lineStarts[i-1] + strings.IndexByte(s.Text[s.lineStarts[i-1]:], '\n') + 1
		}
	})
	return s.lineStarts
}

// Span is a range of bytes in a source. The zero Span is nowhere.
type Span struct {
	Source     *Source
	Start, End int
}

// IsZero reports whether the span is nowhere.
func (s Span) IsZero() bool { return s.Source == nil }

// File is the source's name, or "" for the zero Span.
func (s Span) File() string {
	if s.IsZero() {
		return ""
	}
	return s.Source.Name
}

// Text is what the span covers.
func (s Span) Text() string {
	if s.IsZero() {
		return ""
	}
	return s.Source.Text[s.Start:s.End]
}

// Slice narrows the span to the bytes from start up to end of its text.
func (s Span) Slice(start, end int) Span { return Span{s.Source, s.Start + start, s.Start + end} }

// From drops the first bytes of the span.
func (s Span) From(start int) Span { return Span{s.Source, s.Start + start, s.End} }

// Trim drops the white space at both ends.
func (s Span) Trim() Span {
	text := s.Text()
	trimmed := strings.TrimSpace(text)
	start := strings.Index(text, trimmed)
	return s.Slice(start, start+len(trimmed))
}

// Word splits a trimmed span at its first white space.
func (s Span) Word() (word, rest Span) {
	end := strings.IndexFunc(s.Text(), func(r rune) bool { return r == ' ' || r == '\t' || r == '\u00a0' })
	if end < 0 {
		end = s.End - s.Start
	}
	return s.Slice(0, end), s.From(end).Trim()
}

// Line is the number of the span's first line, from 1, or 0 for the zero Span.
func (s Span) Line() int {
	if s.IsZero() {
		return 0
	}
	return sort.SearchInts(s.Source.lines(), s.Start+1)
}

// Column counts characters from 1, and is 0 for the zero Span.
func (s Span) Column() int {
	if s.IsZero() {
		return 0
	}
	return utf8.RuneCountInString(s.Source.Text[s.LineStart():s.Start]) + 1
}

// LineStart is where the span's first line begins.
func (s Span) LineStart() int { return s.Source.lines()[s.Line()-1] }

// LineText is the whole of the span's first line.
func (s Span) LineText() string {
	line, _, _ := strings.Cut(s.Source.Text[s.LineStart():], "\n")
	return line
}

func (s Span) String() string { return fmt.Sprintf("%s:%d:%d", s.File(), s.Line(), s.Column()) }
