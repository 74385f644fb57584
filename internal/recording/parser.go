package recording

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"apigenie/internal/wire"
	"apigenie/kafka"
)

var errCut = errors.New("the line breaks off")

// lastMilli ends 2261. sarama counts in nanoseconds, and would wrap a later time round.
const lastMilli = 9214646399999

// parser reads a record's line, with its members in any order. It unescapes strings where they lie.
type parser struct {
	rest []byte
	err  error // the first

	topic   string // of the line before, to spare making it again
	headers []wire.Header
}

func (p *parser) parse(line []byte, r *Record) error {
	p.rest, p.err = bytes.TrimRight(line, " \t\r"), nil
	r.Partition, r.Offset = wire.Unset, wire.Unset
	hasValue := false
	p.expect('{')
	for more := true; more && p.err == nil; more = p.accept(',') {
		name := p.text()
		switch p.expect(':'); string(name) {
		case "topic":
			if topic := p.text(); string(topic) != p.topic && p.err == nil {
				p.topic = string(topic)
				p.err = kafka.CheckTopic(p.topic)
			}
			r.Topic = p.topic
		case "partition":
			r.Partition = int32(p.number("the partition", math.MaxInt32-1))
		case "offset":
			r.Offset = p.number("the offset", math.MaxInt64)
		case "timestamp":
			r.Time = time.UnixMilli(p.number("the timestamp", lastMilli))
		case "side":
			r.Side = Side(p.oneOf("the side", string(Fetched), string(Produced)))
		case "compression":
			r.Compression = p.oneOf("the compression", kafka.Compressions...)
		case "key":
			r.Key = p.bytes()
		case "value":
			r.Value, hasValue = p.bytes(), true
		case "headers":
			r.Headers = p.headerList()
		default:
			if p.err == nil {
				p.err = fmt.Errorf("a record has no member %.40q", name)
			}
		}
	}
	switch p.expect('}'); {
	case p.err != nil:
		return p.err
	case len(p.rest) > 0:
		return errors.New("there is more after the record")
	case r.Topic == "" || r.Partition == wire.Unset || !hasValue:
		return errors.New("a record needs a topic, a partition and a value")
	}
	return nil
}

func (p *parser) fail(wanted string) {
	switch {
	case p.err != nil:
	case len(p.rest) == 0:
		p.err = errCut
	default:
		p.err = fmt.Errorf("expected %s, not %q", wanted, p.rest[:1])
	}
}

func (p *parser) skipBlanks() {
	for len(p.rest) > 0 && (p.rest[0] == ' ' || p.rest[0] == '\t') {
		p.rest = p.rest[1:]
	}
}

func (p *parser) accept(c byte) bool {
	if p.skipBlanks(); len(p.rest) == 0 || p.rest[0] != c {
		return false
	}
	p.rest = p.rest[1:]
	return true
}

func (p *parser) expect(c byte) {
	if !p.accept(c) {
		p.fail(string(rune(c)))
	}
}

func (p *parser) number(what string, most int64) (n int64) {
	p.skipBlanks()
	digits := 0
	for ; digits < len(p.rest) && p.rest[digits]-'0' <= 9; digits++ {
		n = n*10 + int64(p.rest[digits]-'0')
	}
	if digits == 0 {
		p.fail("a whole number of 0 or more for " + what)
	} else if (digits > 19 || n < 0 || n > most) && p.err == nil {
		p.err = fmt.Errorf("%s is over the limit of %d", what, most)
	}
	p.rest = p.rest[digits:]
	return n
}

func (p *parser) oneOf(what string, choices ...string) string {
	text := p.text()
	for _, choice := range choices {
		if choice == string(text) {
			return choice
		}
	}
	if p.err == nil {
		p.err = fmt.Errorf("%s is one of %v, not %.40q", what, slices.Clone(choices), text)
	}
	return ""
}

// text reads a string, and is never nil.
func (p *parser) text() []byte {
	p.expect('"')
	s, n, high := p.rest, 0, byte(0)
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c == '"' {
			if p.rest = s[i+1:]; high >= utf8.RuneSelf && !utf8.Valid(s[:n]) && p.err == nil {
				p.err = errors.New("a string is not UTF-8, so an editor may have changed it")
			}
			return s[:n:n]
		}
		if high |= c; c == '\\' && i+1 < len(s) {
			if c = s[i+1]; c != '"' && c != '\\' {
				written, read := p.unescape(s[n:], s[i:])
				n, i = n+written, i+read-1
				continue
			}
			i++
		}
		s[n] = c
		n++
	}
	p.rest = nil
	p.fail("")
	return []byte{}
}

// unescape writes what the escape at the start of s stands for.
func (p *parser) unescape(dst, s []byte) (written, read int) {
	if at := bytes.IndexByte([]byte("nrtbf/"), s[1]); at >= 0 {
		dst[0] = "\n\r\t\b\f/"[at]
		return 1, 2
	}
	const length = len(`\u0000`)
	for read+length <= len(s) && s[read] == '\\' && s[read+1] == 'u' { // a pair of them may be one character
		read += length
	}
	var text string
	if read == 0 && s[1] == 'u' && !bytes.Contains(s, []byte(`"`)) {
		return 0, len(s) // it is cut off
	} else if err := json.Unmarshal(slices.Concat([]byte(`"`), s[:read], []byte(`"`)), &text); (read == 0 || err != nil) && p.err == nil {
		p.err = errors.New("a string has an escape that is not JSON's")
	}
	return copy(dst, text), max(read, 2)
}

func (p *parser) bytes() []byte {
	switch {
	case p.accept('n'):
		for _, c := range []byte("ull") {
			p.expect(c)
		}
		return nil
	case p.accept('{'):
		p.oneOf("the member of an object that stands for bytes", "base64")
		p.expect(':')
		data, err := base64.StdEncoding.AppendDecode([]byte{}, p.text())
		if p.expect('}'); p.err == nil {
			p.err = err
		}
		return data
	case len(p.rest) > 0 && p.rest[0] != '"':
		p.fail(`a string, null or {"base64": …}`)
	}
	return p.text()
}

func (p *parser) headerList() []wire.Header {
	if p.expect('['); p.accept(']') {
		return nil
	}
	start := len(p.headers)
	for more := true; more && p.err == nil; more = p.accept(',') {
		p.expect('[')
		name := string(p.bytes())
		p.expect(',')
		p.headers = append(p.headers, wire.Header{Name: name, Value: p.bytes()})
		p.expect(']')
	}
	p.expect(']')
	return slices.Clip(p.headers[start:])
}
