package auth

import (
	"context"
	"strings"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/secret"
)

// TokenSource gives a bearer token that is good now. Ask it at each use. The sources of this package are safe for
// concurrent use, and comparable.
type TokenSource interface {
	Token(ctx context.Context) (string, error)
}

type fixedToken string

// FixedToken always gives token, without any "Bearer " before it.
func FixedToken(token string, secrets *secret.Set) TokenSource {
	token = strings.TrimPrefix(strings.TrimSpace(token), "Bearer ")
	secrets.Add(token)
	return fixedToken(token)
}

func (t fixedToken) Token(context.Context) (string, error) { return string(t), nil }

// longestMargin is how long before its expiry a token is renewed. A short-lived one is renewed halfway, so that
// what is handed out always has time left for a broker's session.
const longestMargin = 5 * time.Minute

type fetchFunc func(ctx context.Context) (token string, expiry time.Time, err error)

// renewing shares one token, and fetches the next when it is asked for late in that one's life.
type renewing struct {
	fetch   fetchFunc
	secrets *secret.Set
	turn    chan struct{} // a lock that a context can give up on

	token           string
	renewal, expiry time.Time
}

func newRenewing(secrets *secret.Set, fetch fetchFunc) *renewing {
	return &renewing{fetch: fetch, secrets: secrets, turn: make(chan struct{}, 1)}
}

func (r *renewing) Token(ctx context.Context) (string, error) {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return "", diag.Errorf("auth.token.timeout", "no token was issued in time").WithHint("check the token's issuer, or raise --connect-timeout")
	}
	if time.Now().Before(r.renewal) {
		return r.token, nil
	}
	token, expiry, err := r.fetch(ctx)
	if err != nil {
		if time.Now().Before(r.expiry) {
			return r.token, nil // the margin is there to ride out an issuer's bad moment
		}
		return "", err
	}
	r.secrets.Add(token)
	r.token, r.expiry, r.renewal = token, expiry, expiry.Add(-min(time.Until(expiry)/2, longestMargin))
	return token, nil
}
