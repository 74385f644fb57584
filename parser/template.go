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
func Template(text diag.Span) ([]Piece, *diag.Finding) { return AppendTemplate(nil, text) }

// AppendTemplate is Template for a caller that has room for the pieces.
func AppendTemplate(pieces []Piece, text diag.Span) ([]Piece, *diag.Finding) {
	for {
		rest := text.Text()
		open := strings.Index(rest, "{{")
		if open < 0 {
			return appendLiteral(pieces, text), nil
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
		pieces = appendLiteral(pieces, text.Slice(0, open))
		pieces = append(pieces, Piece{Span: text.Slice(open, end), Expression: text.Slice(open+len("{{"), open+length).Trim()})
		text = text.From(end)
	}
}

func appendLiteral(pieces []Piece, span diag.Span) []Piece {
	text := span.Text()
	if text == "" {
		return pieces
	}
	if strings.Contains(text, `\`) {
		text = unescapeBraces.Replace(text)
	}
	return append(pieces, Piece{Span: span, Literal: text})
}
