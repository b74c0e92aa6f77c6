package pgwire

import (
	"io"
	"time"

	"github.com/txdb/txdb/sql/pgerr"
)

// writeStep is the most that is written at once, so that a slow reader shows progress.
const writeStep = 256 << 10

// write sends bytes. c.writes is odd meanwhile, which costs less than a deadline for each.
func (c *conn) write(data []byte) (err error) {
	for len(data) > 0 && err == nil {
		step := min(len(data), writeStep)
		c.writes.Add(1)
		_, err = c.stream.Write(data[:step])
		c.writes.Add(1)
		data = data[step:]
	}
	return err
}

// progress is what the server last saw of a connection's writes.
type progress struct {
	writes uint64
	since  time.Time
}

// dropUnread ends the connections that have been in one write for too long.
func (s *Server) dropUnread(now time.Time) {
	timeout := s.defaults.ClientWriteTimeout
	s.mu.Lock()
	defer s.mu.Unlock()
	for c, connected := range s.conns {
		if writes := c.writes.Load(); writes != c.seen.writes {
			c.seen = progress{writes, now}
		} else if writes%2 == 1 && connected && timeout > 0 && now.Sub(c.seen.since) > timeout {
			s.log.Warn("a client stopped reading", "client", c.socket.RemoteAddr().String())
			c.seen.since = now.Add(closingGrace)
			c.tenant.terminateUnread()
		}
	}
}

// leastArrivals is how many connections may be logging in at once, if max_connections is lower.
const leastArrivals = 256

// arrive lists a connection that is logging in. Past the limit the oldest goes,
// so that silent sockets cannot keep clients out. It needs s.mu held.
func (s *Server) arrive(c *conn) {
	c.arrival = s.arrivals.PushBack(c)
	if s.arrivals.Len() > max(leastArrivals, s.defaults.MaxConnections) {
		oldest := s.arrivals.Remove(s.arrivals.Front()).(*conn)
		oldest.evicted.Store(true)
		oldest.Wake(true)
	}
}

func errTooManyClients() error {
	return pgerr.New(pgerr.TooManyConnections, "sorry, too many clients already")
}

// linger reads on for a moment after a refusal. Closing a socket with unread
// input resets it, and the client might never see why.
func (c *conn) linger() {
	if c.flush() == nil && c.socket.CloseWrite() == nil && c.socket.SetReadDeadline(time.Now().Add(closingGrace)) == nil {
		_, _ = io.Copy(io.Discard, c.socket) // however it ends, the socket is closed next
	}
}
