package auth

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"apigenie/internal/diag"
	"apigenie/internal/secret"
	"apigenie/internal/wire"
)

// assumedLifetime is for a token that comes with no expiry.
const assumedLifetime = 15 * time.Minute

// OAuth is an OAuth 2 client that logs in with its own credentials, or with a user's. It is comparable.
type OAuth struct {
	TokenURL, ClientID, ClientSecret string
	Scope                            string // several are separated by spaces
	Audience                         string
	// With a Username, the grant is password.
	Username, Password string
	// Parameters and Headers go with the token request. Both are encoded as a query is.
	Parameters, Headers string
	Style               Style
	Proxy               string // a URL, in place of the environment's
}

// Style is where a client's id and secret go.
type Style = oauth2.AuthStyle

// The styles. The zero value tries one and then the other.
const (
	InHeader = oauth2.AuthStyleInHeader
	InBody   = oauth2.AuthStyleInParams
)

// OAuthTokens is the TokenSource of an OAuth client.
type OAuthTokens struct {
	*renewing
	endpoint *tokenEndpoint
}

// IDToken gives the OpenID Connect token that came with the access token.
func (t *OAuthTokens) IDToken(ctx context.Context) (string, error) {
	if _, err := t.Token(ctx); err != nil {
		return "", err
	}
	if token, _ := t.endpoint.idToken.Load().(string); token != "" {
		return token, nil
	}
	return "", diag.Errorf("auth.token.invalid", "the token endpoint %s answered without an id_token", t.endpoint.name).WithHint("ask for the scope openid")
}

// Tokens checks the settings, and returns a source that fetches at its first use. Keep one for each OAuth value, so
// that the token is shared. tlsConfig is for the token endpoint, and may be nil.
func (o OAuth) Tokens(tlsConfig *tls.Config, secrets *secret.Set) (*OAuthTokens, error) {
	secrets.Add(o.Password)
	secrets.LearnText(o.Parameters + " " + o.Headers + " " + o.Proxy)
	secrets.Add(o.ClientSecret)
	secrets.LearnText(o.TokenURL)
	address, err := url.Parse(o.TokenURL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, diag.Errorf("auth.oauth.invalid", "the token endpoint is not an http:// or https:// URL").
			WithHint("for example: https://login.example.com/oauth2/token")
	}
	if o.ClientID == "" {
		return nil, diag.Errorf("auth.oauth.invalid", "a token endpoint is given without a client id").WithHint("give the client's id and secret")
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: tlsConfig.Clone(), DisableKeepAlives: true}
	if o.Proxy != "" {
		transport.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(o.Proxy) }
	}
	e := &tokenEndpoint{
		password: o.Password,
		name:     address.Scheme + "://" + address.Host + address.Path,
		secrets:  secrets,
		config:   clientcredentials.Config{TokenURL: o.TokenURL, ClientID: o.ClientID, ClientSecret: o.ClientSecret, Scopes: strings.Fields(o.Scope)},
		client: &http.Client{
			Transport: tokenTransport{transport, o},
			// A redirect could carry the secret to another host.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	parameters, _ := url.ParseQuery(o.Parameters)
	if o.Audience != "" {
		parameters.Set("audience", o.Audience)
	}
	if o.Username != "" { // the library's own password grant takes no further parameters
		maps.Copy(parameters, url.Values{"grant_type": {"password"}, "username": {o.Username}, "password": {o.Password}})
	}
	e.config.EndpointParams, e.config.AuthStyle = parameters, o.Style
	return &OAuthTokens{newRenewing(secrets, e.fetch), e}, nil
}

// tokenTransport adds a client's headers to its token requests.
type tokenTransport struct {
	next   http.RoundTripper
	client OAuth
}

func (t tokenTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if t.client.Style == InHeader { // as editors' clients send them, without the library's percent-encoding
		request.SetBasicAuth(t.client.ClientID, t.client.ClientSecret)
	}
	headers, _ := url.ParseQuery(t.client.Headers)
	for name, values := range headers {
		request.Header[http.CanonicalHeaderKey(name)] = values
	}
	return t.next.RoundTrip(request)
}

type tokenEndpoint struct {
	name     string // the URL without the parts that may be secret
	config   clientcredentials.Config
	client   *http.Client
	secrets  *secret.Set
	password string
	idToken  atomic.Value
}

func (e *tokenEndpoint) fetch(ctx context.Context) (string, time.Time, error) {
	token, err := e.config.Token(context.WithValue(ctx, oauth2.HTTPClient, e.client))
	if err != nil {
		return "", time.Time{}, e.explain(err)
	}
	idToken, _ := token.Extra("id_token").(string)
	e.secrets.Add(idToken)
	e.idToken.Store(idToken)
	// A broker goes by the token's own claim. One that seems past already shows only that the clocks differ.
	expiry, claimed := token.Expiry, claimedExpiry(token.AccessToken)
	if expiry.IsZero() || claimed.After(time.Now()) && claimed.Before(expiry) {
		expiry = claimed
	}
	return token.AccessToken, cmp.Or(expiry, time.Now().Add(assumedLifetime)), nil
}

// claimedExpiry is a JWT's exp, or the zero time.
func claimedExpiry(token string) time.Time {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return time.Time{}
	}
	var claims struct{ Exp float64 }
	payload, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
	if err != nil || json.Unmarshal(payload, &claims) != nil || claims.Exp <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(claims.Exp * 1000))
}

func (e *tokenEndpoint) explain(err error) *diag.Finding {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return wire.ConnectError("the token endpoint "+e.name, failed.Err)
	}
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return diag.Errorf("auth.token.invalid", "the token endpoint %s answered without an access_token", e.name).
			WithHint("use the token_endpoint that the issuer lists at /.well-known/openid-configuration")
	}
	finding := diag.Errorf("auth.token.refused", "the token endpoint %s answered %s", e.name, e.withoutSecret(refusal.Response.Status))
	if refusal.ErrorCode != "" {
		finding.Message += " (" + e.withoutSecret(refusal.ErrorCode) + ")"
	}
	if refusal.ErrorDescription != "" {
		finding.Details = []string{e.withoutSecret(refusal.ErrorDescription)}
	}
	switch status := refusal.Response.StatusCode; {
	case refusal.ErrorCode == "invalid_scope":
		return finding.WithHint("ask for a scope that this client is granted")
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests:
		return finding.WithHint("the issuer is failing or busy: try again later")
	case e.password != "" && refusal.ErrorCode == "invalid_grant":
		return finding.WithHint("check the user's name and password")
	case refusal.ErrorCode != "" || status == http.StatusUnauthorized || status == http.StatusForbidden:
		return finding.WithHint("check the client's id and secret, and that it may use the %s grant", cmp.Or(e.config.EndpointParams.Get("grant_type"), "client_credentials"))
	}
	return finding.WithHint("check the token endpoint's URL; redirects are not followed")
}

// withoutSecret is for an issuer that quotes what it was sent.
func (e *tokenEndpoint) withoutSecret(text string) string {
	words := strings.Split(e.secrets.Mask(text), " ")
	for i, word := range words {
		// The set leaves a short secret alone in free text.
		if bare := strings.Trim(word, `"'.,:;()`); bare != "" && (bare == e.config.ClientSecret || bare == e.password) {
			words[i] = secret.Redacted
		}
	}
	return strings.Join(words, " ")
}
