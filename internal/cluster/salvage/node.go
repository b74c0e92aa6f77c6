// Package salvage reads a cluster's data from the directories of stopped nodes, without
// changing them. It is internal to txdb.
//
// [OpenNode] replays the logs of one node. [Combine] takes the best replica of each shard
// from one or more nodes, and finds the state that they make up together.
package salvage

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

// Node is the directory of a stopped node.
type Node struct {
	// Identity is empty if the logs are lost.
	placement.Identity
	Path  string
	Files int // whose checksums were verified
	// Damage has a sentence for each file or replica that cannot be read.
	Damage []string

	dir      *storage.StoppedNode
	replicas []*replayed
	members  map[int]string // the random name of the directory of each node that its replicas know of
}

// replayed is a replica whose store has taken all that there is of its log.
type replayed struct {
	*replica.Stopped
	node    *Node
	damaged bool
	// topology is the one in its store, and committedTopology that before the entries that may not be committed.
	topology, committedTopology placement.Topology
	shardCount                  int // see placement.LoadShardCount
}

// OpenNode verifies the checksums of a node's files, and replays its logs. Close must follow.
func OpenNode(ctx context.Context, path string) (*Node, error) {
	dir, err := storage.OpenStoppedNode(path)
	if err != nil {
		return nil, err
	}
	n := &Node{Path: path, dir: dir, members: map[int]string{}}
	if err := n.load(ctx); err != nil {
		return nil, errors.Join(cmp.Or(ctx.Err(), fmt.Errorf("cannot read %s: %s", path, dir.Describe(err))), dir.Close())
	}
	return n, nil
}

func (n *Node) load(ctx context.Context) error {
	logs, me, err := placement.OpenLogs(n.dir.NodeDir)
	if err != nil {
		n.noteDamage(err)
	} else if logs != nil {
		n.Identity = me
		n.verify(ctx, logs)
	}
	stopped, err := replica.ListStopped(n.dir.NodeDir, logs, n.Node)
	if err != nil {
		n.noteDamage(fmt.Errorf("cannot read %s/: %w", storage.LogsFolder, err))
		stopped, err = replica.ListStopped(n.dir.NodeDir, nil, n.Node)
	}
	if err != nil {
		return err
	}
	for _, r := range stopped {
		if err := n.addReplica(ctx, &replayed{Stopped: r, node: n}); err != nil {
			n.noteDamage(fmt.Errorf("the replica of %v cannot be read: %w", r.Group, err))
		}
	}
	if n.Node == 0 && n.Damage == nil {
		return errors.New("its node never became a member of a cluster")
	}
	return ctx.Err()
}

func (n *Node) noteDamage(err error) { n.Damage = append(n.Damage, n.Path+": "+n.dir.Describe(err)) }

// addReplica replays a replica, and adds it unless it holds nothing or cannot be read.
func (n *Node) addReplica(ctx context.Context, r *replayed) error {
	if r.Store != nil && !n.verify(ctx, r.Store) {
		r.damaged = true
		if err := readAll(ctx, r.Store); err != nil {
			return err
		}
	}
	r.ReplayCommitted()
	if r.Fault != nil {
		n.noteDamage(r.Fault)
	}
	if r.Applied.Index == 0 { // as while it waits for its first copy
		return nil
	}
	var committedErr, topologyErr, countErr error
	r.committedTopology, committedErr = placement.LoadTopology(r.Store)
	r.ReplayRest()
	r.topology, topologyErr = placement.LoadTopology(r.Store)
	r.shardCount, countErr = placement.LoadShardCount(r.Store)
	if err := errors.Join(committedErr, topologyErr, countErr); err != nil {
		return err
	}
	for number, m := range r.committedTopology.Nodes {
		n.members[number] = m.Directory
	}
	n.replicas = append(n.replicas, r)
	return nil
}

// readAll finds out whether damage to a store's files touches what it holds now.
func readAll(ctx context.Context, store *storage.Store) error {
	it, err := store.Iterate(storage.FirstKey, storage.EndKey)
	if err != nil {
		return err
	}
	for valid := it.First(); valid && ctx.Err() == nil; valid = it.Next() {
		it.Value()
	}
	return cmp.Or(it.Error(), it.Close())
}

// verify reports whether all files of a store are sound.
func (n *Node) verify(ctx context.Context, store *storage.Store) bool {
	before := len(n.Damage)
	err := store.Verify(ctx, func(file string, damage error) {
		n.Files++
		if damage != nil {
			n.Damage = append(n.Damage, n.dir.Describe(fmt.Errorf("%s is damaged: %w", file, damage)))
		}
	})
	if err != nil {
		n.Damage = append(n.Damage, n.dir.Describe(err))
	}
	return len(n.Damage) == before
}

// Close releases the directory. A Database that was made from it must no longer be in use.
func (n *Node) Close() error { return n.dir.Close() }
