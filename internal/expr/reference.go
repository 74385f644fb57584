package expr

import (
	"strings"
	"unicode"

	"apigenie/internal/diag"
)

// RecordName is what templates call the record that is being answered.
const RecordName = "record"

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
}

func compileTerm(span diag.Span) (term, *diag.Finding) {
	text := span.Text()
	if text == "" {
		return nil, diag.Errorf("syntax.template", "there is nothing between {{ and }}").WithHint(`write \{\{ for literal braces`)
	}
	if text[0] == '$' {
		return compileDynamic(text)
	}
	root, rest := cutName(text)
	path, err := ParsePath(strings.Replace(rest, ".response.body.$", ".response.body", 1))
	if err != nil || !isName(root) {
		return nil, diag.Unsupported("a script expression").
			WithHint(`{{ }} takes a variable, a path such as login.id, or a $function; write \{\{ for literal braces`)
	}
	r := &Reference{Span: span, Whole: text, Root: root, path: path}
	r.member, rest = cutName(strings.TrimPrefix(rest, "."))
	if r.member == "response" {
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

func cutName(text string) (name, rest string) {
	end := strings.IndexAny(text+".", ".[")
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
	if s.use(r.Root); r.Root == RecordName && s.record != nil {
		return r.take(r.path, s.record.Object(), received)
	}
	if segments, ok, err := s.variable(r.Whole); ok {
		return segments, err
	}
	if segments, ok, err := s.variable(r.Root); ok {
		if err != nil {
			return nil, err
		}
		whole := joined(segments)
		return r.take(r.path, whole.value, whole.origin)
	}
	response, ok := s.responses[r.Root]
	if !ok {
		return nil, diag.Errorf("variable.undefined", "%s has no value", r.Root).
			WithHint("if it names a region, that region did not run or got no response")
	}
	// A body's own field wins over a name that we add beside the body.
	if _, inBody := r.path.Select(response.Body); !inBody || r.path.Many() {
		if member, ok := response.Member(r.member, &r.inner); ok {
			return r.take(r.inner, member, received)
		}
	}
	return r.take(r.path, response.Body, received)
}

func (r *Reference) take(path Path, from any, origin origin) ([]segment, error) {
	selected, found := path.Select(from)
	if list, _ := selected.([]any); path.Many() {
		if found = len(list) > 0; len(list) == 1 {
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
