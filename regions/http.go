package regions

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/value"
	"apigenie/internal/web"
	"apigenie/parser"
)

// httpRegion is a compiled HTTP request.
type httpRegion struct {
	// fixed holds what the request line and the flags settle.
	fixed web.Request
	// url is whole, or else starts with a slash.
	url            *setting[string]
	headers        []httpHeader
	body           httpBody
	proxy          *setting[string]
	connectTimeout *setting[time.Duration]
	// asWritten is @no-auto-encoding.
	asWritten, noCookies bool
	dir                  string
	// upgrades is for the handshake of a WebSocket, and secure for one whose method is WSS.
	upgrades, secure bool
	// placeholders are those of the URL, the headers and the body, in order.
	placeholders []expr.Placeholder
}

// httpCall is a request that is ready to be sent.
type httpCall struct {
	web.Request
	// shown is the headers in the order in which they are written.
	shown []event.Header
}

// rendering is the work of filling in one request.
type rendering struct {
	session *Session
	region  *httpRegion
	scope   *expr.Scope
	call    *httpCall
}

func (c *compilation) compileHTTP(request *parser.Request, written directives) *httpRegion {
	has := func(flag string) bool { return len(written[flag]) > 0 }
	h := &httpRegion{
		fixed: web.Request{
			Method: request.Method, NoRedirect: has("no-redirect"),
			Route: web.Route{Version: c.httpVersion(request.Version), NoProxy: has("no-proxy"), Insecure: has("no-reject-unauthorized")},
		},
		asWritten: has("no-auto-encoding"), noCookies: has("no-cookie-jar"), dir: c.dir, upgrades: request.Method == "WS", secure: saysSecure(request),
		proxy:          newSetting(c, written.value("proxy"), "directive.value.invalid", web.ParseProxy),
		connectTimeout: newSetting(c, written.value("connection-timeout"), "directive.value.invalid", parseSeconds),
	}
	c.Secrets.LearnText(written.value("proxy").Text())
	if request.Method == "GRAPHQL" {
		h.fixed.Method = http.MethodPost
	}
	syntax := expr.URL
	if h.asWritten {
		syntax = expr.Plain
	}
	c.placeholders = nil
	address, findings := expr.Compile(syntax, "", request.URL...)
	c.report(findings...)
	c.check(address, false)
	h.url = settingOf(c, address, "url.invalid", h.parseURL)
	headers, lines := c.splitHeaders(request)
	for _, header := range headers {
		c.compileHeader(h, header)
	}
	for i, line := range lines {
		if line.Kind == parser.FileLine && has("injectVariables") {
			lines[i].Kind = parser.TemplateFileLine
		}
	}
	c.compileHTTPBody(h, request, lines)
	seen := map[diag.Span]bool{}
	for _, p := range c.placeholders {
		if !seen[p.Span] {
			seen[p.Span], h.placeholders = true, append(h.placeholders, p)
		}
	}
	if path, _ := address.Text(c.trial); strings.HasPrefix(path, "/") && !h.mayHave("Host") && !c.mayDefine("host") {
		c.report(errNoHost(address.Span))
	}
	return h
}

func (c *compilation) httpVersion(written diag.Span) web.Version {
	switch version, _ := written.Word(); version.Text() {
	case "":
	case "HTTP/1.1", "HTTP/1.0", "HTTP/1":
		return web.HTTP1
	case "HTTP/2", "HTTP/2.0":
		return web.HTTP2
	default:
		c.report(diag.Unsupported(version.Text()).At(version).WithHint("write HTTP/1.1 or HTTP/2, or leave it out"))
	}
	return web.AnyVersion
}

// parseSeconds reads a bare number as JetBrains does, whose directive it serves.
func parseSeconds(text string) (time.Duration, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	return ParseDuration(text)
}

// mayDefine reports whether a variable has a value in the present region, or may get one in the run.
func (c *compilation) mayDefine(name string) bool {
	_, defined, _ := c.trial.Value(name)
	return defined || c.local[name] || c.always[name] || c.scripted || c.setsGlobals
}

func errNoHost(at diag.Span) *diag.Finding {
	return diag.Errorf("url.invalid", "this address has no host").At(at).
		WithHint("add a Host header, or define host, as in @host = http://localhost:8080")
}

func (h *httpRegion) parseURL(text string) (string, error) {
	if strings.HasPrefix(text, "/") {
		return text, nil
	}
	if h.upgrades {
		return parseSocketURL(text, h.secure, h.asWritten)
	}
	return web.ParseURL(text, h.asWritten)
}

// locate puts the Host header, or else the variable host, before a path.
func (h *httpRegion) locate(call *httpCall, scope *expr.Scope) (err error) {
	if !strings.HasPrefix(call.URL, "/") {
		return nil
	}
	host := call.Header.Get("Host")
	if host == "" {
		variable, defined, err := scope.Value("host")
		if err != nil {
			return err
		}
		if host = value.Text(variable); !defined || host == "" {
			return errNoHost(h.url.span())
		}
	}
	if call.URL, err = h.parseURL(strings.TrimLeft(host, "/") + call.URL); err != nil {
		return diag.From(err, "url.invalid").At(h.url.span())
	}
	return nil
}

// renderHTTP fills in a region's request, and fetches any token that it needs. Jar and amend may be nil. Goroutines
// may call it at the same time, each with its own scope.
func (s *Session) renderHTTP(ctx context.Context, region *Region, scope *expr.Scope, jar http.CookieJar, amend func(*expr.Request) error) (*httpCall, error) {
	h, settings := region.http, &resolver{scope: scope}
	call := &httpCall{Request: h.fixed}
	r := &rendering{s, h, scope, call}
	call.URL, call.Timeout = resolve(settings, h.url, ""), resolve(settings, region.timeout, s.timeout(30*time.Second))
	call.Proxy, call.ConnectTimeout = resolve(settings, h.proxy, ""), resolve(settings, h.connectTimeout, 0)
	if !h.noCookies {
		call.Jar = jar
	}
	if err := cmp.Or(settings.err, s.applySSLConfiguration(call, scope)); err != nil {
		return nil, err
	}
	if err := r.renderHeaders(ctx); err != nil {
		return nil, err
	}
	if err := h.body.render(call, scope); err != nil {
		return nil, err
	}
	if err := h.locate(call, scope); err != nil || amend == nil {
		return call, err
	}
	return call, r.amendHTTP(ctx, amend)
}

// amendHTTP lets scripts change a request. What they write is read as it would be in the file.
func (r *rendering) amendHTTP(ctx context.Context, amend func(*expr.Request) error) (err error) {
	amended := r.call.exposed()
	amended.Headers = amended.Headers.Clone()
	if err := amend(amended); err != nil {
		return err
	}
	r.call.Method, r.call.Body = strings.ToUpper(amended.Method), amended.Body
	if err := r.replaceHeaders(ctx, amended.Headers); err != nil {
		return err
	}
	if r.call.URL, err = r.region.parseURL(amended.URL); err != nil {
		return err
	}
	return r.region.locate(r.call, r.scope)
}

func (call *httpCall) exposed() *expr.Request {
	return &expr.Request{Method: call.Method, URL: call.URL, Headers: call.Header, Body: call.Body}
}

// sendHTTP sends a request, which it does not change. It is safe for concurrent use.
func (s *Session) sendHTTP(ctx context.Context, call *httpCall) (*expr.Response, error) {
	began := time.Now()
	response, err := s.web.Do(ctx, call.Request)
	if err != nil {
		return nil, err
	}
	outcome := &expr.Response{Status: response.Status, Headers: response.Header, Bytes: response.Body, Duration: time.Since(began), Request: call.exposed()}
	outcome.Raw = response.Text()
	outcome.Body, _, _ = codec.Detect.Decode(outcome.Raw)
	return outcome, nil
}

func (f *fileRun) runHTTP(ctx context.Context, region *Region, result *event.Result) (*expr.Response, error) {
	call, err := f.session.renderHTTP(ctx, region, f.scope, f.cookies, f.amend)
	if err != nil {
		return nil, err
	}
	result.URL, result.Headers, result.Body = call.URL, call.shown, call.Body
	f.status(fmt.Sprintf("waiting for the response, for up to %s", formatDuration(call.Timeout)))
	response, err := f.session.sendHTTP(ctx, call)
	if err == nil {
		result.Response = &event.Response{Status: response.Status, Headers: response.Headers, Body: response.Body}
	}
	return response, err
}
