package expr

import (
	"strings"
	"unicode"

	"apigenie/internal/diag"
)

// The names that a run supplies.
const (
	RecordName = "record" // the record that is being answered
	IndexName  = "$index" // a loop's pass or a data row, from 0
	// LastName is where a scope keeps the latest response, which templates call response.
	LastName = ""
)

// Reference is a name and a path into its value, such as login.id.
type Reference struct {
	Span diag.Span
	// Whole is all of the text, since a variable's own name may hold dots. Root is the text up to the first . or [.
	Whole, Root string

	path Path
	// member is the first name after Root, and inner the path after it. In name.response.body.$.id they are
	// response.body and $.id.
	member string
	inner  Path
	// xpath takes the place of inner in name.response.body.//id.
	xpath string
	// first is whether it is written as REST Client does, which takes the first of many values.
	first bool
	// encoded is for {{%name}}, which is percent-encoded wherever it stands.
	encoded bool
}

func compileTerm(span diag.Span) (term, *diag.Finding) {
	text, encoded := strings.CutPrefix(span.Text(), "%")
	if strings.HasPrefix(text, "$.") || strings.HasPrefix(text, "$[") { // JetBrains' JSONPath into the variables
		text = strings.TrimPrefix(text[1:], ".")
	}
	variable, isProcessEnv := strings.CutPrefix(text, "process.env.")
	switch {
	case isProcessEnv && isName(variable):
		return compileDynamic("$env." + variable)
	case text == "":
		return nil, diag.Errorf("syntax.template", "there is nothing between {{ and }}").WithHint(`write \{\{ for literal braces`)
	case text == IndexName:
		return &Reference{Span: span, Whole: text, Root: text}, nil
	case strings.HasPrefix(text, IndexName) || strings.HasPrefix(text, "$global") || strings.HasPrefix(text, "process.env.") || strings.HasPrefix(text, "Math."):
		return expression{span}, nil
	case text[0] == '$' && !encoded:
		return compileDynamic(text)
	}
	root, rest := cutName(text)
	if name, after, ok := strings.Cut(strings.TrimPrefix(text, "['"), "']"); ok && strings.HasPrefix(text, "['") && isName(strings.NewReplacer(".", "", " ", "").Replace(name)) {
		root, rest = name, after // JetBrains' way to write a name that holds dots
	} else if !isName(root) || root == "this" {
		return expression{span}, nil
	}
	r := &Reference{Span: span, Whole: root + rest, Root: root, encoded: encoded}
	if rest == "" {
		return r, nil
	}
	for _, body := range []string{".response.body.", ".request.body."} {
		inside, ok := strings.CutPrefix(rest, body)
		if r.first = r.first || ok && strings.HasPrefix(inside, "$"); ok && isXPath(inside) {
			if err := CheckXPath(inside); err != nil {
				return nil, diag.Errorf("variable.invalid", "%v", err)
			}
			r.member, r.xpath = strings.Trim(body, "."), inside
			return r, nil
		}
	}
	var err error
	if r.path, err = ParsePath(strings.Replace(rest, ".body.$", ".body", 1)); err != nil || hasOperator(rest) || strings.Contains(rest, ".length-") {
		return expression{span}, nil
	}
	r.member, rest = cutName(strings.TrimPrefix(rest, "."))
	if r.member == "response" || r.member == "request" {
		var part string
		part, rest = cutName(strings.TrimPrefix(rest, "."))
		r.member += "." + part
	}
	if rest = strings.TrimPrefix(rest, "."); rest == "*" { // REST Client's whole body
		rest = ""
	}
	if r.inner, err = ParsePath(rest); err != nil {
		r.member = ""
	}
	return r, nil
}

// isXPath tells XPath, such as //a or count(//a), from what a member's name or JavaScript could be.
func isXPath(text string) bool {
	return strings.HasPrefix(strings.TrimLeft(text, "("), "/") || strings.HasPrefix(strings.TrimLeft(text, lowercase+"-"), "(//")
}

// hasOperator reports whether a path goes on as JavaScript. Between brackets it may hold a filter.
func hasOperator(path string) bool {
	depth := 0
	return strings.ContainsFunc(path, func(r rune) bool {
		switch r {
		case '[':
			depth++
		case ']':
			depth--
		}
		return depth == 0 && strings.ContainsRune("+?|&%( ", r)
	})
}

// ResponseOf returns the name whose whole response a name stands for, as httpyac's loginResponse does for login.
func ResponseOf(name string) (string, bool) {
	if name == "response" {
		return LastName, true
	}
	base, ok := strings.CutSuffix(name, "Response")
	return base, ok && base != LastName
}

func cutName(text string) (name, rest string) {
	end := endBefore(text, ".[")
	return text[:end], text[end:]
}

func isName(text string) bool {
	return text != "" && strings.TrimFunc(text, func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-'
	}) == ""
}

func (r *Reference) isRecordValue(s *Scope) bool {
	return r.Whole == RecordName+".value" && s.record != nil
}

func (r *Reference) eval(s *Scope) ([]segment, error) {
	segments, err := r.resolve(s)
	if r.encoded && err == nil {
		return []segment{{value: percentEncode(text(segments))}}, nil
	}
	return segments, err
}

func (r *Reference) resolve(s *Scope) ([]segment, error) {
	if item, ok := s.picked.item(r); ok {
		return []segment{item}, nil
	}
	if r.xpath != "" {
		return r.takeXML(s.Response(r.Root))
	}
	if s.use(r.Root); r.Root == RecordName && s.record != nil {
		return r.take(r.path, s.record.Object(), received)
	}
	if segments, ok, err := s.variable(r.Whole); ok {
		return segments, err
	}
	rest := r.path
	if segments, ok, err := s.variablePart(r.Root, func(d *Definition) (member *Definition) {
		member, rest = r.Narrow(d)
		return member
	}); ok {
		if err != nil || len(rest.steps) == 0 && !rest.Many() {
			return segments, err
		}
		whole := joined(segments)
		return r.take(rest, whole.value, whole.origin)
	}
	response, ok := s.responses[r.Root]
	if base, isWhole := ResponseOf(r.Root); !ok && isWhole && s.Response(base) != nil {
		if member, ok := s.responses[base].Member("response."+r.member, &r.inner); ok {
			return r.take(r.inner, member, received)
		}
		return r.take(r.path, s.responses[base].Object(), received)
	}
	if !ok {
		return nil, r.noValue()
	}
	// A body's own field wins over a name that we add beside the body.
	if _, inBody := r.path.Select(response.Body); !inBody || r.path.Many() {
		if member, ok := response.Member(r.member, &r.inner); ok {
			return r.take(r.inner, member, received)
		}
	}
	return r.take(r.path, response.Body, received)
}

func (r *Reference) noValue() *diag.Finding {
	return diag.Errorf("variable.undefined", "%s has no value", r.Root).
		WithHint("if a region or a script is to supply it, that has not run, or got no response")
}

func (r *Reference) takeXML(response *Response) ([]segment, error) {
	if response == nil {
		return nil, r.noValue()
	}
	document := response.Raw
	if r.member == "request.body" && response.Request != nil {
		document = response.Request.Body
	}
	selected, found, err := XPath(document, r.xpath)
	if list, many := selected.([]any); many {
		selected = list[0]
	}
	if err == nil && !found {
		err = diag.Errorf("variable.undefined", "%s selects nothing", r.Whole)
	}
	return []segment{{selected, received}}, err
}

func (r *Reference) take(path Path, from any, origin origin) ([]segment, error) {
	selected, found := path.Select(from)
	if list, _ := selected.([]any); path.Many() {
		if found = len(list) > 0; len(list) == 1 || found && r.first {
			selected = list[0] // a filter in a template is there to pick one value
		}
	}
	if !found {
		missing := diag.Errorf("variable.undefined", "%s selects nothing", r.Whole)
		missing.Details = []string{path.Miss(from)}
		return nil, missing
	}
	return []segment{{selected, origin}}, nil
}
