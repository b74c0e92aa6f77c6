package replica

import (
	"cmp"
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

// thin leaves out of a leader's messages those that nobody waits for, which are
// about half. To Raft they are lost, and the next heartbeat makes up for them.
func (r *Replica) thin(messages []*pb.Message, committed bool) []*pb.Message {
	var witnesses []ID
	if r.confirming && !r.ticked {
		witnesses = r.witnesses()
	}
	r.confirming, r.ticked = false, false
	return slices.DeleteFunc(messages, func(m *pb.Message) bool {
		to := ID(m.GetTo())
		switch m.GetType() {
		case pb.MsgApp: // news of a commit matters to the replica that proposed it
			return committed && len(m.GetEntries()) == 0 && to != r.proposer && !r.isChanging()
		case pb.MsgHeartbeat:
			return witnesses != nil && !slices.Contains(witnesses, to)
		}
		return false
	})
}

func (r *Replica) isChanging() bool {
	return len(r.applied.Learners) > 0 || r.applied.Term != r.log.hard.GetTerm() || r.node.BasicStatus().LeadTransferee != raft.None
}

// witnesses returns just enough voters to confirm the lead: those heard from last.
func (r *Replica) witnesses() []ID {
	others := slices.DeleteFunc(slices.Clone(r.applied.Voters), func(id ID) bool { return id == r.ID })
	slices.SortStableFunc(others, func(a, b ID) int { return cmp.Compare(r.heard[b], r.heard[a]) })
	return others[:min(len(others), len(r.applied.Voters)/2)]
}
