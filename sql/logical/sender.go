package logical

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
	"github.com/txdb/txdb/txn"
)

// Duplex is a connection on which both ends send CopyData.
type Duplex interface {
	// CopyBoth announces the stream.
	CopyBoth()
	CopyData([]byte) error
	Flush() error
	// ReceiveCopy sends what is buffered, and waits for the client's next data.
	// That is nil after a Wake, and the error is io.EOF after CopyDone.
	ReceiveCopy() ([]byte, error)
	// Wake may be called by any goroutine.
	Wake(closing bool)
}

const (
	// turnLength is how long a Sender that is behind decodes before it listens to its consumer, for listenLength.
	turnLength, listenLength = 100 * time.Millisecond, time.Millisecond
	// gatherDelay is the pause after sending commits, in which later ones gather to share a write.
	gatherDelay = 5 * time.Millisecond
	// idlePoll is how often a Sender that has nothing to send looks whether its position or its timeout has moved on.
	idlePoll = 250 * time.Millisecond
	// maxIdleBytes bounds a buffer that is kept for the next message.
	maxIdleBytes = 1 << 20
)

// Progress is a row of pg_stat_replication.
type Progress struct {
	// IsCaughtUp says that it has reached the end of the feed at some time.
	IsCaughtUp bool
	Sent       txn.Timestamp
	// Reported has the positions that the consumer has written, flushed and applied, and Lag for
	// each how long after its commit that was heard of. Lag is zero while there is nothing to wait for.
	Reported [3]txn.Timestamp
	Lag      [3]time.Duration
	// ReplyTime is by the consumer's clock.
	ReplyTime time.Time
}

// flushed is the index in Progress.Reported of the position that moves the slot.
const flushed = 1

// Sender is a walsender: it streams a slot's changes to a consumer.
type Sender struct {
	decoder *Decoder
	wire    *stallWatch
	timeout time.Duration
	buf     []byte

	told          txn.Timestamp // the latest position that the consumer has been given
	lastKeepalive time.Time
	lastHeard     time.Time
	hasPinged     bool

	mu       sync.Mutex
	progress Progress
}

// Stream acquires a slot for Run, which must follow. A consumer that is silent for the timeout, unless that is 0, is given up.
func (s *Slots) Stream(request Request, wire Duplex, timeout time.Duration) (_ *Sender, err error) {
	sender := &Sender{wire: &stallWatch{Duplex: wire}, timeout: timeout, lastHeard: time.Now()}
	request.Emit = sender.sendMessage
	request.Pulse = sender.pulse
	sender.decoder, err = s.Decode(request)
	return sender, err
}

// Progress may be called by any goroutine.
func (s *Sender) Progress() Progress {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.progress
}

// Run streams until the consumer ends that, and releases the slot. If the consumer takes no data for
// the timeout, another goroutine calls disconnect, which must make the write fail.
func (s *Sender) Run(disconnect func()) error {
	defer s.decoder.Close()
	if s.timeout > 0 {
		done := make(chan struct{})
		defer close(done)
		go s.wire.watch(s.timeout, done, disconnect)
	}
	wake := func() { s.wire.Wake(false) }
	timer := time.AfterFunc(idlePoll, wake)
	defer timer.Stop()
	s.wire.CopyBoth()
	for {
		pause, err := s.sendTurn(wake)
		if err != nil {
			return err
		}
		timer.Reset(pause)
		err = s.listen()
		if errors.Is(err, io.EOF) {
			return s.decoder.slot.Save()
		}
		if err != nil {
			return err
		}
	}
}

// sendTurn sends the commits that are there, or as many as a turn takes. It returns when to look again, unless wake is called before.
func (s *Sender) sendTurn(wake func()) (pause time.Duration, err error) {
	d := s.decoder
	count, isBehind, err := s.sendCommits()
	if err == nil && count == 0 {
		d.reader.WakeOnce(wake)
		count, isBehind, err = s.sendCommits() // one may have come before WakeOnce
	}
	if err != nil {
		return 0, err
	}
	s.mu.Lock()
	s.progress.Sent = d.Position()
	s.progress.IsCaughtUp = s.progress.IsCaughtUp || !isBehind
	s.mu.Unlock()
	switch {
	case isBehind:
		s.lastHeard = time.Now() // its replies may be waiting behind the data
		return listenLength, s.tellPosition()
	case count > 0 && time.Since(s.lastKeepalive) < idlePoll:
		return gatherDelay, nil
	case count > 0:
		pause = gatherDelay
	default:
		pause = idlePoll
	}
	return pause, cmp.Or(s.tellPosition(), s.checkSilence())
}

func (s *Sender) sendCommits() (count int, isBehind bool, err error) {
	for start := time.Now(); time.Since(start) < turnLength; count++ {
		found, err := s.decoder.Next(endless)
		if !found || err != nil {
			return count, false, err
		}
	}
	return count, true, nil
}

// endless is a position after every commit.
const endless = ^txn.Timestamp(0)

// sendMessage sends XLogData.
func (s *Sender) sendMessage(m Message) error {
	if cap(s.buf) > maxIdleBytes {
		s.buf = nil
	}
	s.buf = binary.BigEndian.AppendUint64(append(s.buf[:0], 'w'), uint64(m.LSN))
	s.buf = binary.BigEndian.AppendUint64(s.buf, uint64(m.LSN))
	s.buf = append(appendTime(s.buf, time.Now()), m.Data...)
	s.told = m.LSN
	return s.wire.CopyData(s.buf)
}

func appendTime(buf []byte, t time.Time) []byte {
	return binary.BigEndian.AppendUint64(buf, uint64(types.NewTimestamp(t).Int()))
}

// tellPosition lets the consumer confirm the commits that had nothing for it.
func (s *Sender) tellPosition() error {
	if s.told >= s.decoder.Position() {
		return nil
	}
	const wantsReply = false
	return s.sendKeepalive(wantsReply)
}

func (s *Sender) sendKeepalive(wantsReply bool) error {
	s.told = s.decoder.Position()
	return s.repeatPosition(wantsReply)
}

// pulse shows the consumer that the server is alive. The Decoder's position is already past the commit that it is in.
func (s *Sender) pulse() error {
	const wantsReply = false
	return cmp.Or(s.repeatPosition(wantsReply), s.wire.Flush())
}

// repeatPosition sends a keepalive with the latest position that the consumer has been given.
func (s *Sender) repeatPosition(wantsReply bool) error {
	s.lastKeepalive = time.Now()
	s.buf = binary.BigEndian.AppendUint64(append(s.buf[:0], 'k'), uint64(s.told))
	s.buf = append(appendTime(s.buf, time.Now()), bitIf(wantsReply, 1))
	return s.wire.CopyData(s.buf)
}

// checkSilence asks for a reply after half the timeout, and gives up after all of it.
func (s *Sender) checkSilence() error {
	switch silence := time.Since(s.lastHeard); {
	case s.timeout == 0:
	case silence >= s.timeout && s.hasPinged:
		return pgerr.Fatal(pgerr.ConnectionFailure, "terminating walsender process due to replication timeout")
	case silence >= s.timeout/2 && !s.hasPinged:
		s.hasPinged = true
		s.lastHeard = time.Now().Add(-s.timeout / 2) // a long transaction may have made the question late
		return s.sendKeepalive(s.hasPinged)
	}
	return nil
}

// listen takes the consumer's messages until the next Wake.
func (s *Sender) listen() error {
	for {
		if err := s.wire.Flush(); err != nil {
			return err
		}
		data, err := s.wire.ReceiveCopy()
		if data == nil || err != nil {
			return err
		}
		s.lastHeard = time.Now()
		s.hasPinged = false
		if err := s.takeReply(data); err != nil {
			return err
		}
	}
}

// statusUpdate is the consumer's report.
type statusUpdate struct {
	Kind       byte
	Positions  [3]txn.Timestamp
	Time       int64
	WantsReply bool
}

func (s *Sender) takeReply(data []byte) error {
	const standbyFeedback = 'h' // it concerns only physical replication
	if len(data) > 0 && data[0] == standbyFeedback {
		return nil
	}
	var update statusUpdate
	if _, err := binary.Decode(data, binary.BigEndian, &update); err != nil || update.Kind != 'r' {
		return pgerr.Fatal(pgerr.ProtocolViolation, "invalid standby message")
	}
	s.decoder.slot.Confirm(min(update.Positions[flushed], s.decoder.Position()))
	s.noteReply(update)
	if !update.WantsReply {
		return nil
	}
	const wantsReply = false
	return s.sendKeepalive(wantsReply)
}

func (s *Sender) noteReply(update statusUpdate) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := &s.progress
	p.ReplyTime = datetime.ToTime(update.Time)
	for i, position := range update.Positions {
		switch {
		case position > p.Reported[i] && position <= p.Sent:
			p.Lag[i] = max(0, time.Since(txn.TimeOf(position)))
		case position >= p.Sent:
			p.Lag[i] = 0
		}
	}
	p.Reported = update.Positions
}
