package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// A handshake that has failed, or has stalled for probeAfter, is examined for the wrong scheme. A broker answers that
// at once, but on a busy machine or from far away it may need all of probeLimit.
const (
	probeAfter = 400 * time.Millisecond
	probeLimit = 3 * time.Second
)

// connection is one socket to a broker, used by one request at a time.
type connection struct {
	address string
	socket  *socket
	broker  *sarama.Broker
	used    time.Time // last
}

// socket notes whether the peer has said anything, which tells a refused login from a peer that is not Kafka.
type socket struct {
	net.Conn
	spoke atomic.Bool
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	// Kafka's answers start with their length, which is small at first. A TLS alert or HTTP does not start with 0.
	if n > 0 && p[0] == 0 {
		s.spoke.Store(true)
	}
	return n, err
}

func (c *connection) close() {
	_ = c.socket.Close()
	_ = c.broker.Close()
}

func (c *Cluster) connect(parent context.Context, address string) (*connection, error) {
	ctx, cancel := context.WithTimeout(parent, c.config.ConnectTimeout)
	defer cancel()
	if c.config.Token != nil { // fetched here, where it can be cancelled, sarama then finds it at hand
		if _, err := c.config.Token(ctx); err != nil {
			return nil, err
		}
	}
	conn, err := c.dial(ctx, address)
	if err != nil {
		return nil, err
	}
	opened, err := handshake(ctx, address, conn, c.config)
	if err != nil {
		return nil, c.explainHandshake(ctx, opened, err)
	}
	return opened, nil
}

func (c *Cluster) dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, wire.ConnectError(address, err)
	}
	if !c.config.Secure {
		return conn, nil
	}
	config := &tls.Config{}
	if c.config.TLS != nil {
		config = c.config.TLS.Clone()
	}
	config.ServerName, _, _ = net.SplitHostPort(address)
	secured := tls.Client(conn, config)
	// A plain listener may take the TLS greeting for the start of a huge request, and wait for the rest.
	plain := make(chan bool, 1)
	probe := time.AfterFunc(probeAfter, func() {
		found := speaksPlainKafka(ctx, address)
		if plain <- found; found {
			_ = conn.Close()
		}
	})
	err = secured.HandshakeContext(ctx)
	early := probe.Stop()
	if err == nil {
		return secured, nil
	}
	_ = conn.Close()
	if _, unverified := errors.AsType[*tls.CertificateVerificationError](err); !unverified && (early && speaksPlainKafka(ctx, address) || !early && <-plain) {
		return nil, diag.Errorf("connect.scheme", "%s does not use TLS, but the address says kafkas://", address).
			WithHint("write kafka://, or use the port of the broker's TLS listener")
	}
	return nil, wire.ConnectError(address, err)
}

// handshake agrees on versions and logs in. On an error the connection is closed.
func handshake(ctx context.Context, address string, conn net.Conn, settings Config) (*connection, error) {
	opened := &connection{address: address, socket: &socket{Conn: conn}, broker: sarama.NewBroker(address)}
	config := settings.saramaConfig(opened.socket)
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err := opened.broker.Open(config)
	if err == nil {
		_, err = opened.broker.Connected()
	}
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		opened.close()
	}
	return opened, err
}

// speaksPlainKafka asks for the broker's versions, with no credentials.
func speaksPlainKafka(ctx context.Context, address string) bool {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return false
	}
	opened, err := handshake(ctx, address, conn, Config{})
	opened.close()
	return err == nil
}

// speaksTLS reports whether the peer gets as far as showing a certificate.
func speaksTLS(ctx context.Context, address string) bool {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	shown := errors.New("certificate shown")
	config := &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(tls.ConnectionState) error { return shown }}
	_, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address)
	return errors.Is(err, shown)
}

func (c *Cluster) explainHandshake(ctx context.Context, conn *connection, err error) *diag.Finding {
	address, mechanism := conn.address, c.config.Mechanism
	switch {
	case ctx.Err() != nil:
		return wire.ConnectError(address, ctx.Err())
	case errors.Is(err, sarama.ErrUnsupportedSASLMechanism):
		return diag.Errorf("connect.mechanism", "%s does not offer the SASL mechanism %s", address, mechanism).
			WithHint("set the mechanism header to one of the broker's sasl.enabled.mechanisms")
	case errors.Is(err, sarama.ErrIllegalSASLState), errors.Is(err, sarama.ErrUnsupportedVersion):
		return diag.Errorf("connect.mechanism", "%s does not use SASL, but credentials were given", address).
			WithHint("use the port of the broker's SASL listener, or leave out the credentials, also from the environment")
	case conn.socket.spoke.Load() && c.config.Token != nil:
		return diag.Errorf("connect.auth", "%s refused the token (SASL %s)", address, mechanism).
			WithHint("check that it has not expired, and its issuer, audience, scope and extensions; for IAM, the policy and region")
	case conn.socket.spoke.Load() && mechanism != "":
		return diag.Errorf("connect.auth", "%s refused the username or password (SASL %s)", address, mechanism).
			WithHint("check both, and that the user exists for this mechanism")
	case !c.config.Secure && speaksTLS(ctx, address):
		return diag.Errorf("connect.scheme", "%s uses TLS, but the address says kafka://", address).WithHint("write kafkas://")
	case wire.IsTLSAlert(err):
		return wire.ConnectError(address, err)
	default:
		finding := diag.Errorf("connect.failed", "%s accepted the connection, but did not answer as a Kafka broker does", address)
		finding.Details = []string{err.Error()}
		return finding.WithHint("check the port, and that the broker has finished starting")
	}
}
