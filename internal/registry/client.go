// Package registry writes and reads records by their schemas: those in a registry with Confluent's API, and those
// in local files. Every error is a *diag.Finding, and none holds a credential or a record's values.
package registry

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"apigenie/internal/diag"
)

const defaultTimeout = 10 * time.Second

// Config says how to reach a registry.
type Config struct {
	// URL may list several addresses with commas between, tried in turn until one can be reached.
	// A user and password in it serve where Username is empty.
	URL                string
	Username, Password string
	// Token supplies a bearer token for each request, in place of the username and password.
	Token func(context.Context) (string, error)
	// LogicalCluster and IdentityPool go with a token to Confluent Cloud.
	LogicalCluster, IdentityPool string
	TLS                          *tls.Config
	// Timeout bounds each request. Zero means 10 s.
	Timeout time.Duration
}

// Client talks to one registry, and fetches each schema once. It is safe for concurrent use.
type Client struct {
	api       *sr.Client
	transport *http.Transport
	address   string // the hosts, for messages

	versions cache[subjectVersion, sr.SubjectSchema]
	fetched  cache[int, sr.Schema]
	schemas  cache[schemaID, *schema]
	locals   cache[localSubject, *Writer]
}

// New checks the configuration. It does not connect.
func New(config Config) (*Client, error) {
	var urls, hosts []string
	for text := range strings.SplitSeq(config.URL, ",") {
		u, err := url.Parse(strings.TrimSpace(text))
		// An @ after the host is left of a password that was not escaped. Neither message quotes the URL, for that reason.
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return nil, diag.Errorf("registry.url.invalid", "the registry's address is not an http or https URL").
				WithHint("write it as in http://localhost:8081, and percent-encode any password in it")
		}
		if config.Username == "" && u.User != nil {
			config.Username = u.User.Username()
			config.Password, _ = u.User.Password()
		}
		u.User = nil
		urls, hosts = append(urls, u.String()), append(hosts, u.Host)
	}
	c := &Client{
		address:   strings.Join(hosts, ","),
		transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config.TLS.Clone()},
	}
	var err error
	c.api, err = sr.NewClient(sr.URLs(urls...), sr.UserAgent("apigenie"), sr.PreReq(config.authorize),
		sr.HTTPClient(&http.Client{Transport: boundedBodies{c.transport}, Timeout: cmp.Or(config.Timeout, defaultTimeout)}))
	if err != nil {
		return nil, diag.From(err, "registry.url.invalid")
	}
	return c, nil
}

// Ping fails unless the registry answers. A refusal of the request is an answer too.
func (c *Client) Ping(ctx context.Context) error {
	_, err := c.api.Subjects(ctx)
	if response, ok := errors.AsType[*sr.ResponseError](err); err == nil || ok && response.StatusCode < http.StatusInternalServerError {
		return nil
	}
	return c.failure(err, "list its subjects")
}

// Close ends the idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

func (config Config) authorize(request *http.Request) error {
	if config.Token != nil {
		token, err := config.Token(request.Context())
		if err != nil {
			return diag.From(err, "registry.auth")
		}
		request.Header.Set("Authorization", "Bearer "+token)
		for name, text := range map[string]string{"target-sr-cluster": config.LogicalCluster, "Confluent-Identity-Pool-Id": config.IdentityPool} {
			if text != "" {
				request.Header.Set(name, text)
			}
		}
	} else if config.Username != "" || config.Password != "" {
		request.SetBasicAuth(config.Username, config.Password)
	}
	return nil
}

// boundedBodies keeps a server that never stops answering from filling memory.
type boundedBodies struct{ http.RoundTripper }

func (b boundedBodies) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, diag.MaxFileSize)
	}
	return response, err
}
