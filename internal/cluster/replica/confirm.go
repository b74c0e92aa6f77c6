package replica

import (
	"encoding/binary"
	"sync"

	"go.etcd.io/raft/v3"
)

// Confirmation is one round of asking a majority whether this replica still leads. It uses Raft's ReadIndex.
type Confirmation struct {
	done chan struct{}
	term uint64 // in which the replica led, or 0 if it did not
}

// Done is closed when the round has ended.
func (c *Confirmation) Done() <-chan struct{} { return c.done }

// Led reports, after Done, whether the replica led in the given term at a time after Confirm was called.
func (c *Confirmation) Led(term uint64) bool { return c.term == term }

// confirmations runs one round at a time, for all callers who asked during the one before.
type confirmations struct {
	wanted chan struct{} // wakes the replica's goroutine

	mu     sync.Mutex
	next   *Confirmation // has callers, and has not started
	closed bool

	// These belong to the replica's goroutine.
	running *Confirmation
	number  uint64 // of the latest round, which Raft's answer repeats
}

// Confirm returns a round that starts after the call.
func (r *Replica) Confirm() *Confirmation {
	c := &r.confirmations
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next == nil {
		c.next = &Confirmation{done: make(chan struct{})}
		if c.closed {
			close(c.next.done)
		}
		select {
		case c.wanted <- struct{}{}:
		default:
		}
	}
	return c.next
}

// startConfirmation starts the next round, if one is wanted and none is running.
func (r *Replica) startConfirmation() {
	c := &r.confirmations
	if c.running != nil && r.isSoleVoter() && r.soft.RaftState == raft.StateLeader {
		c.succeed() // Raft would wait for the voters that have been removed
	}
	if c.running != nil {
		return
	}
	c.mu.Lock()
	c.running = c.next
	c.next = nil
	c.mu.Unlock()
	if c.running == nil {
		return
	}
	status := r.node.BasicStatus()
	if status.RaftState != raft.StateLeader {
		c.fail()
		return
	}
	c.running.term = status.GetTerm()
	c.number++
	r.confirming = true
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
	c.running = nil
}

func (c *confirmations) fail() {
	c.running.term = 0
	close(c.running.done)
	c.running = nil
}

// close fails the running round and all later ones.
func (c *confirmations) close() {
	if c.running != nil {
		c.fail()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	if c.next != nil {
		close(c.next.done)
	}
}
