package brokertest

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Mosquitto is a broker of one test's own. The addresses are host:port.
type Mosquitto struct {
	Plain, TLS, WebSocket string
	// Login takes ann with the password ann-secret-1, who may use only the topics under ann/.
	Login string
	// Mutual wants Certificate from the client too.
	Mutual string
	// Certificate is the path of a PEM file with the broker's own certificate and its key.
	Certificate string
	// Kill ends the broker at once.
	Kill func()
}

// MosquittoPacketLimit is the broker's max_packet_size.
const MosquittoPacketLimit = 100_000

// StartMosquitto skips the test if Mosquitto is not installed.
func StartMosquitto(tb testing.TB) Mosquitto {
	tb.Helper()
	if _, err := exec.LookPath("mosquitto"); err != nil {
		tb.Skip("needs Mosquitto")
	}
	dir := tb.TempDir()
	file := func(name, text string) string {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			tb.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	m := Mosquitto{Certificate: file("broker.pem", selfSigned(tb))}
	passwords := file("passwords", "ann:ann-secret-1\n")
	if out, err := exec.Command("mosquitto_passwd", "-U", passwords).CombinedOutput(); err != nil {
		tb.Fatalf("%v\n%s", err, out)
	}
	const open = "allow_anonymous true\n"
	secure := open + fmt.Sprintf("cafile %s\ncertfile %[1]s\nkeyfile %[1]s\n", m.Certificate)
	var log strings.Builder
	for range 5 { // another test may take a port first
		config := fmt.Sprintf("per_listener_settings true\nuser root\nset_tcp_nodelay true\nmax_queued_messages 0\nmax_packet_size %d\n", MosquittoPacketLimit)
		for address, settings := range map[*string]string{
			&m.Plain: open, &m.TLS: secure, &m.Mutual: secure + "require_certificate true\n", &m.WebSocket: open + "protocol websockets\nsocket_domain ipv4\n",
			&m.Login: fmt.Sprintf("password_file %s\nacl_file %s\n", passwords, file("acl", "user ann\ntopic readwrite ann/#\n")),
		} {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				tb.Fatal(err)
			}
			*address = listener.Addr().String()
			config += fmt.Sprintf("listener %d 127.0.0.1\n%s", listener.Addr().(*net.TCPAddr).Port, settings)
			_ = listener.Close()
		}
		broker := exec.Command("mosquitto", "-c", file("mosquitto.conf", config))
		output, _ := broker.StderrPipe()
		if err := broker.Start(); err != nil {
			tb.Fatal(err)
		}
		m.Kill = func() { _, _ = broker.Process.Kill(), broker.Wait() }
		for lines := bufio.NewScanner(output); lines.Scan(); fmt.Fprintln(&log, lines.Text()) {
			if strings.HasSuffix(lines.Text(), " running") {
				go func() { _, _ = io.Copy(io.Discard, output) }()
				tb.Cleanup(m.Kill)
				return m
			}
		}
		m.Kill()
	}
	tb.Fatalf("Mosquitto did not start:\n%s", &log)
	return m
}

func selfSigned(tb testing.TB) string {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true}
	template.Subject.CommonName = "mosquitto"
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		tb.Fatal(err)
	}
	private, _ := x509.MarshalPKCS8PrivateKey(key)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})) + string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
}
