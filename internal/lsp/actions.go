package lsp

import (
	"slices"
	"strings"

	"apigenie/internal/diag"
)

// actions offers the fixes for the lines of a range, and then the commands, for editors that have no lenses.
func (q *query) actions() any {
	actions, asked := []codeAction{}, q.params.Range
	commands := q.commandsAt(offsetIn(q.source.Text, asked.Start))
	if q.understands.Actions.Literals == nil {
		return append([]command{}, commands...)
	}
	for _, f := range q.Findings[:min(len(q.Findings), maxDiagnostics)] {
		if f.Span.Source != q.source {
			continue
		}
		if at := rangeOf(f.Span); at.End.Line < asked.Start.Line || asked.End.Line < at.Start.Line {
			continue
		}
		for i, fix := range q.fixes(f) {
			actions = append(actions, codeAction{
				Title: q.Secrets.Mask(fix.title), Kind: "quickfix", Diagnostics: []diagnostic{q.diagnostic(f, q.understands)},
				IsPreferred: q.understands.Actions.Preferred && i == 0 && f.Meant != "", Edit: object{"changes": object{q.params.TextDocument.URI: fix.edits}},
			})
		}
	}
	for _, c := range commands {
		actions = append(actions, codeAction{Title: c.Title, Command: &c})
	}
	return actions
}

type fix struct {
	title string
	edits []textEdit
}

func (q *query) fixes(f *diag.Finding) (fixes []fix) {
	add := func(title string, edits ...textEdit) { fixes = append(fixes, fix{title, edits}) }
	insertAbove := func(span diag.Span, line string) textEdit {
		at := max(span.LineStart(), q.start)
		return textEdit{rangeOf(q.source.Span(at, at)), line + q.lineEnd}
	}
	line, tree := lineOf(f.Span), q.Plan.FactsAt(f.Span).Tree
	removal := textEdit{Range: rangeOf(q.source.Span(line.Start, min(line.End+1, len(q.source.Text))))}
	if typo := findWord(f.Span, f.Typo); !typo.IsZero() {
		add("Change to "+f.Meant, textEdit{rangeOf(typo), f.Meant})
	}
	switch f.Code {
	case "directive.repeated", "header.repeated":
		add("Remove this line", removal)
	case "header.unknown":
		if name, value, ok := strings.Cut(line.Trim().Text(), ":"); ok && tree.Request.Method == "KAFKA" {
			add("Send it as a record header", insertAbove(tree.Request.Line, "# @property "+strings.TrimSpace(name)+" "+strings.TrimSpace(value)), removal)
		}
	case "variable.undefined":
		name := f.Span.Text()[:strings.IndexAny(f.Span.Text()+".", ".[")]
		if other, isRegion := q.Plan.FactsAt(f.Span).Find(name); isRegion && other.Tree != tree && len(other.ResponseNames()) > 0 && tree.Request != nil {
			add("Run "+name+" first, with @ref", insertAbove(tree.Request.Line, "# @ref "+other.Tree.Name()))
		} else if strings.HasPrefix(f.Message, name+" is not defined") {
			add("Define "+name, insertAbove(q.source.Span(0, 0), "@"+name+" = "))
		}
	}
	return fixes
}

// findWord finds a word in a span, in any case, or else in its line if it is not a longer one's part.
func findWord(span diag.Span, word string) diag.Span {
	if word == "" {
		return diag.Span{}
	}
	text := span.Text()
	isEdge := func(i int) bool {
		return i < 0 || i >= len(text) || slices.Contains([]byte(" \t\n,?:\"'{}[].(#="), text[i])
	}
	for i := 0; i+len(word) <= len(text); i++ {
		if strings.EqualFold(text[i:i+len(word)], word) && isEdge(i-1) && isEdge(i+len(word)) {
			return span.Slice(i, i+len(word))
		}
	}
	if line := lineOf(span); line.Start < span.Start || span.End < line.End {
		return findWord(line, word)
	}
	return diag.Span{}
}
