package pgwire

import (
	"time"

	"github.com/txdb/txdb/sql/pgerr"
)

// minConcurrentLogins is how many connections may be logging in at once, if max_connections is lower.
const minConcurrentLogins = 256

// ErrTooManyClients returns the refusal of a connection past max_connections.
func ErrTooManyClients() error {
	return pgerr.New(pgerr.TooManyConnections, "sorry, too many clients already")
}

// limitLogins evicts the connection that has been logging in for longest, if too many
// are. Thus sockets that send nothing cannot keep real clients out. s.mu must be held.
func (s *Server) limitLogins() {
	if s.loggingIn.Len() <= max(minConcurrentLogins, s.defaults.MaxConnections) {
		return
	}
	oldest := s.loggingIn.Remove(s.loggingIn.Front()).(*Conn)
	oldest.evicted.Store(true)
	oldest.Wake(true)
}

// writeProgress is the value of a Conn's writeSteps when the server last saw it change.
type writeProgress struct {
	steps uint64
	since time.Time
}

// dropStalledClients ends the connections that have been blocked in one write for
// longer than txdb.client_write_timeout.
func (s *Server) dropStalledClients(now time.Time) {
	timeout := s.defaults.ClientWriteTimeout
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		steps := c.writeSteps.Load()
		if steps != c.lastProgress.steps {
			c.lastProgress = writeProgress{steps: steps, since: now}
			continue
		}
		isWriting := steps%2 == 1
		if isWriting && c.loggedIn && timeout > 0 && now.Sub(c.lastProgress.since) > timeout {
			s.log.Warn("a client stopped reading", "client", c.socket.RemoteAddr().String())
			c.lastProgress.since = now.Add(ClosingGrace) // so that it is not reported again while it closes
			c.session.TerminateUnread()
		}
	}
}
