package replica

import (
	"cmp"
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

// thin leaves out of a leader's messages those that nobody waits for, which are
// about half. To Raft they are lost, and the next heartbeat makes up for them.
func (r *Replica) thin(ready raft.Ready) []*pb.Message {
	isWrite := func(e *pb.Entry) bool { return e.GetType() == pb.EntryNormal && len(e.GetData()) > 0 }
	onlyWrites := len(ready.CommittedEntries) > 0 && !slices.ContainsFunc(ready.CommittedEntries, func(e *pb.Entry) bool { return !isWrite(e) })
	var witnesses []ID
	if r.confirming && !r.ticked {
		witnesses = r.witnesses()
	}
	r.confirming, r.ticked = false, false
	return slices.DeleteFunc(ready.Messages, func(m *pb.Message) bool {
		to := ID(m.GetTo())
		switch m.GetType() {
		case pb.MsgApp: // news of a commit matters to the replica that proposed it
			return onlyWrites && len(m.GetEntries()) == 0 && to != r.proposer && r.group != Members
		case pb.MsgHeartbeat:
			return witnesses != nil && !slices.Contains(witnesses, to)
		}
		return false
	})
}

// witnesses returns just enough voters to confirm the lead: those heard from last.
func (r *Replica) witnesses() []ID {
	others := slices.DeleteFunc(slices.Clone(r.applied.Voters), func(id ID) bool { return id == r.ID })
	slices.SortStableFunc(others, func(a, b ID) int { return cmp.Compare(r.heard[b], r.heard[a]) })
	return others[:min(len(others), len(r.applied.Voters)/2)]
}
