package auth

import (
	"crypto/x509"
	"encoding/pem"
	"regexp"
	"strings"

	"github.com/youmark/pkcs8"

	"apigenie/internal/diag"
)

const pemBegin = "-----BEGIN "

func (s *store) addPEM(text string) error {
	// PEM in a properties file or a variable has often lost its line breaks.
	markers := regexp.MustCompile(`\s*(-----(?:BEGIN|END) [A-Z0-9 ]+-----)\s*`)
	rest := []byte(markers.ReplaceAllString(text, "\n$1\n"))
	var refused error
	for range strings.Count(text, pemBegin) {
		var block *pem.Block
		switch block, rest = pem.Decode(rest); {
		case block == nil:
			return s.damaged("a PEM block is cut short or is not Base64")
		case block.Type == "CERTIFICATE":
			if err := s.addCertificate(block.Bytes); err != nil {
				refused = err
			}
		case strings.HasSuffix(block.Type, "PRIVATE KEY") && !s.certificatesOnly:
			if err := s.addPEMKey(block); err != nil {
				return err
			}
		}
	}
	// One certificate that Go refuses must not spoil a whole bundle.
	if refused != nil && len(s.certificates) == 0 {
		return s.damaged(refused.Error())
	}
	return nil
}

func (s *store) addPEMKey(block *pem.Block) error {
	legacy := block.Headers["DEK-Info"] != ""
	switch {
	case !legacy && block.Type != "ENCRYPTED PRIVATE KEY":
		if s.addKey(block.Bytes) != nil {
			return s.unknownKeyType()
		}
	case s.keyPassword == "":
		return s.wrongKeyPassword()
	case legacy:
		der, err := x509.DecryptPEMBlock(block, []byte(s.keyPassword)) //nolint:staticcheck // weak, but such keys are in use
		// A wrong password can pass the format's only check, its padding.
		if err != nil || s.addKey(der) != nil {
			return s.wrongKeyPassword()
		}
	default:
		key, err := pkcs8.ParsePKCS8PrivateKey(block.Bytes, []byte(s.keyPassword))
		if says(err, "incorrect password") {
			return s.wrongKeyPassword()
		} else if err != nil {
			return diag.Errorf("tls.store.unsupported", "the key in %s is encrypted in a way that is not supported (%v)", s.name, err).
				WithHint("encrypt it again with: openssl pkcs8 -topk8 -v2 aes-256-cbc")
		}
		s.keys = append(s.keys, key)
	}
	return nil
}
