package recording

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"time"

	"apigenie/internal/wire"
	"apigenie/kafka"
)

var errCut = errors.New("the line breaks off")

// parser reads a record's line, with its members in any order. It unescapes strings where they lie.
type parser struct {
	line []byte
	at   int
	err  error // the first

	// skim has keys, values and headers checked, and not kept.
	skim bool

	topic   string // of the line before, to spare making it again
	lead    string // how Writer starts a line of that topic
	headers []wire.Header
}

func (p *parser) parse(line []byte, r *Record) error {
	p.line, p.at, p.err = line, 0, nil
	r.Partition, r.Offset = wire.Unset, wire.Unset
	more, hasValue := true, false
	if p.lead != "" && p.literal(p.lead) {
		hasValue = p.usualMembers(r)
		more = p.accept(',')
	} else {
		p.expect('{')
	}
	for ; more && p.err == nil; more = p.accept(',') {
		name := p.text()
		switch p.expect(':'); string(name) {
		case "topic":
			if topic := p.text(); string(topic) != p.topic && p.err == nil {
				p.topic, p.lead = string(topic), `{"topic":"`+string(topic)+`","partition":`
				p.err = kafka.CheckTopic(p.topic)
			}
			r.Topic = p.topic
		case "partition":
			r.Partition = p.partition()
		case "offset":
			r.Offset = p.offset()
		case "timestamp":
			r.Time = p.timestamp()
		case "side":
			r.Side = p.side()
		case "compression":
			r.Compression = p.compression()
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

// usualMembers reads on from the lead for as long as the line is as Writer spells it, which halves the work.
func (p *parser) usualMembers(r *Record) (hasValue bool) {
	r.Topic, r.Partition = p.topic, p.partition()
	if p.literal(`,"offset":`) {
		r.Offset = p.offset()
	}
	if p.literal(`,"timestamp":`) {
		r.Time = p.timestamp()
	}
	if p.literal(`,"side":`) {
		r.Side = p.side()
	}
	if p.literal(`,"compression":`) {
		r.Compression = p.compression()
	}
	if p.literal(`,"key":`) {
		r.Key = p.bytes()
	}
	if p.literal(`,"headers":`) {
		r.Headers = p.headerList()
	}
	if hasValue = p.literal(`,"value":`); hasValue {
		r.Value = p.bytes()
	}
	return hasValue
}

func (p *parser) partition() int32    { return int32(p.number("the partition", math.MaxInt32-1)) }
func (p *parser) offset() int64       { return p.number("the offset", math.MaxInt64) }
func (p *parser) side() Side          { return Side(p.oneOf("the side", string(Fetched), string(Produced))) }
func (p *parser) compression() string { return p.oneOf("the compression", kafka.Compressions...) }

func (p *parser) timestamp() time.Time {
	return time.UnixMilli(p.number("the timestamp", math.MaxInt64))
}

// literal passes a member's name. The first letter tells most of them apart, without a call.
func (p *parser) literal(text string) bool {
	if rest := p.line[p.at:]; len(rest) < len(text) || rest[2] != text[2] || string(rest[:len(text)]) != text {
		return false
	}
	p.at += len(text)
	return true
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

func (p *parser) number(what string, most int64) int64 {
	p.skipBlanks()
	n, digits := eightDigits(p.line[p.at:])
	for _, c := range p.line[p.at+digits:] {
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

// eightDigits reads all at once the digits among the first eight bytes, if there are so many bytes.
func eightDigits(s []byte) (n int64, digits int) {
	if len(s) < 8 {
		return 0, 0
	}
	word := binary.LittleEndian.Uint64(s) ^ lowBits*'0'
	digits = bits.TrailingZeros64(((word+lowBits*(0x80-10))|word)&highBits) / 8
	word <<= 64 - 8*digits
	word = (word*10 + word>>8) & 0x00ff00ff00ff00ff
	word = (word*100 + word>>16) & 0x0000ffff0000ffff
	return int64(uint32(word*10000 + word>>32)), digits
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
		if p.skim && p.skipText() {
			return nil
		}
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
