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
	// changes is whether a response or a script may yet change the request.
	changes bool
	// opener is the last region above that opens a connection of its own, by an address that is written the same.
	opener *Region
}

// sockets is the connection that a file has open to each address, by its socketKey.
type sockets map[string]*feed.Conn

func (s sockets) close() {
	for key, conn := range s {
		conn.Close()
		delete(s, key)
	}
}

func (s sockets) now() map[wire.Conn]map[int32]int64 {
	offsets := map[wire.Conn]map[int32]int64{}
	for _, conn := range s {
		offsets[conn] = conn.Now()
	}
	return offsets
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
	learnSubprotocols(c.Secrets, resolve(&resolver{scope: c.trial}, s.subprotocols, nil))
	note := func(name string, t *expr.Template) {
		if n := c.needsOf(t, c.region.index, nil); n.assigned || len(n.responses) > 0 {
			s.changes = true
		} else if strings.Contains(t.Span.Text(), "{{$") {
			s.restless[name] = t.Span.Text()
		}
	}
	note("", s.request.url.template)
	for _, h := range s.request.headers {
		if h.name != nil && h.name.literal != nil && h.value != nil {
			note(strings.ToLower(*h.name.literal), h.value.template)
		} else {
			s.changes = true
		}
	}
	for _, above := range c.plan.Regions {
		if above.Method == request.Method && !above.StandIn && above.opensItsOwn() && above.exchange.topic.span().Text() == s.request.url.span().Text() {
			s.opener = above
		}
	}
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
	learnSubprotocols(f.session.Secrets, config.Subprotocols)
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
	e.conn, e.feed = conn, conn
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

// connectAhead opens a reader's socket, so that it misses nothing from a moment on, and reports whether that is settled.
func (f *fileRun) connectAhead(ctx context.Context, m *moment, reader *Region) bool {
	open := func(region *Region) *endpoint {
		f.scope.Enter(region.index)
		e, _ := f.openSocket(ctx, region, f.scope, false) // the region reports that in its turn
		return e
	}
	if f.rig != nil && reader.IsScenario() { // its workers connect
		return true
	}
	s, e := reader.exchange.socket, open(reader)
	if e == nil {
		return false
	}
	if s.opener != nil && s.opener.index >= f.turn {
		if other := open(s.opener); other != nil && other.conn == e.conn { // it would replace the connection
			return false
		}
	}
	key := topicKey{e.conn, topicOfURL(e.handshake.URL)}
	if m.marks[key].err != nil {
		return !s.changes
	}
	err := e.conn.Prepare(ctx, key.topic)
	// What a server turns down, it may accept after a login, or once a region has made what it streams.
	if err != nil && diag.From(err, "").Code == feed.CodeRejected {
		return false
	}
	m.marks[key] = markResult{err: err}
	return !s.changes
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
