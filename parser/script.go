package parser

import (
	"path"
	"slices"
	"strings"

	"apigenie/internal/diag"
)

// script takes JetBrains' {% %} blocks and script files, and httpyac's {{ }} blocks.
func (p *parser) script(line diag.Span) bool {
	text := line.Text()
	script := Script{Span: line, After: p.section != beforeRequest}
	switch {
	case text == "{{" || strings.HasPrefix(text, "{{@") || strings.HasPrefix(text, "{{+"):
		script.Braced, script.Code = true, p.braces(line)
		script.cutEvent()
	case strings.HasPrefix(text, "@xpath_ns ") && p.section != inBody:
		return p.namespace(line)
	case strings.HasPrefix(text, ">") || strings.HasPrefix(text, "<"):
		rest := line.From(1).Trim()
		switch {
		case strings.HasPrefix(rest.Text(), "{%"):
			script.Code = p.block(rest, len("{%"), "%}")
		// In a body, < ./file.js is a file to send.
		case slices.Contains([]string{".js", ".mjs", ".cjs"}, path.Ext(text)) && rest.Start > line.Start+1 && (text[0] == '>' || !script.After):
			script.Path = rest
		default:
			return false
		}
	default:
		return false
	}
	p.endBody(true)
	p.region.Scripts = append(p.region.Scripts, script)
	return true
}

// braces consumes a {{ block. Unless it is all on one line, it ends at a line of only }}, since code may hold those too.
func (p *parser) braces(opening diag.Span) (inside diag.Span) {
	if text := opening.Text(); strings.HasSuffix(text, "}}") {
		return opening.Slice(len("{{"), len(text)-len("}}"))
	}
	source, next := p.file.Source, p.pos
	for p.pos < len(source.Text) {
		line := p.nextLine()
		if rest, ok := strings.CutPrefix(line.Trim().Text(), "}}"); ok && (rest == "" || isComment(strings.TrimSpace(rest))) {
			return source.Span(opening.Start+len("{{"), line.Start-1)
		}
	}
	p.pos = next
	p.report(opening, "syntax.unclosed", "this block is never closed", "end it with }}")
	return opening.From(len("{{"))
}

// cutEvent takes what follows {{ from the code: @js, then + or @, then the event.
func (s *Script) cutEvent() {
	if rest, ok := strings.CutPrefix(s.Code.Text(), "@js"); ok && strings.TrimLeftFunc(rest, isWordRune) == rest {
		s.Code = s.Code.From(len(s.Code.Text()) - len(strings.TrimLeft(rest, " \t")))
	}
	text := s.Code.Text()
	rest := strings.TrimPrefix(strings.TrimPrefix(text, "+"), "@")
	if rest != text {
		s.Everywhere, s.Event = text[0] == '+', strings.ToLower(rest[:len(rest)-len(strings.TrimLeftFunc(rest, isWordRune))])
		s.Code = s.Code.From(len(text) - len(strings.TrimLeftFunc(rest, isWordRune)))
	}
}

// namespace takes httpyac's @xpath_ns prefix = uri.
func (p *parser) namespace(line diag.Span) bool {
	_, rest := line.Word()
	at := strings.IndexByte(rest.Text(), '=')
	if at > 0 {
		p.region.Namespaces = append(p.region.Namespaces, Variable{Name: rest.Slice(0, at).Trim(), Value: rest.From(at + 1).Trim()})
	}
	return at > 0
}
