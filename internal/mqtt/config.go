// Package mqtt is the MQTT transport, for versions 5 and 3.1.1. It is one session over Eclipse Paho's two packet
// codecs. Their clients hand messages over on another goroutine than acknowledgements, so with them nothing could
// tell when all that the broker had sent has been seen.
package mqtt

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"math"
	"net"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/coder/websocket"

	"apigenie/internal/diag"
	"apigenie/internal/socket"
	"apigenie/internal/web"
	"apigenie/internal/wire"
)

// Address is where a broker is.
type Address struct {
	Host              string // with its port
	Secure, WebSocket bool
	// Path, with any query, is for a WebSocket.
	Path               string
	Username, Password string
}

// ParseAddress reads a broker's URL. Secure is what an address without a scheme is.
func ParseAddress(text string, secure bool) (Address, error) {
	if !strings.Contains(text, "://") && secure {
		text = "mqtts://" + text
	} else if !strings.Contains(text, "://") {
		text = "mqtt://" + text
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" {
		return Address{}, badAddress("this is not a broker's address")
	}
	a, port := Address{Username: parsed.User.Username()}, "1883"
	a.Password, _ = parsed.User.Password()
	switch parsed.Scheme {
	case "mqtt", "tcp":
	case "mqtts", "ssl", "tls":
		a.Secure, port = true, "8883"
	case "ws":
		a.WebSocket, port = true, "80"
	case "wss":
		a.WebSocket, a.Secure, port = true, true, "443"
	default:
		return Address{}, badAddress("MQTT does not go over " + parsed.Scheme + "://")
	}
	if a.Host = net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), port)); a.WebSocket {
		a.Path = parsed.RequestURI()
	} else if parsed.RequestURI() != "/" || parsed.Fragment != "" {
		return Address{}, diag.Errorf("url.invalid", "a broker's address has no path or query").WithHint("put the topic in a topic: header")
	}
	return a, nil
}

func badAddress(problem string) error {
	return diag.Errorf("url.invalid", "%s", problem).WithHint("write mqtt://localhost:1883, or mqtts://, ws:// or wss://")
}

// String leaves out the credentials.
func (a Address) String() string { return a.url("mqtt", "ws") }

func (a Address) url(direct, upgraded string) string {
	scheme := direct
	if a.WebSocket {
		scheme = upgraded
	}
	if a.Secure {
		scheme += "s"
	}
	return scheme + "://" + a.Host + a.Path
}

// Config is all that a connection is made with.
type Config struct {
	Address
	// Legacy is version 3.1.1.
	Legacy bool
	// ClientID is random if it is empty.
	ClientID string
	// KeepAlive is in seconds.
	KeepAlive uint16
	TLS       *tls.Config
	// Web makes the handshake of a WebSocket.
	Web *web.Client
}

func (c Config) connect(ctx context.Context) (net.Conn, error) {
	if c.WebSocket {
		request := web.Request{URL: c.url("", "http"), TLS: c.TLS}
		upgraded, err := socket.Config{Client: c.Web, Request: request, Subprotocols: []string{"mqtt"}}.Upgrade(ctx)
		if err != nil {
			return nil, err
		}
		return abrupt{websocket.NetConn(context.WithoutCancel(ctx), upgraded, websocket.MessageBinary), upgraded}, nil
	}
	conn, err := (&net.Dialer{}).DialContext(ctx, "tcp", c.Host)
	if err != nil {
		return nil, wire.ConnectError(c.Host, err)
	}
	if conn = withQuickAcks(conn); !c.Secure {
		return conn, nil
	}
	config := cmp.Or(c.TLS, &tls.Config{}).Clone()
	config.ServerName, _, _ = net.SplitHostPort(c.Host)
	secured := tls.Client(conn, config)
	if err = secured.HandshakeContext(ctx); err == nil {
		return secured, nil
	}
	_ = conn.Close()
	if _, isPlain := errors.AsType[tls.RecordHeaderError](err); isPlain || isHangUp(err) {
		return nil, diag.Errorf("connect.scheme", "%s did not answer in TLS", c.Host).WithHint("if that port is a plain one, write mqtt://")
	}
	return nil, wire.ConnectError(c.Host, err)
}

// abrupt closes without waiting for the WebSocket's handshake. MQTT has a farewell of its own.
type abrupt struct {
	net.Conn
	upgraded *websocket.Conn
}

func (a abrupt) Close() error { return a.upgraded.CloseNow() }

// CheckTopic refuses a name that cannot be published to.
func CheckTopic(topic string) error {
	if wire.IsFilter(topic) {
		return diag.Errorf("topic.invalid", "nothing can be published to %q, which holds a wildcard", topic).WithHint("+ and # are for subscribe")
	}
	return CheckFilter(topic)
}

// CheckFilter refuses a filter that cannot be subscribed to.
func CheckFilter(filter string) error {
	switch {
	case filter == "":
		return diag.Errorf("topic.invalid", "a topic needs a name")
	case !isString(filter):
		return diag.Errorf("topic.invalid", "a topic must be UTF-8 text of at most %d bytes", math.MaxUint16)
	case strings.HasPrefix(filter, "$share/"):
		return diag.Unsupported("a shared subscription").WithHint("subscribe to the topic itself, which takes no message from the group")
	}
	levels := strings.Split(filter, "/")
	for i, level := range levels {
		if wire.IsFilter(level) && (len(level) > 1 || level == "#" && i < len(levels)-1) {
			return diag.Errorf("topic.invalid", "%q is not a topic filter", filter).WithHint("+ stands for one whole level, and # for all the rest, as in shop/+/orders/#")
		}
	}
	return nil
}

// isString reports whether text can be one of the protocol's strings.
func isString(text string) bool {
	return len(text) <= math.MaxUint16 && utf8.ValidString(text) && !strings.Contains(text, "\x00")
}
