package regions

import (
	"cmp"
	"strings"
	"sync"

	"apigenie/internal/diag"
	"apigenie/internal/expr"
)

// checkQuestions reports the {{$input}} and its like that nobody will be there to answer.
func (c *compilation) checkQuestions(t *expr.Template, region int, within []*expr.Definition) {
	t.Questions(func(q *expr.Question, at diag.Span) {
		if q.Hidden {
			c.Secrets.Declare(cmp.Or(c.Variables[q.Name], q.Default))
		}
		if q.Default == "" && (!q.Once || c.plan.variables.Lookup(q.Name, region, within) == nil) {
			c.question(q.Name, "", "…", at)
		}
	})
}

// asker answers the questions in a file's templates, each once however often it is evaluated.
func (p *Plan) asker() func(*expr.Question) (string, error) {
	var answers sync.Map
	return func(q *expr.Question) (string, error) {
		key := any(q)
		if q.Once {
			key = q.Name
		}
		ask, _ := answers.LoadOrStore(key, sync.OnceValues(func() (string, error) { return p.ask(q) }))
		return ask.(func() (string, error))()
	}
}

func (p *Plan) ask(q *expr.Question) (string, error) {
	if p.prompt == nil {
		if q.Default == "" {
			return "", unanswered(q.Name, "…")
		}
		return q.Default, nil
	}
	description := q.Name
	if offer := cmp.Or(q.Default, strings.Join(q.Choices, ", ")); offer != "" && !q.Hidden {
		description += " (" + offer + ")"
	}
	answer, err := p.prompt(q.Name, description, q.Hidden)
	return cmp.Or(answer, q.Default), err
}

func unanswered(name, answer string) *diag.Finding {
	assignment := name + "=" + answer
	if strings.ContainsAny(name, " ?") {
		assignment = `"` + assignment + `"`
	}
	return diag.Errorf("prompt.unanswered", "there is no terminal to ask for %s", name).WithHint("pass --var %s", assignment)
}
