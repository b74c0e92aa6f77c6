package cluster

import (
	"crypto/rand"
	"encoding/json"
	"fmt"

	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/storage"
)

// loadRecord decodes one of the node's own records, which are JSON, beside its Raft logs.
func (n *Node) loadRecord(name string, into any) (found bool, err error) {
	logs, err := n.dir.Logs()
	if err != nil {
		return false, err
	}
	saved, err := logs.Load(storage.NodeRecord, name)
	if saved == nil {
		return false, err
	}
	return true, json.Unmarshal(saved, into)
}

// saveRecord makes one of the node's own records durable.
func (n *Node) saveRecord(name string, value any) error {
	logs, err := n.dir.Logs()
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	logs.Save(storage.Record{Kind: storage.NodeRecord, Name: name, Value: encoded})
	return nil
}

// loadIdentity reads the node's identity, or makes one up. It writes nothing to the directory of a single process.
func (n *Node) loadIdentity() error {
	path := n.cfg.Storage.Path
	shards, _ := n.dir.Seed()
	n.hasData = shards > 0
	me := placement.Identity{Directory: rand.Text()}
	if n.dir.Adopted() {
		found, err := n.loadRecord(placement.IdentityRecordName, &me)
		if !found && err == nil {
			err = n.saveIdentity(me)
		}
		if err != nil {
			return fmt.Errorf("cannot read the node's identity in data directory %q: %w", path, err)
		}
	}
	n.identity.Store(&me)
	switch {
	case me.Removed:
		return fmt.Errorf("data directory %q belongs to node %d, which was removed from its cluster; join with an empty directory",
			path, me.Node)
	case me.Node != 0 && me.Address != n.cfg.Address:
		return fmt.Errorf("data directory %q belongs to the node at %s, not %s; a node keeps its peer address",
			path, me.Address, n.cfg.Address)
	}
	return nil
}

func (n *Node) saveIdentity(me placement.Identity) error {
	if err := n.saveRecord(placement.IdentityRecordName, me); err != nil {
		return err
	}
	n.identity.Store(&me)
	return nil
}

func (n *Node) becomeMember(cluster string, node int) error {
	n.log.Info("became a member", "cluster", cluster, "node", node)
	return n.saveIdentity(placement.Identity{Directory: n.identity.Load().Directory, Cluster: cluster, Node: node, Address: n.cfg.Address})
}

// learnRoster notes the members' addresses, and whether this node has been removed. An
// old roster does no harm, because neither an address nor a removal ever changes.
func (n *Node) learnRoster(roster placement.Roster) {
	for node, m := range roster.Nodes {
		n.learnAddress(node, m.Address)
	}
	if roster.HasRemoved(n.Number()) {
		n.removal.Do(n.recordRemoval)
	}
}

func (n *Node) recordRemoval() {
	me := *n.identity.Load()
	me.Removed = true
	if err := n.saveIdentity(me); err != nil {
		n.dir.Fatal(err)
	}
	n.log.Info("this node has been removed from the cluster")
	close(n.removed)
}

// watchForRemoval asks the other nodes for their rosters while no heartbeats come. The
// reason may be that this node was removed while it was down.
func (n *Node) watchForRemoval() {
	for sleep(n.ctx, n.timing.down) {
		if n.currentLeader().silence() < n.timing.down {
			continue
		}
		for node, m := range n.storedTopology().Nodes {
			answer, err := n.call(n.ctx, destination{node, m.Address}, helloRequest)
			if err == nil {
				n.learnRoster(decodeRoster(answer.GetGreeting().GetMember().GetRoster()))
			}
		}
	}
}
