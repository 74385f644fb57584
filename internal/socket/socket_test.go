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

// serve is the fixture of a server that has one stream. Its handler says how to emit.
func serve(t *testing.T, dial func(Config, context.Context, *feed.Buffer) (feed.Link, error), handle func(http.ResponseWriter, *http.Request, chan<- func(string))) wiretest.Fixture {
	emitters, accepted := make(chan func(string), 1), make(chan net.Conn, 1)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			handle(w, r, emitters)
		}
	}))
	server.Config.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
		select {
		case accepted <- c:
		default:
		}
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

func TestAQuietStreamNeedsASignOfLife(t *testing.T) {
	for name, test := range map[string]struct {
		// probed is what the server does about the OPTIONS request.
		probed func(w http.ResponseWriter, comment, hang func())
		alive  bool
	}{
		"a refusal":          {func(w http.ResponseWriter, _, _ func()) { w.WriteHeader(http.StatusNotImplemented) }, true},
		"only a comment":     {func(_ http.ResponseWriter, comment, hang func()) { comment(); hang() }, true},
		"nothing":            {func(_ http.ResponseWriter, _, hang func()) { hang() }, false},
		"a gateway's excuse": {func(w http.ResponseWriter, _, _ func()) { w.WriteHeader(http.StatusGatewayTimeout) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			comments := make(chan string, 1)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodOptions {
					if r.Header["Authorization"] != nil {
						t.Error("the probe has the login")
					}
					test.probed(w, func() { comments <- ":\n" }, func() { <-r.Context().Done() })
					return
				}
				w.Header().Set("Content-Type", eventStream)
				for text := "data: early\n\n"; r.Context().Err() == nil; {
					fmt.Fprint(w, text)
					w.(http.Flusher).Flush()
					select {
					case text = <-comments:
					case <-r.Context().Done():
					}
				}
			}))
			defer server.Close()
			request := web.Request{URL: server.URL, Header: http.Header{"Authorization": {"Bearer t"}}}
			config := Config{Client: web.NewClient(nil, time.Minute, &secret.Set{}), Request: request, Topic: "/"}
			conn := feed.NewHub().NewConn(config.Server(), time.Minute, config.DialEvents)
			defer conn.Close()
			reader := conn.NewReader(wire.ReadOptions{})
			reader.Watch(wire.Mark{Topic: "/"})
			if err := conn.Prepare(t.Context(), "/"); err != nil {
				t.Fatal(err)
			} else if _, err := reader.Next(t.Context()); err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), map[bool]time.Duration{true: time.Minute, false: 100 * time.Millisecond}[test.alive])
			defer cancel()
			if err := reader.Seal(ctx); test.alive != (err == nil) || err != nil && !strings.Contains(err.Error(), "may have hung") {
				t.Errorf("got %v", err)
			}
		})
	}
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
