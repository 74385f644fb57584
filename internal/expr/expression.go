package expr

import "apigenie/internal/diag"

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
