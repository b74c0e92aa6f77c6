package replica

import (
	"cmp"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

// A leader needs answers only from a majority. It defers the entries for its other
// followers, and sends them this many times a tick, so that each saves many with one sync.
const deferredSendsPerTick = 8

// throttle returns those of a leader's messages that somebody waits for, and defers or
// drops the others. To Raft they are late or lost, which the next heartbeat makes up for.
func (r *Replica) throttle(ready raft.Ready) (urgent []*pb.Message) {
	isShard := r.group != Members
	commitsOnlyWrites := len(ready.CommittedEntries) > 0 && !slices.ContainsFunc(ready.CommittedEntries, isRaftsOwn)
	heartbeatsOnlyConfirm := r.confirming && !r.ticked
	r.confirming = false
	r.ticked = false
	quorum := r.quorumFollowers()

	for _, m := range ready.Messages {
		to := ID(m.GetTo())
		isAppend := m.GetType() == pb.MsgApp
		inQuorum := slices.Contains(quorum, to)
		switch {
		case m.GetType() == pb.MsgHeartbeat && heartbeatsOnlyConfirm && !inQuorum:
			// Dropped: a Confirmation needs only a majority.
		case isAppend && isShard && commitsOnlyWrites && len(m.GetEntries()) == 0 && to != r.proposer:
			// Dropped: it only announces a commit, which only the proposer waits for.
		case isAppend && isShard && !inQuorum:
			r.deferMessage(m)
		default:
			if isAppend && r.hasDeferredFor(to) {
				r.sendDeferred() // entries must arrive in order
			}
			urgent = append(urgent, m)
		}
	}
	return urgent
}

// isRaftsOwn reports whether an entry is a change of members or the start of a term, and not a Write.
func isRaftsOwn(e *pb.Entry) bool { return e.GetType() != pb.EntryNormal || len(e.GetData()) == 0 }

func (r *Replica) deferMessage(m *pb.Message) {
	r.deferred = append(r.deferred, m)
	if len(r.deferred) == 1 {
		r.deferredDue = time.After(r.set.cfg.Tick / deferredSendsPerTick)
	}
}

func (r *Replica) hasDeferredFor(id ID) bool {
	return slices.ContainsFunc(r.deferred, func(m *pb.Message) bool { return ID(m.GetTo()) == id })
}

func (r *Replica) sendDeferred() {
	r.send(r.deferred)
	r.deferred = nil
	r.deferredDue = nil
}

// quorumFollowers returns just enough voters to make a majority with the leader: the one
// that proposes, because it waits to apply, and then those heard from last.
func (r *Replica) quorumFollowers() []ID {
	recency := func(id ID) int {
		if id == r.proposer && r.ticks-r.proposerTick < electionTicks/2 {
			return r.ticks + 1
		}
		return r.lastHeard[id]
	}
	others := slices.DeleteFunc(slices.Clone(r.applied.Voters), func(id ID) bool { return id == r.ID })
	slices.SortStableFunc(others, func(a, b ID) int { return cmp.Compare(recency(b), recency(a)) })
	return others[:min(len(others), len(r.applied.Voters)/2)]
}
