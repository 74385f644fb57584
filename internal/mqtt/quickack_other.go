//go:build !linux

package mqtt

import "net"

func withQuickAcks(conn net.Conn) net.Conn { return conn }
