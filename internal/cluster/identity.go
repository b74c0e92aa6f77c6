package cluster

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"time"

	"github.com/txdb/txdb/storage"
)

const identityName = "identity"

// identity is what a directory says of its node. Until that is a member, it has only Directory.
type identity struct {
	Directory string `json:"directory"`
	Cluster   string `json:"cluster,omitempty"`
	Node      int    `json:"node,omitempty"`
	Address   string `json:"address,omitempty"`
	Removed   bool   `json:"removed,omitempty"`
}

// loadIdentity leaves the directory of a single process as it is.
func (n *Node) loadIdentity() error {
	me, path := identity{Directory: rand.Text()}, n.cfg.Storage.Path
	shards, _ := n.dir.Seed()
	n.hasData = shards > 0
	if n.dir.Adopted() {
		logs, err := n.dir.Logs()
		if err != nil {
			return err
		}
		saved, err := logs.Load(storage.NodeRecord, identityName)
		if saved != nil {
			err = json.Unmarshal(saved, &me)
		} else if err == nil {
			err = n.saveIdentity(me)
		}
		if err != nil {
			return fmt.Errorf("cannot read the node's identity in data directory %q: %w", path, err)
		}
	}
	n.identity.Store(&me)
	switch {
	case me.Removed:
		return fmt.Errorf("data directory %q belongs to node %d, which was removed from its cluster; join with an empty directory", path, me.Node)
	case me.Node != 0 && me.Address != n.cfg.Address:
		return fmt.Errorf("data directory %q belongs to the node at %s, not %s; a node keeps its peer address", path, me.Address, n.cfg.Address)
	}
	return nil
}

func (n *Node) saveIdentity(me identity) error {
	logs, err := n.dir.Logs()
	if err == nil {
		logs.Save(storage.Record{Kind: storage.NodeRecord, Name: identityName, Value: toJSON(me)})
		n.identity.Store(&me)
	}
	return err
}

func (n *Node) become(cluster string, node int) error {
	n.log.Info("became a member", "cluster", cluster, "node", node)
	return n.saveIdentity(identity{Directory: n.identity.Load().Directory, Cluster: cluster, Node: node, Address: n.cfg.Address})
}

// learnRoster takes any version of it, since a removal is for good.
func (n *Node) learnRoster(r roster) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for node, m := range r.Nodes {
		n.addresses[node] = m.Address
	}
	if me := *n.identity.Load(); r.hasRemoved(me.Node) && !me.Removed {
		me.Removed = true
		if err := n.saveIdentity(me); err != nil {
			n.dir.Fatal(err)
		}
		n.log.Info("this node has been removed from the cluster")
		close(n.removed)
	}
}

// askWhileAlone finds out if the reason that no arbiter calls is that the node was removed.
func (n *Node) askWhileAlone() {
	for sleep(n.ctx, n.silence) {
		if time.Since(n.allegiance().heard()) < n.silence {
			continue
		}
		for node, m := range n.storedTopology().Nodes {
			var g greeting
			if n.call(n.ctx, destination{node, m.Address}, helloService, nil, &g) == nil {
				n.learnRoster(g.Roster)
			}
		}
	}
}
