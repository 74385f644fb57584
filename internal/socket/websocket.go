package socket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/coder/websocket"

	"apigenie/internal/diag"
	"apigenie/internal/feed"
	"apigenie/internal/web"
	"apigenie/internal/wire"
)

// farewell is how long a server gets to answer the closing frame.
const farewell = 250 * time.Millisecond

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// Upgrade makes the handshake, through the same client as an HTTP region.
func (c Config) Upgrade(ctx context.Context) (*websocket.Conn, error) {
	var refused error
	c.Request.Version = web.HTTP1
	client := &http.Client{Transport: roundTripper(func(r *http.Request) (response *http.Response, _ error) {
		response, refused = c.open(ctx, r.Header, http.StatusSwitchingProtocols, "the upgrade to a WebSocket")
		return response, refused
	})}
	conn, _, err := websocket.Dial(ctx, "ws://"+c.Server(), &websocket.DialOptions{HTTPClient: client, Subprotocols: c.Subprotocols}) //nolint:bodyclose // it is the connection
	switch {
	case err != nil:
		return nil, cmp.Or(refused, error(diag.Errorf("connect.failed", "%s made a faulty upgrade to a WebSocket: %v", c.Server(), err)))
	case len(c.Subprotocols) > 0 && conn.Subprotocol() == "":
		_ = conn.CloseNow()
		return nil, diag.Errorf("connect.subprotocol", "%s took none of the subprotocols %s", c.Server(), strings.Join(c.Subprotocols, ", ")).
			WithHint("offer one that it speaks, or none")
	}
	return conn, nil
}

type webSocket struct {
	conn   *websocket.Conn
	buffer *feed.Buffer
	server string
	// over is closed once the buffer has failed.
	over chan struct{}
}

// DialWebSocket is a feed.Dial.
func (c Config) DialWebSocket(ctx context.Context, into *feed.Buffer) (feed.Link, error) {
	conn, err := c.Upgrade(ctx)
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(feed.MaxMessageBytes)
	w := &webSocket{conn: conn, buffer: into, server: c.Server(), over: make(chan struct{})}
	go w.listen(c.Topic)
	return w, nil
}

func (w *webSocket) listen(topic string) {
	defer close(w.over)
	for {
		kind, data, err := w.conn.Read(context.Background())
		if err != nil {
			w.buffer.Fail(w.reason(err))
			return
		}
		m := &wire.Message{Topic: topic, Value: data}
		if kind == websocket.MessageBinary {
			m.AddBuiltin(wire.Frame, "binary")
		}
		m.AddBuiltin(wire.Subprotocol, w.conn.Subprotocol())
		w.buffer.Add(m)
	}
}

func (w *webSocket) reason(err error) *diag.Finding {
	closed, isClosed := errors.AsType[websocket.CloseError](err)
	said := strings.TrimSpace(fmt.Sprintf("code %d %s", int(closed.Code), closed.Reason))
	switch {
	case errors.Is(err, websocket.ErrMessageTooBig):
		return feed.TooLarge("a message from " + w.server)
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return feed.Lost(w.server, "it ended without a closing frame")
	case !isClosed:
		return feed.Lost(w.server, err)
	case closed.Code == websocket.StatusNormalClosure || closed.Code == websocket.StatusNoStatusRcvd:
		return diag.Errorf(feed.CodeEnded, "%s closed the connection with %s", w.server, said)
	case closed.Code == websocket.StatusMessageTooBig:
		return feed.Lost(w.server, "the server found a message too large, and closed it with "+said)
	default:
		return feed.Lost(w.server, "the server closed it with "+said)
	}
}

// Subscribe has nothing to ask for: all that the server sends is for us, and none of it is ours.
func (*webSocket) Subscribe(context.Context, string, bool) (bool, error) { return true, nil }

func (*webSocket) Hears(string) (bool, bool) { return false, false }

func (w *webSocket) Publish(ctx context.Context, m *wire.Message) (func(context.Context) error, error) {
	kind := websocket.MessageText
	switch frame, isText := m.Builtin(wire.Frame), utf8.Valid(m.Value); {
	case frame == "text" && !isText:
		return nil, diag.Errorf("send.refused", "a text frame must hold UTF-8").WithHint("write frame: binary, or leave the header out")
	case frame == "binary" || !isText:
		kind = websocket.MessageBinary
	}
	return nil, w.settle(ctx, w.conn.Write(ctx, kind, m.Value))
}

// Sync relies on the pong being read in its turn, after the messages that came before it.
func (w *webSocket) Sync(ctx context.Context) error { return w.settle(ctx, w.conn.Ping(ctx)) }

// settle prefers the reason that the reader finds to that of a write which failed.
func (w *webSocket) settle(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	select {
	case <-w.over:
	case <-ctx.Done():
	}
	return cmp.Or(ctx.Err(), w.buffer.Err())
}

func (w *webSocket) Close() {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		_ = w.conn.Close(websocket.StatusNormalClosure, "")
	}()
	select {
	case <-closed:
	case <-time.After(farewell):
	}
}
