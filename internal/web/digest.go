package web

import (
	"crypto/md5"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"hash"
	"net/http"
	"strings"

	"github.com/icholy/digest"

	"apigenie/internal/diag"
)

// Digest is a login that answers a server's challenge.
type Digest struct{ User, Password string }

// answer returns the Authorization for the first challenge that it can meet, or "" if the server made none.
func (d *Digest) answer(request *http.Request, challenges http.Header) (string, error) {
	var failure error
	for _, text := range challenges["Www-Authenticate"] {
		if digest.IsDigest(text) {
			answer, err := d.meet(request, text)
			if err == nil {
				return answer, nil
			}
			failure = diag.Errorf("auth.digest", "the challenge of %s cannot be answered: %v", request.URL.Host, err)
		}
	}
	return "", failure
}

func (d *Digest) meet(request *http.Request, text string) (string, error) {
	challenge, err := digest.ParseChallenge(text)
	if err != nil {
		return "", err
	}
	for i, quality := range challenge.QOP {
		challenge.QOP[i] = strings.TrimSpace(quality)
	}
	options := digest.Options{
		Method: request.Method, URI: request.URL.RequestURI(), GetBody: request.GetBody, Username: d.User, Password: d.Password, Cnonce: rand.Text(),
	}
	algorithm := challenge.Algorithm
	base, isSession := strings.CutSuffix(strings.ToUpper(algorithm), "-SESS")
	newHash := map[string]func() hash.Hash{"MD5": md5.New, "SHA-256": sha256.New, "SHA-512-256": sha512.New512_256}[base]
	if isSession && newHash != nil { // the library lacks these, but takes their first hash ready made
		sum := func(parts ...string) string {
			h := newHash()
			h.Write([]byte(strings.Join(parts, ":")))
			return fmt.Sprintf("%x", h.Sum(nil))
		}
		options.A1, challenge.Algorithm = sum(sum(d.User, challenge.Realm, d.Password), challenge.Nonce, options.Cnonce), base
	}
	credentials, err := digest.Digest(challenge, options)
	if err != nil {
		return "", err
	}
	credentials.Algorithm = algorithm
	return credentials.String(), nil
}
