package regions

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/secret"
	"apigenie/internal/value"
	"apigenie/parser"
)

// httpHeader is a line among a request's headers.
type httpHeader struct {
	// Without a name, the value is the whole of name: value.
	name, value *setting[string]
	// spread names an object of headers, as in ...defaults.
	spread diag.Span
	login  loginSpelling
}

// splitHeaders separates the headers from the body's lines. A lone {{variable}} straight below the headers is one more
// of them in REST Client and the body in httpyac, so its value decides.
func (c *compilation) splitHeaders(request *parser.Request) ([]parser.Header, []parser.Line) {
	headers := request.Headers
	if len(request.Parts) > 0 && len(content(request.Parts[0].Lines)) > 0 {
		return headers, content(request.Parts[0].Lines)
	}
	last := len(headers) - 1
	if last < 0 || !headers[last].Name.IsZero() || !strings.HasPrefix(headers[last].Value.Text(), "{{") {
		return headers, nil
	}
	template, _ := expr.Compile(expr.Plain, "", headers[last].Value)
	text, err := template.Text(c.trial)
	if references := template.References(); err != nil && len(references) == 1 {
		if d := c.plan.variables.Lookup(references[0].Whole, c.region.index, nil); d != nil {
			text = d.Template.Span.Text()
		}
	}
	if name, _, found := strings.Cut(text, ":"); found && isHeaderName(name) {
		return headers, nil
	}
	return headers[:last], []parser.Line{{Span: headers[last].Value}}
}

func (c *compilation) compileHeader(h *httpRegion, written parser.Header) {
	if written.Name.IsZero() && strings.HasPrefix(written.Value.Text(), "...") {
		spread := written.Value.From(len("..."))
		if !isVariableName(spread.Text()) {
			c.compileExpression(spread)
		} else if !c.mayDefine(spread.Text()) {
			c.report(diag.Errorf("variable.undefined", "%s is not defined", spread.Text()).At(spread))
		}
		h.headers = append(h.headers, httpHeader{spread: spread})
		return
	}
	header := httpHeader{name: newSetting(c, written.Name, "header.name.invalid", headerName), value: newSetting(c, written.Value, "header.value.invalid", headerValue)}
	name, text, _ := header.render(c.trial)
	if name = cmp.Or(name, written.Name.Text()); secret.IsName(name) {
		c.secret(header.value.template, c.region.index)
		c.Secrets.Learn(name, text)
	}
	if strings.EqualFold(name, "Authorization") {
		header.login = c.compileLogin(header.value.template, text)
	}
	h.headers = append(h.headers, header)
}

func isVariableName(text string) bool { return !strings.ContainsAny(text, ".[(") }

func isHeaderName(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) })
}

func headerName(text string) (string, error) {
	if !isHeaderName(text) {
		return "", mistake("header.name.invalid", "a name is ASCII letters, digits and hyphens", "%q is not a header's name", text)
	}
	return text, nil
}

func headerValue(text string) (string, error) {
	if strings.ContainsAny(text, "\r\n\x00") {
		return "", mistake("header.value.invalid", "a header's value is one line", "the value has a line break")
	}
	return text, nil
}

// render gives no name for a line that is one empty variable.
func (h httpHeader) render(scope *expr.Scope) (name, text string, err error) {
	r := &resolver{scope: scope}
	if name, text = resolve(r, h.name, ""), resolve(r, h.value, ""); h.name != nil || text == "" {
		return name, text, r.err
	}
	name, text, found := strings.Cut(text, ":")
	if name = strings.TrimSpace(name); !found || !isHeaderName(name) {
		return "", "", diag.Errorf("header.value.invalid", "this variable does not hold name: value").At(h.value.span()).WithHint("if it is the body, put a blank line above it")
	}
	return name, strings.TrimSpace(text), nil
}

// mayHave reports whether a request has a header, or one whose name is not known before the run.
func (h *httpRegion) mayHave(name string) bool {
	return slices.ContainsFunc(h.headers, func(header httpHeader) bool {
		return header.name == nil || header.name.literal == nil || strings.EqualFold(*header.name.literal, name)
	})
}

// knownHeader is a header's value in lower case, as far as it is known before the run.
func (c *compilation) knownHeader(h *httpRegion, wanted string) string {
	for _, header := range h.headers {
		if name, text, err := header.render(c.trial); strings.EqualFold(name, wanted) {
			if err != nil {
				text, _, _ = strings.Cut(header.value.span().Text(), "{{")
			}
			return strings.ToLower(text)
		}
	}
	for _, d := range c.plan.variables.Headers {
		if strings.EqualFold(d.Name, wanted) {
			v, _ := d.Inner(c.trial)
			return strings.ToLower(strings.Join(asTexts(v), ""))
		}
	}
	return ""
}

func (r *rendering) renderHeaders(ctx context.Context) error {
	r.call.Header = make(http.Header, len(r.region.headers))
	for _, header := range r.region.headers {
		name, text, err := header.render(r.scope)
		if err == nil && name != "" {
			err = r.addHeader(ctx, event.Header{Name: name, Value: text}, header.login)
		}
		if err != nil {
			return diag.From(err, "header.value.invalid").At(header.value.span())
		}
	}
	for _, header := range r.region.headers {
		if !header.spread.IsZero() {
			if err := r.spreadHeaders(ctx, header.spread); err != nil {
				return diag.From(err, "header.value.invalid").At(header.spread)
			}
		}
	}
	return r.addDefaultHeaders(ctx)
}

// addDefaultHeaders adds those of the project's settings that the request lacks.
func (r *rendering) addDefaultHeaders(ctx context.Context) error {
	for _, d := range r.scope.Variables().Headers {
		if slices.ContainsFunc(r.call.shown, func(shown event.Header) bool { return strings.EqualFold(shown.Name, d.Name) }) {
			continue
		}
		v, err := d.Inner(r.scope)
		if err == nil {
			err = r.addUnchecked(ctx, d.Name, asTexts(v))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addUnchecked adds a header that was not written in the file, and so has not been checked.
func (r *rendering) addUnchecked(ctx context.Context, name string, values []string) error {
	for _, text := range values {
		_, badName := headerName(name)
		_, badValue := headerValue(text)
		if err := cmp.Or(badName, badValue); err != nil {
			return err
		}
		if err := r.addHeader(ctx, event.Header{Name: name, Value: text}, anySpelling); err != nil {
			return err
		}
	}
	return nil
}

// addHeader adds a header to a request, or does what it stands for.
func (r *rendering) addHeader(ctx context.Context, header event.Header, spelling loginSpelling) (err error) {
	key := http.CanonicalHeaderKey(header.Name)
	text, sent := header.Value, true
	switch key {
	case "Authorization":
		text, sent, err = r.logIn(ctx, spelling, text)
		header.Value = cmp.Or(text, header.Value)
	case "Clientcert", "X-Clientcert":
		if identity, ok := parseIdentity(text, r.region.dir); ok {
			header.Secret, sent = true, false
			r.call.TLS, err = r.session.identity(identity)
		}
	case "X-Request-Type":
		sent = !strings.EqualFold(text, "GraphQL")
	}
	if r.call.shown = append(r.call.shown, header); sent {
		if r.call.Header[key] = append(r.call.Header[key], text); key != header.Name {
			r.call.Spellings = append(r.call.Spellings, header.Name)
		}
	}
	return err
}

// spreadHeaders sets the headers of an object, over any that are written.
func (r *rendering) spreadHeaders(ctx context.Context, code diag.Span) error {
	v, defined, err := r.scope.Value(code.Text())
	if !defined && r.scope.Evaluate != nil {
		v, err = r.scope.Evaluate(code)
	}
	object := asObject(v)
	if err != nil || object == nil {
		return cmp.Or(err, mistake("header.value.invalid", `for example: {"Accept": "text/html"}`, "%s is not an object of headers", code.Text()))
	}
	headers := r.call.Header.Clone()
	for name, member := range object.All() {
		headers[http.CanonicalHeaderKey(name)] = asTexts(member)
	}
	return r.replaceHeaders(ctx, headers)
}

// replaceHeaders gives a request other headers. Those that have not changed keep their places.
func (r *rendering) replaceHeaders(ctx context.Context, headers http.Header) error {
	for key, values := range r.call.Header {
		if !slices.Equal(values, headers[key]) {
			delete(r.call.Header, key)
			r.call.shown = slices.DeleteFunc(r.call.shown, func(shown event.Header) bool { return strings.EqualFold(shown.Name, key) })
		}
	}
	for _, name := range sortedKeys(headers) {
		if r.call.Header[name] != nil {
			continue
		}
		if err := r.addUnchecked(ctx, name, headers[name]); err != nil {
			return err
		}
	}
	return nil
}

// asObject takes an object, or the JSON of one. For anything else it is nil.
func asObject(v any) *value.Object {
	if text, ok := v.(string); ok {
		v, _ = value.Parse([]byte(text))
	}
	object, _ := v.(*value.Object)
	return object
}

// asTexts takes a value or a list of them.
func asTexts(v any) (texts []string) {
	items, isList := v.([]any)
	if !isList && v != nil {
		items = []any{v}
	}
	for _, item := range items {
		texts = append(texts, value.Text(item))
	}
	return texts
}
