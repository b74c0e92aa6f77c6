//go:build !linux

package pgwire

import (
	"errors"
	"net"
	"time"
)

func setUserTimeout(_ *net.TCPConn, timeout time.Duration) error {
	if timeout == 0 {
		return nil
	}
	return errors.New("this system has no tcp_user_timeout")
}
