package parser

import (
	"slices"
	"strings"

	"apigenie/internal/diag"
)

const waitForServer = "wait-for-server"

func (p *parser) bodyLine(whole diag.Span) {
	request, line := p.region.Request, whole.Trim()
	if request.ExchangesMessages() && p.separator(line) {
		return
	}
	// Inside a paragraph, such a line is text: a message may well quote a request.
	if line.Start == whole.Start && startsRequest(line) && p.betweenParagraphs() && !p.inMultipart() {
		p.splitBefore(line)
		return
	}
	if isStatusLine(whole.Text()) && !request.ExchangesMessages() && p.betweenParagraphs() && !p.inMultipart() && !request.carriesHTTP() {
		p.endBody(false)
		p.section = inSavedResponse
		return
	}
	if len(request.Parts) == 0 {
		request.Parts = append(request.Parts, &Part{})
	}
	if part := request.Parts[len(request.Parts)-1]; len(part.Lines) > 0 || line.Text() != "" {
		p.lines = append(p.lines, classify(whole))
		part.Lines = p.lines[len(p.lines)-len(part.Lines)-1:]
	}
}

func isStatusLine(text string) bool {
	version, rest, _ := strings.Cut(text, " ")
	code, _, _ := strings.Cut(rest, " ")
	return strings.HasPrefix(version, "HTTP/") && isVersion(version) && len(code) == 3 && strings.Trim(code, "0123456789") == ""
}

// carriesHTTP reports whether the body is declared to be an HTTP message itself.
func (r *Request) carriesHTTP() bool {
	return slices.ContainsFunc(r.Headers, func(h Header) bool {
		return strings.EqualFold(h.Name.Text(), "Content-Type") && strings.Contains(h.Value.Text(), "/http")
	})
}

func (p *parser) betweenParagraphs() bool {
	parts := p.region.Request.Parts
	if len(parts) == 0 {
		return true
	}
	part := parts[len(parts)-1]
	if len(part.Lines) == 0 {
		return part.Separator.IsZero()
	}
	last := part.Lines[len(part.Lines)-1]
	return last.IsBlank() || last.IsComment() || strings.HasSuffix(last.Span.Trim().Text(), "}")
}

// inMultipart reports whether the body began with a boundary. A batch holds whole requests between its boundaries.
func (p *parser) inMultipart() bool {
	parts := p.region.Request.Parts
	return len(parts) > 0 && len(parts[0].Lines) > 0 && strings.HasPrefix(parts[0].Lines[0].Span.Text(), "--")
}

// separator takes a line that is === and nothing else but wait-for-server or a comment.
func (p *parser) separator(line diag.Span) bool {
	if !strings.HasPrefix(line.Text(), "===") {
		return false
	}
	rest := line.From(len("===")).Trim()
	word, after := rest.Word()
	wait := strings.EqualFold(word.Text(), waitForServer)
	if !wait && diag.Within(4, rest.Text(), []string{waitForServer, waitForServer + "s"}) != "" {
		p.report(rest, "syntax.separator", "this is not a way to separate parts", "did you mean === "+waitForServer+"?")
		wait, after = true, diag.Span{}
	}
	if wait {
		rest = after
	}
	if rest.Text() != "" && !isComment(rest.Text()) {
		if !wait {
			return false
		}
		p.report(rest, "syntax.separator", "text after "+waitForServer, "start the part on the next line")
	}
	p.region.Request.Parts = append(p.region.Request.Parts, &Part{Separator: line, Wait: wait})
	return true
}

func classify(whole diag.Span) Line {
	line := whole.Trim()
	mark, path := line.Word()
	switch {
	case isComment(line.Text()):
		if d, ok := parseDirective(line); ok {
			return Line{Kind: DirectiveLine, Span: whole, Directive: d}
		}
		return Line{Kind: CommentLine, Span: whole}
	case path.Text() == "" || strings.HasSuffix(path.Text(), ">"):
	case mark.Text() == "<":
		return Line{Kind: FileLine, Span: whole, Path: path}
	case strings.HasPrefix(mark.Text(), "<@") && len(mark.Text()) == len("<@")+nameLength(mark.Text()[len("<@"):]):
		return Line{Kind: TemplateFileLine, Span: whole, Path: path, Charset: mark.From(len("<@"))}
	}
	return Line{Kind: TextLine, Span: whole}
}

// IsBlank reports whether the line is only white space.
func (l Line) IsBlank() bool { return strings.TrimSpace(l.Span.Text()) == "" }

// IsComment reports whether the line looks like a comment or a directive.
func (l Line) IsComment() bool { return l.Kind == CommentLine || l.Kind == DirectiveLine }

// endBody closes the body, if one is open. More is whether an assertion or a script follows.
func (p *parser) endBody(more bool) {
	if p.section != inHeaders && p.section != inBody {
		return
	}
	p.section, p.lines = afterBody, p.lines[:0]
	parts := p.region.Request.Parts
	for i, part := range parts {
		if i == len(parts)-1 {
			part.Lines = p.withoutTail(part.Lines, more)
		}
		for len(part.Lines) > 0 && part.Lines[len(part.Lines)-1].IsBlank() {
			part.Lines = part.Lines[:len(part.Lines)-1]
		}
		part.Lines = slices.Clone(part.Lines)
	}
}

// withoutTail takes from the end of a body the paragraphs that belong to the region: those that define variables, and
// a comment that stands directly above an assertion.
func (p *parser) withoutTail(lines []Line, more bool) []Line {
	end := len(lines)
	takes := more && end > 0 && lines[end-1].IsComment()
	for i := len(lines) - 1; i >= -1; i-- {
		if i < 0 || lines[i].IsBlank() {
			if takes {
				end, takes = i+1, false
			}
		} else if _, ok := parseVariable(lines[i].Span.Trim()); ok {
			takes = true
		} else if !lines[i].IsComment() {
			break
		}
	}
	for _, line := range lines[end:] {
		p.annotation(line.Span.Trim())
	}
	return lines[:end]
}
