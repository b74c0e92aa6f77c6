package cluster

import (
	"fmt"
	"slices"
	"testing"

	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

// surveyOf has live nodes, of which 1 is the arbiter. Each shard's first replica leads.
func surveyOf(nodes int, shards ...[]int) survey {
	s := survey{arbiter: 1, nodes: map[int]nodeState{}}
	s.Replicas, s.Shards, s.Nodes = 3, len(shards), map[int]member{}
	for node := 1; node <= nodes; node++ {
		s.Nodes[node], s.nodes[node] = member{}, nodeState{live: true, report: report{Replicas: map[replica.Group]replica.Status{}}}
	}
	for shard, holders := range shards {
		s.Born = append(s.Born, 1)
		applied := replica.Applied{Index: 1}
		for _, node := range holders {
			applied.Voters = append(applied.Voters, replica.NewID(node, 1))
		}
		for _, id := range applied.Voters {
			s.nodes[id.Node()].Replicas[replica.Group(shard)] = replica.Status{ID: id, Leader: applied.Voters[0], Term: 1, Applied: applied}
		}
	}
	return s
}

func TestPlan(t *testing.T) {
	down := func(node int, gone bool) func(*survey) {
		return func(s *survey) { s.nodes[node] = nodeState{report: s.nodes[node].report, gone: gone} }
	}
	first := []int{1, 2, 3}
	for _, c := range []struct {
		name   string
		survey survey
		change func(*survey)
		want   string // of each shard, the nodes and then the leader
	}{
		{"a founder's shard gets copies", surveyOf(3, []int{1}), nil, "[1 2 3]1 "},
		{"leaders spread", surveyOf(3, first, first, first), nil, "[1 2 3]2 [1 2 3]3 [1 2 3]1 "},
		{"the arbiter leads a lone shard", surveyOf(3, []int{2, 1, 3}), nil, "[1 2 3]1 "},
		{"a new node takes its share, and not the arbiter's", surveyOf(4, first, []int{2, 1, 3}, []int{3, 1, 2}), nil, "[1 2 3]3 [1 3 4]1 [1 2 4]2 "},
		{"a node that is down keeps its replicas", surveyOf(4, first), down(3, false), "[1 2 3]1 "},
		{"a node that is gone loses them", surveyOf(4, first), down(3, true), "[1 2 4]1 "},
		{"but only to another", surveyOf(3, first), down(3, true), "[1 2 3]1 "},
		{"a node that leaves is emptied", surveyOf(4, []int{2, 1, 3}), func(s *survey) { s.Nodes[2] = member{Leaving: true} }, "[1 3 4]1 "},
		{"but only once another can take its place", surveyOf(4, first), func(s *survey) {
			s.Nodes[2], s.goals = member{Leaving: true}, map[replica.Group]replica.Goal{0: {Nodes: []int{1, 3, 4}}}
			down(4, false)(s)
		}, "[1 2 3]1 "},
		{"a node that stops leads nothing", surveyOf(3, first, []int{2, 1, 3}, []int{3, 1, 2}), func(s *survey) {
			state := s.nodes[3]
			state.Stopping = true
			s.nodes[3] = state
		}, "[1 2 3]1 [1 2 3]2 [1 2 3]1 "},
	} {
		if c.change != nil {
			c.change(&c.survey)
		}
		for range 2 { // a plan that is made again stays as it is
			got := ""
			c.survey.goals = makePlan(c.survey, nil)
			for shard := range c.survey.Shards {
				goal := c.survey.goals[replica.Group(shard)]
				got += fmt.Sprintf("%v%d ", goal.Nodes, goal.Leader)
			}
			if got != c.want {
				t.Errorf("%s: got %s, want %s", c.name, got, c.want)
			}
		}
	}
}

func TestReplicaIsKeptUntilAllKnowOfItsRemoval(t *testing.T) {
	s, removed := surveyOf(4, []int{1, 2, 3, 4}), replica.NewID(4, 1)
	for node := 1; node <= 3; node++ {
		if s.isLeftOver(0, removed) || !s.countsOn(0, 4) {
			t.Errorf("the replica is given up before node %d knows", node)
		}
		status := s.nodes[node].Replicas[0]
		status.Applied = replica.Applied{Index: 2, Voters: status.Applied.Voters[:3]}
		s.nodes[node].Replicas[0] = status
	}
	if !s.isLeftOver(0, removed) || s.countsOn(0, 4) {
		t.Error("the replica is kept although all know")
	}
}

func TestPlanCopiesFewShardsAtOnce(t *testing.T) {
	starting := 0
	for group, goal := range makePlan(surveyOf(3, slices.Repeat([][]int{{1}}, 10)...), nil) {
		if group != replica.Members && !goal.Later {
			starting++
		}
	}
	if starting != mostCopying {
		t.Errorf("%d shards start copying, want %d", starting, mostCopying)
	}
}

func TestOnlyTheNewShardsSlotsMove(t *testing.T) {
	now := topology{Shards: 1, Places: storage.NewPlaces(1), Born: []uint64{1}}
	for now.Shards < storage.MaxShards {
		next := topology{Shards: now.Shards + 1, Places: now.placesWithNewShard(), Born: append(now.Born, 1)}
		for place, shard := range next.Places {
			if shard != now.Places[place] && shard != now.Shards {
				t.Fatalf("adding shard %d moves place %d to shard %d", now.Shards, place, shard)
			}
		}
		if slots := next.slots(); slices.Max(slots)-slices.Min(slots) > 1 || next.Places[storage.Slots+now.Shards] != now.Shards {
			t.Fatalf("the slots are spread as %v, and the pins are %v", slots, next.Places[storage.Slots:])
		}
		now = next
	}
}
