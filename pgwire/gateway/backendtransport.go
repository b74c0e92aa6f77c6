package gateway

import (
	"bytes"
	"io"
	"os"
	"time"

	"github.com/txdb/txdb/pgwire"
	"github.com/txdb/txdb/sql/session/settings"

	// This file makes a backend look like a socket to its Handler: it is the source of the
	// Handler's reader, the sink of its writer, and its pgwire.Transport.

	pb "github.com/txdb/txdb/pgwire/gateway/gatewaypb"
	"github.com/txdb/txdb/pgwire/protocol"
)

// Read returns the client's bytes, and asks the gateway for a batch when it has none.
// Like a socket's, it times out after a Wake.
func (b *backend) Read(p []byte) (int, error) {
	for len(b.unread) == 0 {
		b.unread = nil // frees the last batch
		if err := b.awaitBatch(); err != nil {
			return 0, err
		}
	}
	n := copy(p, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}

func (b *backend) awaitBatch() error {
	if !b.askedForBatch || len(b.out.Buffered()) > 0 {
		b.askedForBatch = true
		_ = b.flush(pb.Output_AWAITING_BATCH)
	}
	if err := b.out.Err(); err != nil {
		return err
	}
	// A pending Wake goes first, as it may bring the session a notification or its end.
	if b.server.handingBack.Load() && len(b.woken) == 0 && b.handler.Idle() {
		b.handedBack = true
		return io.EOF
	}
	select {
	case batch := <-b.batches:
		b.unread = batch.requests
		b.batchesRead++
		b.askedForBatch = false
		b.session.Discount(batch.spent)
		if batch.stateChanges != nil {
			return b.session.ReplaceUnnamedStatement(batch.stateChanges)
		}
		return nil
	case <-b.woken:
		return os.ErrDeadlineExceeded
	case <-b.linkBroken:
		return io.EOF
	}
}

// awaitCommitPermit returns once the gateway knows that the round may commit.
func (b *backend) awaitCommitPermit() error {
	if err := b.flush(pb.Output_AWAITING_COMMIT_PERMIT); err != nil {
		return err
	}
	select {
	case <-b.commitPermits:
		return nil
	case <-b.linkBroken:
		return protocol.ErrClientLost
	}
}

// flush sends the buffered output, even if there is none, and says what the backend does next.
func (b *backend) flush(next pb.Output_Activity) error {
	return b.out.FlushTo(func(messages []byte) error { return b.sendOutput(messages, next) })
}

// WriteMessages sends output in the middle of a round.
func (b *backend) WriteMessages(messages []byte) error {
	return b.sendOutput(messages, pb.Output_RUNNING)
}

// sendOutput sends messages for the client together with the changes to the session's
// state that they tell of. So the gateway's copy never lags what the client knows.
func (b *backend) sendOutput(messages []byte, next pb.Output_Activity) error {
	output := &pb.Output{
		Activity:    next,
		Data:        messages,
		BatchesRead: b.batchesRead,
		ReadyStatus: uint32(b.readyStatus),
		Skipping:    b.handler.Skipping(),
	}
	if b.session != nil { // it is nil for a notice that comes while the session starts
		endsRound := b.readyStatus != 0
		b.stateChanges = b.session.AppendChanges(b.stateChanges[:0], endsRound)
		output.StateChanges = b.stateChanges
		output.InExplicitBlock = b.session.InExplicitBlock()
	}
	b.readyStatus = 0
	if cap(b.stateChanges) > protocol.MaxIdleBufferBytes {
		b.stateChanges = nil
	}
	reply := &pb.BackendMessage{Body: &pb.BackendMessage_Output{Output: output}}
	if onlyBeginsBlock(messages) {
		return b.sendBlind(reply)
	}
	return b.send(reply)
}

// The parts of the answer to BEGIN, in any of the protocol's ways to send it.
const (
	parseComplete = "1\x00\x00\x00\x04"
	bindComplete  = "2\x00\x00\x00\x04"
	noData        = "n\x00\x00\x00\x04"
	beginComplete = "C\x00\x00\x00\x0aBEGIN\x00"
	readyInBlock  = "Z\x00\x00\x00\x05T"
)

// onlyBeginsBlock reports whether output says no more than that a block has begun, which
// a SQL leader that has been replaced would say too.
func onlyBeginsBlock(output []byte) bool {
	for _, optional := range []string{parseComplete, bindComplete, noData} {
		output = bytes.TrimPrefix(output, []byte(optional))
	}
	return string(output) == beginComplete+readyInBlock
}

// FlushBeforeRead sends nothing. The output goes with the request for the next batch,
// or with the link's last message, which saves a message in every round.
func (b *backend) FlushBeforeRead() error { return b.out.Err() }

// EndRound keeps the status for the message that will carry the output.
func (b *backend) EndRound(status byte) { b.readyStatus = status }

func (b *backend) Wake(closing bool) {
	trySend(b.woken, struct{}{})
	if closing {
		b.scheduleBreak.Do(func() { time.AfterFunc(pgwire.ClosingGrace, b.breakLinkIfBlocked) })
	}
}

// ResumeReading has nothing to do, because the read that a Wake fails also consumes it.
func (b *backend) ResumeReading() {}

// breakLinkIfBlocked frees a session that must close from a gateway that takes no output.
// A blocked send holds sendMu, so the timer fires only if there is one.
func (b *backend) breakLinkIfBlocked() {
	timer := time.AfterFunc(pgwire.ClosingGrace, b.link.Close)
	b.sendMu.Lock()
	defer b.sendMu.Unlock()
	timer.Stop()
}

func (b *backend) Disconnected() bool { return b.clientGone.Load() }

// TuneSocket leaves that to the gateway, which has the socket and a copy of the settings.
func (b *backend) TuneSocket(settings.TCP) {}
