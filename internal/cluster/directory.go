package cluster

import (
	"fmt"

	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

// checkDirectory refuses a directory that has lost one of its parts. On it the node could vote
// against what it has acknowledged, or take the last copy of a shard for a leftover.
func (n *Node) checkDirectory() error {
	logs, me, err := placement.OpenLogs(n.dir)
	if err == nil {
		err = replica.CheckDirectory(n.dir, logs, me.Node)
	}
	return n.explainDamage(err)
}

// explainDamage adds the way out to an error from reading the directory, if there is one.
func (n *Node) explainDamage(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("data directory %q is incomplete or damaged: %w. Nothing was deleted. Put back what is missing, "+
		"or keep the directory aside and start the node with an empty one, which the other nodes fill. "+
		"If they lack a majority of some shard, use txdb rescue", n.cfg.Storage.Path, cause)
}

// removeUnusedStores deletes the stores of groups that have no replica here. checkDirectory has
// found that dropped replicas left them. No message may have been delivered yet.
func (n *Node) removeUnusedStores() error {
	for shard := range storage.MaxShards {
		if n.replicas.Get(replica.Group(shard)) != nil {
			continue
		}
		if err := n.dir.RemoveShard(shard); err != nil {
			return err
		}
	}
	return nil
}
