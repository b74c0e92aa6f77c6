package replica

import (
	"cmp"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

// A leader needs only a majority at once. It sends the other followers their
// entries in bunches, this many times a tick, so that each takes them with one sync.
const bunchesPerTick = 8

// thin returns those of a leader's messages that somebody waits for. To Raft the
// others are late or lost, and the next heartbeat makes up for the lost ones.
func (r *Replica) thin(ready raft.Ready) (urgent []*pb.Message) {
	isOther := func(e *pb.Entry) bool { return e.GetType() != pb.EntryNormal || len(e.GetData()) == 0 }
	onlyWrites := r.group != Members && len(ready.CommittedEntries) > 0 && !slices.ContainsFunc(ready.CommittedEntries, isOther)
	onlyConfirms, witnesses := r.confirming && !r.ticked, r.witnesses()
	r.confirming, r.ticked = false, false
	for _, m := range ready.Messages {
		to, appends := ID(m.GetTo()), m.GetType() == pb.MsgApp
		switch isWitness := slices.Contains(witnesses, to); {
		case m.GetType() == pb.MsgHeartbeat && onlyConfirms && !isWitness:
		case appends && onlyWrites && len(m.GetEntries()) == 0 && to != r.proposer: // news of a commit
		case appends && r.group != Members && !isWitness:
			r.bunch = append(r.bunch, m)
			if len(r.bunch) == 1 {
				r.bunchDue = time.After(r.set.cfg.Tick / bunchesPerTick)
			}
		default:
			if appends && slices.ContainsFunc(r.bunch, func(held *pb.Message) bool { return ID(held.GetTo()) == to }) {
				r.sendBunch() // entries must arrive in order
			}
			urgent = append(urgent, m)
		}
	}
	return urgent
}

func (r *Replica) sendBunch() {
	r.send(r.bunch)
	r.bunch, r.bunchDue = nil, nil
}

// witnesses returns just enough voters for a majority: the one that proposes, as it
// waits to apply, and those heard from last.
func (r *Replica) witnesses() []ID {
	recency := func(id ID) int {
		if id == r.proposer && r.ticks-r.proposed < electionTicks/2 {
			return r.ticks + 1
		}
		return r.heard[id]
	}
	others := slices.DeleteFunc(slices.Clone(r.applied.Voters), func(id ID) bool { return id == r.ID })
	slices.SortStableFunc(others, func(a, b ID) int { return cmp.Compare(recency(b), recency(a)) })
	return others[:min(len(others), len(r.applied.Voters)/2)]
}
