// Package web is the HTTP transport: addresses, redirects, cookies, logins and the decoding of responses.
package web

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/publicsuffix"

	"apigenie/internal/diag"
	"apigenie/internal/secret"
	"apigenie/internal/wire"
)

// Request is an HTTP request with its variables filled in. Sending does not change it.
type Request struct {
	Method, URL string
	Header      http.Header
	// Spellings lists the header names that are not to be sent in their canonical case.
	Spellings []string
	Body      []byte
	// Timeout covers the whole exchange, with its redirects.
	Timeout    time.Duration
	NoRedirect bool
	// At most one of Digest and AWS is set.
	Digest *Digest
	AWS    *AWS
	// Jar may be nil.
	Jar http.CookieJar
	Route

	// opens is whether a response that accepts the request is left unread.
	opens bool
}

// Response is a response with its whole body, uncompressed.
type Response struct {
	Status int
	Header http.Header
	Body   []byte

	stream io.ReadCloser
}

// Client keeps connections. It is safe for concurrent use.
type Client struct {
	tls            *tls.Config
	connectTimeout time.Duration
	secrets        *secret.Set
	transports     sync.Map // by Route
	fresh          stock
}

// NewClient returns a client that keeps what holds one of the secrets from following a redirect to another host.
func NewClient(config *tls.Config, connectTimeout time.Duration, secrets *secret.Set) *Client {
	return &Client{tls: config, connectTimeout: connectTimeout, secrets: secrets}
}

// NewJar returns an empty cookie jar, which is safe for concurrent use.
func NewJar() http.CookieJar {
	jar, _ := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // it never fails
	return jar
}

// Do sends a request, answers a Digest challenge and follows redirects. The error is a *diag.Finding.
func (c *Client) Do(ctx context.Context, r Request) (*Response, error) {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	return c.follow(ctx, r)
}

// Open is Do for a stream. The body of a 101 or a 200 stays open until it is closed, whatever becomes of ctx.
func (c *Client) Open(ctx context.Context, r Request) (*http.Response, error) {
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, end)()
	r.opens = true
	response, err := c.follow(life, r)
	if err != nil {
		return nil, err
	}
	if response.stream == nil {
		response.stream = io.NopCloser(bytes.NewReader(response.Body))
	}
	return &http.Response{StatusCode: response.Status, Header: response.Header, Body: response.stream}, nil
}

func (c *Client) follow(ctx context.Context, r Request) (*Response, error) {
	answer := ""
	for redirects := 0; ; {
		request, err := r.build(ctx, answer)
		if err != nil {
			return nil, diag.From(err, "url.invalid")
		}
		response, err := c.roundTrip(request, &r)
		if err != nil {
			return nil, r.explain(ctx, request.URL.Host, err)
		}
		switch location := response.Header.Get("Location"); {
		case response.Status == http.StatusUnauthorized && r.Digest != nil && answer == "":
			if answer, err = r.Digest.answer(request, response.Header); answer == "" && err == nil {
				return response, nil
			}
		case r.NoRedirect || location == "" || !isRedirect(response.Status):
			return response, nil
		case redirects == maxRedirects:
			err = diag.Errorf("http.redirect", "still redirected after %d redirects, last by %s", maxRedirects, request.URL.Host).WithHint(seeTheRedirect)
		default:
			redirects, answer = redirects+1, ""
			err = r.redirect(request.URL, response.Status, location, c.secrets)
		}
		if err != nil {
			return nil, err
		}
		for _, cookie := range response.Header["Set-Cookie"] { // no report will see this response
			c.secrets.Learn("Set-Cookie", cookie)
		}
	}
}

// libraryHeaders are those that net/http looks for by their canonical names.
var libraryHeaders = []string{
	"Host", "User-Agent", "Content-Length", "Transfer-Encoding", "Trailer", "Connection", "Upgrade", "Expect", "Proxy-Authorization",
}

// build makes one hop's request. Authorization, if not empty, answers a challenge.
func (r *Request) build(ctx context.Context, authorization string) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	header := request.Header
	for name, values := range r.Header {
		header[name] = slices.Clip(values)
	}
	if host := header.Get("Host"); host != "" && !strings.Contains(host, "://") {
		request.Host = host
	}
	if strings.EqualFold(header.Get("Transfer-Encoding"), "chunked") {
		request.TransferEncoding = []string{"chunked"}
	}
	// A length that is written in a file is often stale.
	for _, name := range []string{"Host", "Content-Length", "Transfer-Encoding"} {
		delete(header, name)
	}
	if r.Jar != nil {
		addCookies(header, r.Jar.Cookies(request.URL))
	}
	switch user := request.URL.User; {
	case authorization != "":
		header.Set("Authorization", authorization)
	case r.AWS != nil:
		if err := r.AWS.sign(request, r.Body); err != nil {
			return nil, err
		}
	case user != nil && header["Authorization"] == nil:
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	setDefault(header, "User-Agent", "apigenie")
	setDefault(header, "Accept", "*/*")
	if header["Range"] == nil { // a piece of a compressed stream cannot be read
		setDefault(header, "Accept-Encoding", acceptedEncodings)
	}
	for _, spelling := range r.Spellings {
		if name := http.CanonicalHeaderKey(spelling); header[name] != nil && !slices.Contains(libraryHeaders, name) {
			header[spelling] = header[name]
			delete(header, name)
		}
	}
	return request, nil
}

func setDefault(header http.Header, name, text string) {
	if header[name] == nil {
		header[name] = []string{text}
	}
}

// addCookies makes one Cookie header of those that are written and the jar's. A written cookie wins.
func addCookies(header http.Header, kept []*http.Cookie) {
	cookies := header["Cookie"]
	written := "; " + strings.ReplaceAll(strings.ReplaceAll(strings.Join(cookies, ";"), "; ", ";"), ";", "; ")
	for _, cookie := range kept {
		if !strings.Contains(written, "; "+cookie.Name+"=") {
			cookies = append(cookies, cookie.String())
		}
	}
	if len(cookies) > 0 {
		header["Cookie"] = []string{strings.Join(cookies, "; ")}
	}
}

func (c *Client) roundTrip(request *http.Request, r *Request) (*Response, error) {
	response, err := c.transport(r.Route).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if r.Version == HTTP2 && response.ProtoMajor != 2 {
		response.Body.Close()
		return nil, fmt.Errorf("it answered in %s", response.Proto)
	}
	if r.Jar != nil {
		r.Jar.SetCookies(request.URL, response.Cookies())
	}
	if r.opens && (response.StatusCode == http.StatusOK || response.StatusCode == http.StatusSwitchingProtocols) {
		return &Response{Status: response.StatusCode, Header: response.Header, stream: response.Body}, nil
	}
	defer response.Body.Close()
	body, err := readBody(response)
	return &Response{Status: response.StatusCode, Header: response.Header, Body: body}, err
}

func (r *Request) explain(ctx context.Context, host string, err error) *diag.Finding {
	op, _ := errors.AsType[*net.OpError](err)
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	record, isRecord := errors.AsType[tls.RecordHeaderError](err)
	failed := diag.From(fmt.Errorf("the request to %s failed: %w", host, err), "http.failed")
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return diag.Errorf("http.timeout", "no whole response from %s within %s", host, r.Timeout).WithHint("raise the limit with # @timeout")
	case op != nil && (op.Op == "proxyconnect" || strings.HasPrefix(op.Op, "socks")):
		return wire.ConnectError("the proxy for "+host, op.Err)
	case isRecord && bytes.HasPrefix(record.RecordHeader[:], []byte("HTTP/")):
		return diag.Errorf("connect.scheme", "%s does not use TLS, but the address says https://", host).WithHint("write http://")
	case unverified || os.IsTimeout(err) || op != nil && op.Op == "dial":
		return wire.ConnectError(host, err)
	case r.Version == HTTP2 && failed.Hint == "" && !strings.Contains(err.Error(), "certificate"):
		return failed.WithHint("if the server does not speak HTTP/2, take that off the request line")
	case wire.IsTLSAlert(err):
		return wire.ConnectError(host, err)
	default:
		return failed
	}
}
