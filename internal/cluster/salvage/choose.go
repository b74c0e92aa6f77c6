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
			areKnown := n.Node != 0 && earlier.Node != 0
			switch {
			case areKnown && n.Cluster != earlier.Cluster:
				return fmt.Errorf("%s and %s belong to different clusters", earlier.Path, n.Path)
			case areKnown && n.Node == earlier.Node:
				return fmt.Errorf("%s and %s are both node %d; name only the newer", earlier.Path, n.Path, n.Node)
			case !areKnown && len(n.replicas) > 0 && len(earlier.replicas) > 0 && !n.sharesMemberWith(earlier):
				return fmt.Errorf("nothing shows that %s and %s belong to one cluster; name only one of them", earlier.Path, n.Path)
			}
		}
	}
	return nil
}

func (n *Node) sharesMemberWith(other *Node) bool {
	for number, directory := range n.members {
		if other.members[number] == directory {
			return true
		}
	}
	return false
}

// isCurrent is Topology.IsCurrent also for a replica whose ID is lost. A group's log begins above those of all that had its number.
func (r *replayed) isCurrent(t placement.Topology) bool {
	return t.IsCurrent(r.Group, cmp.Or(r.ID, replica.NewID(0, r.Applied.Index)))
}

// replicasOf returns the replicas of a group that the topology counts as current, the best first.
// As in a Raft election, a later last entry is better: that log has all that the others know to be committed.
func replicasOf(nodes []*Node, t placement.Topology, group replica.Group) (found []*replayed) {
	for _, n := range nodes {
		for _, r := range n.replicas {
			if r.Group == group && r.isCurrent(t) {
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
// Every committed entry is then in its log. One that has lost entries does not count.
func areMajority(replicas []*replayed) bool {
	voters := replicas[0].Applied.Voters
	present := 0
	for _, r := range replicas {
		if r.Fault == nil && slices.Contains(voters, r.ID) {
			present++
		}
	}
	return present > len(voters)/2
}

// latestTopology returns the one with the latest places, of those that were committed or could still be.
// A shard's copy, which is always of a committed one, may be ahead of the members'.
func latestTopology(nodes []*Node) (latest placement.Topology, err error) {
	consider := func(t placement.Topology) {
		order := cmp.Or(cmp.Compare(t.Layout, latest.Layout), cmp.Compare(t.Shards, latest.Shards))
		if order > 0 || order == 0 && t.IsFilling() {
			latest = t
		}
	}
	var mostShards int
	for _, n := range nodes {
		for _, r := range n.replicas {
			mostShards = max(mostShards, r.shardCount)
			if r.Group == replica.Members {
				consider(r.committedTopology) // the cluster may have overwritten a later one, and gone on with the old places
			} else {
				consider(r.topology)
			}
		}
	}
	if members := replicasOf(nodes, latest, replica.Members); len(members) > 0 && areMajority(members) {
		consider(members[0].topology)
	}
	if latest.Shards == 0 {
		return latest, errors.New("no directory says which shards the cluster has")
	}
	// In the first format of a cluster, a shard has only this count, and shards were only added.
	if latest.Layout == 0 && latest.IsFilling() && mostShards > latest.Shards {
		latest.Places = latest.PlacesWithNewShard()
		latest.Shards++
	}
	if latest.Layout == 0 && mostShards > latest.Shards {
		return latest, fmt.Errorf("the cluster had %d shards, but no directory says which slots they hold", mostShards)
	}
	return latest, nil
}
