package regions

import (
	"net/http"
	"slices"
	"strings"

	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/web"
	"apigenie/parser"
)

// httpBody is a request's body, which may be empty.
type httpBody struct {
	text    *body
	graphQL *graphQL
	// isForm is whether the text is a form to be encoded, and isText whether the charset applies to it.
	isForm, isText bool
}

func (c *compilation) compileHTTPBody(h *httpRegion, request *parser.Request, lines []parser.Line) {
	mediaType, _, _ := strings.Cut(c.knownHeader(h, "Content-Type"), ";")
	mediaType = strings.TrimSpace(mediaType)
	isJSON, isFile := strings.HasSuffix(mediaType, "json"), slices.ContainsFunc(lines, func(l parser.Line) bool { return l.Kind == parser.FileLine })
	isGraphQL := request.Method == "GRAPHQL" || c.knownHeader(h, "X-Request-Type") == "graphql"
	if inner := trimLines(lines, isFiller); isMarkup(inner) && (mediaType == "" || strings.HasSuffix(mediaType, "xml")) {
		lines = inner // XML cannot have text outside its root
	}
	style := guessStyle(lines)
	trimEnds(lines[max(len(lines)-1, 0):])
	switch query := parser.ReadGraphQL(lines); {
	case isGraphQL && mediaType != "application/graphql" || query.Evident && (isJSON || mediaType == ""):
		h.body.graphQL = c.compileGraphQL(query, request)
		return
	case strings.HasPrefix(mediaType, "multipart/"):
		h.body.text = c.compileMultipart(trimLines(lines, isFiller))
		return
	case strings.HasSuffix(mediaType, "ndjson"):
		style = jsonLinesBody
	case isJSON:
		style = jsonBody
	case mediaType == "application/x-www-form-urlencoded" && h.asWritten:
		style = bodyStyle{syntax: expr.Plain, dropComments: true}
	case mediaType == "application/x-www-form-urlencoded":
		style, h.body.isForm = formBody, !isFile
	case strings.HasPrefix(mediaType, "text/") && !isFile:
		style = textBody
	}
	h.body.text, h.body.isText = c.compileBody(lines, style, false), !isFile
	if b := h.body.text; b != nil && style == jsonLinesBody && !slices.ContainsFunc(lines, isInclusion) {
		b.chunks = append(b.chunks, chunk{text: expr.Constant("", b.span)}) // the last line ends as the others do
	}
}

func isMarkup(lines []parser.Line) bool {
	return len(lines) > 0 && strings.HasPrefix(lines[0].Span.Trim().Text(), "<") && strings.HasSuffix(lines[len(lines)-1].Span.Trim().Text(), ">")
}

func isInclusion(line parser.Line) bool { return !line.Path.IsZero() }

// compileMultipart joins lines with CRLF. Blanks that an editor left at the end of a boundary, a header or a part are
// dropped, and data is escaped in a part that holds JSON.
func (c *compilation) compileMultipart(lines []parser.Line) *body {
	if len(lines) == 0 {
		return nil
	}
	whole := &body{span: lines[0].Span.Trim(), lineEnd: "\r\n"}
	add := func(section []parser.Line, syntax expr.Syntax) {
		if b := c.compileBody(section, bodyStyle{syntax: syntax, lineEnd: whole.lineEnd, unchecked: true}, false); b != nil {
			whole.chunks = append(whole.chunks, b.chunks...)
		}
	}
	boundary := whole.span.Text()
	isBoundary := func(line parser.Line) bool { return strings.HasPrefix(line.Span.Text(), boundary) }
	for len(lines) > 0 {
		part := lines
		if next := slices.IndexFunc(lines[1:], isBoundary); next >= 0 {
			part = lines[:1+next]
		}
		head := part
		if blank := slices.IndexFunc(part, parser.Line.IsBlank); blank >= 0 {
			head = part[:blank+1]
		}
		trimEnds(head)
		trimEnds(part[len(part)-1:])
		add(head, expr.Plain)
		add(part[len(head):], guessStyle(part[len(head):]).syntax)
		lines = lines[len(part):]
	}
	return whole
}

// trimEnds drops the blanks at the ends of lines, in place.
func trimEnds(lines []parser.Line) {
	for i, line := range lines {
		lines[i].Span = line.Span.Slice(0, len(strings.TrimRight(line.Span.Text(), " \t")))
	}
}

func (b *httpBody) render(call *httpCall, scope *expr.Scope) (err error) {
	if b.graphQL != nil {
		if call.Header["Content-Type"] == nil {
			call.Header.Set("Content-Type", "application/json")
			call.shown = append(call.shown, event.Header{Name: "Content-Type", Value: "application/json"})
		}
		call.Body, err = b.graphQL.render(scope)
		return err
	}
	if b.text == nil {
		return nil
	}
	var exact bool
	if call.Body, exact, err = b.text.render(scope); err != nil || exact || !b.isText {
		return err
	}
	if call.Body, err = b.encode(call.Body, call.Header); err != nil {
		return diag.From(err, "charset.unfit").At(b.text.span)
	}
	return nil
}

func (b *httpBody) encode(text []byte, header http.Header) ([]byte, error) {
	charset := web.CharsetOf(header.Get("Content-Type"))
	if !b.isForm {
		return charset.Encode(text)
	}
	form, err := charset.EncodeEscapes(web.EncodeForm(string(text)))
	return []byte(form), err
}
