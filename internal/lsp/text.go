package lsp

import (
	"strings"
	"unicode/utf16"

	"apigenie/internal/diag"
)

const byteOrderMark = "\ufeff"

// offsetIn finds a position in a text with any line ends. One past the end of its line or of the text is that end.
func offsetIn(text string, at position) int {
	start := 0
	for range at.Line {
		length := strings.IndexByte(text[start:], '\n')
		if length < 0 {
			length = len(text) - start
		}
		if alone := strings.IndexByte(text[start:start+length], '\r'); alone >= 0 && (alone < length-1 || start+length == len(text)) {
			length = alone
		}
		if start += length + 1; start > len(text) {
			return len(text)
		}
	}
	for i, r := range text[start:] {
		if at.Character -= utf16.RuneLen(r); at.Character < 0 || r == '\n' || r == '\r' {
			return start + i
		}
	}
	return len(text)
}

func (c contentChange) applyTo(text string) string {
	if c.Range == nil {
		return c.Text
	}
	start := offsetIn(text, c.Range.Start)
	return text[:start] + c.Text + text[max(start, offsetIn(text, c.Range.End)):]
}

func positionOf(source *diag.Source, offset int) position {
	at := source.Span(offset, offset)
	p := position{Line: at.Line() - 1}
	for _, r := range source.Text[at.LineStart():offset] {
		p.Character += utf16.RuneLen(r)
	}
	return p
}

func rangeOf(span diag.Span) textRange {
	return textRange{positionOf(span.Source, span.Start), positionOf(span.Source, max(span.Start, span.End))}
}

func locationOf(span diag.Span) location { return location{uriOf(span.File()), rangeOf(span)} }

// lineOf is the whole of a span's first line.
func lineOf(span diag.Span) diag.Span {
	return span.Source.Span(span.LineStart(), span.LineStart()+len(span.LineText()))
}

func holds(span, at diag.Span) bool {
	return span.Source == at.Source && span.Start <= at.Start && at.Start <= span.End
}
