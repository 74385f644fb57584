// Package proxy stands between a Kafka client and its cluster. It gives each broker an address of its own, tells the
// client those, and reports the records that pass. A login passes through unread.
package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"strconv"
	"sync"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// Options are a proxy's settings.
type Options struct {
	// Address is where the client first connects. Each broker gets a free port of the same host.
	Address string
	// TLS, if set, is for the client's side.
	TLS       *tls.Config
	Bootstrap []string
	Dial      func(ctx context.Context, address string) (net.Conn, error)
	// Produced and Fetched are told of each record once, before the client is, and never at the same time. An error
	// ends the proxy.
	Produced, Fetched func([]*wire.Message) error
	// Warn is told of each kind of trouble once.
	Warn func(*diag.Finding)
}

// Proxy is a proxy that is listening.
type Proxy struct {
	options Options
	door    net.Listener
	life    context.Context
	end     context.CancelCauseFunc
	tasks   sync.WaitGroup
	traffic *traffic
	warned  sync.Map

	mu    sync.Mutex
	ports map[string]int32 // by the broker's own address
}

// Listen returns a proxy whose clients wait until Run is called.
func Listen(options Options) (*Proxy, error) {
	door, err := wire.Listen(options.Address)
	if err != nil {
		return nil, err
	}
	p := &Proxy{options: options, door: door, ports: map[string]int32{}}
	p.traffic = newTraffic(&p.options)
	return p, nil
}

// Addr is where the client first connects.
func (p *Proxy) Addr() string { return p.door.Addr().String() }

// Run serves until ctx ends, or until there is a reason that records can no longer be reported, which it returns.
func (p *Proxy) Run(ctx context.Context) (Summary, error) {
	p.life, p.end = context.WithCancelCause(ctx)
	defer p.end(nil)
	p.serve(p.door, p.options.Bootstrap)
	p.tasks.Wait()
	if err := context.Cause(p.life); !errors.Is(err, context.Cause(ctx)) {
		return p.traffic.summary(), err
	}
	return p.traffic.summary(), nil
}

// serve joins each client to the first of the brokers that answers.
func (p *Proxy) serve(listener net.Listener, brokers []string) {
	context.AfterFunc(p.life, func() { _ = listener.Close() })
	p.tasks.Go(func() {
		for {
			client, err := wire.Accept(listener)
			if err != nil {
				return
			}
			if p.options.TLS != nil {
				client = tls.Server(client, p.options.TLS)
			}
			p.tasks.Go(func() { p.join(client, brokers) })
		}
	})
}

func (p *Proxy) join(client net.Conn, brokers []string) {
	defer client.Close()
	if secure, ok := client.(*tls.Conn); ok {
		if err := secure.HandshakeContext(p.life); errors.Is(err, io.EOF) { // one that only looked whether the port is open
			return
		} else if err != nil {
			p.warn(diag.Errorf("proxy.protocol", "a client's TLS handshake failed: %v", withoutAddresses(err)).
				WithHint("with --tls-cert a client must use TLS, and trust that certificate for the proxy's address"))
			return
		}
	}
	for _, address := range brokers {
		broker, err := p.options.Dial(p.life, address)
		if err == nil {
			newLink(p, client, broker).run()
			return
		}
		p.warn(diag.From(err, "connect.failed"))
	}
}

// withoutAddresses drops the client's port, which would make each of its attempts a new warning.
func withoutAddresses(err error) error {
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return failed.Err
	}
	return err
}

func (p *Proxy) warn(finding *diag.Finding) {
	if _, again := p.warned.LoadOrStore(finding.Message, true); !again && p.life.Err() == nil {
		p.options.Warn(finding)
	}
}

// standIn changes a broker's address to that of its listener here, for a client that came in at local.
func (p *Proxy) standIn(host *string, port *int32, local net.Addr) error {
	if *host == "" || *port <= 0 { // as in an answer that is an error
		return nil
	}
	broker := net.JoinHostPort(*host, strconv.Itoa(int(*port)))
	own, _, _ := net.SplitHostPort(p.options.Address)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ports[broker] == 0 {
		listener, err := wire.Listen(net.JoinHostPort(own, "0"))
		if err != nil {
			return err
		}
		p.ports[broker] = int32(listener.Addr().(*net.TCPAddr).Port)
		p.serve(listener, []string{broker})
	}
	if *host, *port = own, p.ports[broker]; net.ParseIP(own).IsUnspecified() {
		*host = local.(*net.TCPAddr).IP.String()
	}
	return nil
}
