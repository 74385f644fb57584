package expr

import (
	"strings"

	"apigenie/internal/diag"
	"apigenie/internal/value"
)

// CompileOperand compiles what a directive computes with: JSON, a template, or what could stand between {{ and }}.
func CompileOperand(text diag.Span) (*Template, diag.List) {
	if value.IsJSON([]byte(text.Text())) {
		return Constant(text.Text(), text), nil
	}
	if strings.Contains(text.Text(), "{{") {
		return Compile(Plain, "", text)
	}
	compiled, mistake := compileTerm(text)
	if mistake != nil {
		return Constant("", text), diag.List{mistake.At(text)}
	}
	return &Template{Span: text, pieces: []piece{{span: text, term: compiled}}}, nil
}

// Value evaluates an operand. Text that is JSON is read as JSON.
func (t *Template) Value(s *Scope) (any, error) {
	segments, err := t.segments(s)
	if err != nil && len(t.pieces) == 1 && diag.From(err, "").Code == Undefined {
		return nil, nil
	}
	return joined(segments).value, err
}

// IsTrue follows JavaScript: null, false, 0 and empty text are not.
func IsTrue(v any) bool {
	if n, ok := v.(value.Number); ok {
		return value.Compare(n, "0") != 0
	}
	return v != nil && v != false && v != ""
}
