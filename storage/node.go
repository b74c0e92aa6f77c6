package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/cockroachdb/pebble/v2"
)

// NodeDir is the data directory of a cluster's node. It has the Raft logs of all
// groups in one store, and a store for each group that has had a replica here.
type NodeDir struct {
	dir      *Dir
	manifest manifest
	cache    *pebble.Cache

	mu     sync.Mutex
	stores map[string]*Store
}

// OpenNode opens a node's directory, creating it if it is missing or empty. That
// of a single process stays one until Adopt.
func OpenNode(opts Options) (*NodeDir, error) {
	n := &NodeDir{dir: &Dir{opts: opts.withDefaults()}, cache: pebble.NewCache(opts.CacheBytes), stores: map[string]*Store{}}
	if err := n.open(); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func (n *NodeDir) open() (err error) {
	d := n.dir
	if err := d.claim(); err != nil {
		return err
	}
	n.manifest, err = d.readManifest()
	if errors.Is(err, fs.ErrNotExist) {
		n.manifest = manifest{Format: FormatVersion}
		err = n.Adopt()
	}
	if err != nil {
		return err
	}
	if err := d.raiseFormat(&n.manifest); err != nil {
		return err
	}
	return d.emptyTemp()
}

// Adopt makes the directory a node's for good.
func (n *NodeDir) Adopt() error {
	n.manifest.Cluster = ClusterFormatVersion
	return n.dir.writeManifest(n.manifest)
}

// Adopted reports whether the directory is a node's.
func (n *NodeDir) Adopted() bool { return n.manifest.Cluster != 0 }

// Seed returns the shards and places of the single process that the directory
// was made by, or zero and nil.
func (n *NodeDir) Seed() (shards int, places []int) {
	if n.manifest.Shards == 0 {
		return 0, nil
	}
	return n.manifest.Shards, n.manifest.places()
}

// NewPlaces spreads the places over a number of shards.
func NewPlaces(shards int) []int { return newManifest(shards).places() }

// Logs returns the store of the Raft logs.
func (n *NodeDir) Logs() (*Store, error) { return n.store("raft", true) }

// Members returns the store of the group that keeps the cluster's topology.
func (n *NodeDir) Members() (*Store, error) { return n.store("members", true) }

// Shard returns a shard's store. It stays open, so that a reader can outlast a replica.
func (n *NodeDir) Shard(shard int) (*Store, error) {
	return n.store(shardName(shard), shard >= n.manifest.Shards)
}

// nodeMemTableShare is how many stores a node is taken to have, to size their memtables.
const nodeMemTableShare = 4

func (n *NodeDir) store(name string, mayCreate bool) (*Store, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if s := n.stores[name]; s != nil {
		return s, nil
	}
	d := n.dir
	_, err := d.opts.FS.Stat(d.join(name))
	s, err := d.openStore(name, nodeMemTableShare, n.cache, mayCreate, errors.Is(err, fs.ErrNotExist))
	if err != nil {
		return nil, fmt.Errorf("cannot open %s of data directory %q: %w", name, d.opts.Path, err)
	}
	n.stores[name], d.Stores = s, append(d.Stores, s)
	return s, syncDir(d.opts.FS, d.opts.Path)
}

// Space says how much room this node's disk has.
func (n *NodeDir) Space() Space { return n.dir.Space() }

// Fatal stops the process, as after a failed log write.
func (n *NodeDir) Fatal(err error) { n.dir.opts.Fatal(err) }

// Close closes the stores and unlocks the directory.
func (n *NodeDir) Close() error {
	defer n.cache.Unref()
	return n.dir.Close()
}
