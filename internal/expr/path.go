// Package expr compiles and evaluates what a file can say about values: paths, templates and variables.
package expr

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ohler55/ojg/jp"

	"apigenie/internal/value"
)

// Path selects values. It is safe for concurrent use. The zero Path selects the value itself.
type Path struct {
	steps []step
	query *query // set if the path can select many
}

// step is an object's key or an array's index.
type step struct {
	key     string
	index   int
	isIndex bool
}

// ParsePath reads JSONPath if text starts with $, and otherwise a member path such as items[0].id.
func ParsePath(text string) (Path, error) {
	if steps, ok := parseSteps(text); ok {
		return Path{steps: steps}, nil
	}
	jsonPath := text
	if !strings.HasPrefix(text, "$") {
		jsonPath = "$" + dotted(text)
	}
	q, err := parseQuery(jsonPath)
	if err != nil {
		return Path{}, fmt.Errorf("%s is not a path: %w", text, err)
	}
	if steps, definite := stepsOf(q.expr); definite {
		return Path{steps: steps}, nil
	}
	return Path{query: q}, nil
}

func dotted(text string) string {
	if text == "" || text[0] == '.' || text[0] == '[' {
		return text
	}
	return "." + text
}

// parseSteps reads the common case, names and plain indexes, in which a name may hold any character but . and [.
func parseSteps(text string) (steps []step, ok bool) {
	if text == "$" || strings.HasPrefix(text, "$.") || strings.HasPrefix(text, "$[") {
		text = text[1:]
	}
	for text = dotted(text); text != ""; {
		if text[0] == '[' {
			digits, rest, closed := strings.Cut(text[1:], "]")
			index, err := strconv.Atoi(digits)
			if !closed || err != nil {
				return nil, false
			}
			steps, text = append(steps, step{index: index, isIndex: true}), rest
			continue
		}
		end := 1 + endBefore(text[1:], ".[")
		key := text[1:end]
		if text[0] != '.' || key == "" || strings.ContainsAny(key, "*()]'\"=<>! \t") {
			return nil, false
		}
		steps, text = append(steps, step{key: key}), text[end:]
	}
	return steps, true
}

// stepsOf converts an expression as far as it selects at most one value, and reports whether that is all of it.
func stepsOf(x jp.Expr) (steps []step, definite bool) {
	for _, fragment := range x {
		switch f := fragment.(type) {
		case jp.Root, jp.Bracket:
		case jp.Child:
			steps = append(steps, step{key: string(f)})
		case jp.Nth:
			steps = append(steps, step{index: int(f), isIndex: true})
		default:
			return steps, false
		}
	}
	return steps, true
}

// Stem is the path as far as it selects at most one value.
func (p Path) Stem() Path {
	if p.query == nil {
		return p
	}
	steps, _ := stepsOf(p.query.expr)
	return Path{steps: steps}
}

// Many reports whether the path can select several values.
func (p Path) Many() bool { return p.query != nil }

// EndsInName reports whether a path that can select many ends in a name, and not in a filter or a wildcard.
func (p Path) EndsInName() bool {
	_, named := p.query.expr[len(p.query.expr)-1].(jp.Child)
	return named || p.query.length
}

// LastKey is the last name in the path, or "".
func (p Path) LastKey() string {
	if p.query != nil {
		return p.query.lastKey()
	}
	for _, s := range slices.Backward(p.steps) {
		if !s.isIndex {
			return s.key
		}
	}
	return ""
}

// Select applies the path. One that can select many gives a list in document order, which is found even if empty.
func (p Path) Select(root any) (selected any, found bool) {
	if p.query != nil {
		return p.query.selectAll(root), true
	}
	selected, taken := walk(root, p.steps)
	return selected, taken == len(p.steps)
}

// Tokens is a path that selects one value, as the tokens of a JSON pointer.
func (p Path) Tokens() []string {
	tokens := make([]string, len(p.steps))
	for i, s := range p.steps {
		if tokens[i] = s.key; s.isIndex {
			tokens[i] = strconv.Itoa(s.index)
		}
	}
	return tokens
}

// FirstIndex is the index that the path starts with, if it does.
func (p Path) FirstIndex() (int, bool) {
	if len(p.steps) == 0 {
		return 0, false
	}
	return p.steps[0].index, p.steps[0].isIndex
}

// Miss says where a path that selects nothing ends.
func (p Path) Miss(root any) string {
	last, taken := walk(root, p.steps)
	if taken == len(p.steps) {
		return "nothing matches"
	}
	place := "$"
	for _, s := range p.steps[:taken] {
		if s.isIndex {
			place += fmt.Sprintf("[%d]", s.index)
		} else {
			place += "." + s.key
		}
	}
	switch last := last.(type) {
	case *value.Object:
		if last.Len() == 0 {
			return place + " is an empty object"
		}
		return fmt.Sprintf("%s has only %s", place, strings.Join(last.Keys(), ", "))
	case []any:
		if !p.steps[taken].isIndex {
			return fmt.Sprintf("%s is an array: pick an item first, as in %s[0].%s", place, place, p.steps[taken].key)
		}
		return fmt.Sprintf("%s has length %d", place, len(last))
	case nil:
		return place + " is null"
	default:
		return fmt.Sprintf("%s is a %s", place, value.Kind(last))
	}
}

// walk follows steps as far as they lead.
func walk(v any, steps []step) (last any, taken int) {
	for i, s := range steps {
		next, ok := s.apply(v)
		if !ok {
			return v, i
		}
		v = next
	}
	return v, len(steps)
}

func (s step) apply(v any) (any, bool) {
	switch v := v.(type) {
	case *value.Object:
		if s.isIndex {
			return nil, false
		}
		return v.Get(s.key)
	case []any:
		index := s.index
		if !s.isIndex {
			var err error
			if index, err = strconv.Atoi(s.key); err != nil {
				return value.Int(len(v)), s.key == "length"
			}
		}
		if index < 0 {
			index += len(v)
		}
		if 0 <= index && index < len(v) {
			return v[index], true
		}
	case string:
		return value.Int(utf8.RuneCountInString(v)), s.key == "length"
	}
	return nil, false
}

// endBefore is the length of the text up to the first of these characters, or else all of it.
func endBefore(text, stops string) int {
	if end := strings.IndexAny(text, stops); end >= 0 {
		return end
	}
	return len(text)
}
