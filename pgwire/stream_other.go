//go:build !linux || race

package pgwire

import "net"

// streamOf returns what a connection reads and writes its socket through.
func streamOf(socket *net.TCPConn) net.Conn { return socket }
