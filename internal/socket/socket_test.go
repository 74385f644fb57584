package socket

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/coder/websocket"

	"apigenie/internal/feed"
	"apigenie/internal/secret"
	"apigenie/internal/web"
	"apigenie/internal/wire"
	"apigenie/internal/wire/wiretest"
)

// serve is the fixture of a server that takes one connection. Its handler says how to emit.
func serve(t *testing.T, dial func(Config, context.Context, *feed.Buffer) (feed.Link, error), handle func(http.ResponseWriter, *http.Request, chan<- func(string))) wiretest.Fixture {
	emitters, accepted := make(chan func(string), 1), make(chan net.Conn, 1)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, emitters) }))
	server.Config.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
		accepted <- c
		return ctx
	}
	server.Start()
	t.Cleanup(server.Close)
	config := Config{Client: web.NewClient(nil, 10*time.Second, &secret.Set{}), Request: web.Request{URL: server.URL}, Topic: "/"}
	emitter := sync.OnceValue(func() func(string) { return <-emitters })
	return wiretest.Fixture{
		Conn:  feed.NewHub().NewConn(config.Server(), 10*time.Second, func(ctx context.Context, into *feed.Buffer) (feed.Link, error) { return dial(config, ctx, into) }),
		Topic: "/", Emit: func(value string) { emitter()(value) }, Break: func() { (<-accepted).Close() },
	}
}

func TestWebSocketConformance(t *testing.T) {
	wiretest.Run(t, func(t *testing.T) wiretest.Fixture {
		var answers atomic.Bool
		f := serve(t, Config.DialWebSocket, func(w http.ResponseWriter, r *http.Request, emitters chan<- func(string)) {
			conn, err := websocket.Accept(w, r, nil)
			if err != nil {
				return
			}
			emit := func(value string) { _ = conn.Write(t.Context(), websocket.MessageText, []byte(value)) }
			emitters <- emit
			for _, data, err := conn.Read(t.Context()); err == nil; _, data, err = conn.Read(t.Context()) {
				if answers.Load() {
					emit("re " + string(data))
				}
			}
		})
		f.Answer = func() { answers.Store(true) }
		return f
	})
}

func TestEventsConformance(t *testing.T) {
	wiretest.Run(t, func(t *testing.T) wiretest.Fixture {
		return serve(t, Config.DialEvents, func(w http.ResponseWriter, r *http.Request, emitters chan<- func(string)) {
			w.Header().Set("Content-Type", eventStream)
			w.(http.Flusher).Flush()
			values := make(chan string)
			for emitters <- func(value string) { values <- value }; ; w.(http.Flusher).Flush() {
				select {
				case value := <-values:
					fmt.Fprintf(w, "data: %s\n\n", value)
				case <-r.Context().Done():
					return
				}
			}
		})
	})
}

func TestReadEvents(t *testing.T) {
	const stream = "\ufeffdata: a\n\n: comment\nretry: 5\n\nevent: lost\n\nid: 7\nevent: tick\ndata:b\ndata\ndata:  c\n\ndata:\n\nid\nid: \x00\ndata: d: e\n\n"
	const want = `message  "a";tick 7 "b\n\n c";message 7 "";message  "d: e";`
	for _, ending := range []string{"\n", "\r\n", "\r"} {
		text := strings.ReplaceAll(stream, "\n", ending)
		for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			got := ""
			err := readEvents(r, "/", func(m *wire.Message) {
				got += fmt.Sprintf("%s %s %q;", m.Builtin(wire.EventName), m.Builtin(wire.EventID), m.Value)
			})
			if err != nil || got != want {
				t.Errorf("with %q: got %s, %v", ending, got, err)
			}
		}
	}
	long := "data: " + string(bytes.Repeat([]byte("x"), 1<<20))
	for _, bad := range []string{"data: cut", "data: cut\n", "event: cut\n", strings.Repeat(long+"\n", 17) + "\n", strings.Repeat(long, 17) + "\n\n"} {
		if err := readEvents(strings.NewReader(bad), "/", func(*wire.Message) { t.Error("got an event") }); err == nil {
			t.Errorf("%.20q is accepted", bad)
		}
	}
}

func TestOnlyTheStartOfARefusalIsShown(t *testing.T) {
	if got := opening("<h1>Bad\n  gateway</h1> " + strings.Repeat("x", 1<<20)); got != "<h1>Bad gateway</h1> …" {
		t.Errorf("got %.100q", got)
	}
}
