package regions

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"apigenie/asyncapi"
	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/feed"
	"apigenie/internal/socket"
	"apigenie/internal/web"
	"apigenie/internal/wire"
	"apigenie/parser"
)

// socketSettings is the request that opens a WebSocket or a stream of events.
type socketSettings struct {
	request              *httpRegion
	subprotocols, events *setting[[]string]
	// restless holds the written text of the headers that differ each time they are filled in, and under "" the URL's.
	restless map[string]string
	// continues is whether a region above sends to the same address, and so opens the connection that this one reads.
	continues bool
}

// sockets is the connection that a file has open to each address, by its socketKey.
type sockets map[string]*feed.Conn

func (s sockets) close() {
	for key, conn := range s {
		conn.Close()
		delete(s, key)
	}
}

// compileSocket also gives the region its topic, which is the address's path.
func (c *compilation) compileSocket(x *exchangeRegion, request *parser.Request, own headers, others []parser.Header, written directives) {
	handshake := *request
	handshake.Headers, handshake.Parts = others, nil
	if last := len(others) - 1; last >= 0 && others[last].Name.IsZero() && strings.HasPrefix(others[last].Value.Text(), "{{") {
		c.report(diag.Errorf("header.unknown", "this could be a header or a message").At(others[last].Value).WithHint("write name: value, or put a blank line before the message"))
	}
	s := &socketSettings{request: c.compileHTTP(&handshake, written), restless: map[string]string{}}
	s.subprotocols, s.events = c.names(own["subprotocol"]), c.names(own["event"])
	note := func(name string, t *expr.Template) {
		if n := c.needsOf(t, c.region.index, nil); strings.Contains(t.Span.Text(), "{{$") && !n.assigned && len(n.responses) == 0 {
			s.restless[name] = t.Span.Text()
		}
	}
	note("", s.request.url.template)
	for _, h := range s.request.headers {
		if h.name != nil && h.name.literal != nil && h.value != nil {
			note(strings.ToLower(*h.name.literal), h.value.template)
		}
	}
	s.continues = slices.ContainsFunc(c.plan.Regions, func(above *Region) bool {
		return above.Method == request.Method && !above.StandIn && above.exchange.parts > 0 && above.exchange.socket.request.url.span().Text() == s.request.url.span().Text()
	})
	x.socket, x.topic = s, &setting[string]{template: s.request.url.template, code: "url.invalid", parse: func(text string) (string, error) {
		address, err := s.request.parseURL(text)
		return topicOfURL(address), err
	}}
}

func (c *compilation) names(values []diag.Span) *setting[[]string] {
	if len(values) == 0 {
		return nil
	}
	return settingOf(c, c.list(values), "header.value.invalid", func(text string) ([]string, error) {
		names := strings.Split(text, ",")
		for i, name := range names {
			if names[i] = strings.TrimSpace(name); names[i] == "" {
				return nil, mistake("header.value.invalid", "write names with commas between, or remove the header", "a name is missing here")
			}
		}
		return names, nil
	})
}

func topicOfURL(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return asyncapi.SocketTopic(parsed.Path)
}

// upgradeURL is the HTTP address at which a WebSocket's handshake is made.
func upgradeURL(text string, secure bool) string {
	scheme, rest, hasScheme := strings.Cut(text, "://")
	switch scheme = strings.ToLower(scheme); {
	case scheme == "ws" && hasScheme:
		return "http://" + rest
	case scheme == "wss" && hasScheme:
		return "https://" + rest
	case secure && (!hasScheme || strings.Contains(scheme, "/")):
		return "https://" + text
	}
	return text
}

// opensItsOwn reports whether a region starts a new connection in its turn. One that sends does, as in other tools,
// unless a @from has it go on with the file's. One that only reads goes on with the file's, unless it says @from now.
func (r *Region) opensItsOwn() bool {
	x := r.exchange
	if x.from == nil {
		return x.parts > 0 || r.StandIn
	}
	return x.parts == 0 && x.from.before == nil
}

// socketKey tells connections apart by what the file writes. Cookies change too often to count.
func (s *socketSettings) socketKey(method string, call *httpCall, config socket.Config) string {
	key := fmt.Sprintf("%s %q %q %q", method, cmp.Or(s.restless[""], call.URL), config.Topic, config.Subprotocols)
	for _, h := range call.shown {
		key += fmt.Sprintf(" %q %q", h.Name, cmp.Or(s.restless[strings.ToLower(h.Name)], h.Value))
	}
	return key
}

func (f *fileRun) openSocket(ctx context.Context, region *Region, scope *expr.Scope, inTurn bool) (*endpoint, error) {
	x, r := region.exchange, &resolver{scope: scope}
	call, err := f.session.renderHTTP(ctx, &Region{http: x.socket.request}, scope, f.cookies, nil)
	if err != nil {
		return nil, err
	}
	config := socket.Config{Client: f.session.web, Request: call.Request, Topic: topicOfURL(call.URL), Subprotocols: resolve(r, x.socket.subprotocols, nil)}
	e, dial := &endpoint{url: call.URL, headers: call.shown, acks: wire.AcksNone, handshake: call}, config.DialEvents
	if x.protocol == asyncapi.WebSocket {
		e.url, dial = "ws"+call.URL[len("http"):], config.DialWebSocket
	}
	key := x.socket.socketKey(region.Method, call, config)
	conn := f.sockets[key]
	if isOwn := inTurn && region.opensItsOwn(); isOwn || conn == nil {
		earlier := conn
		conn = feed.NewHub().NewConn(config.Server(), cmp.Or(call.ConnectTimeout, f.session.ConnectTimeout), dial)
		if isOwn && region.StandIn {
			e.release = conn.Close
		} else if f.sockets[key] = conn; earlier != nil && !f.isHeard(earlier) {
			earlier.Close()
		}
	}
	e.conn, e.confirm = conn, conn.Sync
	return e, r.err
}

// isHeard reports whether a stand-in listens on a connection, and then leaves it to close that.
func (f *fileRun) isHeard(conn *feed.Conn) bool {
	i := slices.IndexFunc(f.standIns, func(s *standIn) bool { return s.conn == wire.Conn(conn) })
	if i >= 0 {
		f.standIns[i].release = conn.Close
	}
	return i >= 0
}

// markOpening connects, and marks the start of the connection, where a server may already have spoken.
func (c *conversation) markOpening(ctx context.Context) ([]wire.Mark, error) {
	return []wire.Mark{{Topic: c.topic}}, c.conn.Prepare(ctx, c.topic)
}

// checkHandshake holds the request that opens a WebSocket to the contract, and reports whether it may be sent.
func (c *conversation) checkHandshake() bool {
	if c.plan.protocol != asyncapi.WebSocket || c.region.Contract == nil || !c.plan.invalid.IsZero() {
		return true
	}
	address, _ := url.Parse(c.handshake.URL) // web.ParseURL has accepted it
	findings := c.region.Contract.CheckHandshake(c.topic, c.query(c.topic, c.produces), address.Query(), c.handshake.Header)
	c.result.Fail(findings.At(c.region.span)...)
	return len(findings) == 0
}

// parseSocketURL is for the request of a WS region.
func parseSocketURL(text string, secure, asWritten bool) (string, error) {
	address, err := web.ParseURL(upgradeURL(text, secure), asWritten)
	if err != nil {
		return "", diag.Errorf("url.invalid", "%s is not a WebSocket's address", text).WithHint("for example: ws://localhost:8080/chat, or wss://")
	}
	return address, nil
}
