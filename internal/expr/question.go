package expr

import (
	"errors"
	"slices"
	"strings"

	"apigenie/internal/diag"
	"apigenie/internal/secret"
)

// Question is httpyac's {{$input}}, {{$password}} or {{$pick}}.
type Question struct {
	// Name is what is asked, and what --var calls the answer.
	Name    string
	Default string
	Choices []string
	Hidden  bool
	// Once is whether one answer serves every question of this name, and a variable of that name answers it.
	Once bool
}

func compileQuestion(kind Question, picks bool) func(string) (term, error) {
	return func(text string) (term, error) {
		q := kind
		name, given, _ := strings.Cut(text, "$value:")
		if q.Name, q.Default = strings.TrimSpace(name), strings.TrimSpace(given); q.Name == "" || picks && q.Default == "" {
			return nil, errors.New("it needs a question, and a pick its choices")
		}
		if q.Hidden = q.Hidden || secret.IsName(q.Name); picks {
			for choice := range strings.SplitSeq(q.Default, ",") {
				q.Choices = append(q.Choices, strings.TrimSpace(choice))
			}
			q.Default, q.Hidden = "", false
		}
		return &q, nil
	}
}

func (q *Question) eval(s *Scope) ([]segment, error) {
	answer, given := s.variables.Overrides[q.Name]
	if !given && q.Once {
		if segments, defined, err := s.variable(q.Name); defined && (err == nil || Circular(q.Name, s.within) == nil) {
			return segments, err
		}
	}
	if !given {
		if s.Ask == nil {
			return nil, diag.Errorf("variable.undefined", "there is no answer before the run")
		}
		var err error
		if answer, err = s.Ask(q); err != nil {
			return nil, err
		}
	}
	if q.Hidden {
		s.secrets.Declare(answer)
	}
	if q.Choices != nil && !slices.Contains(q.Choices, answer) {
		return nil, diag.Errorf("variable.invalid", "%q is not a choice for %s", answer, q.Name).WithHint("there are %s", strings.Join(q.Choices, ", "))
	}
	return []segment{{answer, supplied}}, nil
}

// Questions calls f for each question that the template itself holds.
func (t *Template) Questions(f func(q *Question, at diag.Span)) {
	for _, p := range t.pieces {
		if q, ok := p.called().(*Question); ok {
			f(q, p.span)
		}
	}
}
