package expr

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/ohler55/ojg/jp"

	"apigenie/internal/value"
)

// query is a JSONPath that can select many values. ojg finds where they are, in a view of the document; the values
// themselves come from the document, so that they keep their digits and their order.
type query struct {
	expr     jp.Expr
	length   bool           // the path ends in .length
	rooted   bool           // a filter refers to $
	literals []value.Number // the numbers written in its filters
}

// pathTokens matches what ojg does not read as users mean it, and quoted text, which must be left alone.
var pathTokens = sync.OnceValue(func() *regexp.Regexp {
	jp.RegisterUnaryFunction("lengthof", false, lengthOf)
	return regexp.MustCompile(`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|~=? */(?:[^/\\]|\\.)*/|[=!]==|[\s(?=<>!&|,]\$|` +
		`@(?:\.[\w-]+|\[\d+\])*\.length\b|\.\.?[\pL_][\pL\d_-]*|-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?`)
})

func parseQuery(text string) (*query, error) {
	q := &query{}
	if text, q.length = strings.CutSuffix(text, ".length"); strings.HasSuffix(text, ".") {
		text, q.length = text+".length", false // $..length searches for a key
	}
	var err error
	rewritten := q.rewrite(text)
	if q.rooted {
		return nil, errors.New("$ inside a filter is not supported") // ojg would find nothing there, without a word
	}
	if q.expr, err = jp.ParseString(rewritten); err != nil {
		if strings.Count(text, "[") > strings.Count(text, "]") { // ojg blames whatever follows
			err = errors.New("a bracket is not closed")
		}
		return nil, err
	}
	if _, definite := stepsOf(q.expr); definite && q.length {
		q.expr = q.expr.Child("length")
	}
	return q, nil
}

func (q *query) rewrite(text string) string {
	return pathTokens().ReplaceAllStringFunc(text, func(token string) string {
		if len(token) == 2 && token[1] == '$' {
			q.rooted = true
			return token
		}
		switch token[0] {
		case '=', '!':
			return token[:2]
		case '@':
			return "lengthof(" + q.rewrite(strings.TrimSuffix(token, ".length")) + ")"
		case '.':
			if name := strings.TrimLeft(token, "."); strings.Contains(name, "-") {
				if strings.HasPrefix(token, "..") {
					return "..['" + name + "']"
				}
				return "['" + name + "']"
			}
		}
		if n, ok := value.ParseNumber(token); ok {
			q.literals = append(q.literals, n)
			if _, err := n.Int64(); err != nil && !strings.ContainsAny(token, ".eE") {
				return token + ".0" // ojg refuses a whole number past 64 bits
			}
		}
		return token
	})
}

func lengthOf(v any) any {
	switch v := v.(type) {
	case []any:
		return int64(len(v))
	case string:
		return int64(utf8.RuneCountInString(v))
	case map[string]any:
		if member, ok := v["length"]; ok {
			return member
		}
	}
	return jp.Nothing
}

func (q *query) lastKey() string {
	for _, fragment := range slices.Backward(q.expr) {
		if child, ok := fragment.(jp.Child); ok {
			return string(child)
		}
	}
	return ""
}

func (q *query) selectAll(root any) []any {
	type match struct {
		value any
		order []int
	}
	var matches []match
	for _, location := range q.expr.Locate(q.view(root), 0) {
		steps, _ := stepsOf(location)
		m, found := match{value: root}, true
		for _, s := range steps {
			switch parent := m.value.(type) {
			case *value.Object:
				m.order = append(m.order, parent.Index(s.key))
			case []any:
				m.order = append(m.order, (s.index+len(parent))%len(parent))
			}
			m.value, _ = s.apply(m.value)
		}
		if q.length {
			m.value, found = step{key: "length"}.apply(m.value)
		}
		if found {
			matches = append(matches, m)
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return slices.Compare(a.order, b.order) })
	selected := make([]any, len(matches))
	for i, m := range matches {
		selected[i] = m.value
	}
	return selected
}

// view copies a value into the types that ojg's filters compare.
func (q *query) view(v any) any {
	switch v := v.(type) {
	case *value.Object:
		members := make(map[string]any, v.Len())
		for key, member := range v.All() {
			members[key] = q.view(member)
		}
		return members
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = q.view(item)
		}
		return items
	case value.Number:
		return q.number(v)
	case value.Binary:
		return v.String()
	default:
		return v
	}
}

// number is n as ojg can hold it. Where rounding would make it equal to a filter's number that it differs from,
// it is moved one float to the side on which it lies, which keeps every comparison with that number exact.
func (q *query) number(n value.Number) any {
	rounded, _ := strconv.ParseFloat(string(n), 64)
	whole, notWhole := n.Int64()
	for _, literal := range q.literals {
		if _, err := literal.Int64(); err == nil && notWhole == nil {
			continue
		}
		if twin, _ := strconv.ParseFloat(string(literal), 64); twin == rounded {
			if side := value.Compare(n, literal); side != 0 {
				return math.Nextafter(rounded, math.Inf(side))
			}
		}
	}
	if notWhole == nil {
		return whole
	}
	return rounded
}
