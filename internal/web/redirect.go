package web

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"apigenie/internal/diag"
	"apigenie/internal/secret"
)

const (
	maxRedirects   = 20
	seeTheRedirect = "add # @no-redirect to get the redirect itself"
)

func isRedirect(status int) bool {
	return status >= http.StatusMovedPermanently && status <= http.StatusSeeOther || status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
}

// redirect turns r into the request that follows a redirect, as a browser would. Credentials that it drops stay dropped.
func (r *Request) redirect(from *url.URL, status int, location string, secrets *secret.Set) error {
	to, err := from.Parse(escape(location, ""))
	if err != nil || !isHTTP(to) {
		return diag.Errorf("http.redirect", "%s redirects to %s, which is not an HTTP address", from.Host, location).WithHint(seeTheRedirect)
	}
	r.URL, r.Header = to.String(), maps.Clone(r.Header)
	if status == http.StatusSeeOther && r.Method != http.MethodHead || status < http.StatusSeeOther && r.Method == http.MethodPost {
		r.Method, r.Body = http.MethodGet, nil
		maps.DeleteFunc(r.Header, func(name string, _ []string) bool {
			return strings.HasPrefix(name, "Content-") || name == "Transfer-Encoding"
		})
	}
	if isSameServer(from, to) {
		return nil
	}
	holdsSecret := func(text string) bool { return secrets.Mask(text) != text }
	if holdsSecret(string(r.Body)) {
		return diag.Errorf("http.redirect", "%s redirects to %s, and the body holds a secret, so it was not sent there", from.Host, to.Scheme+"://"+to.Host).
			WithHint("write that address if it is to be trusted, or %s", seeTheRedirect)
	}
	r.Digest, r.AWS, r.anonymous = nil, nil, true
	maps.DeleteFunc(r.Header, func(name string, values []string) bool {
		return name == "Host" || mayBeCredential(name) || slices.ContainsFunc(values, holdsSecret)
	})
	return nil
}

// isSameServer allows a move from HTTP up to HTTPS on the usual ports. Another port may be another party's.
func isSameServer(from, to *url.URL) bool {
	port := func(u *url.URL) string {
		return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	if !strings.EqualFold(from.Hostname(), to.Hostname()) {
		return false
	}
	return from.Scheme == to.Scheme && port(from) == port(to) || to.Scheme == "https" && port(from) == "80" && port(to) == "443"
}

// mayBeCredential casts a wider net than masking does, since a header that is dropped in error does little harm.
func mayBeCredential(name string) bool {
	words := []string{"auth", "key", "token", "secret", "session", "signature", "credential", "pass"}
	name = strings.ToLower(name)
	return secret.IsName(name) || slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
}
