package parser

import (
	"strings"

	"apigenie/internal/diag"
)

// Piece is a stretch of a template: literal text, or what stands between {{ and }}.
type Piece struct {
	Span       diag.Span
	Literal    string
	Expression diag.Span // zero for literal text
}

var unescapeBraces = strings.NewReplacer(`\{\{`, "{{", `\}\}`, "}}")

// Template splits text at its {{ }} placeholders. Each closes on the line where it opens.
func Template(text diag.Span) ([]Piece, *diag.Finding) {
	var pieces []Piece
	literal := func(span diag.Span) {
		if content := span.Text(); strings.Contains(content, `\`) {
			pieces = append(pieces, Piece{Span: span, Literal: unescapeBraces.Replace(content)})
		} else if content != "" {
			pieces = append(pieces, Piece{Span: span, Literal: content})
		}
	}
	for {
		rest := text.Text()
		open := strings.Index(rest, "{{")
		if open < 0 {
			literal(text)
			return pieces, nil
		}
		for strings.HasPrefix(rest[open+1:], "{{") { // in {{{name}}: 1}, the first brace is JSON's
			open++
		}
		length := strings.Index(rest[open:], "}}")
		if length < 0 || strings.Contains(rest[open:open+length], "\n") {
			return pieces, diag.Errorf("syntax.unclosed", "this {{ is not closed on its line").
				At(text.Slice(open, open+len("{{"))).WithHint(`end it with }}, or write \{\{ for literal braces`)
		}
		end := open + length + len("}}")
		literal(text.Slice(0, open))
		pieces = append(pieces, Piece{Span: text.Slice(open, end), Expression: text.Slice(open+len("{{"), open+length).Trim()})
		text = text.From(end)
	}
}
