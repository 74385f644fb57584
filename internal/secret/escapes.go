package secret

import (
	"cmp"
	"html"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// maxEscapings is how many times over a text may be escaped, as JSON in a page in a JSON string is.
const maxEscapings = 3

// escaping is a way to spell characters. Writers differ in which ones they spell, so no list of a secret's forms would
// be whole, and texts are searched with the escapes undone.
type escaping struct {
	lead byte
	// read decodes the escape that starts a text. If it is none, its length is 0.
	read func(text string) (meaning string, length int)
}

var escapings = []escaping{{'%', readPercent}, {'\\', readBackslash}, {'&', readEntity}}

func readPercent(text string) (string, int) {
	if code, ok := hexAt(text, "%", 2); ok {
		return string([]byte{byte(code)}), len("%00")
	}
	return "", 0
}

// readBackslash knows the escapes of JSON and of Go.
func readBackslash(text string) (string, int) {
	const unit = len(`\u0000`)
	if high, ok := hexAt(text, `\u`, 4); ok && utf16.IsSurrogate(high) {
		if low, ok := hexAt(text[unit:], `\u`, 4); ok {
			return string(utf16.DecodeRune(high, low)), 2 * unit
		}
	}
	if strings.HasPrefix(text, `\/`) || strings.HasPrefix(text, `\'`) {
		return text[1:2], 2
	}
	char, _, rest, err := strconv.UnquoteChar(text, '"')
	if err != nil {
		return "", 0
	}
	return string(char), len(text) - len(rest)
}

func readEntity(text string) (string, int) {
	const longest = len("&#x10FFFF;") + 2
	entity := text[:strings.IndexByte(text[:min(len(text), longest)], ';')+1]
	if meaning := html.UnescapeString(entity); meaning != entity && strings.LastIndexByte(entity, '&') == 0 {
		return meaning, len(entity)
	}
	return "", 0
}

func hexAt(text, prefix string, digits int) (rune, bool) {
	rest, ok := strings.CutPrefix(text, prefix)
	if !ok || len(rest) < digits {
		return 0, false
	}
	code, err := strconv.ParseUint(rest[:digits], 16, 16)
	return rune(code), err == nil
}

// shift is where an escape ends, in a text and in its plain form.
type shift struct{ written, plain int }

// undo returns no shifts for a text that has no escapes.
func (e escaping) undo(text string) (string, []shift) {
	var plain strings.Builder
	var shifts []shift
	done := 0
	for at := 0; ; {
		next := strings.IndexByte(text[at:], e.lead)
		if next < 0 {
			break
		}
		at += next
		meaning, length := e.read(text[at:])
		if length > 0 {
			plain.WriteString(text[done:at])
			plain.WriteString(meaning)
			done = at + length
			shifts = append(shifts, shift{done, plain.Len()})
		}
		at += max(length, 1)
	}
	if shifts != nil {
		plain.WriteString(text[done:])
	}
	return plain.String(), shifts
}

// writtenAt is where a place in the plain form of a text stands in the text.
func writtenAt(place int, shifts []shift) int {
	after, _ := slices.BinarySearchFunc(shifts, place+1, func(s shift, place int) int { return cmp.Compare(s.plain, place) })
	if after == 0 {
		return place
	}
	return shifts[after-1].written + place - shifts[after-1].plain
}
