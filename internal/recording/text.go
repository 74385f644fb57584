package recording

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"
)

// Words of eight bytes, each byte with its lowest or its highest bit.
const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// text reads a string, and is never nil.
func (p *parser) text() []byte {
	p.expect('"')
	return p.restOfText()
}

// restOfText starts after the opening quote. It reads at i and writes at n, which is never ahead.
func (p *parser) restOfText() []byte {
	s, i, n, seen := p.line[p.at:], 0, 0, uint64(0)
	for i < len(s) {
		i, n, seen = unescapeWords(s, i, n, seen)
		for end := min(i+9, len(s)); i < end; i++ {
			c := s[i]
			if c == '"' {
				if p.at += i + 1; seen&highBits != 0 && !utf8.Valid(s[:n]) && p.err == nil {
					p.err = errors.New("a string is not UTF-8, so an editor may have changed it")
				}
				return s[:n:n]
			}
			if seen |= uint64(c); c == '\\' && i+1 < len(s) {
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
	}
	p.at = len(p.line)
	p.fail("")
	return []byte{}
}

// skipText passes the rest of a string of ASCII in which only quotes are escaped. It leaves any other to restOfText.
func (p *parser) skipText() bool {
	var pending, seen uint64
	// The last word may reach into the next line, which is not then looked at.
	for s, i := p.line[:cap(p.line)], p.at; i < len(p.line) && i+8 <= len(s); i += 8 {
		word := binary.LittleEndian.Uint64(s[i:])
		backslashes, quotes := bytesEqual(word, '\\'), bytesEqual(word, '"')
		if odd := (backslashes<<8 | pending) ^ quotes; odd != 0 {
			first := odd & -odd
			end := i + bits.TrailingZeros64(first)/8
			if first&quotes == 0 || (seen|word&(first-1))&highBits != 0 || end >= len(p.line) {
				return false
			}
			p.at = end + 1
			return true
		}
		pending, seen = backslashes>>56, seen|word
	}
	return false
}

// unescapeWords goes eight bytes at a time for as long as each backslash has a quote after it, and each quote a
// backslash before it. That is nearly all of a value that is JSON.
func unescapeWords(s []byte, i, n int, seen uint64) (int, int, uint64) {
	var pending uint64 // a backslash that ended the word before
	for ; i+8 <= len(s); i += 8 {
		word := binary.LittleEndian.Uint64(s[i:])
		backslashes := bytesEqual(word, '\\')
		if backslashes<<8|pending != bytesEqual(word, '"') {
			break
		}
		length := 8
		for pending, seen = backslashes>>56, seen|word; backslashes != 0; length-- {
			before := (backslashes&-backslashes)>>7 - 1
			word, backslashes = word&before|word>>8&^before, backslashes&(backslashes-1)>>8
		}
		binary.LittleEndian.PutUint64(s[n:], word)
		n += length
	}
	if pending != 0 {
		i--
		s[i] = '\\'
	}
	return i, n, seen
}

// bytesEqual has the highest bit of each byte of word that is c.
func bytesEqual(word uint64, c byte) uint64 {
	x := word ^ lowBits*uint64(c)
	return ^((x&^highBits + (highBits - lowBits)) | x) & highBits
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
	} else if strings.Count(text, "\ufffd") > bytes.Count(bytes.ToLower(s[:read]), []byte(`\ufffd`)) && bytes.Contains(s, []byte(`"`)) && p.err == nil {
		p.err = errors.New(`a string has half of a surrogate pair, which stands for no bytes; write {"base64": …}`)
	}
	return copy(dst, text), max(read, 2)
}
