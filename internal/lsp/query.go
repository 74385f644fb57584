package lsp

import (
	"slices"
	"strings"

	"apigenie/asyncapi"
	"apigenie/internal/diag"
	"apigenie/parser"
	"apigenie/regions"
)

// query is a request about a document, and the place in it that the request names.
type query struct {
	*Analysis
	regions.Facts
	params documentParams
	choice Choice
	// hasControls is whether the editor has its own ways to run and to choose.
	hasControls bool
	understands textCapabilities
	read        diag.ReadFunc
	source      *diag.Source
	// start is where the text begins, behind any byte order mark.
	start int
	// lineEnd is the editor's, where the source always has LF.
	lineEnd string
	// at is the cursor, line its line without the indent, and typed what of that is before the cursor.
	at, line, typed diag.Span
}

func (s *server) newQuery(d *document, params documentParams) *query {
	a := s.analyze(d)
	source := a.Plan.File.Source
	offset := offsetIn(source.Text, params.Position)
	q := &query{Analysis: a, params: params, source: source, at: source.Span(offset, offset)}
	q.choice, q.hasControls, q.read = s.choice, s.client.Options.HasControls, s.files.look
	q.understands, q.lineEnd = s.client.Capabilities.TextDocument, "\n"
	if first, _, _ := strings.Cut(d.text, "\n"); strings.HasSuffix(first, "\r") {
		q.lineEnd = "\r\n"
	}
	if strings.HasPrefix(d.text, byteOrderMark) {
		q.start = min(1, len(source.Text))
	}
	q.Facts, q.line = a.Plan.FactsAt(q.at), lineOf(q.at)
	q.line.Start = min(q.line.End-len(strings.TrimLeft(q.line.Text(), " \t")), offset)
	q.typed = source.Span(q.line.Start, offset)
	return q
}

// section is what kind of line the cursor is on. The tree does not say for one that is empty or half typed.
type section int

const (
	elsewhere section = iota
	inScript
	onComment
	onVariable
	onAssertion
	onRequestLine
	inHeaders
	inBody
)

func (q *query) section() section {
	text, request := q.line.Text(), q.Tree.Request
	switch {
	case slices.ContainsFunc(q.Tree.Scripts, func(s parser.Script) bool { return holds(s.Code, q.at) }):
		return inScript
	case strings.HasPrefix(text, "###"):
		return elsewhere
	case strings.HasPrefix(text, "??"):
		return onAssertion
	case strings.HasPrefix(text, "#") || strings.HasPrefix(text, "//"):
		return onComment
	case strings.HasPrefix(text, "@"):
		return onVariable
	case request == nil || holds(lineOf(request.Line), q.at):
		return onRequestLine
	case q.at.Start < request.Line.Start || len(q.Tree.Assertions) > 0 && q.Tree.Assertions[0].Start < q.at.Start:
		return elsewhere
	case !q.body().IsZero():
		return inBody
	}
	for line := range strings.Lines(q.source.Text[request.Line.Start:q.at.LineStart()]) {
		if strings.TrimSpace(line) == "" {
			return inBody
		}
	}
	return inHeaders
}

// body is the last part that starts before the cursor, up to its end or the cursor, or the zero Span.
func (q *query) body() diag.Span {
	for _, part := range slices.Backward(q.Tree.Request.Parts) {
		if lines := part.Lines; len(lines) > 0 && lines[0].Span.Start <= q.at.Start {
			return q.source.Span(lines[0].Span.Start, max(lines[len(lines)-1].Span.End, q.at.Start))
		} else if !part.Separator.IsZero() && part.Separator.Start <= q.at.Start {
			return q.at
		}
	}
	return diag.Span{}
}

// placeholder is what stands in the {{ }} around the cursor, closed or not, or the zero Span.
func (q *query) placeholder() diag.Span {
	open := strings.LastIndex(q.typed.Text(), "{{")
	if open < 0 || strings.Contains(q.typed.Text()[open:], "}}") {
		return diag.Span{}
	}
	inside := q.line.From(open + len("{{"))
	if length := strings.Index(inside.Text(), "}}"); length >= 0 {
		inside.End = max(inside.Start+length, q.at.Start)
	}
	inside.Start = min(inside.End-len(strings.TrimLeft(inside.Text(), " %")), q.at.Start)
	return inside
}

// word is the text around the cursor, within a span, up to white space or one of some characters.
func (q *query) word(within diag.Span, stops string) diag.Span {
	stops += " \t"
	before, after := q.source.Text[within.Start:q.at.Start], q.source.Text[q.at.Start:max(within.End, q.at.Start)]
	return q.source.Span(within.Start+strings.LastIndexAny(before, stops)+1, q.at.Start+strings.IndexAny(after+" ", stops))
}

// directive splits the cursor's line, if it is one. The name may be empty, and the value has the space before it.
func (q *query) directive() (name, value diag.Span, ok bool) {
	rest := q.line.From(len(q.line.Text()) - len(strings.TrimLeft(q.line.Text(), "#/ \t")))
	if !strings.HasPrefix(rest.Text(), "@") || q.at.Start <= rest.Start {
		return name, value, false
	}
	name = rest.Slice(1, strings.IndexAny(rest.Text()+" ", " \t:="))
	return name, q.source.Span(name.End, q.line.End), true
}

// header finds the cursor's header in its method's table. The value is the zero Span until there is a colon.
func (q *query) header() (header regions.Header, name, value diag.Span) {
	name = q.line
	if colon := strings.IndexByte(q.line.Text(), ':'); colon >= 0 {
		name, value = q.line.Slice(0, colon), q.line.From(colon+1)
	}
	table, _ := regions.HeadersOf(q.Tree.Request.Method)
	header, _ = regions.FindHeader(table, name.Trim().Text())
	return header, name, value
}

// fieldsOf merges what some messages have at a path.
func fieldsOf(uses []asyncapi.Use, part string, path []string) (own asyncapi.Field, members []asyncapi.Field) {
	for _, use := range uses {
		field, more := use.Message.Fields(part, path)
		if own.Span.IsZero() && own.Type == "" {
			own = field
		} else {
			own.Values = append(own.Values, field.Values...)
		}
		for _, member := range more {
			if !slices.ContainsFunc(members, func(f asyncapi.Field) bool { return f.Name == member.Name }) {
				members = append(members, member)
			}
		}
	}
	return own, members
}
