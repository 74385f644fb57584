package generate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"apigenie/internal/value"
	"apigenie/internal/wire"
)

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}

func shortened(text string) string {
	const limit = 80
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return text
}

// comment writes text as a comment that is not a directive, and no text as nothing.
func comment(text string) string {
	if text = strings.TrimLeft(oneLine(text), "@ "); text == "" {
		return ""
	}
	return "# " + text + "\n"
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// isWord reports whether text has only letters, digits and the given marks.
func isWord(text, marks string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune(marks, r) })
}

// isUnwritable reports whether @property cannot take a header's name: it takes one word, and has no escapes.
func isUnwritable(h wire.Header) bool {
	return h.Name == "" || oneLine(h.Name) != h.Name || strings.Contains(h.Name, " ") || strings.Contains(h.Name, "{{")
}

// literal writes a template of one line that gives exactly these bytes. What the syntax would take for its own is in hex.
func literal(data []byte, startsLine bool) string {
	switch {
	case data == nil:
		return "{{$null}}"
	case len(data) == 0:
		return "{{$hex}}"
	}
	var characters []string
	for rest := string(data); rest != ""; {
		_, size := utf8.DecodeRuneInString(rest)
		characters, rest = append(characters, rest[:size]), rest[size:]
	}
	last := len(characters) - 1
	inHex := make([]bool, len(characters))
	for i, c := range slices.Backward(characters) {
		r, _ := utf8.DecodeRuneInString(c)
		beforeBrace := i < last && (inHex[i+1] || characters[i+1] == "{" || c == `\` && characters[i+1] == "}")
		inHex[i] = r == utf8.RuneError || !unicode.IsPrint(r) || c == " " && (i == 0 || i == last) || (c == "{" || c == `\`) && beforeBrace
	}
	if first, _ := utf8.DecodeRune(data); startsLine {
		word, _, hasMore := strings.Cut(string(data), " ")
		inHex[0] = inHex[0] || !isAlphanumeric(first) || hasMore && word == strings.ToUpper(word) // as a request line starts
	}
	var text strings.Builder
	for i := 0; i <= last; {
		end := i + 1
		for end <= last && inHex[end] == inHex[i] {
			end++
		}
		if run := strings.Join(characters[i:end], ""); inHex[i] {
			fmt.Fprintf(&text, "{{$hex %x}}", run)
		} else {
			text.WriteString(run)
		}
		i = end
	}
	return text.String()
}

// inertJSON keeps JSON's meaning and takes away its {{, which can only be inside a string.
func inertJSON(text string) string { return strings.ReplaceAll(text, "{{", `{\u007b`) }

// body writes a record's value. No line of indented JSON can be taken for a comment, a separator or an assertion.
func body(data []byte, isJSON bool) string {
	var indented bytes.Buffer
	if !isJSON || !value.IsJSON(data) || json.Indent(&indented, data, "", "  ") != nil {
		return literal(data, true)
	}
	return inertJSON(indented.String())
}
