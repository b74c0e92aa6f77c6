package replica

import (
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
)

// Goal is where a group should have its replicas and its leader.
type Goal struct {
	Nodes  []int
	Leader int // a node, or 0 for any
	Evict  ID  // a replica that must be built anew, if any
	// Postponed says that no replica may be added yet, and so none removed.
	Postponed bool
}

// caughtUpEntries is how far behind a replica may be to get a vote or the lead.
const caughtUpEntries = 64

// Reconcile takes one step towards the goal, if this replica leads. A new replica
// joins as a learner, and has a vote before an old one goes.
func (r *Replica) Reconcile(goal Goal) {
	r.do(func() {
		if r.mayReconfigure() {
			r.reconcile(goal)
		}
	})
}

// TransferLeadership passes the lead to a replica on one of the nodes, if this one has it.
func (r *Replica) TransferLeadership(nodes []int) {
	r.do(func() {
		if r.mayReconfigure() {
			r.transfer(func(id ID) bool { return slices.Contains(nodes, id.Node()) })
		}
	})
}

// mayReconfigure reports whether the replica leads, is not handing over, and has applied all earlier terms.
func (r *Replica) mayReconfigure() bool {
	status := r.node.BasicStatus()
	return status.RaftState == raft.StateLeader && status.LeadTransferee == raft.None && r.applied.Term == status.GetTerm()
}

func (r *Replica) reconcile(goal Goal) {
	voters, learners := r.applied.Voters, r.applied.Learners
	wanted := func(id ID) bool { return slices.Contains(goal.Nodes, id.Node()) && id != goal.Evict }
	// First remove or promote the learners.
	for _, id := range learners {
		if !wanted(id) {
			r.proposeChange(pb.ConfChangeRemoveNode, id)
			return
		}
		if r.caughtUp(id) {
			r.proposeChange(pb.ConfChangeAddNode, id)
			return
		}
	}
	// Then add a learner on each node that lacks a replica.
	for _, node := range goal.Nodes {
		if !slices.ContainsFunc(slices.Concat(voters, learners), func(id ID) bool { return id.Node() == node }) {
			if !goal.Postponed {
				r.proposeChange(pb.ConfChangeAddLearnerNode, NewID(node, r.lastIndex+1))
			}
			return
		}
	}
	// Then, once no learner is left, remove the voters that are not wanted.
	for _, id := range voters {
		if wanted(id) || len(learners) > 0 {
			continue
		}
		if id == r.ID { // the next leader removes this replica
			r.transfer(wanted)
			return
		}
		if r.quorumWithout(id) {
			r.proposeChange(pb.ConfChangeRemoveNode, id)
			return
		}
	}
	r.transfer(func(id ID) bool { return id.Node() == goal.Leader })
}

func (r *Replica) proposeChange(kind pb.ConfChangeType, id ID) {
	_ = r.node.ProposeConfChange(&pb.ConfChange{Type: &kind, NodeId: new(uint64(id))}) // the next step tries again
}

// transfer passes the lead to the first suitable voter that has caught up, if there is one.
func (r *Replica) transfer(suitable func(ID) bool) {
	for _, id := range r.applied.Voters {
		if id != r.ID && suitable(id) && r.caughtUp(id) {
			r.node.TransferLeader(uint64(id))
			return
		}
	}
}

func (r *Replica) caughtUp(id ID) (yes bool) {
	r.node.WithProgress(func(other uint64, _ raft.ProgressType, p tracker.Progress) {
		if ID(other) == id {
			yes = r.isResponsive(id) && p.State == tracker.StateReplicate && p.Match+caughtUpEntries >= r.applied.Index
		}
	})
	return yes
}

// quorumWithout reports whether a majority of the remaining voters would be responsive.
func (r *Replica) quorumWithout(leaver ID) bool {
	live := 0
	for _, id := range r.applied.Voters {
		if id != leaver && r.isResponsive(id) {
			live++
		}
	}
	return live > (len(r.applied.Voters)-1)/2
}
