package replica

// This file runs Raft. It passes all that needs the disk to other goroutines, so that
// ticks, heartbeats and their answers go on however long a write takes.

import (
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

// deadline is the tick by which a write to the disk should end.
type deadline int

const noDeadline deadline = 0

func (d deadline) hasPassed(now int) bool { return d != noDeadline && now > int(d) }

// notify fills a channel of capacity one, unless it is full.
func notify(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// runTicks ticks all groups at once, so that their heartbeats travel together.
func (s *Set) runTicks() {
	ticker := time.NewTicker(s.cfg.Tick)
	defer ticker.Stop()
	for {
		select {
		case <-s.stop:
			return
		case <-ticker.C:
			s.tick()
		}
	}
}

func (s *Set) tick() {
	s.raftMu.Lock()
	defer s.raftMu.Unlock()
	s.ticks++
	for _, r := range s.All() {
		if !r.halted {
			r.tick()
			r.processReady()
		}
	}
}

// do runs work on the replica's Raft state. It reports false if the replica has stopped.
func (r *Replica) do(work func()) bool {
	r.set.raftMu.Lock()
	defer r.set.raftMu.Unlock()
	if r.halted {
		return false
	}
	work()
	r.processReady()
	return true
}

// processReady starts all that Raft has asked for. It must run before Set.raftMu is released.
func (r *Replica) processReady() {
	for !r.halted {
		r.startConfirmation()
		if !r.node.HasReady() {
			return
		}
		ready := r.node.Ready()
		r.handle(ready)
		if ready.SoftState != nil && ready.Lead != raft.None {
			r.repropose(0) // the new leader may not have the proposals
		}
	}
}

func (r *Replica) handle(ready raft.Ready) {
	before := r.log.hard
	if ready.SoftState != nil {
		r.soft = *ready.SoftState
	}
	if ready.HardState != nil {
		r.log.hard = ready.HardState
	}
	if r.log.hard.GetTerm() != before.GetTerm() || ready.SoftState != nil {
		r.publishStatus()
	}
	r.finishConfirmation(ready.ReadStates)
	onlyConfirms := r.confirming
	r.confirming = false

	// A candidate asks for votes only once its term is durable. It could otherwise win with
	// the votes of others, crash, and lead the same term again with other entries.
	var voteRequests []*pb.Message
	for _, m := range ready.Messages { // those for storage come last
		switch m.GetType() {
		case pb.MsgVote:
			voteRequests = append(voteRequests, m)
		case pb.MsgStorageAppend:
			m.Responses = append(m.Responses, voteRequests...)
			r.queueSave(m, ready.MustSync, before.GetCommit())
		case pb.MsgStorageApply:
			r.queueApply(m)
		case pb.MsgApp:
			r.sendOrDefer(m)
		case pb.MsgHeartbeat:
			if !onlyConfirms || r.isInQuorum(ID(m.GetTo())) { // a Confirmation needs only a majority
				r.send(m)
			}
		default:
			r.send(m)
		}
	}
}

// respond delivers the messages that Raft made wait for the disk.
func (r *Replica) respond(responses []*pb.Message) {
	for _, m := range responses {
		if ID(m.GetTo()) == r.ID {
			_ = r.node.Step(m) // it refuses its own answer once it has been removed
		} else {
			r.send(m)
		}
	}
}

func (r *Replica) send(m *pb.Message) {
	switch {
	case m.GetType() == pb.MsgSnap:
		r.set.sending.Go(func() { r.sendSnapshot(m) })
	case r.isStalled():
	case !r.set.cfg.Transport.Send(r.group, m):
		r.node.ReportUnreachable(m.GetTo())
	}
}
