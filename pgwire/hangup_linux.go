package pgwire

import "golang.org/x/sys/unix"

// pollHangUp is the poll event for a client that has closed its end, even behind unread requests.
const pollHangUp = unix.POLLRDHUP
