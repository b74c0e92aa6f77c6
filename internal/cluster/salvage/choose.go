package salvage

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/internal/cluster/replica"
)

// checkNodes refuses nodes of different clusters, and two copies of one, which could pass for a majority.
func checkNodes(nodes []*Node) error {
	for i, n := range nodes {
		for _, earlier := range nodes[:i] {
			if n.Cluster != earlier.Cluster {
				return fmt.Errorf("%s and %s belong to different clusters", earlier.Path, n.Path)
			}
			if n.Node == earlier.Node {
				return fmt.Errorf("%s and %s are both node %d; name only the newer", earlier.Path, n.Path, n.Node)
			}
		}
	}
	return nil
}

// replicasOf returns the replicas of a group that the topology counts as current, the best first.
// As in a Raft election, a later last entry is better: that log has all that the others know to be committed.
func replicasOf(nodes []*Node, t placement.Topology, group replica.Group) (found []*replayed) {
	for _, n := range nodes {
		for _, r := range n.replicas {
			if r.Group == group && t.IsCurrent(group, r.ID) {
				found = append(found, r)
			}
		}
	}
	isDamaged := func(r *replayed) bool { return r.damaged }
	if sound := slices.DeleteFunc(slices.Clone(found), isDamaged); len(sound) > 0 {
		found = sound
	}
	slices.SortStableFunc(found, func(a, b *replayed) int {
		return cmp.Or(cmp.Compare(b.Applied.Term, a.Applied.Term), cmp.Compare(b.Applied.Index, a.Applied.Index))
	})
	return found
}

// areMajority reports whether the replicas are a majority of the voters that the best of them knows.
// Every committed entry is then in its log.
func areMajority(replicas []*replayed) bool {
	voters := replicas[0].Applied.Voters
	present := 0
	for _, r := range replicas {
		if slices.Contains(voters, r.ID) {
			present++
		}
	}
	return present > len(voters)/2
}

// latestTopology returns the one with the latest places. A shard's copy may be ahead of the members'.
func latestTopology(nodes []*Node) (latest placement.Topology, err error) {
	var mostShards int
	for _, n := range nodes {
		for _, r := range n.replicas {
			t, topologyErr := placement.LoadTopology(r.Store)
			shards, countErr := placement.LoadShardCount(r.Store)
			if err := errors.Join(topologyErr, countErr); err != nil && !r.damaged {
				return latest, err
			}
			mostShards = max(mostShards, shards)
			order := cmp.Or(cmp.Compare(t.Layout, latest.Layout), cmp.Compare(t.Shards, latest.Shards))
			if order > 0 || order == 0 && t.IsFilling() {
				latest = t
			}
		}
	}
	if latest.Shards == 0 {
		return latest, errors.New("no directory says which shards the cluster has")
	}
	// In the first format of a cluster, a shard has only this count, and shards were only added.
	if latest.Layout == 0 && latest.IsFilling() && mostShards > latest.Shards {
		latest.Places = latest.PlacesWithNewShard()
		latest.Shards++
	}
	return latest, nil
}
