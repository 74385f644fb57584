// Package socket is the WebSocket and server-sent events transports: streams that start as an HTTP request.
package socket

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"

	"apigenie/internal/diag"
	"apigenie/internal/feed"
	"apigenie/internal/web"
)

// Config is the request that opens a stream.
type Config struct {
	Client *web.Client
	// Request has an http:// or https:// URL.
	Request web.Request
	// Topic is what the stream's messages are on.
	Topic        string
	Subprotocols []string
}

// Server is the host and port.
func (c Config) Server() string {
	address, _ := url.Parse(c.Request.URL) // web.ParseURL has accepted it
	return address.Host
}

// open sends the request with the protocol's own headers, and fails unless the answer has this status.
func (c Config) open(ctx context.Context, own http.Header, status int, purpose string) (*http.Response, error) {
	request := c.Request
	request.Method, request.Header = http.MethodGet, own.Clone()
	request.Header.Set("Accept-Encoding", "identity")
	for name, values := range c.Request.Header {
		if request.Header[name] == nil || name == "Accept" {
			request.Header[name] = values
		}
	}
	response, err := c.Client.Open(ctx, request)
	if err != nil || response.StatusCode == status {
		return response, err
	}
	code := "connect.failed"
	if response.StatusCode/100 == 4 {
		code = feed.CodeRejected
	}
	return nil, refusal(response, diag.Errorf(code, "%s refused %s: %d %s", c.Server(), purpose, response.StatusCode, http.StatusText(response.StatusCode)))
}

// refusal adds what the server said to a finding, and closes the response.
func refusal(response *http.Response, finding *diag.Finding) *diag.Finding {
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK { // whose body may never end
		body, _ := io.ReadAll(response.Body)
		if text := opening(string(body)); text != "" {
			finding.Details = []string{text}
		}
	}
	if response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden {
		return finding.WithHint("check the region's credentials, and its Origin header")
	}
	return finding.WithHint("check the address and its path")
}

// opening is the start of a page on one line. It is cut between words, since part of a secret would not be masked.
func opening(page string) string {
	const most = 1000
	text := ""
	for word := range strings.FieldsSeq(page) {
		if len(text)+len(word) > most {
			return text + "…"
		}
		text += word + " "
	}
	return strings.TrimSpace(text)
}
