package schema

import (
	"iter"
	"math/rand/v2"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// matching yields texts that are likely to match a pattern and to have a length within the limits.
func matching(source string, least, most int) iter.Seq[any] {
	const readable = 4 // characters
	return func(yield func(any) bool) {
		expression, err := syntax.Parse(forGo(source), syntax.Perl)
		if err != nil {
			return
		}
		for attempt := range scalarVariants {
			// Later attempts are longer and more varied, which is how one comes to satisfy a lookahead.
			length := min(max(least, readable+attempt/8), most)
			shortest := len(write(expression, attempt, 0))
			text := string(write(expression, attempt, length-shortest))
			if !yield(padded(text, least)) {
				return
			}
		}
	}
}

var unicodeEscape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\u\{?([0-9a-fA-F]{4,6}\}|[0-9a-fA-F]{4})`) })

// forGo rewrites ECMA-262 for Go's parser. Lookarounds and backreferences are left out, for the validator to enforce.
func forGo(source string) string {
	source = unicodeEscape().ReplaceAllStringFunc(source, func(escape string) string { return `\x{` + strings.Trim(escape[2:], "{}") + "}" })
	var kept strings.Builder
	inClass, skipped := false, 0 // skipped is the depth of groups inside a lookaround
	for i := 0; i < len(source); {
		token, rest := source[i:i+1], source[i:]
		if token == `\` && len(rest) > 1 {
			token = rest[:2]
		}
		i += len(token)
		isLookaround := slices.ContainsFunc([]string{"(?=", "(?!", "(?<=", "(?<!"}, func(open string) bool { return strings.HasPrefix(rest, open) })
		switch {
		case token == "[" || token == "]":
			inClass = token == "["
		case inClass:
		case token == "(" && (skipped > 0 || isLookaround):
			skipped++
		case token == ")" && skipped > 0:
			skipped--
			continue
		case `\1` <= token && token <= `\9`:
			continue
		}
		if skipped == 0 {
			kept.WriteString(token)
		}
	}
	return kept.String()
}

// patternWriter writes one text for an expression.
type patternWriter struct {
	text []rune
	// random is nil in the first attempt, which takes the first of each choice.
	random *rand.Rand
	// spare is how many characters to spend on repeats that could be left out.
	spare, visits int
}

func write(expression *syntax.Regexp, attempt, spare int) []rune {
	w := &patternWriter{spare: spare}
	if attempt > 0 {
		w.random = rand.New(rand.NewPCG(uint64(attempt), 0))
	}
	w.write(expression)
	return w.text
}

func (w *patternWriter) choose(count int) int {
	if w.random == nil {
		return 0
	}
	return w.random.IntN(count)
}

func (w *patternWriter) write(e *syntax.Regexp) {
	if w.visits++; w.visits > 2*maxSampleLength {
		return
	}
	switch e.Op {
	case syntax.OpLiteral:
		w.text = append(w.text, e.Rune...)
	case syntax.OpCharClass:
		w.character(e.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		w.character([]rune{' ', '~'})
	case syntax.OpAlternate:
		w.write(e.Sub[w.choose(len(e.Sub))])
	case syntax.OpStar:
		w.repeat(e.Sub[0], 0, -1)
	case syntax.OpPlus:
		w.repeat(e.Sub[0], 1, -1)
	case syntax.OpQuest:
		w.repeat(e.Sub[0], 0, 1)
	case syntax.OpRepeat:
		w.repeat(e.Sub[0], e.Min, e.Max)
	default:
		for _, sub := range e.Sub {
			w.write(sub)
		}
	}
}

func (w *patternWriter) repeat(e *syntax.Regexp, least, most int) {
	for range least {
		w.write(e)
	}
	for count := least; w.spare > 0 && count != most; count++ {
		before, spare := len(w.text), w.spare
		w.spare = 0
		w.write(e)
		added := len(w.text) - before
		if w.spare = spare; added == 0 || added > spare {
			w.text = w.text[:before]
			return
		}
		w.spare -= added
	}
}

// character picks from a class's ranges, and prefers what is easy to read.
func (w *patternWriter) character(ranges []rune) {
	const preferred = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ1234567890-_.!@#$%&*+"
	var pool []rune
	for _, r := range preferred {
		for i := 0; i < len(ranges); i += 2 {
			if ranges[i] <= r && r <= ranges[i+1] {
				pool = append(pool, r)
			}
		}
	}
	for i := 0; i < len(ranges) && len(pool) == 0; i += 2 {
		for r := ranges[i]; r <= min(ranges[i+1], ranges[i]+unicode.MaxLatin1); r++ {
			if unicode.IsPrint(r) {
				pool = append(pool, r)
			}
		}
	}
	if len(pool) == 0 {
		pool = ranges
	}
	if len(pool) > 0 {
		w.text = append(w.text, pool[w.choose(len(pool))])
	}
}
