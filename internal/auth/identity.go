package auth

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"slices"
	"time"

	"apigenie/internal/diag"
)

// identities pairs each key with its certificate. Of several, the handshake takes one whose authority the server accepts.
func (t TLS) identities(read diag.ReadFunc) ([]tls.Certificate, error) {
	if t.CertPath == "" && t.CertPEM == "" {
		return nil, diag.Errorf("tls.certificate.missing", "a client key is given without its certificate").WithHint("name the certificate too")
	}
	password, keyPassword := cmp.Or(t.StorePassword, t.KeyPassword), cmp.Or(t.KeyPassword, t.StorePassword)
	keyApart := t.KeyPath != "" || t.KeyPEM != ""
	held := &store{name: cmp.Or(t.CertPath, "the inline client certificate"), password: password, keyPassword: keyPassword, certificatesOnly: keyApart}
	if err := held.load(read, t.CertPath, t.CertPEM); err != nil {
		return nil, err
	}
	keys := held
	if keyApart {
		keys = &store{name: cmp.Or(t.KeyPath, "the inline client key"), password: password, keyPassword: keyPassword}
		if err := keys.load(read, t.KeyPath, t.KeyPEM); err != nil {
			return nil, err
		}
	}
	if len(keys.keys) == 0 {
		return nil, diag.Errorf("tls.key.missing", "%s holds no private key", keys.name).
			WithHint("name the key store rather than the trust store, or name the key's own file too")
	}
	if len(held.certificates) == 0 {
		return nil, diag.Errorf("tls.certificate.missing", "%s holds no certificate", held.name).WithHint("name the file with the client's certificate")
	}

	var identities []tls.Certificate
	problem := diag.Errorf("tls.key.mismatch", "the key in %s does not belong to a certificate in %s", keys.name, held.name).
		WithHint("use the key that the certificate was issued for")
	for _, key := range keys.keys {
		for _, leaf := range held.certificates {
			if !belongs(key, leaf) {
				continue
			}
			if outdated := checkDates(leaf, held.name); outdated != nil {
				problem = outdated
				continue
			}
			identities = append(identities, tls.Certificate{Certificate: chain(leaf, held.certificates), PrivateKey: key, Leaf: leaf})
			break
		}
	}
	if len(identities) == 0 {
		return nil, problem
	}
	return identities, nil
}

func belongs(key crypto.PrivateKey, certificate *x509.Certificate) bool {
	signer, signs := key.(crypto.Signer)
	public, known := certificate.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
	return signs && known && public.Equal(signer.Public())
}

// checkDates says here what a server would only answer with "bad certificate".
func checkDates(leaf *x509.Certificate, name string) *diag.Finding {
	const layout = "2006-01-02 15:04 MST"
	switch now := time.Now(); {
	case now.After(leaf.NotAfter):
		return diag.Errorf("tls.certificate.expired", "the client certificate %s in %s expired on %s", leaf.Subject, name, leaf.NotAfter.Format(layout)).
			WithHint("have it renewed")
	case now.Before(leaf.NotBefore):
		return diag.Errorf("tls.certificate.early", "the client certificate %s in %s is not valid until %s", leaf.Subject, name, leaf.NotBefore.Format(layout)).
			WithHint("check this computer's clock")
	}
	return nil
}

// chain follows the issuers from leaf, since a store keeps certificates in any order and among unrelated ones.
func chain(leaf *x509.Certificate, others []*x509.Certificate) [][]byte {
	encoded, remaining := [][]byte{leaf.Raw}, slices.Clone(others)
	for child := leaf; !bytes.Equal(child.RawIssuer, child.RawSubject); {
		i := slices.IndexFunc(remaining, func(c *x509.Certificate) bool {
			sameKey := len(child.AuthorityKeyId) == 0 || len(c.SubjectKeyId) == 0 || bytes.Equal(child.AuthorityKeyId, c.SubjectKeyId)
			return sameKey && bytes.Equal(c.RawSubject, child.RawIssuer)
		})
		if i < 0 {
			break
		}
		child = remaining[i]
		encoded, remaining = append(encoded, child.Raw), slices.Delete(remaining, i, i+1)
	}
	return encoded
}
