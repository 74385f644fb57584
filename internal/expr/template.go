package expr

import (
	"slices"
	"strings"

	"apigenie/internal/diag"
	"apigenie/internal/value"
	"apigenie/parser"
)

// Syntax is the kind of text that a template writes. It decides how data is escaped.
type Syntax int

// The syntaxes.
const (
	Plain Syntax = iota
	JSON
	URL
	Form
)

// Template is compiled text with placeholders. Workers may share it; each brings its own scope.
type Template struct {
	Span   diag.Span
	syntax Syntax
	pieces []piece
	// whole is whether the text is a whole JSON document, so that a placeholder outside a string stands for one value.
	whole bool
	// only is the room for a single piece, which is all that most have.
	only [1]piece
}

type piece struct {
	span    diag.Span
	literal string
	term    term // nil for literal text
	// leaves is where the literal leaves a JSON text, by where it finds it.
	leaves [quotings]quoting
	isUUID bool
}

// term is what stands between {{ and }}.
type term interface {
	eval(s *Scope) ([]segment, error)
}

// origin tells how far a value is trusted to be part of the text around it.
type origin int

const (
	authored origin = iota // written in a request or environment file, and inserted as it is
	supplied               // given from outside, and escaped
	received               // taken from a response or record: escaped, and never more than one JSON value
)

type segment struct {
	value  any
	origin origin
}

// Compile compiles the spans, joined by separator. On a mistake it returns what it could compile.
func Compile(syntax Syntax, separator string, spans ...diag.Span) (*Template, diag.List) {
	t := &Template{syntax: syntax}
	if len(spans) > 0 {
		t.Span = spans[0]
	}
	var findings diag.List
	pieces, room := make([]piece, 0, usualPieces), make([]parser.Piece, 0, usualPieces)
	for len(spans) > 0 {
		var text diag.Span
		text, spans = cutRun(spans, separator)
		written, mistake := parser.AppendTemplate(room, text)
		if mistake != nil {
			findings.Add(mistake)
		}
		for _, p := range written {
			if p.Expression.IsZero() {
				pieces = append(pieces, piece{literal: p.Literal})
			} else if compiled, mistake := compileTerm(p.Expression); mistake != nil {
				findings.Add(mistake.At(p.Span))
			} else {
				pieces = append(pieces, piece{span: p.Span, term: compiled})
			}
		}
		if len(spans) > 0 && separator != "" {
			pieces = append(pieces, piece{literal: separator})
		}
	}
	t.pieces = append(t.only[:0], joinLiterals(pieces, syntax)...)
	if _, constant := t.Literal(); syntax == JSON && !constant && t.pieces[0].term == nil {
		t.whole = value.IsJSON(t.skeleton())
	}
	return t, findings
}

// usualPieces is as many as most templates have, which then stay on the stack while they compile.
const usualPieces = 8

// cutRun takes the first span, along with the lines that follow it in the source just as they would be joined. A line
// with a {{ that is not closed stays by itself, since the parser gives up on the text around that.
func cutRun(spans []diag.Span, separator string) (run diag.Span, rest []diag.Span) {
	run, rest = spans[0], spans[1:]
	if len(rest) == 0 || separator != "\n" || run.IsZero() || isUnclosed(run.Text()) {
		return run, rest
	}
	for len(rest) > 0 && rest[0].Source == run.Source && rest[0].Start == run.End+1 && run.Source.Text[run.End] == '\n' && !isUnclosed(rest[0].Text()) {
		run.End, rest = rest[0].End, rest[1:]
	}
	return run, rest
}

func isUnclosed(line string) bool {
	return strings.Contains(line, "{{") && strings.LastIndex(line, "{{") > strings.LastIndex(line, "}}")
}

// Constant is a template that writes text as it is.
func Constant(text string, span diag.Span) *Template {
	return &Template{Span: span, pieces: []piece{{literal: text}}}
}

// joinLiterals works in place, and notes in each piece what rendering needs to know of it.
func joinLiterals(pieces []piece, syntax Syntax) []piece {
	joined := pieces[:0]
	for i := 0; i < len(pieces); {
		p := pieces[i]
		if i++; p.term == nil && i < len(pieces) && pieces[i].term == nil {
			var text strings.Builder
			for text.WriteString(p.literal); i < len(pieces) && pieces[i].term == nil; i++ {
				text.WriteString(pieces[i].literal)
			}
			p.literal = text.String()
		}
		for q := range quotings {
			p.leaves[q] = q.after(p.literal, syntax)
		}
		c, _ := p.term.(call)
		p.isUUID = c.name == "$uuid"
		joined = append(joined, p)
	}
	return joined
}

// skeleton is the text with a number in place of each placeholder.
func (t *Template) skeleton() []byte {
	size := len(t.pieces)
	for _, p := range t.pieces {
		size += len(p.literal)
	}
	text := make([]byte, 0, size)
	for _, p := range t.pieces {
		if text = append(text, p.literal...); p.term != nil {
			text = append(text, '1')
		}
	}
	return text
}

// CheckJSON returns why the text is not JSON, if that is certain. A variable may hold several members of an object.
func (t *Template) CheckJSON() error {
	if t.whole {
		return nil
	}
	text := t.skeleton()
	if value.IsJSON(text) {
		return nil
	}
	_, err := value.Parse(text)
	if _, constant := t.Literal(); constant || strings.Contains(err.Error(), "after top-level value") {
		return err
	}
	return nil
}

// Literal is the template's text, if it has no placeholders.
func (t *Template) Literal() (string, bool) {
	if len(t.pieces) == 0 {
		return "", true
	}
	return t.pieces[0].literal, len(t.pieces) == 1 && t.pieces[0].term == nil
}

func (t *Template) segments(s *Scope) ([]segment, error) {
	all := make([]segment, 0, len(t.pieces))
	for _, p := range t.pieces {
		if p.term == nil {
			all = append(all, segment{value: p.literal})
			continue
		}
		segments, err := p.term.eval(s)
		if err != nil {
			return nil, diag.From(err, "variable.invalid").At(p.span)
		}
		all = append(all, segments...)
	}
	return all, nil
}

// References lists the variables and responses that the template names.
func (t *Template) References() []*Reference {
	var references []*Reference
	for _, p := range t.pieces {
		if r, ok := p.term.(*Reference); ok {
			references = append(references, r)
		}
	}
	return references
}

// Placeholder is one {{ }} of a template.
type Placeholder struct {
	Span diag.Span
	// Reference is nil for a dynamic variable or an expression.
	Reference *Reference
	term      term
}

// Placeholders lists the template's own, in order.
func (t *Template) Placeholders() []Placeholder { return slices.Collect(t.EachPlaceholder) }

// EachPlaceholder yields them without a list.
func (t *Template) EachPlaceholder(yield func(Placeholder) bool) {
	for i := range t.pieces {
		p := &t.pieces[i]
		if r, _ := p.term.(*Reference); p.term != nil && !yield(Placeholder{p.span, r, p.term}) {
			return
		}
	}
}

// Function is the first name of the {{$function}} that the placeholder is, or "".
func (p Placeholder) Function() string {
	c, _ := p.term.(call)
	return c.name
}

// Code is the placeholder's JavaScript, or the zero Span.
func (p Placeholder) Code() diag.Span {
	e, _ := p.term.(expression)
	return e.code
}

// Value is what the placeholder stands for now.
func (p Placeholder) Value(s *Scope) (any, error) {
	if p.Reference == nil {
		return nil, diag.Errorf("script.failed", "%s has a new value at each use", p.Span.Text()).WithHint("put it in a variable")
	}
	segments, err := p.Reference.resolve(s)
	if len(segments) == 1 {
		return segments[0].value, err
	}
	return text(segments), err
}
