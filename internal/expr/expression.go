package expr

import (
	"regexp"
	"strings"
	"sync"

	"apigenie/internal/diag"
)

// Undefined is the code of the error that stands for an expression whose value is undefined.
const Undefined = "script.undefined"

// expression is JavaScript between {{ and }}.
type expression struct{ code diag.Span }

func (e expression) eval(s *Scope) ([]segment, error) {
	if s.Evaluate == nil {
		return nil, diag.Errorf("variable.undefined", "a script has no value before the run")
	}
	v, err := s.Evaluate(e.code)
	return []segment{{v, received}}, err
}

// Expressions lists the JavaScript that the template itself holds.
func (t *Template) Expressions() []diag.Span {
	var all []diag.Span
	for _, p := range t.pieces {
		if e, ok := p.term.(expression); ok {
			all = append(all, e.code)
		}
	}
	return all
}

var memberPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"[^"]*"|'[^']*'|(?:\$global\.)?([\pL_]\w*(?:\.\w+|\[\d+\])*)(\()?`)
})

// Mentions lists what looks like a variable or a path in the template's JavaScript, without the methods called on it.
func (t *Template) Mentions() []*Reference {
	var all []*Reference
	for _, code := range t.Expressions() {
		for _, at := range memberPath().FindAllStringSubmatchIndex(code.Text(), -1) {
			if at[2] < 0 {
				continue
			}
			path := code.Slice(at[2], at[3])
			if isCalled := at[4] >= 0; isCalled {
				path = path.Slice(0, max(strings.LastIndexByte(path.Text(), '.'), 0))
			}
			compiled, _ := compileTerm(path)
			if r, ok := compiled.(*Reference); ok {
				all = append(all, r)
			}
		}
	}
	return all
}

// Draw gives a script the value of a dynamic variable, written as it would be between {{ and }}.
func Draw(text string, s *Scope) (any, error) {
	compiled, mistake := compileDynamic(text)
	if mistake != nil {
		return nil, mistake
	}
	segments, err := compiled.eval(s)
	return segments[0].value, err
}
