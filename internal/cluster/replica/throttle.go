package replica

// A leader needs answers only from a majority. It defers the entries for its other
// followers, so that each saves many with one sync. It also defers the news of a commit,
// which the next entries carry anyway. To Raft those messages are merely late.

import (
	"cmp"
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

const (
	// deferralsPerTick is how many times a tick the deferred work is done.
	deferralsPerTick = 8
	// maxDeferredBytes is the size at which a message is worth a sync of its own.
	maxDeferredBytes = 256 << 10
)

// peer is what a replica knows of another.
type peer struct {
	wasHeard  bool
	lastHeard int // the tick of its last message

	deferred      *pb.Message // an append
	deferredBytes int
	// The last index that it was sent, that it had been sent when the last deferral ended, and that it has saved.
	sent, owed, saved uint64
	isLate            bool // it did not save what it owed within a deferral
}

func (r *Replica) peer(id ID) *peer {
	if r.peers[id] == nil {
		r.peers[id] = &peer{}
	}
	return r.peers[id]
}

func (r *Replica) noteMessage(m *pb.Message) {
	p := r.peer(ID(m.GetFrom()))
	p.wasHeard = true
	p.lastHeard = r.set.ticks
	switch {
	case m.GetType() == pb.MsgAppResp && !m.GetReject():
		p.saved = max(p.saved, m.GetIndex())
	case m.GetType() == pb.MsgProp:
		r.proposer = ID(m.GetFrom())
		r.proposerTick = r.set.ticks
	}
}

// sendOrDefer sends an append at once if somebody waits for it.
func (r *Replica) sendOrDefer(m *pb.Message) {
	to := ID(m.GetTo())
	p := r.peer(to)
	isUrgent := r.group == Members || r.isProposer(to) || len(m.Entries) > 0 && r.isInQuorum(to)
	bytes := memorySize(m.Entries)
	if first := p.deferred; first != nil && continues(m, first) {
		m.Index, m.LogTerm = first.Index, first.LogTerm
		m.Entries = append(first.Entries, m.Entries...)
	} else {
		r.sendDeferred(p) // entries must arrive in order
		m.Entries = slices.Clip(m.Entries)
	}
	p.deferred = m
	p.deferredBytes += bytes
	if isUrgent || p.deferredBytes >= maxDeferredBytes {
		r.sendDeferred(p)
	} else {
		r.set.startDeferral()
	}
}

// continues reports whether an append starts where an earlier one of the same leader ends.
func continues(m, earlier *pb.Message) bool {
	return m.GetTerm() == earlier.GetTerm() && m.GetIndex() == indexAfter(earlier)
}

// indexAfter returns the last index that a follower has after an append.
func indexAfter(m *pb.Message) uint64 { return m.GetIndex() + uint64(len(m.Entries)) }

func (r *Replica) sendDeferred(p *peer) {
	m := p.deferred
	if m == nil {
		return
	}
	p.deferred = nil
	p.deferredBytes = 0
	p.sent = indexAfter(m)
	r.send(m)
}

// msgHurry asks a leader for what it has deferred. Raft itself never sends a message of this type.
const msgHurry = pb.MsgBeat

// hurry is for a follower at which a read waits.
func (r *Replica) hurry() {
	if leader := r.soft.Lead; leader != raft.None && ID(leader) != r.ID {
		r.send(&pb.Message{Type: msgHurry.Enum(), From: new(uint64(r.ID)), To: &leader})
	}
}

func (s *Set) startDeferral() {
	if !s.hasDeferred {
		s.hasDeferred = true
		s.deferral.Reset(s.cfg.Tick / deferralsPerTick)
	}
}

// doDeferred sends and applies what all groups have put off, so that it shares messages and syncs.
func (s *Set) doDeferred() {
	s.raftMu.Lock()
	defer s.raftMu.Unlock()
	s.hasDeferred = false
	for _, r := range s.All() {
		if r.halted {
			continue
		}
		for _, p := range r.peers {
			r.sendDeferred(p)
			p.isLate = p.saved < p.owed
			p.owed = p.sent
		}
		if len(r.unapplied) > 0 {
			notify(r.applyWanted)
		}
	}
}

// isProposer reports whether a replica has lately forwarded a proposal, and so waits to apply.
func (r *Replica) isProposer(id ID) bool {
	return id == r.proposer && r.set.ticks-r.proposerTick < electionTicks/2
}

// isInQuorum reports whether a follower is among just enough voters to make a majority with the leader.
func (r *Replica) isInQuorum(id ID) bool {
	voters := r.applied.Voters
	preferred := 0
	for _, other := range voters {
		if other != r.ID && r.compareFollowers(other, id) < 0 {
			preferred++
		}
	}
	return preferred < len(voters)/2 && slices.Contains(voters, id)
}

// compareFollowers puts first the one that proposes, and then those that keep up. The
// number of the node decides the rest, so that all groups choose alike and share its syncs.
func (r *Replica) compareFollowers(a, b ID) int {
	const proposes, keepsUp, late, silent = 0, 1, 2, 3
	rank := func(id ID) int {
		switch {
		case !r.heardWithin(id, 2):
			return silent
		case r.isProposer(id):
			return proposes
		case r.peers[id].isLate:
			return late
		}
		return keepsUp
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Node(), b.Node()))
}
