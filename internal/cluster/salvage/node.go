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
	placement.Identity
	Path  string
	Files int // whose checksums were verified
	// Damage has a sentence for each file or replica that cannot be read.
	Damage []string

	dir      *storage.StoppedNode
	replicas []*replayed
}

// replayed is a replica whose store has taken all of its log.
type replayed struct {
	*replica.Stopped
	node    *Node
	damaged bool
}

// OpenNode verifies the checksums of a node's files, and replays its logs. Close must follow.
func OpenNode(ctx context.Context, path string) (*Node, error) {
	dir, err := storage.OpenStoppedNode(path)
	if err != nil {
		return nil, err
	}
	n := &Node{Path: path, dir: dir}
	if err := n.load(ctx); err != nil {
		return nil, errors.Join(cmp.Or(ctx.Err(), fmt.Errorf("cannot read %s: %s", path, dir.Describe(err))), dir.Close())
	}
	return n, nil
}

func (n *Node) load(ctx context.Context) error {
	logs, err := n.dir.Logs()
	if err != nil {
		return err
	}
	n.Identity, err = placement.LoadIdentity(logs)
	if err != nil {
		return err
	}
	if n.Node == 0 {
		return errors.New("its node never became a member of a cluster")
	}
	n.verify(ctx, logs)
	stopped, err := replica.ListStopped(n.dir.NodeDir)
	if err != nil {
		return err
	}
	for _, r := range stopped {
		if err := r.Replay(); err != nil {
			n.Damage = append(n.Damage, fmt.Sprintf("%s: the replica of %v cannot be read: %s", n.Path, r.Group, n.dir.Describe(err)))
			continue
		}
		isSound := n.verify(ctx, r.Store)
		if r.Applied.Index > 0 { // otherwise it was still waiting for its first copy
			n.replicas = append(n.replicas, &replayed{Stopped: r, node: n, damaged: !isSound})
		}
	}
	return ctx.Err()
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
