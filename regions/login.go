package regions

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"path/filepath"
	"strings"

	"apigenie/internal/auth"
	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/web"
	"apigenie/parser"
)

// CertPasswordVariable names the environment variable that unlocks a client certificate.
const CertPasswordVariable = "APIGENIE_CLIENT_CERT_PASSWORD"

// loginSpelling is what the way an Authorization header is written tells of its value.
type loginSpelling int

const (
	anySpelling loginSpelling = iota
	spaced                    // Basic {{user}} {{password}}, where a colon is the password's
	verbatim                  // it comes from a response, and so is no instruction to log in
)

// login is an Authorization header that asks for more than to be sent. At most one field is set.
type login struct {
	basic  string
	digest *web.Digest
	aws    *web.AWS
	oauth  *oauthLogin
}

// compileLogin reports what is already wrong with known, the header's value if it has one yet.
func (c *compilation) compileLogin(header *expr.Template, known string) loginSpelling {
	pieces, _ := parser.Template(header.Span)
	outline := ""
	for _, piece := range pieces {
		outline += cmp.Or(piece.Literal, "_")
	}
	spelling := anySpelling
	switch {
	case strings.HasPrefix(outline, "_") && len(c.needsOf(header, c.region.index, nil).responses) > 0:
		return verbatim
	case len(strings.Fields(outline)) > 2 && !strings.Contains(outline, ":"):
		spelling = spaced
	}
	if known != "" {
		if _, err := parseLogin(known, spelling, c.Secrets.Add); err != nil {
			c.report(diag.From(err, "auth.invalid").At(header.Span))
		}
	}
	return spelling
}

// parseLogin reads the header's value, and tells addSecret of the secrets in it.
func parseLogin(text string, spelling loginSpelling, addSecret func(string)) (l login, err error) {
	scheme, rest, _ := strings.Cut(text, " ")
	rest = strings.TrimSpace(rest)
	switch scheme = strings.ToLower(scheme); {
	case spelling == verbatim:
	case scheme == "basic" || scheme == "digest" && !strings.Contains(rest, `="`):
		user, password, found := strings.Cut(rest, ":")
		if spelling == spaced || !found {
			user, password, found = strings.Cut(rest, " ")
			password, found = strings.TrimSpace(password), found || spelling == spaced
		}
		if addSecret(password); found && scheme == "basic" {
			l.basic = "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
		} else if found {
			l.digest = &web.Digest{User: user, Password: password}
		} else if scheme == "digest" {
			err = mistake("auth.invalid", "write Digest user password", "Digest needs a user and a password")
		}
	case scheme == "aws" && (strings.Contains(rest, " ") || !strings.Contains(rest, ":")): // AWS id:signature is ready made
		if l.aws, err = parseAWS(rest); err == nil {
			addSecret(l.aws.Secret)
			addSecret(l.aws.Token)
		}
	case scheme == "oauth2" || scheme == "openid":
		l.oauth, err = parseOAuth(rest)
	case scheme == "ntlm" && strings.ContainsAny(rest, ": "), scheme == "cognito":
		err = diag.Unsupported(strings.ToUpper(scheme) + " authentication").WithHint("Basic, Digest, Bearer, AWS and OAuth 2 are")
	}
	return l, err
}

func parseAWS(text string) (*web.AWS, error) {
	keys := &web.AWS{}
	words := strings.Fields(text)
	if len(words) < 2 || !readLabelled(words[2:], map[string]*string{"token": &keys.Token, "region": &keys.Region, "service": &keys.Service}) {
		return nil, mistake("auth.invalid", "write AWS keyId secretKey, and then any of token:… region:… service:…", "these are not AWS credentials")
	}
	keys.KeyID, keys.Secret = words[0], words[1]
	return keys, nil
}

// readLabelled fills fields from words such as region:eu-west-1, where a space may follow the colon.
func readLabelled(words []string, fields map[string]*string) bool {
	var open *string
	for _, word := range words {
		label, text, hasLabel := strings.Cut(word, ":")
		switch field := fields[strings.ToLower(label)]; {
		case hasLabel && field != nil:
			*field, open = text, field
		case open != nil && *open == "":
			*open = word
		default:
			return false
		}
	}
	return true
}

// logIn returns the Authorization header to send, unless the transport has to work it out.
func (r *rendering) logIn(ctx context.Context, spelling loginSpelling, text string) (header string, send bool, err error) {
	l, err := parseLogin(text, spelling, r.scope.Secrets().Add)
	if r.call.Digest, r.call.AWS = l.digest, l.aws; err != nil || l.digest != nil || l.aws != nil {
		return "", false, err
	}
	if l.oauth != nil {
		token, err := r.session.oauthToken(ctx, l.oauth, r.scope)
		return "Bearer " + token, true, err
	}
	return cmp.Or(l.basic, text), true, nil
}

// parseIdentity reads httpyac's ClientCert: cert: ./a.crt key: ./a.key, or pfx: ./a.p12 passphrase: x.
func parseIdentity(text, dir string) (identity auth.TLS, ok bool) {
	fields := map[string]*string{"cert": &identity.CertPath, "pfx": &identity.CertPath, "key": &identity.KeyPath, "passphrase": &identity.StorePassword}
	if !readLabelled(strings.Fields(text), fields) || identity.CertPath == "" {
		return identity, false
	}
	if identity.CertPath = resolvePath(dir, identity.CertPath); identity.KeyPath != "" {
		identity.KeyPath = resolvePath(dir, identity.KeyPath)
	}
	return identity, true
}

// applySSLConfiguration follows JetBrains' settings in the environment, whose paths start from the file that holds them.
func (s *Session) applySSLConfiguration(call *httpCall, scope *expr.Scope) error {
	definition := scope.Variables().Environment["SSLConfiguration"]
	v, err := definition.Inner(scope)
	if v == nil || err != nil {
		return err
	}
	settings := asObject(v)
	path := func(key string) string {
		written, _ := settings.Get(key)
		if file := member(settings, key); file != nil {
			written, _ = file.Get("path")
		}
		if text, _ := written.(string); text != "" {
			return resolvePath(filepath.Dir(definition.Origin), text)
		}
		return ""
	}
	if verify, _ := settings.Get("verifyHostCertificate"); verify == false {
		call.Insecure = true
	}
	if identity := (auth.TLS{CertPath: path("clientCertificate"), KeyPath: path("clientCertificateKey")}); identity.CertPath != "" {
		identity.StorePassword, _ = scope.Getenv(CertPasswordVariable)
		call.TLS, err = s.identity(identity)
	}
	return err
}

// identity is the session's TLS settings with another client certificate.
func (s *Session) identity(identity auth.TLS) (*tls.Config, error) {
	s.Secrets.Add(identity.StorePassword)
	return s.identities.get(identity, func() (*tls.Config, error) { return identity.Apply(s.TLS, diag.ReadFile) })
}
