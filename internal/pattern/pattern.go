// Package pattern matches the regular expressions that users write for JavaScript and JSON Schema.
package pattern

import (
	"errors"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// timeLimit bounds one match of a pattern that can backtrack.
const timeLimit = 2 * time.Second

// Pattern reports whether a text holds a match. It is safe for concurrent use.
type Pattern func(text string) (bool, error)

// Compile uses Go's linear-time engine where it reads the source as ECMA-262 does, and otherwise one that backtracks.
func Compile(source string) (Pattern, error) {
	// Go's \s is ASCII only.
	if fast, err := regexp.Compile(withNarrowDots(source)); err == nil && !strings.Contains(strings.ToLower(source), `\s`) {
		return func(text string) (bool, error) { return fast.MatchString(text), nil }, nil
	}
	full, err := regexp2.Compile(source, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil {
		return nil, err
	}
	full.MatchTimeout = timeLimit
	return func(text string) (bool, error) {
		matched, err := full.MatchString(text)
		if err != nil { // its text quotes the input, which may be a secret
			return false, errors.New("the pattern took more than " + timeLimit.String())
		}
		return matched, nil
	}, nil
}

var escapeClassOrDot = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)\\Q.*?\\E|\\.|\[(?:\[:\^?\w+:\]|\\.|[^\\\]])*\]|\.`)
})

var dotAll = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\(\?[a-zA-Z]*s`) })

// withNarrowDots spells out each dot, which in ECMA-262 matches none of four line ends, and in Go all but \n.
func withNarrowDots(source string) string {
	if !strings.Contains(source, ".") || dotAll().MatchString(source) {
		return source
	}
	return escapeClassOrDot().ReplaceAllStringFunc(source, func(token string) string {
		if token == "." {
			return "[^\\n\\r\u2028\u2029]"
		}
		return token
	})
}
