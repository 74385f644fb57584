package parser

import (
	"strings"
	"unicode"

	"apigenie/internal/diag"
)

// section is how far into a region the parser is.
type section int

const (
	beforeRequest section = iota
	inHeaders
	inBody
	afterBody
	inSavedResponse // httpyac keeps an example response below a request
)

type parser struct {
	file    *File
	pos     int // where the next line starts
	region  *Region
	section section
	// lines is the room for the open body, whose parts get copies of just their size when it ends.
	lines []Line
}

// Parse reads a whole file. Mistakes are in the result's Findings.
func Parse(source *diag.Source) *File {
	p := &parser{file: &File{Source: source}}
	p.startRegion(0)
	for p.pos < len(source.Text) {
		p.line(p.nextLine())
	}
	p.endRegion(len(source.Text))
	return p.file
}

func (p *parser) nextLine() diag.Span {
	text, _, _ := strings.Cut(p.file.Source.Text[p.pos:], "\n")
	line := p.file.Source.Span(p.pos, p.pos+len(text))
	p.pos = line.End + 1
	return line
}

func (p *parser) report(span diag.Span, code, message, hint string) {
	p.file.Findings.Add(&diag.Finding{Span: span, Code: code, Message: message, Hint: hint})
}

func (p *parser) startRegion(start int) {
	p.region, p.section = &Region{Span: p.file.Source.Span(start, start)}, beforeRequest
}

func (p *parser) endRegion(end int) {
	p.endBody(false)
	if p.region.Span.End = end; end > p.region.Span.Start {
		p.file.Regions = append(p.file.Regions, p.region)
	}
}

func (p *parser) line(whole diag.Span) {
	line := whole.Trim()
	text := line.Text()
	switch {
	case strings.HasPrefix(text, "###"):
		p.endRegion(whole.Start)
		p.startRegion(whole.Start)
		// A ruled line is no title.
		if title := line.From(len(text) - len(strings.TrimLeft(text, "#"))).Trim(); strings.ContainsFunc(title.Text(), isWordRune) {
			p.region.Title = title
		}
	case strings.HasPrefix(text, "??"):
		p.endBody(true)
		p.region.Assertions = append(p.region.Assertions, line.From(len("??")).Trim())
	case p.script(line):
	case p.section != beforeRequest && isOutput(text):
		p.endBody(true)
		if !strings.HasPrefix(text, "<>") { // JetBrains' link to an old response means nothing to a run
			p.region.Outputs = append(p.region.Outputs, line)
		}
	case p.section == inSavedResponse && !startsRequest(line):
	case p.section == inBody:
		p.bodyLine(whole)
	case text == "":
		if p.section == inHeaders {
			p.section = inBody
		}
	case p.annotation(line):
	case p.section == inHeaders:
		p.headerLine(whole)
	case p.section == beforeRequest && (p.command(line) || p.proto(line) || p.curl(line) || p.fragment(line)):
	default:
		p.requestLine(line)
	}
}

// annotation takes a comment, a directive or a variable.
func (p *parser) annotation(line diag.Span) bool {
	text := line.Text()
	switch {
	case isComment(text):
		if d, ok := parseDirective(line); ok {
			p.region.Directives = append(p.region.Directives, d)
		}
	case strings.HasPrefix(text, "/*"):
		p.block(line, len("/*"), "*/")
	case strings.HasPrefix(text, "@"):
		v, ok := parseVariable(line)
		if !ok {
			p.report(line, "syntax.variable", "this is neither a variable nor a directive",
				"a variable is @name = value, and a directive starts with #, as in # @expect 1")
			break
		}
		p.region.Variables = append(p.region.Variables, v)
	default:
		return false
	}
	return true
}

// command takes JetBrains' import and run lines, which mean what directives of those names do.
func (p *parser) command(line diag.Span) bool {
	word, rest := line.Word()
	namesFile := strings.Contains(rest.Text(), ".http") || strings.Contains(rest.Text(), ".rest")
	if word.Text() == "import" && namesFile || word.Text() == "run" && (namesFile || strings.HasPrefix(rest.Text(), "#")) {
		p.region.Directives = append(p.region.Directives, Directive{Span: line, Name: word, Value: rest})
		return true
	}
	return false
}

// proto passes over httpyac's proto < ./file and the options below it, which mean something only to a GRPC region.
func (p *parser) proto(line diag.Span) bool {
	word, rest := line.Word()
	if word.Text() != "proto" || !strings.HasPrefix(rest.Text(), "<") {
		return false
	}
	for p.pos < len(p.file.Source.Text) {
		next := p.nextLine()
		if name, _, isOption := strings.Cut(next.Trim().Text(), ": "); !isOption || nameLength(name) < len(name) {
			p.pos = next.Start
			break
		}
	}
	return true
}

// curl reports a command that REST Client would send, once for all its lines.
func (p *parser) curl(line diag.Span) bool {
	word, _ := line.Word()
	if word.Text() != "curl" {
		return false
	}
	p.file.Findings.Add(diag.Unsupported("a curl command").At(word).WithHint("write it as a request line, headers and a body"))
	for p.pos < len(p.file.Source.Text) {
		if next := p.nextLine(); strings.HasPrefix(next.Trim().Text(), "###") {
			p.pos = next.Start
			break
		}
	}
	return true
}

// block consumes the text from line's opening mark to the closing one, which may be on a later line.
func (p *parser) block(line diag.Span, openLength int, closing string) (inside diag.Span) {
	source := p.file.Source
	start := line.Start + openLength
	length := strings.Index(source.Text[start:], closing)
	if length < 0 {
		p.report(line, "syntax.unclosed", "this block is never closed", "end it with "+strings.TrimSpace(closing))
		return line.From(openLength)
	}
	p.pos = start + length + len(closing)
	if rest := p.nextLine().Trim(); rest.Text() != "" && !isComment(rest.Text()) {
		p.report(rest, "syntax.stray", "text after the end of a block", "move it to a line of its own")
	}
	return source.Span(start, start+length)
}

func isComment(text string) bool {
	return strings.HasPrefix(text, "#") || strings.HasPrefix(text, "//")
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func isOutput(text string) bool {
	return strings.HasPrefix(text, ">> ") || strings.HasPrefix(text, ">>! ") || strings.HasPrefix(text, "<> ")
}

// nameLength measures the name of a directive or variable at the start of text.
func nameLength(text string) int {
	return len(text) - len(strings.TrimLeftFunc(text, func(r rune) bool { return isWordRune(r) || strings.ContainsRune("_-.$", r) }))
}

func parseDirective(comment diag.Span) (Directive, bool) {
	text := comment.Text()
	span := comment.From(len(text) - len(strings.TrimLeft(text, "#/"))).Trim()
	rest, ok := strings.CutPrefix(span.Text(), "@")
	length := nameLength(rest)
	if !ok || length == 0 {
		return Directive{}, false
	}
	d := Directive{Span: span, Name: span.Slice(1, 1+length), Value: span.From(1 + length).Trim()}
	if strings.HasPrefix(d.Value.Text(), "=") || strings.HasPrefix(rest[length:], ":") {
		d.Value = d.Value.From(1).Trim()
	}
	return d, true
}

func parseVariable(line diag.Span) (Variable, bool) {
	rest, ok := strings.CutPrefix(line.Text(), "@")
	length := nameLength(rest)
	if !ok || length == 0 {
		return Variable{}, false
	}
	v := Variable{Name: line.Slice(1, 1+length), Value: line.From(1 + length).Trim()}
	if v.Lazy = strings.HasPrefix(v.Value.Text(), ":"); v.Lazy {
		v.Value = v.Value.From(1)
	}
	if !strings.HasPrefix(v.Value.Text(), "=") {
		return Variable{}, false
	}
	v.Value = v.Value.From(1).Trim()
	return v, true
}
