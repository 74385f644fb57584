package auth

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"apigenie/internal/auth/authtest"
	"apigenie/internal/secret"
)

func wantMasked(t *testing.T, secrets *secret.Set, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if masked := secrets.Mask("saw " + text); masked != "saw "+secret.Redacted {
			t.Errorf("not masked: %s", masked)
		}
	}
}

func TestFixedToken(t *testing.T) {
	secrets := new(secret.Set)
	if token := must(FixedToken("Bearer abc.def.ghi\n", secrets).Token(t.Context())); token != "abc.def.ghi" {
		t.Errorf("got %q", token)
	}
	wantMasked(t, secrets, "abc.def.ghi")
}

func TestShortTokensAreRenewedWithTimeToSpare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		expiries := map[string]time.Time{}
		source := newRenewing(new(secret.Set), func(context.Context) (string, time.Time, error) {
			token := fmt.Sprint("token-", len(expiries))
			expiries[token] = time.Now().Add(5 * time.Second)
			return token, expiries[token], nil
		})
		for range 200 {
			if left := time.Until(expiries[must(source.Token(t.Context()))]); left < 2*time.Second {
				t.Fatalf("got a token with %s left", left)
			}
			time.Sleep(100 * time.Millisecond)
		}
		if len(expiries) != 8 {
			t.Errorf("%d tokens in 20 s", len(expiries))
		}
	})
}

func TestFailedRenewalMattersOnlyAfterExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var failure error
		source := newRenewing(new(secret.Set), func(context.Context) (string, time.Time, error) {
			return "first", time.Now().Add(time.Hour), failure
		})
		must(source.Token(t.Context()))
		failure = errors.New("down")
		time.Sleep(59 * time.Minute)
		if token, err := source.Token(t.Context()); token != "first" {
			t.Errorf("before expiry: %v", err)
		}
		time.Sleep(time.Minute)
		if _, err := source.Token(t.Context()); !errors.Is(err, failure) {
			t.Errorf("at expiry: %v", err)
		}
	})
}

func TestWaitingForAnotherFetchCanBeGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := newRenewing(new(secret.Set), func(ctx context.Context) (string, time.Time, error) {
			<-ctx.Done()
			return "", time.Time{}, ctx.Err()
		})
		go func() { _, _ = source.Token(t.Context()) }()
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := source.Token(ctx)
		wantFinding(t, err, "auth.token.timeout")
	})
}

func TestOAuthTokenIsFetchedOnceAndShared(t *testing.T) {
	for _, omit := range []bool{false, true} {
		issuer := &authtest.Issuer{ClientID: "shop", ClientSecret: "s3cret+/%", Lifetime: 9 * time.Second, OmitExpiresIn: omit}
		secrets := new(secret.Set)
		source := must(OAuth{TokenURL: issuer.Start(t), ClientID: "shop", ClientSecret: "s3cret+/%", Scope: "read write", Audience: "kafka"}.Tokens(nil, secrets))
		var users sync.WaitGroup
		for range 10 {
			users.Go(func() { must(source.Token(t.Context())) })
		}
		users.Wait()
		if left := time.Until(source.expiry); issuer.Requests() != 1 || left <= 0 || left > issuer.Lifetime {
			t.Errorf("without expires_in %v: %d requests, %s left", omit, issuer.Requests(), left)
		}
		token := must(source.Token(t.Context()))
		claims := string(must(base64.RawURLEncoding.DecodeString(strings.Split(token, ".")[1])))
		if !strings.Contains(claims, `"scope":"read write"`) || !strings.Contains(claims, `"aud":"kafka"`) {
			t.Errorf("the claims are %s", claims)
		}
		wantMasked(t, secrets, token, "s3cret+/%")
	}
}

func TestOAuthFailuresAreNamed(t *testing.T) {
	fetch := func(address string, config *tls.Config) error {
		source, err := OAuth{TokenURL: address, ClientID: "shop", ClientSecret: "wrong-s3cret"}.Tokens(config, new(secret.Set))
		if err == nil {
			_, err = source.Token(t.Context())
		}
		return err
	}
	address := (&authtest.Issuer{ClientID: "shop", ClientSecret: "right"}).Start(t)
	wantFinding(t, fetch(address+"?key=s3cret", nil), "auth.token.refused", address, "401", "invalid_client")
	wantFinding(t, fetch("login.test/token", nil), "auth.oauth.invalid")

	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/page", http.StatusTemporaryRedirect)
		case "/echo":
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, `{"error": "invalid_scope", "error_description": "not for wrong-s3cret"}`)
		default:
			fmt.Fprint(w, "<html>Sign in</html>")
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	trusting := must(TLS{CAPEM: pemText("CERTIFICATE", server.Certificate().Raw)}.Apply(nil, nil))
	wantFinding(t, fetch(server.URL+"/page", nil), "connect.tls", "the token endpoint")
	wantFinding(t, fetch(server.URL+"/page", trusting), "auth.token.invalid", "access_token")
	wantFinding(t, fetch(server.URL+"/moved", trusting), "auth.token.refused", "307")
	wantFinding(t, fetch(server.URL+"/echo", trusting), "auth.token.refused", "invalid_scope", "not for")
}

func TestParseExtensions(t *testing.T) {
	for text, want := range map[string]map[string]string{
		"":                       {},
		"a = b , Cc=d=e f,":      {"a": "b", "Cc": "d=e f"},
		`pools=one\,two,dir=a\\`: {"pools": "one,two", "dir": `a\`},
	} {
		if got, err := ParseExtensions(text); err != nil || !maps.Equal(got.Map(), want) {
			t.Errorf("%q: got %v, %v", text, got.Map(), err)
		}
	}
	if must(ParseExtensions("a=1,b=2")) != must(ParseExtensions("b=2,a=1")) {
		t.Error("the order makes a difference")
	}
	for _, text := range []string{"s3cret", "a=", "=b", "a1=b", "a_b=c", "auth=s3cret", "a=s3cret-é", "a=b,a=c"} {
		_, err := ParseExtensions(text)
		wantFinding(t, err, "auth.extension.invalid")
	}
}
