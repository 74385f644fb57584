// Package kafka is the Kafka transport. It uses sarama's Broker calls directly: the high-level consumer adds a fixed
// delay to every subscription, and the client's retries hide the cause of a failure for seconds.
package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/IBM/sarama"
	"github.com/rcrowley/go-metrics"

	"apigenie/internal/diag"
)

// The SASL mechanisms.
const (
	Plain       = "PLAIN"
	ScramSHA256 = "SCRAM-SHA-256"
	ScramSHA512 = "SCRAM-SHA-512"
	OAuthBearer = "OAUTHBEARER"
	// MSKIAM is OAUTHBEARER with a token that AWS credentials sign.
	MSKIAM = "AWS_MSK_IAM"
)

// Address is where a cluster is first reached.
type Address struct {
	Bootstrap []string // host:port
	Secure    bool
}

// ParseAddress reads kafka://host[:9092], kafkas://host[:9093] or host:port. Commas separate several servers.
func ParseAddress(text string) (Address, error) {
	invalid := func(format string, args ...any) error {
		return diag.Errorf("url.invalid", format, args...).WithHint("for example: kafka://localhost:9092, or kafkas://a:9093,b:9093 for TLS")
	}
	var address Address
	for server := range strings.SplitSeq(text, ",") {
		server = strings.TrimSuffix(strings.TrimSpace(server), "/")
		if scheme, rest, ok := strings.Cut(server, "://"); ok {
			secure := strings.EqualFold(scheme, "kafkas")
			if !secure && !strings.EqualFold(scheme, "kafka") {
				return Address{}, invalid("%s:// is not a Kafka scheme", scheme)
			}
			if len(address.Bootstrap) > 0 && secure != address.Secure {
				return Address{}, invalid("the servers mix kafka:// and kafkas://")
			}
			address.Secure, server = secure, rest
		}
		if strings.Contains(server, "@") {
			return Address{}, invalid("credentials go in the username and password headers, not in the address")
		}
		if strings.ContainsAny(server, "/?# \t") {
			return Address{}, invalid("a Kafka address is only host:port; the topic goes in a header")
		}
		if !strings.Contains(server, ":") || strings.HasSuffix(server, "]") {
			server += map[bool]string{false: ":9092", true: ":9093"}[address.Secure]
		}
		host, port, err := net.SplitHostPort(server)
		if number, _ := strconv.ParseUint(port, 10, 64); err != nil || host == "" || number == 0 || number > 65535 {
			return Address{}, invalid("%q is not host:port", server)
		}
		address.Bootstrap = append(address.Bootstrap, server)
	}
	return address, nil
}

// CheckTopic refuses a name that no broker would accept.
func CheckTopic(name string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	if name == "" || name == "." || name == ".." || len(name) > 249 || strings.Trim(name, allowed) != "" {
		return diag.Errorf("topic.invalid", "%q is not a topic's name", name).WithHint("Kafka allows up to 249 letters, digits, dots, _ and -")
	}
	return nil
}

// Credentials are a SASL identity. The zero value is none.
type Credentials struct {
	Mechanism, Username, Password string
	// Token supplies a token for each login, and again when the broker's session is about to end.
	Token      func(context.Context) (string, error)
	Extensions map[string]string
}

// Config is how to reach one cluster.
type Config struct {
	Address
	Credentials
	ClientID string
	// TLS applies to a secure address; nil verifies against the system's roots.
	TLS *tls.Config
	// ConnectTimeout bounds making one connection, with its handshakes.
	ConnectTimeout time.Duration

	scram func() sarama.SCRAMClient
}

// sarama has only process-wide switches for these.
var configureSarama = sync.OnceFunc(func() {
	metrics.UseNilMetrics = true
	sarama.MaxDecompressedBatchSize = 256 << 20
})

// The versions of the requests, which Kafka 2.8 has. sarama lowers them to what an older broker offers.
const (
	metadataVersion = 10
	offsetsVersion  = 4
	produceVersion  = 8
	// From 11 on, a broker that is no longer the leader answers from its own copy of the log, however short that is.
	fetchVersion = 10
)

func (c Config) saramaConfig(conn net.Conn) *sarama.Config {
	config := sarama.NewConfig()
	// The version only bounds the requests that sarama lets us make.
	config.ClientID, config.Version = cmp.Or(c.ClientID, "apigenie"), sarama.V3_7_0_0
	config.Net.Proxy.Enable, config.Net.Proxy.Dialer = true, dialed{conn}
	// Contexts set the deadlines, by closing the socket.
	config.Net.ReadTimeout, config.Net.WriteTimeout = 24*time.Hour, 24*time.Hour
	if c.Mechanism != "" {
		sasl := &config.Net.SASL
		sasl.Enable, sasl.Version, sasl.Mechanism = true, sarama.SASLHandshakeV1, sarama.SASLMechanism(c.Mechanism)
		if sasl.User, sasl.Password, sasl.SCRAMClientGeneratorFunc = c.Username, c.Password, c.scram; c.Token != nil {
			sasl.Mechanism, sasl.TokenProvider = sarama.SASLTypeOAuth, tokenProvider{c}
		}
	}
	return config
}

type tokenProvider struct{ config Config }

func (p tokenProvider) Token() (*sarama.AccessToken, error) {
	ctx, cancel := context.WithTimeout(context.Background(), p.config.ConnectTimeout)
	defer cancel()
	token, err := p.config.Token(ctx)
	return &sarama.AccessToken{Token: token, Extensions: p.config.Extensions}, err
}

// dialed hands sarama a socket that we keep, so that closing it cancels whatever sarama is waiting for.
type dialed struct{ conn net.Conn }

func (d dialed) Dial(string, string) (net.Conn, error) { return d.conn, nil }
