package regions

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/expr"
)

// setting is the value of a header or directive, which may hold variables. A nil setting was not written.
type setting[T any] struct {
	template *expr.Template
	code     string
	parse    func(string) (T, error)
	literal  *T
}

// newSetting compiles text, and reports a value that can already be seen to be wrong.
func newSetting[T any](c *compilation, text diag.Span, code string, parse func(string) (T, error)) *setting[T] {
	if text.IsZero() {
		return nil
	}
	return settingOf(c, c.template(text, false), code, parse)
}

func settingOf[T any](c *compilation, template *expr.Template, code string, parse func(string) (T, error)) *setting[T] {
	s := &setting[T]{template: template, code: code, parse: parse}
	if text, err := template.Text(c.trial); err == nil {
		parsed, err := s.read(text)
		if _, isLiteral := template.Literal(); err != nil && !c.hasErrorIn(template.Span) {
			c.report(diag.From(err, code))
		} else if isLiteral {
			s.literal = &parsed
		}
	}
	return s
}

func (c *compilation) hasErrorIn(span diag.Span) bool {
	return slices.ContainsFunc(c.plan.Findings[c.before:], func(f *diag.Finding) bool {
		return f.Severity == diag.Error && f.Span.Source == span.Source && span.Start <= f.Span.Start && f.Span.Start <= span.End
	})
}

func (s *setting[T]) read(text string) (T, error) {
	parsed, err := s.parse(strings.TrimSpace(text))
	if err != nil {
		return parsed, diag.From(err, s.code).At(s.template.Span)
	}
	return parsed, nil
}

func (s *setting[T]) span() diag.Span {
	if s == nil {
		return diag.Span{}
	}
	return s.template.Span
}

// resolver evaluates settings, and keeps the first error.
type resolver struct {
	scope *expr.Scope
	err   error
}

// resolve is a setting's value, or fallback if it was not written or the resolver has failed.
func resolve[T any](r *resolver, s *setting[T], fallback T) T {
	switch {
	case s == nil || r.err != nil:
		return fallback
	case s.literal != nil:
		return *s.literal
	}
	var text string
	if text, r.err = s.template.Text(r.scope); r.err == nil {
		fallback, r.err = s.read(text)
	}
	return fallback
}

// mistake is a value's error with a way out.
func mistake(code, hint, format string, args ...any) error {
	return diag.Errorf(code, format, args...).WithHint("%s", hint)
}

// ParseDuration reads a length of time, in which a bare number is milliseconds.
func ParseDuration(text string) (time.Duration, error) {
	written := strings.ReplaceAll(text, " ", "")
	if _, err := strconv.ParseFloat(written, 64); err == nil {
		written += "ms"
	}
	d, err := time.ParseDuration(written)
	if err != nil || d < 0 {
		return 0, mistake("directive.value.invalid", "for example: 500 (milliseconds), 10s or 2m", "%q is not a length of time", text)
	}
	return d, nil
}

// oneOf reads one of a header's choices, in any case.
func oneOf(header Header) func(string) (string, error) {
	return func(text string) (string, error) {
		if i := slices.IndexFunc(header.Choices, func(choice string) bool { return strings.EqualFold(choice, text) }); i >= 0 {
			return header.Choices[i], nil
		}
		return "", diag.Errorf("header.value.invalid", "%s cannot be %q", header.Name, text).
			WithHint("write one of %s", strings.Join(header.Choices, ", ")).Suggesting(text, header.Choices)
	}
}

func asText(text string) (string, error) { return text, nil }

func formatDuration(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return strconv.FormatFloat(d.Round(time.Millisecond).Seconds(), 'f', -1, 64) + " s"
}
