//go:build !linux

package pgwire

import "golang.org/x/sys/unix"

// pollHangUp is the poll event for a client that has gone. Only Linux has POLLRDHUP.
const pollHangUp = unix.POLLHUP
