package placement

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/internal/cluster/replica"
)

const (
	// maxCopying is how many shards may be building a replica at once.
	maxCopying = 4
	// minMemberVoters is how many voters the members group keeps, even if some are gone.
	minMemberVoters = 3
)

// Plan returns the goal of each group that has a leader, or had one. It starts from the
// goals in the State, or else from where the replicas are, and changes only what it must.
// evictions names the replicas that must be built anew.
func Plan(s State, evictions map[replica.Group]replica.ID) map[replica.Group]replica.Goal {
	p := newPlanner(s)
	for shard, wanted := range p.wanted {
		if wanted != nil {
			p.restoreReplicaCount(shard)
		}
	}
	for p.isSteady() {
		if !p.moveOneReplica() {
			break
		}
	}

	goals := map[replica.Group]replica.Goal{replica.Members: {Nodes: p.memberVoters()}}
	for shard, leader := range p.balanceLeaders() {
		if p.wanted[shard] == nil {
			continue
		}
		group := replica.Group(shard)
		goals[group] = replica.Goal{Nodes: slices.Sorted(slices.Values(p.wanted[shard])), Leader: leader, Evict: evictions[group]}
	}
	p.limitCopying(goals)
	return goals
}

// planner holds a plan while it is made. Its slices have an element for each shard.
type planner struct {
	State
	groups []GroupState
	wanted [][]int     // the nodes that should have a replica; nil for a shard that has not been heard of
	load   map[int]int // how many replicas are wanted on each node
}

func newPlanner(s State) *planner {
	p := &planner{State: s, load: map[int]int{}}
	for shard := range s.FirstIndex {
		g := s.Group(replica.Group(shard))
		wanted := slices.Clone(s.Goals[replica.Group(shard)].Nodes)
		if wanted == nil && g.Leader != 0 {
			wanted = NodesOf(g.Voters, g.Learners)
		}
		// A copy that is still to be made needs a node that is live and staying.
		wanted = slices.DeleteFunc(wanted, func(node int) bool {
			return !slices.Contains(NodesOf(g.Voters), node) && (!s.Status[node].Live || s.Nodes[node].Leaving)
		})
		p.groups = append(p.groups, g)
		p.wanted = append(p.wanted, wanted)
		for _, node := range wanted {
			p.load[node]++
		}
	}
	return p
}

func (p *planner) add(shard, node int) {
	p.wanted[shard] = append(p.wanted[shard], node)
	p.load[node]++
}

func (p *planner) remove(shard, node int) {
	p.wanted[shard] = slices.DeleteFunc(p.wanted[shard], func(other int) bool { return other == node })
	p.load[node]--
}

// compareLoad puts first the node that should take the next replica. The SQL leader wins
// ties, because it reads its own replicas without a round trip.
func (p *planner) compareLoad(a, b int) int {
	weight := func(node int) int {
		if node == p.SQLLeader {
			return 2*p.load[node] - 1
		}
		return 2 * p.load[node]
	}
	return cmp.Or(cmp.Compare(weight(a), weight(b)), cmp.Compare(a, b))
}

// bestNewNode returns the best node for another replica of a shard, or 0.
func (p *planner) bestNewNode(shard int) int {
	nodes := slices.DeleteFunc(p.Numbers(), func(node int) bool {
		return !p.IsAvailable(node) || slices.Contains(p.wanted[shard], node)
	})
	if len(nodes) == 0 {
		return 0
	}
	return slices.MinFunc(nodes, p.compareLoad)
}

func (p *planner) mustBeReplaced(node int) bool { return p.Status[node].Gone || p.Nodes[node].Leaving }

// restoreReplicaCount brings a shard to its number of replicas. It gives up one on a node
// that is gone or leaving only when another node can take its place.
func (p *planner) restoreReplicaCount(shard int) {
	lasting := len(slices.DeleteFunc(slices.Clone(p.wanted[shard]), p.mustBeReplaced))
	for ; lasting < p.Replicas; lasting++ {
		node := p.bestNewNode(shard)
		if node == 0 {
			break
		}
		p.add(shard, node)
	}
	for _, node := range NodesOf(p.groups[shard].Voters) {
		if len(p.wanted[shard]) < p.Replicas && !slices.Contains(p.wanted[shard], node) {
			p.add(shard, node) // its replacement has failed
		}
	}
	for len(p.wanted[shard]) > p.Replicas {
		p.remove(shard, slices.MaxFunc(p.wanted[shard], p.compareForRemoval))
	}
}

// compareForRemoval puts last the node that should lose a surplus replica.
func (p *planner) compareForRemoval(a, b int) int {
	urgency := func(node int) int {
		switch {
		case p.mustBeReplaced(node):
			return 2
		case !p.Status[node].Live:
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(urgency(a), urgency(b)), p.compareLoad(a, b))
}

// isSteady reports whether all shards are known and all their nodes available. Only then
// do replicas move merely for balance.
func (p *planner) isSteady() bool {
	isUnavailable := func(node int) bool { return !p.IsAvailable(node) }
	for _, nodes := range p.wanted {
		if nodes == nil || slices.ContainsFunc(nodes, isUnavailable) {
			return false
		}
	}
	return true
}

// moveOneReplica moves one from the fullest node to one with at least two fewer, and reports whether it could.
func (p *planner) moveOneReplica() bool {
	from := slices.MaxFunc(p.Numbers(), p.compareLoad)
	// Shard 0 moves last, because it has the catalog and is read the most.
	for shard, wanted := range slices.Backward(p.wanted) {
		to := p.bestNewNode(shard)
		if to != 0 && slices.Contains(wanted, from) && p.load[from]-p.load[to] >= 2 {
			p.remove(shard, from)
			p.add(shard, to)
			return true
		}
	}
	return false
}

// balanceLeaders returns the node that should lead each shard, or 0 for one that has no leader
// now. The SQL leader leads those that it has a replica of, because a write takes one round
// trip less where it is made, and a commit's shards then share messages and syncs.
func (p *planner) balanceLeaders() []int {
	leaders := make([]int, len(p.groups))
	shardsLed := map[int]int{}
	for shard, g := range p.groups {
		leaders[shard] = g.Leader
		if g.Leader != 0 && p.mayLead(shard, p.SQLLeader) && slices.Contains(NodesOf(g.Voters), p.SQLLeader) {
			leaders[shard] = p.SQLLeader
		}
		shardsLed[leaders[shard]]++
	}
	for moved := true; moved; {
		moved = false
		for shard, g := range p.groups {
			for _, to := range NodesOf(g.Voters) {
				from := leaders[shard]
				gap := shardsLed[from] - shardsLed[to]
				isBetter := !p.mayLead(shard, from) || gap >= 2 && from != p.SQLLeader
				if from != 0 && p.mayLead(shard, to) && isBetter {
					leaders[shard] = to
					shardsLed[from]--
					shardsLed[to]++
					moved = true
				}
			}
		}
	}
	return leaders
}

func (p *planner) mayLead(shard, node int) bool {
	return p.IsAvailable(node) && slices.Contains(p.wanted[shard], node)
}

// limitCopying postpones the goals that would start a copy while too many are under way.
func (p *planner) limitCopying(goals map[replica.Group]replica.Goal) {
	copying := 0
	for _, g := range p.groups {
		if len(g.Learners) > 0 && g.Leader != 0 {
			copying++
		}
	}
	for shard, g := range p.groups {
		goal := goals[replica.Group(shard)]
		isNew := func(node int) bool { return !slices.Contains(NodesOf(g.Voters), node) }
		if len(g.Learners) == 0 && g.Leader != 0 && slices.ContainsFunc(goal.Nodes, isNew) {
			copying++
			goal.Postponed = copying > maxCopying
			goals[replica.Group(shard)] = goal
		}
	}
}

// memberVoters returns the nodes that should vote for the SQL leader. One that is gone
// loses its vote while enough others have one, so that the majority stays within reach.
func (p *planner) memberVoters() []int {
	current := NodesOf(p.Group(replica.Members).Voters)
	voters := slices.DeleteFunc(p.Numbers(), func(node int) bool {
		mayVote := len(current) == 0 || slices.Contains(current, node) // a new SQL leader may have no report yet
		cannotBeAdded := !mayVote && !p.Status[node].Live
		return node != p.SQLLeader && (p.IsEmptied(node) || cannotBeAdded)
	})
	present := slices.DeleteFunc(slices.Clone(voters), func(node int) bool { return p.Status[node].Gone })
	if len(present) >= max(p.Replicas, minMemberVoters) {
		return present
	}
	return voters
}
