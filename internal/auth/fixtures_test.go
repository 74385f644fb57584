package auth

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"apigenie/internal/diag"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// party is a certificate with its key.
type party struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// issue makes an authority if the name ends in "CA". A nil issuer makes it self-signed.
func issue(issuer *party, name string, from, until time.Time) *party {
	p := &party{key: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
	p.cert = &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{"broker.test"}, NotBefore: from, NotAfter: until,
		BasicConstraintsValid: true, IsCA: strings.HasSuffix(name, "CA"),
	}
	if issuer == nil {
		issuer = p
	}
	p.cert = must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, p.cert, issuer.cert, &p.key.PublicKey, issuer.key))))
	return p
}

func current(issuer *party, name string) *party {
	return issue(issuer, name, time.Now().Add(-time.Hour), time.Now().Add(time.Hour))
}

func pemText(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func (p *party) certPEM() string { return pemText("CERTIFICATE", p.cert.Raw) }
func (p *party) keyDER() []byte  { return must(x509.MarshalPKCS8PrivateKey(p.key)) }
func (p *party) keyPEM() string  { return pemText("PRIVATE KEY", p.keyDER()) }

// pki has a server and a client that are both behind an intermediate, so each must send its chain.
type pki struct{ root, intermediate, server, alice *party }

func newPKI() pki {
	root := current(nil, "root CA")
	intermediate := current(root, "team CA")
	return pki{root, intermediate, current(intermediate, "server"), current(intermediate, "alice")}
}

// whoAmI connects to a server that demands a client certificate, and returns the name that the server saw.
func (p pki) whoAmI(t *testing.T, client *tls.Config, serverName string) (string, error) {
	t.Helper()
	roots := x509.NewCertPool()
	roots.AddCert(p.root.cert)
	listener := must(tls.Listen("tcp", "127.0.0.1:0", &tls.Config{
		ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: roots,
		Certificates: []tls.Certificate{{Certificate: [][]byte{p.server.cert.Raw, p.intermediate.cert.Raw}, PrivateKey: p.server.key}},
	}))
	done := make(chan struct{})
	defer func() { _ = listener.Close(); <-done }()
	go func() {
		defer close(done)
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		if secured := conn.(*tls.Conn); secured.Handshake() == nil {
			fmt.Fprint(conn, secured.ConnectionState().PeerCertificates[0].Subject.CommonName)
		}
	}()
	client.ServerName = serverName
	conn, err := tls.DialWithDialer(&net.Dialer{Timeout: 10 * time.Second}, "tcp", listener.Addr().String(), client)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	name, err := io.ReadAll(conn)
	return string(name), err
}

func (p pki) wantAlice(t *testing.T, settings TLS, read diag.ReadFunc) {
	t.Helper()
	config, err := settings.Apply(nil, read)
	if err != nil {
		t.Fatal(err)
	}
	if name, err := p.whoAmI(t, config, "broker.test"); name != "alice" || err != nil {
		t.Errorf("the server saw %q, %v", name, err)
	}
}

type files map[string]string

func (f files) read(path string) ([]byte, error) {
	text, ok := f[path]
	if !ok {
		return nil, &os.PathError{Op: "open", Path: path, Err: os.ErrNotExist}
	}
	return []byte(text), nil
}

// wantFinding also checks that it has a hint, and none of the secrets, which in these tests all hold "s3cret".
func wantFinding(t *testing.T, err error, code string, mentions ...string) {
	t.Helper()
	finding, ok := errors.AsType[*diag.Finding](err)
	if !ok {
		t.Fatalf("got %v, want the finding %s", err, code)
	}
	text := fmt.Sprint(finding.Message, finding.Details, finding.Hint)
	if finding.Code != code || finding.Hint == "" || strings.Contains(text, "s3cret") {
		t.Errorf("got %s: %s; want %s with a hint and no secret", finding.Code, text, code)
	}
	for _, mention := range mentions {
		if !strings.Contains(text, mention) {
			t.Errorf("%q does not mention %q", text, mention)
		}
	}
}
