package replica

import (
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
)

// Goal is what a group should come to.
type Goal struct {
	Nodes  []int
	Leader int // a node, or 0 for any
	Evict  ID  // a replica that must be built anew, if any
	// Later says that no replica may be added yet, nor therefore removed.
	Later bool
}

// caughtUpEntries is how far behind a replica may be to get a vote or the lead.
const caughtUpEntries = 64

// Steer takes one step towards the goal, if this replica leads. A new replica
// joins as a learner, and has a vote before an old one goes.
func (r *Replica) Steer(goal Goal) {
	r.offer(func() {
		r.catchUp()
		if r.maySteer() { // so that the log ends where a change would go
			r.steer(goal)
		}
	})
}

// Abdicate passes the lead to a replica on one of the nodes, if this one has it.
func (r *Replica) Abdicate(nodes []int) {
	r.offer(func() {
		if r.maySteer() {
			r.transfer(func(id ID) bool { return slices.Contains(nodes, id.Node()) })
		}
	})
}

func (r *Replica) maySteer() bool {
	status := r.node.BasicStatus()
	return status.RaftState == raft.StateLeader && status.LeadTransferee == raft.None && r.applied.Term == status.GetTerm()
}

func (r *Replica) steer(goal Goal) {
	voters, learners := r.applied.Voters, r.applied.Learners
	wanted := func(id ID) bool { return slices.Contains(goal.Nodes, id.Node()) && id != goal.Evict }
	for _, id := range learners {
		if !wanted(id) {
			r.change(pb.ConfChangeRemoveNode, id)
			return
		} else if r.caughtUp(id) {
			r.change(pb.ConfChangeAddNode, id)
			return
		}
	}
	for _, node := range goal.Nodes {
		if !slices.ContainsFunc(slices.Concat(voters, learners), func(id ID) bool { return id.Node() == node }) {
			if last, _ := r.log.LastIndex(); !goal.Later {
				r.change(pb.ConfChangeAddLearnerNode, NewID(node, last+1))
			}
			return
		}
	}
	for _, id := range voters {
		if wanted(id) || len(learners) > 0 {
			continue
		} else if id == r.ID {
			r.transfer(wanted)
			return
		} else if r.quorumWithout(id) {
			r.change(pb.ConfChangeRemoveNode, id)
			return
		}
	}
	r.transfer(func(id ID) bool { return id.Node() == goal.Leader })
}

func (r *Replica) change(kind pb.ConfChangeType, id ID) {
	_ = r.node.ProposeConfChange(&pb.ConfChange{Type: &kind, NodeId: new(uint64(id))}) // the next step tries again
}

func (r *Replica) transfer(fit func(ID) bool) {
	for _, id := range r.applied.Voters {
		if id != r.ID && fit(id) && r.caughtUp(id) {
			r.node.TransferLeader(uint64(id))
			return
		}
	}
}

func (r *Replica) caughtUp(id ID) (yes bool) {
	r.node.WithProgress(func(other uint64, _ raft.ProgressType, p tracker.Progress) {
		if ID(other) == id {
			yes = r.responds(id) && p.State == tracker.StateReplicate && p.Match+caughtUpEntries >= r.applied.Index
		}
	})
	return yes
}

func (r *Replica) quorumWithout(leaver ID) bool {
	live := 0
	for _, id := range r.applied.Voters {
		if id != leaver && r.responds(id) {
			live++
		}
	}
	return live > (len(r.applied.Voters)-1)/2
}
