// Package auth turns credentials, as teams keep them, into what a connection needs: TLS settings from PEM, PKCS#12 and
// JKS files, and bearer tokens from OAuth 2 or AWS. Its errors are *diag.Finding, and hold no secret.
package auth

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"

	"apigenie/internal/diag"
)

// TLS is whom a client trusts and who it is. Files are told apart by content. It is comparable, so it can key a cache.
type TLS struct {
	// The authorities to trust: a PEM, DER, PKCS#12 or JKS file, or PEM text.
	CAPath, CAPEM, CAPassword string
	// The client's certificate, or a key store that holds it.
	CertPath, CertPEM string
	// The certificate's key, if it is kept apart.
	KeyPath, KeyPEM string
	// Each of these stands in for the other when that is empty.
	StorePassword, KeyPassword string

	MinVersion   uint16 // 0 for the default, TLS 1.2
	SkipHostname bool   // the chain is still verified
	Insecure     bool
}

// HasStores reports whether any certificate or key is named.
func (t TLS) HasStores() bool {
	return cmp.Or(t.CAPath, t.CAPEM, t.CertPath, t.CertPEM, t.KeyPath, t.KeyPEM) != ""
}

// Apply returns a copy of base, which may be nil, with t on top. Authorities are added to those that base names; if
// it names none they replace the system's, as in Kafka's own clients. It decrypts key stores, so keep the result.
func (t TLS) Apply(base *tls.Config, read diag.ReadFunc) (*tls.Config, error) {
	config := cmp.Or(base, &tls.Config{}).Clone()
	config.MinVersion = max(config.MinVersion, t.MinVersion)
	config.InsecureSkipVerify = config.InsecureSkipVerify || t.Insecure
	if t.CAPath != "" || t.CAPEM != "" {
		roots, err := t.roots(config.RootCAs, read)
		if err != nil {
			return nil, err
		}
		config.RootCAs = roots
	}
	if cmp.Or(t.CertPath, t.CertPEM, t.KeyPath, t.KeyPEM) != "" {
		identities, err := t.identities(read)
		if err != nil {
			return nil, err
		}
		config.Certificates, config.GetClientCertificate = identities, nil
	}
	if t.SkipHostname && !config.InsecureSkipVerify {
		// Go has no switch for the name alone.
		config.InsecureSkipVerify, config.VerifyConnection = true, verifyChain(config.RootCAs, config.VerifyConnection)
	}
	return config, nil
}

func (t TLS) roots(base *x509.CertPool, read diag.ReadFunc) (*x509.CertPool, error) {
	trusted := store{name: cmp.Or(t.CAPath, "the inline CA certificate"), password: t.CAPassword, certificatesOnly: true}
	if err := trusted.load(read, t.CAPath, t.CAPEM); err != nil {
		return nil, err
	}
	if len(trusted.certificates) == 0 {
		return nil, diag.Errorf("tls.certificate.missing", "%s holds no certificate to trust", trusted.name).
			WithHint("name the file with the certificate of the server's authority")
	}
	pool := cmp.Or(base, x509.NewCertPool()).Clone()
	for _, certificate := range trusted.certificates {
		pool.AddCert(certificate)
	}
	return pool, nil
}

func verifyChain(roots *x509.CertPool, next func(tls.ConnectionState) error) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		if _, err := state.PeerCertificates[0].Verify(options); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		if next != nil {
			return next(state)
		}
		return nil
	}
}
