package secret

import (
	"encoding/base64"
	"encoding/hex"
	"iter"
	"strings"
	"unicode/utf8"
)

// minEncoded is the length from which a word may be an encoded document, with an escaped secret inside.
const minEncoded = 24

// encoded is a word of hex, or of Base64 that holds text.
type encoded struct {
	start   int
	decoded string
	// bits is how many of them each digit holds.
	bits int
}

// writtenAs is the digits that hold a stretch of the decoded text.
func (e encoded) writtenAs(inner stretch) stretch {
	return stretch{start: e.start + inner.start*8/e.bits, end: e.start + (inner.end*8+e.bits-1)/e.bits}
}

func encodedWords(text string) iter.Seq[encoded] {
	return func(yield func(encoded) bool) {
		for start, end := 0, 0; end <= len(text); end++ {
			if end < len(text) && (isLabelByte(text[end]) || text[end] == '+' || text[end] == '/') {
				continue
			}
			if end-start >= minEncoded {
				word := strings.TrimPrefix(text[start:end], "0x")
				if decoded, bits := decode(word); decoded != "" && !yield(encoded{end - len(word), decoded, bits}) {
					return
				}
			}
			start = end + 1
		}
	}
}

func decode(word string) (decoded string, bits int) {
	if data, err := hex.DecodeString(word); err == nil {
		return string(data), 4
	}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		if data, err := encoding.DecodeString(word); err == nil && utf8.Valid(data) {
			return string(data), 6
		}
	}
	return "", 0
}
