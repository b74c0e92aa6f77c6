package replica

import (
	"encoding/binary"
	"time"

	"go.etcd.io/raft/v3"
)

// Confirmation is one round of asking a majority whether this replica still leads. It uses Raft's ReadIndex.
type Confirmation struct {
	done    chan struct{}
	started time.Time
	term    uint64 // in which the replica led, or 0 if it did not
}

// Done is closed when the round has ended.
func (c *Confirmation) Done() <-chan struct{} { return c.done }

// Led reports, after Done, whether the replica led in the given term at a time after the one given to Confirm.
func (c *Confirmation) Led(term uint64) bool { return c.term == term }

// confirmations runs one round at a time, for all callers who asked during the one before.
type confirmations struct {
	latest  *Confirmation // the last that succeeded
	running *Confirmation
	next    *Confirmation // has callers, and has not started
	number  uint64        // of the running round, which Raft's answer repeats
}

// Confirm returns a round that starts, or has started, after the given time. That must be
// an earlier result of time.Now, whose monotonic reading only serves to order events.
func (r *Replica) Confirm(after time.Time) (round *Confirmation) {
	c := &r.confirmations
	isRunning := r.do(func() {
		switch {
		case c.latest != nil && c.latest.started.After(after):
			round = c.latest
		case c.running != nil && c.running.started.After(after):
			round = c.running
		case c.next != nil:
			round = c.next
		default:
			c.next = &Confirmation{done: make(chan struct{})}
			round = c.next
		}
	})
	if !isRunning {
		round = &Confirmation{done: make(chan struct{})}
		close(round.done)
	}
	return round
}

// startConfirmation starts the next round, if one is wanted and none is running.
func (r *Replica) startConfirmation() {
	c := &r.confirmations
	if c.running != nil && r.isSoleVoter() && r.soft.RaftState == raft.StateLeader {
		c.succeed() // Raft would wait for the voters that have been removed
	}
	if c.running != nil || c.next == nil {
		return
	}
	c.running = c.next
	c.next = nil
	c.running.started = time.Now()
	status := r.node.BasicStatus()
	if status.RaftState != raft.StateLeader {
		c.fail()
		return
	}
	c.running.term = status.GetTerm()
	c.number++
	r.confirming = !r.node.HasReady()                              // or else a tick's heartbeats may be waiting too
	r.node.ReadIndex(binary.BigEndian.AppendUint64(nil, c.number)) // if its messages are lost, heartbeats repeat it
}

// finishConfirmation ends the running round if a majority has answered, or the replica no longer leads.
func (r *Replica) finishConfirmation(answers []raft.ReadState) {
	c := &r.confirmations
	if c.running == nil {
		return
	}
	if r.soft.RaftState != raft.StateLeader || r.log.hard.GetTerm() != c.running.term {
		c.fail()
		return
	}
	for _, answer := range answers {
		if binary.BigEndian.Uint64(answer.RequestCtx) == c.number {
			c.succeed()
			return
		}
	}
}

func (c *confirmations) succeed() {
	close(c.running.done)
	c.latest = c.running
	c.running = nil
}

func (c *confirmations) fail() {
	c.running.term = 0
	close(c.running.done)
	c.running = nil
}

// close fails the running round and the next.
func (c *confirmations) close() {
	if c.running != nil {
		c.fail()
	}
	if c.next != nil {
		close(c.next.done)
	}
}
