package replica

import (
	"encoding/binary"
	"sync"

	"go.etcd.io/raft/v3"
)

// Confirmation is a round of asking a majority whether this replica still leads.
type Confirmation struct {
	done chan struct{}
	term uint64 // in which it did, or 0
}

// Done is closed when the round has ended.
func (c *Confirmation) Done() <-chan struct{} { return c.done }

// Led reports, after Done, whether the replica led in the term when Confirm was called.
func (c *Confirmation) Led(term uint64) bool { return c.term == term }

// confirmations runs one round at a time, for all who asked during the one before.
type confirmations struct {
	wanted chan struct{}

	mu     sync.Mutex
	next   *Confirmation
	closed bool

	running *Confirmation
	number  uint64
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

func (r *Replica) startConfirmation() {
	c := &r.confirmations
	if c.running != nil && r.isSoleVoter() && r.soft.RaftState == raft.StateLeader {
		c.finish(true) // Raft would wait for the voters that have been removed
	} else if c.running != nil {
		return
	}
	c.mu.Lock()
	c.running, c.next = c.next, nil
	c.mu.Unlock()
	if c.running == nil {
		return
	} else if status := r.node.BasicStatus(); status.RaftState == raft.StateLeader {
		c.running.term = status.GetTerm()
		c.number, r.confirming = c.number+1, true
		r.node.ReadIndex(binary.BigEndian.AppendUint64(nil, c.number)) // heartbeats repeat it
	} else {
		c.finish(false)
	}
}

func (r *Replica) finishConfirmation(answers []raft.ReadState) {
	c := &r.confirmations
	if c.running != nil && (r.soft.RaftState != raft.StateLeader || r.log.hard.GetTerm() != c.running.term) {
		c.finish(false)
	}
	for _, answer := range answers {
		if c.running != nil && binary.BigEndian.Uint64(answer.RequestCtx) == c.number {
			c.finish(true)
		}
	}
}

func (c *confirmations) finish(led bool) {
	if !led {
		c.running.term = 0
	}
	close(c.running.done)
	c.running = nil
}

func (c *confirmations) close() {
	if c.running != nil {
		c.finish(false)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	if c.next != nil {
		close(c.next.done)
	}
}
