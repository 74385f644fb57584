package kafkatest

import (
	"cmp"
	"crypto/tls"
	"net"
	"strconv"
	"strings"
	"sync"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// listener is a broker's door. To kfake it stays open while its socket is closed and opened again. It keeps track of its
// connections, which kfake would leave open.
type listener struct {
	cluster             *Cluster
	address, advertised string
	accepted            chan net.Conn
	closed              chan struct{}
	closing             sync.Once

	mu     sync.Mutex
	socket net.Listener // nil while the broker is stopped
	conns  map[net.Conn]struct{}
}

// listen opens the next broker's listener.
func (c *Cluster) listen(string, string) (net.Listener, error) {
	o, node := c.options, len(c.listeners)
	if o.Port != 0 {
		o.Port += node
	}
	l := &listener{
		cluster: c, address: net.JoinHostPort(cmp.Or(o.Host, "127.0.0.1"), strconv.Itoa(o.Port)),
		accepted: make(chan net.Conn), closed: make(chan struct{}), conns: map[net.Conn]struct{}{},
	}
	if err := l.open(); err != nil {
		return nil, err
	}
	c.listeners, l.address = append(c.listeners, l), l.socket.Addr().String()
	host, port, _ := net.SplitHostPort(l.address)
	if name, first, err := net.SplitHostPort(o.Advertise); err != nil {
		host = cmp.Or(strings.Trim(o.Advertise, "[]"), o.Host, host)
	} else if number, err := strconv.ParseUint(first, 10, 16); err == nil && name != "" {
		host, port = name, strconv.Itoa(int(number)+node)
	} else {
		return nil, diag.Errorf("url.invalid", "cannot advertise %q, which is neither a host nor host:port", o.Advertise)
	}
	l.advertised = net.JoinHostPort(host, port)
	return l, nil
}

func (l *listener) open() error {
	socket, err := wire.Listen(l.address)
	if err != nil {
		return err
	}
	if config := l.cluster.options.TLS; config != nil {
		socket = tls.NewListener(socket, config)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.socket = socket
	go l.serve(socket)
	return nil
}

func (l *listener) serve(socket net.Listener) {
	select {
	case <-l.cluster.started: // a client that comes early must not create a topic before the options do
	case <-l.closed:
	}
	for {
		inner, err := wire.Accept(socket)
		if err != nil {
			return
		}
		l.mu.Lock()
		if l.conns[inner] = struct{}{}; l.socket != socket {
			_ = inner.Close()
		}
		l.mu.Unlock()
		l.admit(inner)
	}
}

func (l *listener) admit(inner net.Conn) bool {
	select {
	case l.accepted <- &conn{Conn: inner, owner: l}:
		return true
	case <-l.closed:
		_ = inner.Close()
		return false
	}
}

// dial connects inside the process.
func (l *listener) dial() (net.Conn, error) {
	near, far := net.Pipe()
	if !l.admit(far) {
		return nil, net.ErrClosed
	}
	return near, nil
}

// Addr is what kfake tells clients.
func (l *listener) Addr() net.Addr { return hostPort(l.advertised) }

func (l *listener) Accept() (net.Conn, error) {
	select {
	case c := <-l.accepted:
		return c, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.closing.Do(func() { close(l.closed) })
	l.stop()
	return nil
}

func (l *listener) stop() {
	l.mu.Lock()
	if l.socket != nil {
		_ = l.socket.Close()
	}
	l.socket = nil
	l.mu.Unlock()
	l.disconnect()
}

func (l *listener) isRunning() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.socket != nil
}

func (l *listener) disconnect() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for c := range l.conns {
		_ = c.Close()
	}
}

func (l *listener) forget(c net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.conns, c)
}

type hostPort string

func (hostPort) Network() string  { return "tcp" }
func (h hostPort) String() string { return string(h) }
