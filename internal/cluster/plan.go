package cluster

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/internal/cluster/replica"
)

// mostCopying is how many shards may be building a replica at once.
const mostCopying = 4

// plan is where each shard's replicas should be. It starts from the plan before,
// or else from where they are, and changes only what it must.
type plan struct {
	survey
	groups []groupState
	wanted [][]int // nil for a shard that has not been heard of
	load   map[int]int
}

// makePlan returns the goal of each group that has a leader, or had one.
func makePlan(s survey, evictions map[replica.Group]replica.ID) map[replica.Group]replica.Goal {
	p := plan{survey: s, load: map[int]int{}}
	for shard := range s.Born {
		g := s.group(replica.Group(shard))
		wanted := slices.Clone(s.goals[replica.Group(shard)].Nodes)
		if wanted == nil && g.leader != 0 {
			wanted = nodesOf(g.Voters, g.Learners)
		}
		// A copy that is still to be made needs a node that is there.
		wanted = slices.DeleteFunc(wanted, func(node int) bool {
			return !slices.Contains(nodesOf(g.Voters), node) && (!s.nodes[node].live || s.Nodes[node].Leaving)
		})
		p.groups, p.wanted = append(p.groups, g), append(p.wanted, wanted)
		for _, node := range wanted {
			p.load[node]++
		}
	}
	for shard, wanted := range p.wanted {
		if wanted != nil {
			p.mend(shard)
		}
	}
	for p.isSteady() && p.evenOut() {
	}
	goals := map[replica.Group]replica.Goal{replica.Members: {Nodes: p.members()}}
	for shard, leader := range p.leaders() {
		if group := replica.Group(shard); p.wanted[shard] != nil {
			goals[group] = replica.Goal{Nodes: slices.Sorted(slices.Values(p.wanted[shard])), Leader: leader, Evict: evictions[group]}
		}
	}
	p.ration(goals)
	return goals
}

func (p *plan) add(shard, node int) {
	p.wanted[shard] = append(p.wanted[shard], node)
	p.load[node]++
}

func (p *plan) remove(shard, node int) {
	p.wanted[shard] = slices.DeleteFunc(p.wanted[shard], func(other int) bool { return other == node })
	p.load[node]--
}

// burden orders nodes for taking replicas. The arbiter wins ties, since it reads its own for free.
func (p *plan) burden(a, b int) int {
	weight := func(node int) int {
		if node == p.arbiter {
			return 2*p.load[node] - 1
		}
		return 2 * p.load[node]
	}
	return cmp.Or(cmp.Compare(weight(a), weight(b)), cmp.Compare(a, b))
}

// candidate returns the best node for another replica of a shard, or 0.
func (p *plan) candidate(shard int) int {
	nodes := slices.DeleteFunc(p.numbers(), func(node int) bool { return !p.fit(node) || slices.Contains(p.wanted[shard], node) })
	if len(nodes) == 0 {
		return 0
	}
	return slices.MinFunc(nodes, p.burden)
}

func (p *plan) isLost(node int) bool { return p.nodes[node].gone || p.Nodes[node].Leaving }

// mend brings a shard to its number of replicas. It gives one up only for another.
func (p *plan) mend(shard int) {
	sound := func() int {
		return len(slices.DeleteFunc(slices.Clone(p.wanted[shard]), p.isLost))
	}
	for node := p.candidate(shard); node != 0 && sound() < p.Replicas; node = p.candidate(shard) {
		p.add(shard, node)
	}
	for _, node := range nodesOf(p.groups[shard].Voters) {
		if len(p.wanted[shard]) < p.Replicas && !slices.Contains(p.wanted[shard], node) {
			p.add(shard, node) // its replacement has failed
		}
	}
	trouble := func(node int) int {
		switch {
		case p.isLost(node):
			return 2
		case !p.nodes[node].live:
			return 1
		}
		return 0
	}
	for len(p.wanted[shard]) > p.Replicas {
		p.remove(shard, slices.MaxFunc(p.wanted[shard], func(a, b int) int { return cmp.Or(cmp.Compare(trouble(a), trouble(b)), p.burden(a, b)) }))
	}
}

// isSteady reports whether enough is known, and well, to move replicas only for balance.
func (p *plan) isSteady() bool {
	return !slices.ContainsFunc(p.wanted, func(nodes []int) bool {
		return nodes == nil || slices.ContainsFunc(nodes, func(node int) bool { return !p.fit(node) })
	})
}

// evenOut moves one replica from the fullest node to one with at least two fewer.
func (p *plan) evenOut() bool {
	from := slices.MaxFunc(p.numbers(), p.burden)
	for shard, wanted := range slices.Backward(p.wanted) { // shard 0, with the catalog, is read the most
		if to := p.candidate(shard); to != 0 && slices.Contains(wanted, from) && p.load[from]-p.load[to] >= 2 {
			p.remove(shard, from)
			p.add(shard, to)
			return true
		}
	}
	return false
}

// leaders spreads them evenly. The arbiter wins ties, since its writes then take one trip less.
func (p *plan) leaders() []int {
	leaders, led := make([]int, len(p.groups)), map[int]int{}
	for shard, g := range p.groups {
		leaders[shard] = g.leader
		led[g.leader]++
	}
	for moved := true; moved; {
		moved = false
		for shard, g := range p.groups {
			for _, to := range nodesOf(g.Voters) {
				may := func(node int) bool { return p.fit(node) && slices.Contains(p.wanted[shard], node) }
				from := leaders[shard]
				if gap := led[from] - led[to]; from != 0 && may(to) && (!may(from) || gap >= 2 || gap == 1 && to == p.arbiter) {
					leaders[shard], moved = to, true
					led[from]--
					led[to]++
				}
			}
		}
	}
	return leaders
}

// ration holds back the shards that would start copying while too many are.
func (p *plan) ration(goals map[replica.Group]replica.Goal) {
	copying := 0
	for _, g := range p.groups {
		if len(g.Learners) > 0 && g.leader != 0 {
			copying++
		}
	}
	for shard, g := range p.groups {
		goal := goals[replica.Group(shard)]
		isNew := func(node int) bool { return !slices.Contains(nodesOf(g.Voters), node) }
		if len(g.Learners) == 0 && g.leader != 0 && slices.ContainsFunc(goal.Nodes, isNew) {
			copying++
			goal.Later = copying > mostCopying
			goals[replica.Group(shard)] = goal
		}
	}
}

// isEmptied reports whether a node is leaving, and no shard counts on it.
func (s survey) isEmptied(node int) bool {
	for shard := range s.Born {
		if !s.Nodes[node].Leaving || s.countsOn(replica.Group(shard), node) {
			return false
		}
	}
	return true
}

// countsOn reports whether a group may, for all that any of its live voters knows, include a node.
func (s survey) countsOn(group replica.Group, node int) bool {
	g := s.group(group)
	includes := func(a replica.Applied) bool { return slices.Contains(nodesOf(a.Voters, a.Learners), node) }
	return g.leader == 0 || includes(g.Applied) || slices.ContainsFunc(nodesOf(g.Voters), func(voter int) bool {
		return s.nodes[voter].live && includes(s.nodes[voter].Replicas[group].Applied)
	})
}

// members returns the nodes that should vote for the arbiter. One that is gone
// loses its vote while enough others have one, so that the majority stays within reach.
func (p *plan) members() []int {
	voters := nodesOf(p.group(replica.Members).Voters)
	nodes := slices.DeleteFunc(p.numbers(), func(node int) bool {
		return node != p.arbiter && (p.isEmptied(node) || !slices.Contains(voters, node) && !p.nodes[node].live)
	})
	if present := slices.DeleteFunc(slices.Clone(nodes), func(node int) bool { return p.nodes[node].gone }); len(present) >= max(p.Replicas, DefaultReplicas) {
		return present
	}
	return nodes
}
