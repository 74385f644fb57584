package auth

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

// jks holds the root as trusted, and each party's key.
func (p pki) jks(password, keyPassword string, parties ...*party) string {
	entry := func(p *party) keystore.Certificate { return keystore.Certificate{Type: "X509", Content: p.cert.Raw} }
	jks, encoded := keystore.New(), new(bytes.Buffer)
	err := jks.SetTrustedCertificateEntry("root", keystore.TrustedCertificateEntry{Certificate: entry(p.root)})
	for _, party := range parties {
		key := keystore.PrivateKeyEntry{PrivateKey: party.keyDER(), CertificateChain: []keystore.Certificate{entry(party), entry(p.intermediate)}}
		err = errors.Join(err, jks.SetPrivateKeyEntry(party.cert.Subject.CommonName, key, []byte(keyPassword)))
	}
	return must(encoded, errors.Join(err, jks.Store(encoded, []byte(password)))).String()
}

func (p pki) files() files {
	chain, roots := p.alice.certPEM()+p.intermediate.certPEM(), []*x509.Certificate{p.root.cert}
	return files{
		"ca.pem": p.root.certPEM(), "ca.der": string(p.root.cert.Raw), "alice.pem": chain, "alice.key": p.alice.keyPEM(),
		"alice.der":     string(p.alice.keyDER()),
		"shuffled.pem":  p.intermediate.certPEM() + p.alice.keyPEM() + p.server.certPEM() + p.alice.certPEM(),
		"windows.pem":   "\uFEFF" + strings.ReplaceAll(chain+p.alice.keyPEM(), "\n", "\r\n"),
		"encrypted.key": pemText("ENCRYPTED PRIVATE KEY", must(pkcs8.MarshalPrivateKey(p.alice.key, []byte("key-s3cret"), nil))),
		"alice.p12":     string(must(pkcs12.Modern.Encode(p.alice.key, p.alice.cert, append(roots, p.intermediate.cert), "store-s3cret"))),
		"trust.p12":     string(must(pkcs12.Modern.EncodeTrustStore(roots, "trust-s3cret"))),
		"open.p12":      string(must(pkcs12.Passwordless.EncodeTrustStore(roots, ""))),
		"alice.jks":     p.jks("store-s3cret", "key-s3cret", p.alice),
		"two.jks":       p.jks("store-s3cret", "store-s3cret", current(nil, "a stranger"), p.alice),
		"trust.jks":     p.jks("trust-s3cret", ""),
	}
}

func TestOneIdentityInEveryFormat(t *testing.T) {
	p := newPKI()
	f := p.files()
	oneLine := func(name, gap string) string { return strings.ReplaceAll(f[name], "\n", gap) }
	for name, settings := range map[string]TLS{
		"PEM":                     {CAPath: "ca.pem", CertPath: "alice.pem", KeyPath: "alice.key"},
		"DER":                     {CAPath: "ca.der", CertPath: "alice.pem", KeyPath: "alice.der"},
		"PEM in any order":        {CAPath: "ca.pem", CertPath: "shuffled.pem"},
		"PEM saved on Windows":    {CAPath: "ca.pem", CertPath: "windows.pem"},
		"PEM without line breaks": {CAPEM: oneLine("ca.pem", ""), CertPEM: oneLine("alice.pem", " "), KeyPEM: oneLine("alice.key", " ")},
		"encrypted key":           {CAPath: "ca.pem", CertPath: "alice.pem", KeyPath: "encrypted.key", KeyPassword: "key-s3cret"},
		"PKCS#12":                 {CAPath: "trust.p12", CAPassword: "trust-s3cret", CertPath: "alice.p12", StorePassword: "store-s3cret"},
		"PKCS#12 as both stores":  {CAPath: "alice.p12", CAPassword: "store-s3cret", CertPath: "alice.p12", KeyPassword: "store-s3cret"},
		"unprotected trust store": {CAPath: "open.p12", CAPassword: "changeit", CertPath: "shuffled.pem"},
		"JKS":                     {CAPath: "trust.jks", CAPassword: "trust-s3cret", CertPath: "alice.jks", StorePassword: "store-s3cret", KeyPassword: "key-s3cret"},
		"JKS with two keys":       {CAPath: "trust.jks", CertPath: "two.jks", StorePassword: "store-s3cret"},
	} {
		t.Run(name, func(t *testing.T) { p.wantAlice(t, settings, f.read) })
	}
}

func TestMistakesAreNamed(t *testing.T) {
	p := newPKI()
	f := p.files()
	day := func(year int) time.Time { return time.Date(year, 3, 4, 5, 6, 0, 0, time.UTC) }
	old, early := issue(p.root, "old", day(2019), day(2020)), issue(p.root, "early", day(2120), day(2121))
	f["cut.p12"], f["cut.jks"], f["cut.pem"] = f["alice.p12"][:200], f["alice.jks"][:200], f["ca.pem"][:200]
	f["notes.txt"], f["store.jceks"] = "hello", jceksMagic
	for _, c := range []struct {
		settings      TLS
		code, mention string
	}{
		{TLS{CertPath: "alice.p12", StorePassword: "wrong-s3cret"}, "tls.store.password", "alice.p12 is wrong"},
		{TLS{CertPath: "alice.jks", StorePassword: "wrong-s3cret"}, "tls.store.password", "alice.jks is wrong"},
		{TLS{CertPath: "alice.jks"}, "tls.store.password", "needs a password"},
		{TLS{CAPath: "trust.p12"}, "tls.store.password", "needs a password"},
		{TLS{CAPath: "trust.jks", CAPassword: "wrong-s3cret"}, "tls.store.password", "trust.jks"},
		{TLS{CertPath: "alice.jks", StorePassword: "store-s3cret"}, "tls.key.password", "alice.jks"},
		{TLS{CertPath: "alice.pem", KeyPath: "encrypted.key", KeyPassword: "wrong-s3cret"}, "tls.key.password", "encrypted.key is wrong"},
		{TLS{CertPath: "alice.pem", KeyPath: "encrypted.key"}, "tls.key.password", "is encrypted"},
		{TLS{CertPEM: old.certPEM(), KeyPEM: old.keyPEM()}, "tls.certificate.expired", "2020-03-04 05:06 UTC"},
		{TLS{CertPEM: early.certPEM(), KeyPEM: early.keyPEM()}, "tls.certificate.early", "2120-03-04"},
		{TLS{CertPath: "alice.pem", KeyPEM: old.keyPEM()}, "tls.key.mismatch", "alice.pem"},
		{TLS{CertPath: "alice.pem"}, "tls.key.missing", "alice.pem"},
		{TLS{CertPath: "trust.p12", StorePassword: "trust-s3cret"}, "tls.key.missing", "trust.p12"},
		{TLS{CertPath: "trust.jks", StorePassword: "trust-s3cret"}, "tls.key.missing", "trust.jks"},
		{TLS{KeyPath: "alice.key"}, "tls.certificate.missing", "without its certificate"},
		{TLS{CertPath: "alice.key"}, "tls.certificate.missing", "alice.key"},
		{TLS{CAPath: "alice.key"}, "tls.certificate.missing", "alice.key"},
		{TLS{CertPath: "cut.p12"}, "tls.store.invalid", "damaged"},
		{TLS{CertPath: "cut.jks"}, "tls.store.invalid", "damaged"},
		{TLS{CAPath: "cut.pem"}, "tls.store.invalid", "damaged"},
		{TLS{CAPath: "notes.txt"}, "tls.store.invalid", "not PEM"},
		{TLS{CAPath: "store.jceks"}, "tls.store.unsupported", "JCEKS"},
		{TLS{CAPath: "absent.pem"}, "file.unreadable", "absent.pem"},
	} {
		t.Run(c.code+" "+c.mention, func(t *testing.T) {
			_, err := c.settings.Apply(nil, f.read)
			wantFinding(t, err, c.code, c.mention)
		})
	}
}

func TestServerVerification(t *testing.T) {
	p := newPKI()
	root, stranger := p.root.certPEM(), current(nil, "other CA").certPEM()
	for name, c := range map[string]struct {
		settings TLS
		trusted  bool
	}{
		"another name":                    {TLS{CAPEM: root}, false},
		"name skipped":                    {TLS{CAPEM: root, SkipHostname: true}, true},
		"name skipped, another authority": {TLS{CAPEM: stranger, SkipHostname: true}, false},
		"name skipped, system's roots":    {TLS{SkipHostname: true}, false},
		"insecure":                        {TLS{CAPEM: stranger, SkipHostname: true, Insecure: true}, true},
	} {
		c.settings.CertPath = "shuffled.pem"
		_, err := p.whoAmI(t, must(c.settings.Apply(nil, p.files().read)), "other.test")
		if _, unverified := errors.AsType[*tls.CertificateVerificationError](err); c.trusted && err != nil || !c.trusted && !unverified {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestApplyBuildsOnBaseWithoutChangingIt(t *testing.T) {
	p := newPKI()
	base := must(TLS{CAPath: "ca.pem", CertPath: "shuffled.pem"}.Apply(nil, p.files().read))
	before := base.RootCAs.Clone()
	config := must(TLS{CAPEM: current(nil, "other CA").certPEM(), SkipHostname: true, MinVersion: tls.VersionTLS13}.Apply(base, nil))
	if name, err := p.whoAmI(t, config, "other.test"); name != "alice" || config.MinVersion != tls.VersionTLS13 {
		t.Errorf("the server saw %q, %v; the lowest version is %x", name, err, config.MinVersion)
	}
	if !base.RootCAs.Equal(before) || base.InsecureSkipVerify {
		t.Error("the base was changed")
	}
}
