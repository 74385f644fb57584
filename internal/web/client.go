// Package web is the HTTP transport.
package web

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// Request is an HTTP request with its variables filled in.
type Request struct {
	Method, URL string
	Header      http.Header
	Body        []byte
	Timeout     time.Duration
}

// Response is a response with its whole body, uncompressed.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Client keeps connections and cookies. It is safe for concurrent use.
type Client struct{ http *http.Client }

// NewClient returns a client that follows redirects.
func NewClient(config *tls.Config, connectTimeout time.Duration) *Client {
	jar, _ := cookiejar.New(nil) // it fails on no options
	return &Client{&http.Client{Jar: jar, Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig: config.Clone(), TLSHandshakeTimeout: connectTimeout, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 16,
	}}}
}

// Close ends the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// ParseURL escapes what cannot stand in a URL, and leaves alone what is already escaped.
func ParseURL(text string) (string, error) {
	if strings.HasPrefix(text, "/") {
		return "", diag.Unsupported("a URL without a host").WithHint("write it whole, as in {{host}}%s", text)
	}
	if scheme, _, _ := strings.Cut(text, "/"); !strings.HasSuffix(scheme, ":") {
		text = "http://" + text
	}
	var escaped strings.Builder
	for i := range len(text) {
		_, badEscape := url.PathUnescape(text[i:min(i+3, len(text))])
		if c := text[i]; c <= ' ' || c > '~' || strings.IndexByte(`"<>`, c) >= 0 || c == '%' && badEscape != nil {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	parsed, err := url.Parse(escaped.String())
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return "", diag.Errorf("url.invalid", "%s is not an HTTP address", text).WithHint("for example: http://localhost:8080/orders; a Kafka region starts with KAFKA")
	}
	return escaped.String(), nil
}

// Do sends a request. The error is a *diag.Finding.
func (c *Client) Do(ctx context.Context, r Request) (*Response, error) {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return nil, diag.From(err, "url.invalid")
	}
	request.Header, request.Host = r.Header, r.Header.Get("Host")
	if _, set := r.Header["User-Agent"]; !set {
		r.Header.Set("User-Agent", "apigenie")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, explain(ctx, request.URL.Host, r.Timeout, err)
	}
	defer response.Body.Close()
	body, err := readBody(response)
	if err != nil {
		return nil, explain(ctx, request.URL.Host, r.Timeout, err)
	}
	return &Response{response.StatusCode, response.Header, body}, nil
}

func readBody(response *http.Response) ([]byte, error) {
	body := io.Reader(response.Body)
	switch encoding := strings.ToLower(response.Header.Get("Content-Encoding")); {
	case encoding == "" || encoding == "identity" || response.Body == http.NoBody:
	case encoding == "gzip":
		var err error
		if body, err = gzip.NewReader(body); err != nil {
			return nil, err
		}
	default:
		return nil, diag.Unsupported("the content encoding " + encoding).WithHint("leave it out of Accept-Encoding")
	}
	return diag.ReadAll(body, "the response")
}

func explain(ctx context.Context, host string, timeout time.Duration, err error) *diag.Finding {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // its own text repeats the URL
	}
	op, _ := errors.AsType[*net.OpError](err)
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return diag.Errorf("http.timeout", "no whole response from %s within %s", host, timeout).WithHint("raise the limit with # @timeout")
	case errors.Is(err, http.ErrSchemeMismatch):
		return diag.Errorf("connect.scheme", "%s does not use TLS, but the address says https://", host).WithHint("write http://")
	case unverified || wire.IsTLSAlert(err) || op != nil && op.Op == "dial":
		return wire.ConnectError(host, err)
	default:
		return diag.From(fmt.Errorf("the request to %s failed: %w", host, err), "http.failed")
	}
}
