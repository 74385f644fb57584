package lsp

import (
	"slices"
	"strings"
)

// glanceSize is the length of a text from which compiling all of it at each keystroke would be felt.
const glanceSize = 16 << 10

// edits is what has happened to a document since its diagnostics were published.
type edits struct {
	// shown is those diagnostics, moved along with their lines. It is nil if anything else has changed too.
	shown []diagnostic
	// lines holds all that was edited, if there was any edit.
	lines *textRange
}

func (e *edits) note(change contentChange) {
	// A carriage return alone ends a line too, which is not worth counting.
	if change.Range == nil || strings.Count(change.Text, "\r") > strings.Count(change.Text, "\r\n") {
		e.shown = nil
		return
	}
	first, last := change.Range.Start.Line, change.Range.End.Line
	growth := strings.Count(change.Text, "\n") - (last - first)
	for i := range e.shown {
		if r := &e.shown[i].Range; r.Start.Line > last {
			r.Start.Line, r.End.Line = r.Start.Line+growth, r.End.Line+growth
		} else if r.Start.Line > first {
			*r = textRange{position{Line: first}, position{Line: first}}
		}
	}
	if e.lines != nil {
		first, last = min(first, e.lines.Start.Line), max(last, e.lines.End.Line)
	}
	e.lines = &textRange{position{Line: first}, position{Line: last + growth}}
}

// glance answers edits within one region of a long file by compiling that region alone, and keeps what was shown
// for the others. It returns nil for any other edits. All of the file is looked at again when the typing pauses.
func (s *server) glance(d *document) []diagnostic {
	if d.analysis != nil || d.shown == nil || d.lines == nil || len(d.text) < glanceSize {
		return nil
	}
	file, err := d.parse()
	region := requestAt(file, d.lines.Start.Line+1)
	if region == nil || region != requestAt(file, d.lines.End.Line+1) {
		s.analyzeTree(d, file, err)
		return nil
	}
	a := s.backend.Analyze(file, s.choice, region)
	a.Secrets.Adopt(d.secrets)
	first, last := region.Span.Line()-1, file.Source.Span(region.Span.End-1, region.Span.End).Line()-1
	isOwn := func(d diagnostic) bool { return first <= d.Range.Start.Line && d.Range.Start.Line <= last }
	own := slices.DeleteFunc(a.diagnostics(s.client.Capabilities.TextDocument), func(d diagnostic) bool { return !isOwn(d) })
	return append(own, slices.DeleteFunc(d.shown, isOwn)...)
}
