package mqtt

import (
	"net"
	"syscall"
)

// withQuickAcks has TCP acknowledge at once what is read. By default Mosquitto holds a reply back until its PUBACK
// has been acknowledged, which Linux would put off for 40 ms.
func withQuickAcks(conn net.Conn) net.Conn {
	raw, _ := conn.(*net.TCPConn).SyscallConn() // it fails only for a nil connection
	return quickAcks{conn, raw}
}

type quickAcks struct {
	net.Conn
	raw syscall.RawConn
}

// Read sets the option each time, since the kernel does not keep it.
func (q quickAcks) Read(into []byte) (int, error) {
	_ = q.raw.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_QUICKACK, 1) })
	return q.Conn.Read(into)
}
