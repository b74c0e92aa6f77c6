package replica

import (
	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
)

const (
	// A log is cut back to Config.LogBytes when it has twice that. For followers that are
	// catching up, a node's logs together may hold this many times Config.LogBytes more.
	catchUpFactor = 32
	// catchUpTicks is how long such a follower may be silent, as while it installs a snapshot.
	catchUpTicks = 15 * electionTicks
)

// truncate cuts the log back. It runs on the goroutine that changes the store.
func (r *Replica) truncate() {
	var base *pb.Entry
	r.do(func() {
		base = r.log.compact(r.truncationLimit(), r.set.cfg.LogBytes)
		r.applyDue = deadline(r.set.ticks + stallTicks)
	})
	if base != nil {
		r.store.Sync() // it must durably hold the effects of those entries
		r.log.deleteEntries(base.GetIndex(), base.GetTerm(), base.GetIndex()+1).Write()
	}
	r.do(func() { r.applyDue = noDeadline })
}

// truncationLimit returns the last index that may go. A leader keeps more for the followers that are catching up.
func (r *Replica) truncationLimit() uint64 {
	limit := r.applied.Index
	if r.soft.RaftState != raft.StateLeader || !r.set.hasRoomForCatchUp() {
		return limit
	}
	r.node.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		if p.State != tracker.StateReplicate {
			p.Match = max(p.PendingSnapshot, p.Next-1)
		}
		if r.heardWithin(ID(id), catchUpTicks) {
			limit = min(limit, p.Match)
		}
	})
	return limit
}

func (s *Set) hasRoomForCatchUp() bool {
	excess := 0
	for _, r := range s.All() {
		excess += max(0, r.log.bytes-2*s.cfg.LogBytes)
	}
	return excess < catchUpFactor*s.cfg.LogBytes
}
