package web

import (
	"crypto/md5"
	"crypto/rand"
	"fmt"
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
	if strings.EqualFold(algorithm, "MD5-sess") { // the library lacks it, but takes its first hash ready made
		login := md5.Sum([]byte(d.User + ":" + challenge.Realm + ":" + d.Password))
		options.A1, challenge.Algorithm = fmt.Sprintf("%x", md5.Sum(fmt.Appendf(nil, "%x:%s:%s", login, challenge.Nonce, options.Cnonce))), "MD5"
	}
	credentials, err := digest.Digest(challenge, options)
	if err != nil {
		return "", err
	}
	credentials.Algorithm = algorithm
	return credentials.String(), nil
}
