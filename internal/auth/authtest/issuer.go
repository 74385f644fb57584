// Package authtest has stand-ins for the other side of a login, for tests.
package authtest

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"
)

// Issuer is an OAuth 2 token endpoint for one client. Its tokens are the unsecured JWTs that a Kafka broker accepts
// by default, with the client's id as their subject. Set the fields before it serves.
type Issuer struct {
	ClientID, ClientSecret string
	Lifetime               time.Duration // an hour if zero
	OmitExpiresIn          bool

	mu       sync.Mutex
	requests int
	tokens   []string
}

// Start serves on loopback until the test ends, and returns the token endpoint's URL.
func (i *Issuer) Start(t testing.TB) string {
	server := httptest.NewServer(i)
	t.Cleanup(server.Close)
	return server.URL + "/token"
}

// Requests counts the requests so far, refused ones included.
func (i *Issuer) Requests() int {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.requests
}

// Tokens lists the tokens issued so far.
func (i *Issuer) Tokens() []string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.tokens)
}

func (i *Issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.requests++
	status, answer := i.answer(r)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer)
}

func (i *Issuer) answer(r *http.Request) (status int, body map[string]any) {
	id, secret := r.PostFormValue("client_id"), r.PostFormValue("client_secret")
	if user, password, ok := r.BasicAuth(); ok {
		id, _ = url.QueryUnescape(user)
		secret, _ = url.QueryUnescape(password)
	}
	if id != i.ClientID || secret != i.ClientSecret {
		return http.StatusUnauthorized, map[string]any{"error": "invalid_client"}
	}
	if r.PostFormValue("grant_type") != "client_credentials" {
		return http.StatusBadRequest, map[string]any{"error": "unsupported_grant_type"}
	}
	now, lifetime := time.Now(), i.Lifetime
	if lifetime == 0 {
		lifetime = time.Hour
	}
	seconds := func(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }
	claims := map[string]any{"sub": id, "iat": now.Unix(), "exp": seconds(now.Add(lifetime)), "jti": len(i.tokens)}
	if scope := r.PostFormValue("scope"); scope != "" {
		claims["scope"] = scope
	}
	if audience := r.PostFormValue("audience"); audience != "" {
		claims["aud"] = audience
	}
	payload, _ := json.Marshal(claims)
	token := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + base64.RawURLEncoding.EncodeToString(payload) + "."
	i.tokens = append(i.tokens, token)
	body = map[string]any{"access_token": token, "token_type": "Bearer"}
	if !i.OmitExpiresIn {
		body["expires_in"] = int(lifetime.Seconds())
	}
	return http.StatusOK, body
}
