package pgwire

import (
	"encoding/json"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/sql/pgerr"
)

// partingGrace is how long a host waits for a gateway to take its last reply.
const partingGrace = 5 * time.Second

// hosted is a host's end of a link. It stands in for its conn's socket.
type hosted struct {
	*conn
	host    *Host
	channel channel
	pid     int32
	removed chan struct{}

	inbox, consent chan []byte
	woken          chan struct{}
	broke          chan struct{} // closed once the session knows that the link broke
	hungUp         atomic.Bool
	closeSoon      sync.Once

	unread     []byte // of the last batch
	batches    uint8
	asked      bool // for the next batch
	status     byte // of a ReadyForQuery that is still in the output
	changes    []byte
	handedBack bool
}

func newHosted(h *Host, l link.Link) *hosted {
	s := &hosted{host: h, channel: channel{link: l}, removed: make(chan struct{}), broke: make(chan struct{}),
		inbox: make(chan []byte, 1), consent: make(chan []byte, 1), woken: make(chan struct{}, 1)}
	s.conn = &conn{hosted: s, log: h.log, in: input{source: s, limit: int(h.sessions.Defaults().MaxMessage)}}
	return s
}

func (s *hosted) run() {
	var o opening
	if json.Unmarshal(s.channel.receive(), &o) != nil {
		return
	}
	last := s.open(&o)
	var reader sync.WaitGroup
	defer reader.Wait()
	defer s.channel.link.Close()
	reader.Go(s.listen)
	if last.kind == busy {
		last.kind = s.serveSession(o.Purpose)
		last.output = s.out
	}
	// Closing the link could lose the reply, so that is left to the gateway.
	timer := time.AfterFunc(partingGrace, s.channel.link.Close)
	defer timer.Stop()
	if last.send(&s.channel) == nil {
		<-s.broke
	}
}

// open returns the link's last reply, or a busy one if a session has started.
func (s *hosted) open(o *opening) (last reply) {
	last = reply{kind: ended}
	defer pgerr.OnPanic(s.survivePanic)
	sessions, login := s.host.sessions, o.login()
	switch {
	case o.Purpose == toCancel:
		sessions.Cancel(o.PID, o.Secret)
		return last
	case s.host.dismissing.Load():
		return reply{kind: handedBack}
	case o.Purpose == toSetPassword:
		if err := sessions.SetSuperuserPassword(o.Verifier); err != nil {
			return reply{kind: refused, output: toJSON(pgerr.From(err))}
		}
		return reply{kind: stored}
	case o.Purpose == toIdentify:
		verifier := sessions.Identify(&login, o.Exposed)
		return reply{kind: identified, output: toJSON(identity{login.Role, verifier})}
	}
	s.pid, login.Remote.Forewarn = login.Remote.PID, s.forewarn
	s.host.claimPID(s)
	var err error
	switch again := login; {
	case login.Remote.Unconfirmed && (sessions.Identify(&again, o.Exposed) != o.Verifier || again.Role != login.Role):
		err = errWrongPassword(login.User)
	case o.Purpose == toConnect:
		s.session, err = sessions.Connect(s, login)
	default:
		s.session, err = sessions.Resume(s, login, o.State)
	}
	if err != nil {
		return reply{kind: refused, output: toJSON(pgerr.From(err))}
	}
	return reply{kind: busy}
}

// serveSession returns the kind of the link's last reply, once the session has closed.
func (s *hosted) serveSession(purpose purpose) (last replyKind) {
	last = ended
	greet := s.ready
	if purpose == toResume {
		greet = func() { s.atRest = s.session.Idle() }
	}
	defer pgerr.OnPanic(s.survivePanic)
	if s.serve(greet) {
		return violated
	} else if s.handedBack {
		s.clearOutput()
		return handedBack
	}
	return ended
}

// listen takes in the gateway's messages. Since the two take turns it never waits
// for the session, and so it sees a break at once.
func (s *hosted) listen() {
	defer close(s.broke)
	for message := s.channel.receive(); message != nil; message = s.channel.receive() {
		switch {
		case s.session == nil:
		case message[0] == sendsCancel:
			s.host.sessions.Cancel(s.session.Key())
		case message[0] == sendsHangUp:
			s.hungUp.Store(true)
		case message[0] == sendsConsent:
			s.offer(s.consent, nil)
		default:
			s.offer(s.inbox, message[1:])
		}
	}
	if s.session != nil {
		s.session.Terminate()
	}
}

func (s *hosted) offer(to chan []byte, message []byte) {
	select {
	case to <- message:
	default: // out of turn
		s.channel.link.Close()
	}
}

// reply sends the output, with the changes to the session's state that it tells the client of.
func (s *hosted) reply(kind replyKind) {
	r := reply{kind: kind, batches: s.batches, status: s.status, skipping: s.skipping, output: s.out}
	if s.session != nil {
		s.changes = s.session.AppendChanges(s.changes[:0], s.status != 0)
		r.changes, r.inBlock = s.changes, s.session.InExplicitBlock()
	}
	if s.outErr == nil && r.send(&s.channel) != nil {
		s.outErr = errClientLost
	}
	s.status = 0
	if cap(s.changes) > keptBytes {
		s.changes = nil
	}
	s.clearOutput()
}

// forewarn returns once the gateway knows that the round may commit.
func (s *hosted) forewarn() error {
	s.reply(forewarning)
	if s.outErr != nil {
		return s.outErr
	}
	select {
	case <-s.consent:
		return nil
	case <-s.broke:
		return errClientLost
	}
}

// Read gives the client's bytes. Like a socket's, it times out after a Wake.
func (s *hosted) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		s.unread = nil
		if !s.asked || len(s.out) > 0 {
			s.asked = true
			s.reply(hungry)
		}
		if s.outErr != nil {
			return 0, s.outErr
		}
		if len(s.woken) == 0 && s.host.dismissing.Load() && s.atRest && s.in.start == s.in.end && s.in.refusal == nil {
			s.handedBack = true
			return 0, io.EOF
		}
		select {
		case s.unread = <-s.inbox:
			s.batches, s.asked = s.batches+1, false
		case <-s.woken:
			return 0, os.ErrDeadlineExceeded
		case <-s.broke:
			return 0, io.EOF
		}
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *hosted) Wake(closing bool) {
	select {
	case s.woken <- struct{}{}:
	default:
	}
	if closing {
		s.closeSoon.Do(func() { time.AfterFunc(closingGrace, s.breakIfBlocked) })
	}
}

// breakIfBlocked frees a session that must close from a gateway that takes no output.
func (s *hosted) breakIfBlocked() {
	timer := time.AfterFunc(closingGrace, s.channel.link.Close)
	s.channel.sending.Lock()
	defer s.channel.sending.Unlock()
	timer.Stop()
}

func (s *hosted) Disconnected() bool { return s.hungUp.Load() }
