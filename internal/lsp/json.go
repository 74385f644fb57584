package lsp

import (
	"encoding/json/jsontext"
	"strconv"
	"strings"

	"apigenie/internal/diag"
)

// level is an object or array that is open.
type level struct {
	isObject bool
	// key is the member's that is being written, if hasKey, and keys holds those so far.
	key    string
	hasKey bool
	keys   []string
	index  int
}

// jsonWalk follows a body that may be unfinished, and may hold placeholders and comment lines, which no parser takes.
type jsonWalk struct {
	levels []level
	// token is the last string or bare word, and isKey whether it is a member's name.
	token diag.Span
	isKey bool
}

// path leads to the value that the walk is in or, after a member's name, before.
func (w *jsonWalk) path() (path []string) {
	for _, l := range w.levels {
		if !l.isObject {
			path = append(path, strconv.Itoa(l.index))
		} else if l.hasKey {
			path = append(path, l.key)
		}
	}
	return path
}

func (w *jsonWalk) top() *level {
	if len(w.levels) == 0 {
		return &level{}
	}
	return &w.levels[len(w.levels)-1]
}

func (w *jsonWalk) wantsKey() bool { return w.top().isObject && !w.top().hasKey }

// walkJSON goes through a body until done, which is asked after each token, says so.
func walkJSON(body diag.Span, done func(*jsonWalk) bool) *jsonWalk {
	w, text := &jsonWalk{}, body.Text()
	for i := 0; i < len(text); i++ {
		switch c, top := text[i], w.top(); {
		case c == '#' || strings.HasPrefix(text[i:], "//"):
			line, _, _ := strings.Cut(text[i:], "\n")
			i += len(line)
		case c == '[' || c == '{' && placeholderLength(text[i:]) == 0:
			w.levels = append(w.levels, level{isObject: c == '{'})
		case c == '}' || c == ']':
			w.levels = w.levels[:max(len(w.levels)-1, 0)]
		case c == ',':
			top.hasKey, top.index = false, top.index+1
		case !strings.ContainsRune(" \t\n:", rune(c)):
			w.token = body.Slice(i, i+tokenLength(text[i:]))
			if i += len(w.token.Text()) - 1; w.wantsKey() {
				top.key = strings.Trim(w.token.Text(), `"`)
				w.isKey, top.hasKey, top.keys = true, true, append(top.keys, top.key)
			} else {
				w.isKey = false
			}
			if done(w) {
				return w
			}
		}
	}
	return w
}

// placeholderLength measures a {{placeholder}} at the start of a text, or is 0.
func placeholderLength(text string) int {
	if !strings.HasPrefix(text, "{{") || strings.HasPrefix(text, "{{{") {
		return 0
	}
	if end := strings.IndexAny(text, "}\n"); end >= 0 && strings.HasPrefix(text[end:], "}}") {
		return end + len("}}")
	}
	return 0
}

// tokenLength measures a string, which ends with its line at the latest, or a bare word.
func tokenLength(text string) int {
	quoted, i := text[0] == '"', max(placeholderLength(text), 1)
	for ; i < len(text) && text[i] != '\n'; i++ {
		switch length := placeholderLength(text[i:]); {
		case length > 0:
			i += length - 1
		case quoted && text[i] == '\\' && !strings.HasPrefix(text[i+1:], "\n"):
			i++
		case quoted && text[i] == '"':
			return i + 1
		case !quoted && strings.ContainsRune(" \t,:]}", rune(text[i])):
			return i
		}
	}
	return min(i, len(text))
}

// fieldAt finds the name of the member that a JSON pointer leads to in the first value of a text, or is zero.
func fieldAt(body diag.Span, pointer string) (found diag.Span) {
	depth := strings.Count(pointer, "/")
	walkJSON(body, func(w *jsonWalk) bool {
		if len(w.levels) != depth {
			return len(w.levels) == 0 // at what follows the value, such as ===
		}
		var written jsontext.Pointer
		for _, step := range w.path() {
			written = written.AppendToken(step)
		}
		if string(written) == pointer {
			found = w.token
		}
		return !found.IsZero()
	})
	return found
}
