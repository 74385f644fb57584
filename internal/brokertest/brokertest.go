// Package brokertest gives tests a Kafka broker: the Apache Kafka that scripts/kafka/kafka.sh started if
// APIGENIE_TEST_KAFKA is set, and otherwise an embedded one with the same listeners and users.
package brokertest

import (
	"crypto/rand"
	"crypto/tls"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kversion"

	"apigenie/kafka/kafkatest"
)

// Admin may do anything, with any mechanism. Guest logs in with PLAIN, and may do only what ACLs allow.
var (
	Admin = kafkatest.User{Name: "alice", Password: "alice-secret"}
	Guest = kafkatest.User{Name: "bob", Password: "bob-secret", Restricted: true}
)

// Broker is the listeners, as host:port. On the embedded broker each is a cluster of its own.
type Broker struct {
	Plain, TLS, SASL, SASLTLS string
	// Mutual wants the certificate client.crt, which lies beside CA with its client.key. Only Apache Kafka has it.
	Mutual string
	// CA is the path of the certificate that the TLS listeners' chains end in.
	CA string
	// Prefix starts the names of this test's topics, since Apache Kafka is shared.
	Prefix string
}

// IsReal reports whether tests run against Apache Kafka.
func IsReal() bool { return os.Getenv("APIGENIE_TEST_KAFKA") != "" }

// IsOld reports whether the broker is, or is limited to, Kafka 2.3.
func IsOld() bool { return os.Getenv("APIGENIE_TEST_KAFKA_OLD") != "" }

// RequireReal skips a test that needs Apache Kafka, and the peers that .ci/run installs along with it.
func RequireReal(tb testing.TB) {
	tb.Helper()
	if !IsReal() {
		tb.Skip("needs Apache Kafka: see scripts/kafka/kafka.sh")
	}
}

// Start returns a broker that lasts until the test ends.
func Start(tb testing.TB) Broker {
	tb.Helper()
	b := Broker{Prefix: "t" + strings.ToLower(rand.Text()[:7])}
	if IsReal() {
		host, port, _ := net.SplitHostPort(os.Getenv("APIGENIE_TEST_KAFKA"))
		first, _ := strconv.Atoi(port)
		for i, listener := range []*string{&b.Plain, &b.TLS, &b.SASL, &b.SASLTLS, &b.Mutual} {
			*listener = net.JoinHostPort(host, strconv.Itoa(first+i))
		}
		b.CA = os.Getenv("APIGENIE_TEST_KAFKA_CA")
		return b
	}
	var secure *tls.Config
	secure, b.CA = ServerTLS(tb)
	users := []kafkatest.User{Admin, Guest}
	b.Plain, b.TLS = Embedded(tb, kafkatest.Options{}).Addr(), Embedded(tb, kafkatest.Options{TLS: secure}).Addr()
	b.SASL, b.SASLTLS = Embedded(tb, kafkatest.Options{Users: users}).Addr(), Embedded(tb, kafkatest.Options{Users: users, TLS: secure}).Addr()
	return b
}

// Embedded starts a cluster for one test, which may stop or disturb it.
func Embedded(tb testing.TB, options kafkatest.Options) *kafkatest.Cluster {
	tb.Helper()
	if IsOld() {
		options.Versions = kversion.V2_3_0()
	}
	cluster, err := kafkatest.Start(options)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(cluster.Close)
	return cluster
}

// ServerTLS returns a server's settings for 127.0.0.1, and the path of its certificate.
func ServerTLS(tb testing.TB) (*tls.Config, string) {
	tb.Helper()
	server := httptest.NewTLSServer(nil) // only for its certificate
	defer server.Close()
	path := filepath.Join(tb.TempDir(), "ca.pem")
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		tb.Fatal(err)
	}
	return &tls.Config{Certificates: server.TLS.Certificates}, path
}

// ClosedPort returns a loopback address at which nothing listens. It is the near end of a connection that lasts as
// long as the test, so no other listener can come to hold it.
func ClosedPort(tb testing.TB) string {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _, _ = conn.Close(), listener.Close() })
	return conn.LocalAddr().String()
}

// FreePort is an address on loopback for another program to listen on.
func FreePort(tb testing.TB) string {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}
