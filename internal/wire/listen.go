package wire

import (
	"errors"
	"net"
	"strings"
	"time"

	"apigenie/internal/diag"
)

// Listen opens a TCP listener, or names the reason that it cannot.
func Listen(address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	switch {
	case err == nil:
		return listener, nil
	case strings.Contains(err.Error(), "already in use") || strings.Contains(err.Error(), "Only one usage"): // Windows has its own errno for it
		host, port, _ := net.SplitHostPort(address)
		return nil, diag.Errorf("port.busy", "port %s of %s is in use", port, host).WithHint("stop what listens there, or choose another port; 0 takes a free one")
	default:
		return nil, diag.Errorf("listen.failed", "cannot listen on %s: %v", address, err)
	}
}

// Accept waits out a shortage of file descriptors, and fails only when the listener is closed.
func Accept(listener net.Listener) (net.Conn, error) {
	for {
		if conn, err := listener.Accept(); err == nil || errors.Is(err, net.ErrClosed) {
			return conn, err
		}
		time.Sleep(10 * time.Millisecond)
	}
}
