package regions

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/secret"
	"apigenie/internal/web"
	"apigenie/parser"
)

// httpRegion is a compiled HTTP request.
type httpRegion struct {
	url     *setting[string]
	headers []httpHeader
	body    *body
}

type httpHeader struct {
	name  string
	value *setting[string]
}

func (c *compilation) compileHTTP(request *parser.Request, _ directives) *httpRegion {
	address, findings := expr.Compile(expr.URL, "", request.URL...)
	c.report(findings...)
	c.check(address, false)
	h := &httpRegion{url: settingOf(c, address, "url.invalid", web.ParseURL)}
	contentType := ""
	for _, written := range request.Headers {
		name := written.Name.Text()
		if name == "" || strings.Contains(name, "{{") {
			c.report(diag.Unsupported("a variable as a header's name").At(written.Value).WithHint("write name: {{value}}"))
			continue
		}
		parse := headerValue
		if strings.EqualFold(name, "Authorization") {
			parse = authorization
		}
		header := httpHeader{name, newSetting(c, written.Value, "header.value.invalid", parse)}
		if h.headers = append(h.headers, header); secret.IsName(name) {
			c.secret(header.value.template, c.region.index)
			c.Secrets.Learn(name, resolve(&resolver{scope: c.trial}, header.value, ""))
		}
		if strings.EqualFold(name, "Content-Type") {
			contentType = strings.ToLower(resolve(&resolver{scope: c.trial}, header.value, ""))
		}
	}
	if len(request.Parts) > 0 {
		lines := content(request.Parts[0].Lines)
		h.body = c.compileBody(lines, httpBodyStyle(contentType, lines), false)
	}
	return h
}

func httpBodyStyle(contentType string, lines []parser.Line) bodyStyle {
	guessed := guessStyle(lines)
	switch mediaType, _, _ := strings.Cut(contentType, ";"); {
	case strings.HasSuffix(strings.TrimSpace(mediaType), "json"):
		return jsonBody
	case strings.Contains(mediaType, "x-www-form-urlencoded"):
		return formBody
	case strings.HasPrefix(mediaType, "multipart/"):
		return bodyStyle{expr.Plain, "\r\n", false}
	case strings.HasPrefix(mediaType, "text/") && !slices.ContainsFunc(lines, func(l parser.Line) bool { return l.Kind == parser.FileLine }):
		return textBody
	default:
		return guessed
	}
}

func headerValue(text string) (string, error) {
	if strings.ContainsAny(text, "\r\n\x00") {
		return "", mistake("header.value.invalid", "a header's value is one line", "the value has a line break")
	}
	return text, nil
}

// authorization encodes Basic credentials that are written as user:password, or with a space between.
func authorization(text string) (string, error) {
	scheme, credentials, _ := strings.Cut(text, " ")
	credentials = strings.TrimSpace(credentials)
	switch strings.ToLower(scheme) {
	case "basic":
		if at := strings.IndexAny(credentials, ": "); at >= 0 {
			return "Basic " + base64.StdEncoding.EncodeToString([]byte(credentials[:at]+":"+credentials[at+1:])), nil
		}
	case "digest", "aws", "openid", "oauth2":
		if !strings.Contains(credentials, `="`) {
			return "", diag.Unsupported(scheme + " authentication").WithHint("Basic and Bearer are")
		}
	}
	return headerValue(text)
}

func (f *fileRun) runHTTP(ctx context.Context, region *Region, result *event.Result) (*expr.Response, error) {
	h, r := region.http, &resolver{scope: f.scope}
	request := web.Request{Method: region.Method, URL: resolve(r, h.url, ""), Header: http.Header{}}
	request.Timeout = resolve(r, region.timeout, f.session.timeout(30*time.Second))
	for _, header := range h.headers {
		text := resolve(r, header.value, "")
		request.Header.Add(header.name, text)
		result.Headers = append(result.Headers, event.Header{Name: header.name, Value: text})
	}
	if h.body != nil && r.err == nil {
		request.Body, _, r.err = h.body.render(f.scope)
	}
	if r.err != nil {
		return nil, r.err
	}
	if f.amend != nil {
		sent := expr.Request{Method: request.Method, URL: request.URL, Headers: request.Header, Body: request.Body}
		if err := f.amend(&sent); err != nil {
			return nil, err
		}
		request.Method, request.URL, request.Header, request.Body = sent.Method, sent.URL, sent.Headers, sent.Body
	}
	result.URL, result.Body = request.URL, request.Body
	f.status(fmt.Sprintf("waiting for the response, for up to %s", formatDuration(request.Timeout)))
	began := time.Now()
	response, err := f.session.web.Do(ctx, request)
	if err != nil {
		return nil, err
	}
	body, _, _ := codec.Detect.Decode(response.Body)
	outcome := &expr.Response{
		Body: body, Status: response.Status, Headers: response.Header, Raw: response.Body, Duration: time.Since(began),
		Request: &expr.Request{Method: request.Method, URL: request.URL, Headers: request.Header, Body: request.Body},
	}
	result.Response = &event.Response{Status: response.Status, Headers: response.Header, Body: body}
	return outcome, nil
}
