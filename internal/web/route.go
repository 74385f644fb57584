package web

import (
	"cmp"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"apigenie/internal/diag"
)

// Version is the version of HTTP that a request insists on.
type Version int

// The versions. AnyVersion is HTTP/2 where TLS negotiates it, and otherwise HTTP/1.1.
const (
	AnyVersion Version = iota
	HTTP1
	HTTP2
)

// maxIdleConnections lets each of a load test's workers keep its connection.
const maxIdleConnections = 1 << 14

// Route is how a request reaches its server. Requests with equal routes share connections.
type Route struct {
	Version Version
	// Proxy, from ParseProxy, takes the place of the environment's.
	Proxy             string
	NoProxy, Insecure bool
	// These take the place of the client's own.
	ConnectTimeout time.Duration
	TLS            *tls.Config

	anonymous bool // present no certificate
}

// ParseProxy checks a proxy's address.
func ParseProxy(text string) (string, error) {
	if rest, ok := strings.CutPrefix(text, "socks://"); ok {
		text = "socks5://" + rest
	} else if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	if parsed, err := url.Parse(text); err != nil || parsed.Host == "" || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, parsed.Scheme) {
		return "", diag.Errorf("directive.value.invalid", "this is not a proxy's address").WithHint("for example: http://localhost:3128, or socks5://localhost:1080")
	}
	return text, nil
}

func (c *Client) transport(route Route) *http.Transport {
	known, ok := c.transports.Load(route)
	if !ok {
		known, _ = c.transports.LoadOrStore(route, c.newTransport(route))
	}
	return known.(*http.Transport)
}

func (c *Client) newTransport(route Route) *http.Transport {
	config, limit := cmp.Or(route.TLS, c.tls, &tls.Config{}).Clone(), cmp.Or(route.ConnectTimeout, c.connectTimeout)
	if route.Insecure {
		config.InsecureSkipVerify = true
	}
	if route.anonymous {
		config.Certificates, config.GetClientCertificate = nil, nil
	}
	transport := &http.Transport{
		DialContext: (&net.Dialer{Timeout: limit}).DialContext, TLSClientConfig: config, TLSHandshakeTimeout: limit,
		MaxIdleConnsPerHost: maxIdleConnections, DisableCompression: true, Protocols: &http.Protocols{},
	}
	transport.Protocols.SetHTTP1(route.Version != HTTP2)
	transport.Protocols.SetHTTP2(route.Version != HTTP1)
	transport.Protocols.SetUnencryptedHTTP2(route.Version == HTTP2)
	if !route.NoProxy {
		transport.Proxy = http.ProxyFromEnvironment
		if route.Proxy != "" {
			address, err := url.Parse(route.Proxy)
			transport.Proxy = func(*http.Request) (*url.URL, error) { return address, err }
		}
	}
	return transport
}

// Close ends the idle connections.
func (c *Client) Close() {
	for _, transport := range c.transports.Range {
		transport.(*http.Transport).CloseIdleConnections()
	}
}
