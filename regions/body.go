package regions

import (
	"slices"
	"strings"

	"apigenie/assert"
	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/value"
	"apigenie/internal/web"
	"apigenie/parser"
)

// body is the compiled text and files of an HTTP body or of one part.
type body struct {
	span    diag.Span
	chunks  []chunk
	lineEnd string
	needs   needs
	isFile  bool // the whole of it is a < file
}

// chunk is a run of text lines, or one file.
type chunk struct {
	text *expr.Template
	// A file whose path holds a variable is read when it is sent.
	path *filePath
	read diag.ReadFunc
}

// bodyStyle is how a body's lines are put together.
type bodyStyle struct {
	syntax       expr.Syntax
	lineEnd      string
	dropComments bool
	unchecked    bool // it is escaped as JSON is, but need not be one JSON value
}

var (
	textBody      = bodyStyle{syntax: expr.Plain, lineEnd: "\n"}
	jsonBody      = bodyStyle{syntax: expr.JSON, lineEnd: "\n", dropComments: true}
	jsonLinesBody = bodyStyle{syntax: expr.JSON, lineEnd: "\n", dropComments: true, unchecked: true}
	formBody      = bodyStyle{syntax: expr.Form, dropComments: true}
)

// content is a part's lines without our directives and the blank lines at its ends.
func content(lines []parser.Line) []parser.Line {
	lines = slices.DeleteFunc(slices.Clone(lines), isOurs)
	return trimLines(lines, parser.Line.IsBlank)
}

func trimLines(lines []parser.Line, drop func(parser.Line) bool) []parser.Line {
	for len(lines) > 0 && drop(lines[0]) {
		lines = lines[1:]
	}
	for len(lines) > 0 && drop(lines[len(lines)-1]) {
		lines = lines[:len(lines)-1]
	}
	return lines
}

func isFiller(line parser.Line) bool { return line.IsBlank() || line.IsComment() }

// readsAsComment tells # a note and //{"commented": "out"} from values such as #ff0000 and //host/path.
func readsAsComment(line parser.Line) bool {
	rest := strings.TrimLeft(line.Span.Trim().Text(), "#/")
	return isFiller(line) && (rest == "" || strings.ContainsAny(rest[:1], " \t@{}[]\"?=<"))
}

// guessStyle tells the type of a body that does not state one. Comments alone, or around a file or a lone
// placeholder, are not a text that anyone means to send.
func guessStyle(all []parser.Line) bodyStyle {
	lines, bare := trimLines(all, isFiller), bodyStyle{syntax: expr.Plain, lineEnd: "\n", dropComments: true}
	if len(lines) == 0 {
		if len(trimLines(all, readsAsComment)) == 0 {
			return bare
		}
		return textBody
	}
	first, last := lines[0].Span.Trim().Text(), lines[len(lines)-1].Span.Trim().Text()
	switch {
	case len(lines) == 1 && (lines[0].Kind != parser.TextLine || strings.HasPrefix(first, "{{") && strings.Index(first, "}}") == len(first)-2):
		return bare
	case strings.HasPrefix(first, "{{") && !strings.HasPrefix(first, "{{{"):
		return textBody
	case first[0] == '{', first[0] == '[' && strings.HasSuffix(last, "]"), len(lines) == 1 && first[0] == '"' && value.IsJSON([]byte(first)):
		return jsonBody
	default:
		return textBody
	}
}

// compileBody returns nil if the lines hold nothing to send.
func (c *compilation) compileBody(lines []parser.Line, style bodyStyle, hasRecord bool) *body {
	if style.dropComments {
		if slices.ContainsFunc(lines, parser.Line.IsComment) {
			lines = slices.DeleteFunc(slices.Clone(lines), parser.Line.IsComment)
		}
		lines = trimLines(lines, parser.Line.IsBlank)
	}
	if len(lines) == 0 {
		return nil
	}
	c.checkLostAssertion(lines[len(lines)-1].Span.Trim())
	b := &body{span: lines[0].Span.Trim(), lineEnd: style.lineEnd, isFile: len(lines) == 1 && lines[0].Kind == parser.FileLine}
	add := func(style bodyStyle, spans ...diag.Span) {
		if len(spans) > 0 {
			text, findings := expr.Compile(style.syntax, style.lineEnd, spans...)
			c.report(findings...)
			b.needs.add(c.check(text, hasRecord))
			b.chunks = append(b.chunks, chunk{text: text})
		}
	}
	run := make([]diag.Span, 0, len(lines))
	for _, line := range lines {
		if line.Kind != parser.FileLine && line.Kind != parser.TemplateFileLine {
			span := line.Span
			if style.dropComments && (style.syntax != expr.JSON || line.IsBlank()) {
				span = span.Trim()
			} else if style.dropComments { // spaces at a line's end mean nothing in JSON, and editors leave them
				span.End = span.Trim().End
			}
			run = append(run, span)
			continue
		}
		add(style, run...)
		run = nil
		if source := c.includeFile(b, line, hasRecord); source != nil {
			included := style
			if first := strings.TrimSpace(source.Text); style.syntax == expr.Plain && (strings.HasPrefix(first, "[") || strings.HasPrefix(first, "{") && !strings.HasPrefix(first, "{{")) {
				included = jsonBody
			}
			add(included, source.Span(0, len(source.Text)))
		}
	}
	if add(style, run...); style.syntax == expr.JSON && !style.unchecked && len(b.chunks) == 1 && len(run) > 0 && !c.hasErrorIn(run[0]) && !c.isInvalid {
		if err := b.chunks[0].text.CheckJSON(); err != nil {
			c.report(diag.Errorf("body.json", "this looks like JSON, but is sent as text that is not: %v", err).At(b.span).WithSeverity(diag.Warning))
		}
	}
	return b
}

// checkLostAssertion refuses a body that ends with an assertion which lacks a ?, and would be sent in place of being checked.
func (c *compilation) checkLostAssertion(last diag.Span) {
	if !strings.HasPrefix(last.Text(), "? ") {
		return
	}
	if _, mistakes := assert.Compile(last.From(len("?")).Trim(), slices.Concat(assert.OnHTTP, assert.OnExchange)); len(mistakes) == 0 {
		c.report(diag.Errorf("assert.syntax", "an assertion starts with ??").At(last).WithHint("to send this line as it is, put the body in a < file"))
	}
}

// includeFile adds a < file to the body. For a <@ file it returns the text, which is a template.
func (c *compilation) includeFile(b *body, line parser.Line, hasRecord bool) *diag.Source {
	path := c.template(line.Path, hasRecord)
	n := c.needsOf(path, c.region.index, nil)
	b.needs.add(n)
	written, err := path.Text(c.trial)
	isSaved := c.isSaved(c.path(written)) || line.Kind == parser.FileLine && c.mayBeSaved(c.path(written))
	if b.needs.add(needs{dynamic: isSaved}); err != nil || n.varies() || isSaved {
		if line.Kind == parser.TemplateFileLine && !c.hasErrorIn(line.Path) {
			c.report(diag.Unsupported("a <@ file whose path or text is not known before the run").At(line.Path).WithHint("use < to send its bytes as they are"))
		}
		b.chunks = append(b.chunks, chunk{path: c.filePath(path, c.isReceived), read: c.Read})
		return nil
	}
	var source *diag.Source
	data, err := c.Read(c.path(written))
	if err == nil && line.Kind == parser.TemplateFileLine {
		var charset web.Charset
		if charset, err = web.FindCharset(line.Charset.Text()); err == nil {
			source, err = diag.NewSource(c.path(written), charset.Decode(data))
		}
	} else {
		b.chunks = append(b.chunks, chunk{text: expr.Constant(string(data), line.Path)})
	}
	if err != nil {
		finding := diag.From(err, "file.unreadable").At(line.Path)
		if finding.Hint == "" {
			finding.Hint = "a path starts from the folder of this file"
		}
		c.report(finding)
	}
	return source
}

// readsInRun reports whether a file of the body is read only when it is sent. A nil body has none.
func (b *body) readsInRun() bool {
	return b != nil && slices.ContainsFunc(b.chunks, func(c chunk) bool { return c.path != nil })
}

// render returns the body's bytes. Exact is as for expr.Template.Bytes.
func (b *body) render(scope *expr.Scope) (data []byte, exact bool, err error) {
	if len(b.chunks) == 1 {
		return b.chunks[0].render(scope)
	}
	data = []byte{}
	for i, c := range b.chunks {
		piece, _, err := c.render(scope)
		if err != nil {
			return nil, false, err
		}
		if i > 0 {
			data = append(data, b.lineEnd...)
		}
		data = append(data, piece...)
	}
	return data, false, nil
}

func (c chunk) render(scope *expr.Scope) (data []byte, exact bool, err error) {
	if c.text != nil {
		return c.text.Bytes(scope)
	}
	path, err := c.path.resolve(scope, "file.unreadable")
	if err != nil {
		return nil, false, err
	}
	if data, err = c.read(path); err != nil {
		return nil, false, diag.From(err, "file.unreadable").At(c.path.span)
	}
	return data, false, nil
}
