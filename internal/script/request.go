package script

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/value"
	"apigenie/parser"
)

// Request is a request as scripts see it, with the changes that they ask for.
type Request struct {
	Method, URL, Body Text
	Headers           []Header
	// Fixed is why it cannot be changed, if it cannot.
	Fixed string
	// Placeholders are those of the request as it is written.
	Placeholders []expr.Placeholder
}

// Header is a header of a Request.
type Header struct {
	Name string
	Text
	removed bool
}

// Text is a part of a Request.
type Text struct {
	Written string
	// Render fills in its variables. It is nil if it has none.
	Render  func() (string, error)
	changed bool
}

// RequestOf shows a request whose variables have been filled in.
func RequestOf(sent *expr.Request) *Request {
	r := &Request{Method: Text{Written: sent.Method}, URL: Text{Written: sent.URL}, Body: Text{Written: string(sent.Body)}}
	for _, name := range slices.Sorted(maps.Keys(sent.Headers)) {
		for _, text := range sent.Headers[name] {
			r.Headers = append(r.Headers, Header{Name: name, Written: text})
		}
	}
	return r
}

// Clone copies the request, with its changes so far.
func (r *Request) Clone() *Request {
	clone := *r
	clone.Headers = slices.Clone(r.Headers)
	return &clone
}

// Apply makes the changes that scripts have asked for.
func (r *Request) Apply(to *expr.Request) {
	if r.Method.changed {
		to.Method = strings.ToUpper(r.Method.Written)
	}
	if r.URL.changed {
		to.URL = r.URL.Written
	}
	if r.Body.changed {
		to.Body = []byte(r.Body.Written)
	}
	for _, h := range r.Headers {
		if h.removed {
			to.Headers.Del(h.Name)
		}
	}
	for _, h := range r.Headers {
		if h.changed && !h.removed {
			to.Headers.Add(h.Name, h.Written)
		}
	}
}

func (e *engine) request() *Request {
	if e.Request == nil {
		e.throw(diag.Errorf("script.failed", "there is no request here"))
	}
	return e.Request
}

// part is the method, url or body, or the header with this index.
func (e *engine) part(which goja.Value) *Text {
	switch r := e.request(); which.String() {
	case "method":
		return &r.Method
	case "url":
		return &r.URL
	case "body":
		return &r.Body
	default:
		return &r.Headers[which.ToInteger()].Text
	}
}

// readPart leaves the placeholder of a variable that has no value yet, as when this script is to supply it.
func (e *engine) readPart(which goja.Value, rendered bool) string {
	t := e.part(which)
	if render := t.Render; rendered && render != nil {
		t.Render = nil // an expression in it may read it
		defer func() { t.Render = render }()
		if text, err := render(); err == nil {
			return text
		}
		return e.fillPartly(t.Written)
	}
	return t.Written
}

func (e *engine) fillPartly(written string) string {
	pieces, mistake := parser.Template((&diag.Source{Text: written}).Span(0, len(written)))
	if mistake != nil {
		return written
	}
	var filled strings.Builder
	for _, piece := range pieces {
		t, findings := expr.Compile(expr.Plain, "", piece.Span)
		text, err := t.Text(e.scope)
		if err != nil || len(findings) > 0 {
			text = piece.Span.Text()
		}
		filled.WriteString(text)
	}
	return filled.String()
}

func (e *engine) templateValue(index int) (goja.Value, error) {
	all := e.request().Placeholders
	if index < 0 || index >= len(all) {
		return nil, diag.Errorf("script.failed", "there is no template value %d: the request has %s", index, diag.Count(len(all), "placeholder"))
	}
	v, err := all[index].Value(e.scope)
	return e.toScript(v), err
}

func (e *engine) changeable() *Request {
	r := e.request()
	if r.Fixed != "" {
		e.throw(diag.Errorf("script.failed", "the request cannot be changed: %s", r.Fixed))
	}
	return r
}

func (e *engine) writePart(which, v goja.Value) {
	e.changeable()
	copied, defined := e.fromScript(v)
	text, old := value.Text(copied), e.part(which)
	if binary, ok := copied.(value.Binary); ok {
		text = string(binary)
	} else if !defined || copied == nil {
		text = ""
	}
	if old.Render != nil && strings.Contains(text, "{{") {
		if _, err := old.Render(); err != nil { // its placeholders would be sent as they stand
			e.throw(err)
		}
	}
	*old = Text{Written: text, changed: true}
}

// headerNames has null in the place of a header that has been removed.
func (e *engine) headerNames() goja.Value {
	var all []any
	for _, h := range e.request().Headers {
		if all = append(all, h.Name); h.removed {
			all[len(all)-1] = nil
		}
	}
	return e.toScript(all)
}

func (e *engine) writeHeader(name string, values []string) {
	r := e.changeable()
	for i, h := range r.Headers {
		r.Headers[i].removed = h.removed || strings.EqualFold(h.Name, name)
	}
	r.Headers = append(r.Headers, Header{Name: name, removed: true})
	for _, text := range values {
		e.scope.Secrets().Learn(name, text)
		r.Headers = append(r.Headers, Header{Name: name, Written: text, changed: true})
	}
}

func (e *engine) setGlobalHeader(name string, values []string) {
	if e.Headers == nil {
		e.Headers = http.Header{}
	}
	e.Headers.Del(name)
	for _, text := range values {
		e.scope.Secrets().Learn(name, text)
		e.Headers.Add(name, text)
	}
}

// view is a response as httpyac's scripts see it.
func (e *engine) view(response *expr.Response) goja.Value {
	if response != e.latest {
		e.latest, e.latestView = response, e.call(e.library("httpyac").Get("$view"), e.responseParts(response))
	}
	return e.latestView
}

// responseParts is what both dialects build their response from. What may be large is copied only when it is called for.
func (e *engine) responseParts(r *expr.Response) goja.Value {
	if r == nil {
		return goja.Undefined()
	}
	headers := []any{}
	for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
		for _, text := range r.Headers[name] {
			headers = append(headers, []any{strings.ToLower(name), text})
		}
	}
	parts := map[string]any{
		"isHTTP": r.Headers != nil, "status": r.Status, "statusText": http.StatusText(r.Status), "headers": e.toScript(headers),
		"duration": float64(r.Duration.Microseconds()) / 1000,
		"body":     func() goja.Value { return e.toScript(r.Body) },
		"text":     func() string { return string(r.Raw) },
		"bytes":    func() goja.Value { return e.toScript(value.Binary(r.Bytes)) },
		"records":  func() goja.Value { return e.toScript(codec.Objects(r.Records)) },
		"sent":     func() goja.Value { return e.toScript(codec.Objects(r.Sent)) },
	}
	if sent := r.Request; sent != nil {
		parts["request"] = func() goja.Value {
			headers, _ := r.Member("request.headers", &expr.Path{})
			return e.toScript(value.NewObject("method", sent.Method, "url", sent.URL, "headers", headers, "body", string(sent.Body)))
		}
	}
	return e.vm.ToValue(parts)
}
