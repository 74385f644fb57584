package expr

import (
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
	var findings diag.List
	for i, span := range spans {
		if i == 0 {
			t.Span = span
		} else {
			t.addLiteral(separator)
		}
		pieces, mistake := parser.Template(span)
		if mistake != nil {
			findings.Add(mistake)
		}
		for _, p := range pieces {
			if p.Expression.IsZero() {
				t.addLiteral(p.Literal)
			} else if compiled, mistake := compileTerm(p.Expression); mistake != nil {
				findings.Add(mistake.At(p.Span))
			} else {
				t.pieces = append(t.pieces, piece{span: p.Span, term: compiled})
			}
		}
	}
	t.joinLiterals()
	if _, constant := t.Literal(); syntax == JSON && !constant && t.pieces[0].term == nil {
		t.whole = value.IsJSON(t.skeleton())
	}
	return t, findings
}

// Constant is a template that writes text as it is.
func Constant(text string, span diag.Span) *Template {
	return &Template{Span: span, pieces: []piece{{literal: text}}}
}

func (t *Template) addLiteral(text string) {
	if text != "" {
		t.pieces = append(t.pieces, piece{literal: text})
	}
}

func (t *Template) joinLiterals() {
	joined := t.pieces[:0]
	for i := 0; i < len(t.pieces); {
		p := t.pieces[i]
		if i++; p.term == nil && i < len(t.pieces) && t.pieces[i].term == nil {
			var text strings.Builder
			for text.WriteString(p.literal); i < len(t.pieces) && t.pieces[i].term == nil; i++ {
				text.WriteString(t.pieces[i].literal)
			}
			p.literal = text.String()
		}
		for q := range quotings {
			p.leaves[q] = q.after(p.literal, t.syntax)
		}
		c, _ := p.term.(call)
		p.isUUID = c.name == "$uuid"
		joined = append(joined, p)
	}
	t.pieces = joined
}

// skeleton is the text with a number in place of each placeholder.
func (t *Template) skeleton() (text []byte) {
	for _, p := range t.pieces {
		if text = append(text, p.literal...); p.term != nil {
			text = append(text, '1')
		}
	}
	return text
}

// CheckJSON returns why the text is not JSON, if that is certain. A variable may hold several members of an object.
func (t *Template) CheckJSON() error {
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

// Functions lists the {{$functions}} that the template itself holds, each by its first name.
func (t *Template) Functions() []string {
	var names []string
	for _, p := range t.pieces {
		if c, ok := p.term.(call); ok {
			names = append(names, c.name)
		}
	}
	return names
}
