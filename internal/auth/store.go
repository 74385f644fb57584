package auth

import (
	"bytes"
	"crypto"
	"crypto/sha1"
	"crypto/x509"
	"errors"
	"slices"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"golang.org/x/text/encoding/charmap"
	"software.sslmate.com/src/go-pkcs12"

	"apigenie/internal/diag"
)

// store is the certificates and keys of one file, whatever its format.
type store struct {
	name                  string
	password, keyPassword string
	certificatesOnly      bool // keys are left locked, so their password is not needed

	certificates []*x509.Certificate
	keys         []crypto.PrivateKey
}

const (
	jksMagic   = "\xfe\xed\xfe\xed"
	jceksMagic = "\xce\xce\xce\xce"
	// derSequence opens a PKCS#12 store, and a certificate or key in DER.
	derSequence = "\x30"
)

// load reads the file at path, or else the inline text.
func (s *store) load(read diag.ReadFunc, path, inline string) error {
	data := []byte(inline)
	if path != "" {
		var err error
		if data, err = read(path); err != nil {
			return diag.Errorf("file.unreadable", "%v", err).WithHint("name one PEM, PKCS#12 or JKS file")
		}
	}
	if text, err := diag.NewSource(s.name, data); err == nil && strings.Contains(text.Text, pemBegin) {
		return s.addPEM(text.Text)
	}
	switch {
	case bytes.HasPrefix(data, []byte(jksMagic)):
		return s.addJKS(data)
	case bytes.HasPrefix(data, []byte(jceksMagic)):
		return s.unsupported("it is a JCEKS store")
	case bytes.HasPrefix(data, []byte(derSequence)):
		if s.addCertificate(data) == nil || s.addKey(data) == nil {
			return nil
		}
		return s.addPKCS12(data)
	case bytes.Contains(data, []byte(pemBegin)): // with comments in some other encoding
		return s.addPEM(string(data))
	}
	return diag.Errorf("tls.store.invalid", "%s is not PEM, PKCS#12 or JKS", s.name).
		WithHint("check that it is the right file, and decode it if it is in Base64")
}

func (s *store) addCertificate(der []byte) error {
	certificate, err := x509.ParseCertificate(der)
	if err == nil {
		s.certificates = append(s.certificates, certificate)
	}
	return err
}

func (s *store) addKey(der []byte) error {
	key, err := x509.ParsePKCS8PrivateKey(der)
	if err != nil {
		key, err = x509.ParsePKCS1PrivateKey(der)
	}
	if err != nil {
		key, err = x509.ParseECPrivateKey(der)
	}
	if err == nil {
		s.keys = append(s.keys, key)
	}
	return err
}

func (s *store) addPKCS12(data []byte) error {
	key, leaf, others, err := pkcs12.DecodeChain(data, s.password)
	switch {
	case err == nil:
		s.keys, s.certificates = append(s.keys, key), append([]*x509.Certificate{leaf}, others...)
		return nil
	case errors.Is(err, pkcs12.ErrIncorrectPassword):
		return s.wrongPassword()
	case says(err, "no MAC in data") && s.password != "":
		s.password = "" // a store without protection opens with any password in Java
		return s.addPKCS12(data)
	case says(err, "private key missing"):
		if s.certificates, err = pkcs12.DecodeTrustStore(data, s.password); err != nil && s.certificatesOnly {
			return s.unsupported("its certificates are not marked as trusted, as keytool marks them")
		}
		return nil
	case says(err, "exactly one key bag"):
		return s.unsupported("it holds several keys")
	case says(err, "shrouded key bag"):
		return s.unsupported("its key does not open with the store's password")
	}
	if _, ok := errors.AsType[pkcs12.NotImplementedError](err); ok {
		return s.unsupported(err.Error())
	}
	return s.damaged("it is not a whole PKCS#12 store, certificate or key")
}

func (s *store) addJKS(data []byte) error {
	jks := keystore.New(keystore.WithOrderedAliases(), keystore.WithCaseExactAliases())
	if s.password == "" && s.certificatesOnly { // like Java, read a trust store unchecked when it is given no password
		data = signedWithoutPassword(data)
	}
	if err := jks.Load(bytes.NewReader(data), jksPassword(s.password)); says(err, "invalid digest") {
		return s.wrongPassword()
	} else if err != nil {
		return s.damaged(err.Error())
	}
	var locked error
	for _, alias := range jks.Aliases() {
		certificates, _ := jks.GetPrivateKeyEntryCertificateChain(alias)
		if trusted, err := jks.GetTrustedCertificateEntry(alias); err == nil {
			certificates = append(certificates, trusted.Certificate)
		}
		for _, certificate := range certificates {
			_ = s.addCertificate(certificate.Content) // one that Go refuses must not spoil a whole bundle
		}
		if s.certificatesOnly || !jks.IsPrivateKeyEntry(alias) {
			continue
		}
		if entry, err := jks.GetPrivateKeyEntry(alias, jksPassword(s.keyPassword)); err != nil {
			locked = s.wrongKeyPassword()
		} else if s.addKey(entry.PrivateKey) != nil {
			locked = s.unknownKeyType()
		}
	}
	if len(s.keys) > 0 {
		return nil
	}
	return locked
}

// signedWithoutPassword replaces the digest that ends a JKS file, since the library cannot be told to skip it.
func signedWithoutPassword(data []byte) []byte {
	entries := data[:max(len(data)-sha1.Size, 0)]
	digest := sha1.Sum(slices.Concat([]byte("Mighty Aphrodite"), entries)) // the format's fixed salt
	return slices.Concat(entries, digest[:])
}

// jksPassword gives one byte for each character, which the library widens to Java's UTF-16.
func jksPassword(password string) []byte {
	encoded, err := charmap.ISO8859_1.NewEncoder().Bytes([]byte(password))
	if err != nil {
		return []byte(password)
	}
	return encoded
}

// says tells apart the errors that the libraries export no value for.
func says(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }

func (s *store) wrongPassword() error {
	if s.password == "" {
		return diag.Errorf("tls.store.password", "%s needs a password", s.name).WithHint("give the store's password")
	}
	return diag.Errorf("tls.store.password", "the password of the store %s is wrong", s.name).WithHint("try it with: keytool -list -keystore %s", s.name)
}

func (s *store) wrongKeyPassword() error {
	if s.keyPassword == "" {
		return diag.Errorf("tls.key.password", "the key in %s is encrypted", s.name).WithHint("give the key's password")
	}
	return diag.Errorf("tls.key.password", "the password of the key in %s is wrong", s.name).
		WithHint("give the key's own password, which may differ from a store's")
}

func (s *store) unknownKeyType() error {
	return diag.Errorf("tls.store.unsupported", "the key in %s is not an RSA, ECDSA or Ed25519 key", s.name).WithHint("have a certificate issued for one of those")
}

func (s *store) unsupported(reason string) error {
	return diag.Errorf("tls.store.unsupported", "%s cannot be used: %s", s.name, reason).
		WithHint("export what is needed with keytool -importkeystore, or as PEM with openssl pkcs12")
}

func (s *store) damaged(reason string) error {
	return diag.Errorf("tls.store.invalid", "%s is damaged: %s", s.name, reason).WithHint("copy or export it again")
}
