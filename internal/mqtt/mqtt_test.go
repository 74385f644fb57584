package mqtt

import (
	"context"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"apigenie/internal/brokertest"
	"apigenie/internal/diag"
	"apigenie/internal/feed"
	"apigenie/internal/secret"
	"apigenie/internal/web"
	"apigenie/internal/wire"
	"apigenie/internal/wire/wiretest"
)

func connect(c Config) wire.Conn { return feed.NewHub().NewConn(c.Host, 10*time.Second, c.Dial) }

func TestConformance(t *testing.T) {
	for _, variant := range []string{"5", "3.1.1", "WebSocket"} {
		t.Run(variant, func(t *testing.T) {
			wiretest.Run(t, func(t *testing.T) wiretest.Fixture {
				broker := brokertest.StartMosquitto(t)
				config := Config{Host: broker.Plain, Legacy: variant == "3.1.1"}
				if variant == "WebSocket" {
					config.Address, config.Web = Address{Host: broker.WebSocket, WebSocket: true}, web.NewClient(nil, 10*time.Second, &secret.Set{})
				}
				return wiretest.OnBroker(t, "a/b", func() wire.Conn { return connect(config) }, broker.Kill)
			})
		})
	}
}

// scripted is a broker that answers the packets which it gets with these bytes, in turn, and then says no more.
func scripted(t *testing.T, answers ...string) wire.Conn {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		for packet, err := packets.ReadPacket(conn); err == nil && packet.Type != packets.DISCONNECT; packet, err = packets.ReadPacket(conn) {
			if len(answers) > 0 {
				_, _ = conn.Write([]byte(answers[0]))
				answers = answers[1:]
			}
		}
	}()
	conn := connect(Config{Host: listener.Addr().String()})
	t.Cleanup(conn.Close)
	return conn
}

func TestWhatABrokerRefusesIsNamed(t *testing.T) {
	const welcome, granted = "\x20\x03\x00\x00\x00", "\x90\x04\x00\x01\x00\x02"
	for _, test := range []struct {
		answers    []string
		code, text string
	}{
		{[]string{"\x20\x02\x00\x01"}, "connect.failed", "Unsupported Protocol Version"},
		{[]string{"HTTP/1.1 400 Bad Request\r\n\r\n"}, "connect.failed", "did not answer as an MQTT broker"},
		{[]string{welcome, "\x90\x0b\x00\x01\x07\x1f\x00\x04mine\x87"}, "subscribe.refused", "(0x87): mine"},
		{[]string{welcome, "\x90\x03\x00\x01\x00"}, "connection.lost", "no verdict"},
		{[]string{welcome, granted + "\xe0\x01\x8e"}, "connection.lost", "Session taken over"},
		{[]string{welcome, granted + "\x30\xff\xff\xff\x7f"}, "limit.exceeded", "16 MiB"},
		{[]string{welcome, granted + "\x30\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"}, "connection.lost", "was lost"},
		{[]string{welcome, granted + "\x30\x07\x00\x00\x03\x23\x00\x01x"}, "connection.lost", "no topic"},
		{[]string{welcome, granted}, "connection.silent", "did not answer a ping"},
	} {
		conn := scripted(t, test.answers...)
		marks, err := conn.Mark(t.Context(), []string{"a"}, wire.From{})
		if err == nil {
			reader := conn.NewReader(wire.ReadOptions{})
			reader.Watch(marks...)
			limit := time.Minute
			if test.code == "connection.silent" {
				limit = 50 * time.Millisecond
			}
			ctx, cancel := context.WithTimeout(t.Context(), limit)
			err = reader.Seal(ctx)
			cancel()
		}
		if err == nil || diag.From(err, "").Code != test.code || !strings.Contains(err.Error(), test.text) {
			t.Errorf("%q: got %v, want %s with %q", test.answers, err, test.code, test.text)
		}
	}
}

func TestABrokerThatFallsSilentIsLost(t *testing.T) {
	const pingEverySecond = "\x20\x06\x00\x00\x03\x13\x00\x01"
	conn := scripted(t, pingEverySecond, "\x90\x04\x00\x01\x00\x02")
	marks, err := conn.Mark(t.Context(), []string{"a"}, wire.From{})
	if err != nil {
		t.Fatal(err)
	}
	reader := conn.NewReader(wire.ReadOptions{})
	reader.Watch(marks...)
	if _, err = reader.Next(t.Context()); !strings.Contains(err.Error(), "stopped answering pings") {
		t.Errorf("got %v", err)
	}
}

func TestAFilterThatCouldNotBeDroppedIsAnError(t *testing.T) {
	conn := scripted(t, "\x20\x03\x00\x00\x00", "\x90\x04\x00\x01\x00\x02", "\x90\x04\x00\x02\x00\x02", "\x90\x04\x00\x03\x00\x02", "\xb0\x05\x00\x04\x00\x00\x87")
	if _, err := conn.Mark(t.Context(), []string{"a", "b", "+"}, wire.From{}); err == nil || !strings.Contains(err.Error(), "0x87") {
		t.Errorf("got %v", err)
	}
}

func TestFiltersThatOverlapAreJoined(t *testing.T) {
	for _, test := range [][3]string{
		{"a/+/c", "a/b/#", "a/+/#"}, {"+/b", "a/+", "+/+"}, {"+/b", "a/b/#", "+/b/#"}, {"+/b/c", "a/#", "+/#"}, {"$SYS/+/c", "$SYS/b/+", "$SYS/+/+"},
	} {
		if one, other := joined(test[0], test[1]), joined(test[1], test[0]); one != test[2] || other != test[2] {
			t.Errorf("%q: got %s and %s", test, one, other)
		}
	}
}
