package pgwire

import (
	"errors"
	"net"
	"time"

	"golang.org/x/sys/unix"
)

func setUserTimeout(socket *net.TCPConn, timeout time.Duration) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	var refusal error
	err = raw.Control(func(fd uintptr) {
		refusal = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(timeout.Milliseconds()))
	})
	return errors.Join(err, refusal)
}
