package web

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	// freshFor is how long a connection is kept that has had no request. No server gives up on one as soon.
	freshFor = 2 * time.Second
	maxFresh = 1000
)

type dialer func(ctx context.Context, network, address string) (net.Conn, error)

// Connect makes connections for requests like r that are about to come, and sends nothing. Count is told how long the
// first one took. What cannot be made, or would go through a proxy, is left to those requests. No request may be under way.
func (c *Client) Connect(ctx context.Context, r Request, count func(handshake time.Duration) int) {
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, nil)
	if err != nil {
		return
	}
	transport := c.newTransport(r.Route)
	if transport.Proxy != nil {
		if proxy, err := transport.Proxy(request); proxy != nil || err != nil {
			return
		}
	}
	plain := &net.Dialer{Timeout: transport.TLSHandshakeTimeout}
	secure := &tls.Dialer{NetDialer: plain, Config: transport.TLSClientConfig.Clone()}
	secure.Config.NextProtos = [...][]string{AnyVersion: {"h2", "http/1.1"}, HTTP1: nil, HTTP2: {"h2"}}[r.Version]
	dial, port := dialer(plain.DialContext), "80"
	if request.URL.Scheme == "https" {
		dial, port = secure.DialContext, "443"
	}
	if request.URL.Port() != "" {
		port = request.URL.Port()
	}
	transport.DialContext, transport.DialTLSContext = c.fresh.before(plain.DialContext, r.Route, "http"), c.fresh.before(secure.DialContext, r.Route, "https")
	if earlier, ok := c.transports.Swap(r.Route, transport); ok {
		earlier.(*http.Transport).CloseIdleConnections()
	}

	to := destination{r.Route, request.URL.Scheme, net.JoinHostPort(request.URL.Hostname(), port)}
	began := time.Now()
	if !c.fresh.add(ctx, dial, to) {
		return
	}
	// A server that takes one connection at a time is busy with the first.
	handshake := time.Since(began)
	ctx, cancel := context.WithTimeout(ctx, freshFor/2)
	defer cancel()
	var all sync.WaitGroup
	for range min(count(handshake), maxFresh) - 1 {
		all.Go(func() { c.fresh.add(ctx, dial, to) })
	}
	all.Wait()
}

type destination struct {
	route           Route
	scheme, address string
}

// stock holds connections that have had no request, oldest first.
type stock struct {
	mu    sync.Mutex
	conns map[destination][]freshConn
}

type freshConn struct {
	conn    net.Conn
	closing *time.Timer
}

func (s *stock) add(ctx context.Context, dial dialer, to destination) bool {
	conn, err := dial(ctx, "tcp", to.address)
	if err != nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conns == nil {
		s.conns = map[destination][]freshConn{}
	}
	s.conns[to] = append(s.conns[to], freshConn{conn, time.AfterFunc(freshFor, func() { _ = conn.Close() })})
	return true
}

func (s *stock) take(to destination) net.Conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.conns[to]) > 0 {
		oldest := s.conns[to][0]
		if s.conns[to] = s.conns[to][1:]; oldest.closing.Stop() {
			return oldest.conn
		}
	}
	return nil
}

// before dials only when the stock has run out.
func (s *stock) before(dial dialer, route Route, scheme string) dialer {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if conn := s.take(destination{route, scheme, address}); conn != nil {
			return conn, nil
		}
		return dial(ctx, network, address)
	}
}
