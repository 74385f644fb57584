package kafkatest

import (
	"net"
	"sync"
)

// listener keeps track of its connections, which kfake would leave open when a broker stops.
type listener struct {
	net.Listener
	advertised net.Addr

	mu    sync.Mutex
	conns map[net.Conn]struct{}
}

func listen(network, address, advertise string) (*listener, error) {
	inner, err := net.Listen(network, address)
	if err != nil {
		return nil, err
	}
	l := &listener{Listener: inner, advertised: inner.Addr(), conns: map[net.Conn]struct{}{}}
	if advertise != "" {
		l.advertised = hostPort(advertise)
	}
	return l, nil
}

// Addr is what kfake tells clients.
func (l *listener) Addr() net.Addr { return l.advertised }

func (l *listener) Accept() (net.Conn, error) {
	inner, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conns[inner] = struct{}{}
	return &conn{inner, l}, nil
}

func (l *listener) disconnect() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for c := range l.conns {
		_ = c.Close()
	}
}

type conn struct {
	net.Conn
	owner *listener
}

func (c *conn) Close() error {
	c.owner.mu.Lock()
	defer c.owner.mu.Unlock()
	delete(c.owner.conns, c.Conn)
	return c.Conn.Close()
}

type hostPort string

func (hostPort) Network() string  { return "tcp" }
func (h hostPort) String() string { return string(h) }
