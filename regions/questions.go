package regions

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/secret"
	"apigenie/parser"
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
		return defaultAnswer(q)
	}
	description := q.Name
	if offer := cmp.Or(q.Default, strings.Join(q.Choices, ", ")); offer != "" && !q.Hidden {
		description += " (" + offer + ")"
	}
	answer, err := p.prompt(q.Name, description, q.Hidden)
	return cmp.Or(answer, q.Default), err
}

// defaultAnswer is for where nobody can be asked.
func defaultAnswer(q *expr.Question) (string, error) {
	if q.Default == "" {
		return "", unanswered(q.Name, "…")
	}
	return q.Default, nil
}

func unanswered(name, answer string) *diag.Finding {
	assignment := name + "=" + answer
	if strings.ContainsAny(name, " ?") {
		assignment = `"` + assignment + `"`
	}
	return diag.Errorf("prompt.unanswered", "there is no terminal to ask for %s", name).WithHint("pass --var %s", assignment)
}

// question returns the way to ask for a variable, or nil if the command line has answered.
func (c *compilation) question(name, description, answer string, at diag.Span) func() (string, error) {
	if _, given := c.Variables[name]; given {
		return nil
	}
	nobody := unanswered(name, answer).At(at)
	if c.Unattended {
		c.report(nobody)
	}
	prompt := c.Prompt
	return func() (string, error) {
		if prompt == nil {
			return "", nobody
		}
		return prompt(name, description, secret.IsName(name))
	}
}

func (c *compilation) compilePrompt(d parser.Directive) step {
	word, description := d.Value.Word()
	name := word.Text()
	ask := c.question(name, description.Text(), "…", d.Span)
	c.always[name] = c.always[name] || ask != nil
	return step{at: d.Span, leads: true, setsUp: true, do: func(_ context.Context, f *fileRun, _ *event.Result) error {
		if ask == nil {
			return nil
		}
		answer, err := ask()
		if err == nil {
			f.scope.Set(name, answer, expr.ForFile)
		}
		return err
	}}
}

// confirmation is the variable that answers every @note.
const confirmation = "confirm"

func (c *compilation) compileNote(d parser.Directive) step {
	ask := c.question(confirmation, cmp.Or(d.Value.Text(), "Send "+c.region.label()+"?")+" (yes or no)", "yes", d.Span)
	given, isGiven := c.Variables[confirmation]
	if _, understood := readYesOrNo(given); isGiven && !understood {
		c.report(diag.Errorf("prompt.unanswered", "%s is %q, which is neither yes nor no", confirmation, given).At(d.Span).WithHint("pass --var %s=yes", confirmation))
	}
	return step{at: c.aboveRequest(d.Span), setsUp: true, do: func(_ context.Context, _ *fileRun, result *event.Result) (err error) {
		answer := given
		if ask != nil {
			answer, err = ask()
		}
		if yes, _ := readYesOrNo(answer); err == nil && !yes {
			result.Skip(diag.Errorf("region.disabled", "it was not confirmed").At(d.Span))
		}
		return err
	}}
}

func readYesOrNo(answer string) (yes, understood bool) {
	switch strings.ToLower(strings.TrimSpace(answer)) {
	case "y", "yes", "true":
		return true, true
	case "n", "no", "false":
		return false, true
	}
	return false, false
}
