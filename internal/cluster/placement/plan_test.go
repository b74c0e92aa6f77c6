package placement

import (
	"fmt"
	"slices"
	"testing"

	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

// stateOf has live nodes, of which 1 is the SQL leader. Each shard's first replica leads.
func stateOf(nodes int, shards ...[]int) State {
	s := State{SQLLeader: 1, Status: map[int]NodeStatus{}}
	s.Topology = Topology{Roster: Roster{Nodes: map[int]Member{}}, Replicas: 3, Shards: len(shards)}
	for node := 1; node <= nodes; node++ {
		s.Nodes[node] = Member{}
		s.Status[node] = NodeStatus{Live: true, Report: Report{Replicas: map[replica.Group]replica.Status{}}}
	}
	for shard, holders := range shards {
		s.FirstIndex = append(s.FirstIndex, 1)
		applied := replica.Applied{Index: 1}
		for _, node := range holders {
			applied.Voters = append(applied.Voters, replica.NewID(node, 1))
		}
		for _, id := range applied.Voters {
			status := replica.Status{ID: id, Leader: applied.Voters[0], Term: 1, Applied: applied}
			s.Status[id.Node()].Replicas[replica.Group(shard)] = status
		}
	}
	return s
}

func TestPlan(t *testing.T) {
	down := func(node int, gone bool) func(*State) {
		return func(s *State) { s.Status[node] = NodeStatus{Report: s.Status[node].Report, Gone: gone} }
	}
	first := []int{1, 2, 3}
	for _, c := range []struct {
		name   string
		state  State
		change func(*State)
		want   string // of each shard, the nodes and then the leader
	}{
		{"a founder's shard gets copies", stateOf(3, []int{1}), nil, "[1 2 3]1 "},
		{"the SQL leader leads its shards", stateOf(3, first, []int{2, 1, 3}, []int{3, 1, 2}), nil, "[1 2 3]1 [1 2 3]1 [1 2 3]1 "},
		{"the other leaders spread", stateOf(4, []int{2, 3, 4}, []int{2, 3, 4}), down(1, false), "[2 3 4]3 [2 3 4]2 "},
		{"a new node takes its share, and not the SQL leader's", stateOf(4, first, []int{2, 1, 3}, []int{3, 1, 2}), nil,
			"[1 2 3]1 [1 3 4]1 [1 2 4]1 "},
		{"a node that is down keeps its replicas", stateOf(4, first), down(3, false), "[1 2 3]1 "},
		{"a node that is gone loses them", stateOf(4, first), down(3, true), "[1 2 4]1 "},
		{"but only to another", stateOf(3, first), down(3, true), "[1 2 3]1 "},
		{"a node that leaves is emptied", stateOf(4, []int{2, 1, 3}), func(s *State) { s.MarkLeaving(2) }, "[1 3 4]1 "},
		{"but only once another can take its place", stateOf(4, first), func(s *State) {
			s.MarkLeaving(2)
			s.Goals = map[replica.Group]replica.Goal{0: {Nodes: []int{1, 3, 4}}}
			down(4, false)(s)
		}, "[1 2 3]1 "},
		{"a node that stops leads nothing", stateOf(3, first, []int{2, 1, 3}, []int{3, 1, 2}), func(s *State) {
			state := s.Status[1]
			state.Stopping = true
			s.Status[1] = state
		}, "[1 2 3]2 [1 2 3]2 [1 2 3]3 "},
	} {
		if c.change != nil {
			c.change(&c.state)
		}
		for range 2 { // a plan that is made again stays as it is
			got := ""
			c.state.Goals = Plan(c.state, nil)
			for shard := range c.state.Shards {
				goal := c.state.Goals[replica.Group(shard)]
				got += fmt.Sprintf("%v%d ", goal.Nodes, goal.Leader)
			}
			if got != c.want {
				t.Errorf("%s: got %s, want %s", c.name, got, c.want)
			}
		}
	}
}

func TestReplicaIsKeptUntilAllKnowOfItsRemoval(t *testing.T) {
	s, removed := stateOf(4, []int{1, 2, 3, 4}), replica.NewID(4, 1)
	for node := 1; node <= 3; node++ {
		if s.IsObsolete(0, removed) || !s.MayInclude(0, 4) {
			t.Errorf("the replica is given up before node %d knows", node)
		}
		status := s.Status[node].Replicas[0]
		status.Applied = replica.Applied{Index: 2, Voters: status.Applied.Voters[:3]}
		s.Status[node].Replicas[0] = status
	}
	if !s.IsObsolete(0, removed) || s.MayInclude(0, 4) {
		t.Error("the replica is kept although all know")
	}
}

func TestMembersKeepTheirVotesBeforeTheFirstReport(t *testing.T) {
	s := stateOf(3)
	clear(s.Status)
	if voters := Plan(s, nil)[replica.Members].Nodes; len(voters) != 3 {
		t.Errorf("the voters are to be %v", voters)
	}
}

func TestPlanCopiesFewShardsAtOnce(t *testing.T) {
	starting := 0
	for group, goal := range Plan(stateOf(3, slices.Repeat([][]int{{1}}, 10)...), nil) {
		if group != replica.Members && !goal.Postponed {
			starting++
		}
	}
	if starting != maxCopying {
		t.Errorf("%d shards start copying, want %d", starting, maxCopying)
	}
}

func TestOnlyTheNewShardsSlotsMove(t *testing.T) {
	now := Topology{Shards: 1, Places: storage.NewPlaces(1), FirstIndex: []uint64{1}}
	for now.Shards < storage.MaxShards {
		next := Topology{Shards: now.Shards + 1, Places: now.PlacesWithNewShard(), FirstIndex: append(now.FirstIndex, 1)}
		for place, shard := range next.Places {
			if shard != now.Places[place] && shard != now.Shards {
				t.Fatalf("adding shard %d moves place %d to shard %d", now.Shards, place, shard)
			}
		}
		slots := next.SlotCounts()
		if slices.Max(slots)-slices.Min(slots) > 1 || next.Places[storage.Slots+now.Shards] != now.Shards {
			t.Fatalf("the slots are spread as %v, and the pins are %v", slots, next.Places[storage.Slots:])
		}
		now = next
	}
}
