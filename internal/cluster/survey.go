package cluster

import (
	"cmp"
	"slices"
	"time"

	"github.com/txdb/txdb/internal/cluster/replica"
)

// survey is what the arbiter knows of the cluster at one moment.
type survey struct {
	topology
	arbiter int
	nodes   map[int]nodeState
	goals   map[replica.Group]replica.Goal // nil before the first plan
}

type nodeState struct {
	report // its latest
	silent time.Duration
	// A node is live if it answers, and gone if it has not for a long time.
	live, gone bool
}

func (r *reign) survey() survey {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := survey{topology: r.topology, arbiter: r.Number(), nodes: map[int]nodeState{}, goals: r.goals}
	for node := range s.Nodes {
		c := r.contacts[node]
		state := nodeState{silent: time.Since(c.heard)}
		state.gone = state.silent > r.gone
		if c.report != nil {
			state.report, state.live = *c.report, c.ctx.Err() == nil
		}
		s.nodes[node] = state
	}
	return s
}

// fit reports whether a node can take on more.
func (s survey) fit(node int) bool {
	return s.nodes[node].live && !s.nodes[node].Stopping && !s.Nodes[node].Leaving
}

// groupState is the latest that any replica has said of its group.
type groupState struct {
	replica.Applied
	leader int // a live node, or 0
}

func (s survey) group(group replica.Group) (g groupState) {
	var term uint64
	for node, state := range s.nodes {
		status, ok := state.Replicas[group]
		if !ok || !s.owns(group, status.ID) {
			continue
		}
		if status.Applied.Index > g.Index {
			g.Applied = status.Applied
		}
		if state.live && status.Leads() && status.Term > term {
			g.leader, term = node, status.Term
		}
	}
	return g
}

func nodesOf(ids ...[]replica.ID) (nodes []int) {
	for _, id := range slices.Concat(ids...) {
		nodes = append(nodes, id.Node())
	}
	slices.Sort(nodes)
	return nodes
}

// isLeftOver reports whether a replica will never again be part of its group. Every
// live voter must know that, or it might yet need that replica's vote.
func (s survey) isLeftOver(group replica.Group, id replica.ID) bool {
	if !s.owns(group, id) {
		return int(group) < len(s.Born)
	}
	g := s.group(group)
	removed := func(a replica.Applied) bool { return a.Index >= id.Index() && !a.Has(id) }
	return removed(g.Applied) && !slices.ContainsFunc(nodesOf(g.Voters), func(node int) bool {
		return s.nodes[node].live && !removed(s.nodes[node].Replicas[group].Applied)
	})
}

// The states of a shard.
const (
	Ready       = "ready"
	Rebalancing = "rebalancing"
	Degraded    = "degraded"
	Filling     = "filling"
	Purging     = "purging"
)

// isReplicated reports whether a group has all its copies.
func (s survey) isReplicated(group replica.Group) bool {
	g := s.group(group)
	return g.leader != 0 && len(g.Voters) >= min(s.Replicas, len(s.Nodes))
}

// health returns Ready, Rebalancing or Degraded.
func (s survey) health(group replica.Group) string {
	g := s.group(group)
	goal, planned := s.goals[group]
	absent := func(id replica.ID) bool {
		return !s.nodes[id.Node()].live || s.nodes[id.Node()].Replicas[group].ID != id
	}
	switch {
	case !s.isReplicated(group) || slices.ContainsFunc(g.Voters, absent):
		return Degraded
	case !planned || len(g.Learners) > 0 || !slices.Equal(nodesOf(g.Voters), goal.Nodes) || g.Has(goal.Evict):
		return Rebalancing
	}
	return Ready
}

// sources returns the nodes with a vote in a group, those likeliest to answer soon
// first. This node is not among those, as they are wanted when its replica lags.
func (r *reign) sources(group replica.Group) []int {
	s := r.survey()
	g := s.group(group)
	rank := func(node int) int {
		switch late := int(s.nodes[node].silent / (2 * r.timing.poll)); {
		case late > 0:
			return 2 + late
		case node == s.arbiter:
			return 2
		case node != g.leader:
			return 1
		}
		return 0
	}
	nodes := nodesOf(g.Voters)
	slices.SortStableFunc(nodes, func(a, b int) int { return cmp.Compare(rank(a), rank(b)) })
	return nodes
}
