package recording

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"apigenie/internal/wire"
	"apigenie/kafka"
)

var errCut = errors.New("the line breaks off")

// lastMilli ends 2261. sarama counts in nanoseconds, and would wrap a later time round.
const lastMilli = 9214646399999

// parser reads a record's line, with its members in any order. It unescapes strings where they lie.
type parser struct {
	line []byte
	at   int
	err  error // the first

	topic   string // of the line before, to spare making it again
	headers []wire.Header
}

func (p *parser) parse(line []byte, r *Record) error {
	p.line, p.at, p.err = bytes.TrimSpace(line), 0, nil
	r.Partition, r.Offset = wire.Unset, wire.Unset
	hasValue := false
	p.expect('{')
	for more := true; more && p.err == nil; more = p.accept(',') {
		switch name := p.memberName(); name {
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
	case p.at < len(p.line):
		return errors.New("there is more after the record")
	case r.Topic == "" || r.Partition == wire.Unset || !hasValue:
		return errors.New("a record needs a topic, a partition and a value")
	}
	return nil
}

// memberName reads up to a member's value. It knows at a glance the names that every line has, as Writer spells them.
func (p *parser) memberName() string {
	var name string
	switch rest := p.line[p.at:]; {
	case len(rest) < len(`"partition":`):
	case string(rest[:8]) == `"topic":`:
		name = "topic"
	case string(rest[:12]) == `"partition":`:
		name = "partition"
	case string(rest[:9]) == `"offset":`:
		name = "offset"
	case string(rest[:12]) == `"timestamp":`:
		name = "timestamp"
	case string(rest[:6]) == `"key":`:
		name = "key"
	case string(rest[:8]) == `"value":`:
		name = "value"
	}
	if name != "" {
		p.at += len(name) + len(`"":`)
		return name
	}
	name = string(p.text())
	p.expect(':')
	return name
}

func (p *parser) fail(wanted string) {
	switch p.skipBlanks(); {
	case p.err != nil:
	case p.at == len(p.line):
		p.err = errCut
	default:
		p.err = fmt.Errorf("expected %s, not %q", wanted, p.line[p.at:p.at+1])
	}
}

func (p *parser) skipBlanks() {
	for p.at < len(p.line) && (p.line[p.at] == ' ' || p.line[p.at] == '\t') {
		p.at++
	}
}

func (p *parser) accept(c byte) bool {
	for i := p.at; i < len(p.line); i++ {
		if next := p.line[i]; next == c {
			p.at = i + 1
			return true
		} else if next != ' ' && next != '\t' {
			break
		}
	}
	return false
}

func (p *parser) expect(c byte) {
	if !p.accept(c) {
		p.fail(string(rune(c)))
	}
}

func (p *parser) number(what string, most int64) (n int64) {
	p.skipBlanks()
	digits := 0
	for _, c := range p.line[p.at:] {
		if c -= '0'; c > 9 {
			break
		}
		n, digits = n*10+int64(c), digits+1
	}
	if digits == 0 {
		p.fail("a whole number of 0 or more for " + what)
	} else if (digits > 19 || n < 0 || n > most) && p.err == nil {
		p.err = fmt.Errorf("%s is over the limit of %d", what, most)
	}
	p.at += digits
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

func (p *parser) bytes() []byte {
	switch {
	case p.accept('"'):
		return p.restOfText()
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
	}
	p.fail(`a string, null or {"base64": …}`)
	return nil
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
