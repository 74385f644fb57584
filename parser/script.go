package parser

import (
	"strings"

	"apigenie/internal/diag"
)

// script takes JetBrains' {% %} blocks and script files, and httpyac's {{ }} blocks.
func (p *parser) script(line diag.Span) bool {
	text := line.Text()
	script := Script{Span: line, After: p.section != beforeRequest}
	switch {
	case text == "{{" || strings.HasPrefix(text, "{{@") || strings.HasPrefix(text, "{{+"):
		closing := "\n}}"
		if strings.HasSuffix(text, "}}") {
			closing = "}}"
		}
		script.Code = p.block(line, len("{{"), closing)
	case strings.HasPrefix(text, ">") || strings.HasPrefix(text, "<"):
		rest := line.From(1).Trim()
		switch {
		case strings.HasPrefix(rest.Text(), "{%"):
			script.Code = p.block(rest, len("{%"), "%}")
		// In a body, < ./file.js is a file to send.
		case strings.HasSuffix(text, ".js") && rest.Start > line.Start+1 && (text[0] == '>' || !script.After):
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
