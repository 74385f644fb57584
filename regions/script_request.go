package regions

import (
	"net/http"
	"strings"

	"apigenie/assert"
	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/script"
)

// draft is a region's request as the scripts above it have left it. It is nil if the region has none.
func (f *fileRun) draft(region *Region) *script.Request {
	if f.drafts == nil {
		f.drafts, f.beforeLoop = map[*Region]*script.Request{}, map[*Region]*script.Request{}
	}
	if f.drafts[region] == nil && region.Method != "" {
		f.drafts[region] = writtenRequest(region, f.scope)
	}
	return f.drafts[region]
}

// beginPass keeps the changes of one pass of a loop out of the next.
func (f *fileRun) beginPass(region *Region) {
	draft := f.draft(region)
	if draft == nil {
		return
	}
	if f.beforeLoop[region] == nil {
		f.beforeLoop[region] = draft
	}
	f.drafts[region] = f.beforeLoop[region].Clone()
}

func writtenRequest(region *Region, scope *expr.Scope) *script.Request {
	tree := region.scripts.request
	text := func(syntax expr.Syntax, separator string, spans ...diag.Span) script.Text {
		written := make([]string, len(spans))
		for i, span := range spans {
			written[i] = span.Text()
		}
		return script.Text{Written: strings.Join(written, separator), Render: func() (string, error) {
			t, _ := expr.Compile(syntax, separator, spans...)
			return t.Text(scope)
		}}
	}
	request := &script.Request{Method: script.Text{Written: region.Method}, URL: text(expr.URL, "", tree.URL...)}
	for _, h := range tree.Headers {
		if name := h.Name.Text(); name != "" {
			request.Headers = append(request.Headers, script.Header{Name: name, Text: text(expr.Plain, "", h.Value)})
		}
	}
	var lines []diag.Span
	for _, part := range tree.Parts {
		for _, line := range part.Lines {
			lines = append(lines, line.Span)
		}
	}
	if len(lines) > 0 {
		last := &lines[len(lines)-1]
		last.End = last.Trim().End
	}
	if request.Body = text(expr.Plain, "\n", lines...); region.http == nil {
		request.Fixed = "a " + region.Method + " region takes values from a script only through its variables"
	} else {
		request.Placeholders = region.http.placeholders
		request.Body.Render = func() (string, error) {
			call := &httpCall{Header: http.Header{}}
			err := region.http.body.render(call, scope)
			return string(call.Body), err
		}
	}
	return request
}

func sentRequest(region *Region, scope *expr.Scope, response *expr.Response) *script.Request {
	request := writtenRequest(region, scope)
	if response.Request != nil {
		placeholders := request.Placeholders
		request = script.RequestOf(response.Request)
		request.Placeholders = placeholders
	}
	request.Fixed = "it has been sent"
	return request
}

func isScripted(a *assert.Assertion) bool { return a.Subject() == assert.JS }
