package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/cockroachdb/pebble/v2"
)

const (
	logsName    = "raft"
	membersName = "members"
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

// OpenNode opens a node's directory, creating it if it is missing or empty. It also opens
// the directory of a single process, which stays usable as such until Adopt.
func OpenNode(opts Options) (*NodeDir, error) {
	n := &NodeDir{dir: &Dir{opts: opts.withDefaults()}, cache: pebble.NewCache(opts.CacheBytes), stores: map[string]*Store{}}
	if err := n.open(); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func (n *NodeDir) open() (err error) {
	d := n.dir
	if err := d.createAndLock(); err != nil {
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
	if n.Adopted() && n.manifest.Cluster < ClusterFormatVersion {
		if err := n.Adopt(); err != nil {
			return err
		}
	}
	if err := d.emptyTemp(); err != nil {
		return err
	}
	return n.replayJournal()
}

// replayJournal completes the stores of a single process that crashed. A node has no journal.
func (n *NodeDir) replayJournal() error {
	files, err := n.dir.journalFiles()
	if err != nil || len(files) == 0 {
		return err
	}
	stores := make([]*Store, n.manifest.Shards)
	for shard := range stores {
		stores[shard], err = n.Shard(shard)
		if err != nil {
			return err
		}
	}
	_, err = n.dir.replayJournal(stores)
	if err != nil {
		return err
	}
	return syncDir(n.dir.opts.FS, n.dir.opts.Path) // Raft may replace the stores, so the files must not come back
}

// Adopt makes the directory a node's for good.
func (n *NodeDir) Adopt() error {
	n.manifest.Cluster = ClusterFormatVersion
	return n.dir.writeManifest(n.manifest)
}

// Adopted reports whether the directory is a node's.
func (n *NodeDir) Adopted() bool { return n.manifest.Cluster != 0 }

// Seed returns the shards and places of the data that a single process left in the
// directory, from which a cluster can be founded. It returns 0 and nil if there is none.
func (n *NodeDir) Seed() (shards int, places []int) {
	if n.manifest.Shards == 0 {
		return 0, nil
	}
	return n.manifest.Shards, n.manifest.places()
}

// NewPlaces spreads the places over a number of shards.
func NewPlaces(shards int) []int { return newManifest(shards).places() }

// Logs returns the store of the Raft logs.
func (n *NodeDir) Logs() (*Store, error) { return n.store(logsName, storeOptions{mayCreate: true}) }

// Members returns the store of the group that keeps the cluster's topology.
func (n *NodeDir) Members() (*Store, error) {
	return n.store(membersName, storeOptions{mayCreate: true})
}

// Shard returns a shard's store. It stays open, so that a reader can outlast a replica.
func (n *NodeDir) Shard(shard int) (*Store, error) {
	inManifest := shard < n.manifest.Shards
	return n.store(shardName(shard), storeOptions{mayCreate: !inManifest})
}

// RemoveShard deletes a shard's store, if there is one. It must not be open.
func (n *NodeDir) RemoveShard(shard int) error {
	d := n.dir
	path := d.join(shardName(shard))
	if _, err := d.opts.FS.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if shard < n.manifest.Shards { // it would promise a store that is gone
		n.manifest.Shards = 0
		n.manifest.Slots = nil
		if err := d.writeManifest(n.manifest); err != nil {
			return err
		}
	}
	// The rename keeps a crash from leaving part of a store.
	doomed := d.opts.FS.PathJoin(d.TempPath(), shardName(shard))
	if err := d.opts.FS.Rename(path, doomed); err != nil {
		return err
	}
	if err := syncDir(d.opts.FS, d.opts.Path); err != nil {
		return err
	}
	return d.opts.FS.RemoveAll(doomed)
}

// typicalNodeStores is how many stores a node is taken to have, to size their memtables.
const typicalNodeStores = 4

// store opens a store at its first use.
func (n *NodeDir) store(name string, opts storeOptions) (*Store, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if s := n.stores[name]; s != nil {
		return s, nil
	}
	d := n.dir
	_, statErr := d.opts.FS.Stat(d.join(name))
	opts.isNew = errors.Is(statErr, fs.ErrNotExist)
	opts.cache = n.cache
	opts.sharedBy = typicalNodeStores
	s, err := d.openStore(name, opts)
	if err != nil {
		return nil, fmt.Errorf("cannot open %s of data directory %q: %w", name, d.opts.Path, err)
	}
	n.stores[name] = s
	d.Stores = append(d.Stores, s)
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

// WithBackends returns the Dir that transactions run on in a cluster. Its stores are the
// given backends, and its temporary files are the node's. places gives the shard of each
// place, and space says how much room the cluster has.
func (n *NodeDir) WithBackends(backends []Backend, places []int, space func() Space) *Dir {
	d := &Dir{opts: n.dir.opts, places: places, space: space}
	for shard, backend := range backends {
		d.Stores = append(d.Stores, &Store{source: backend, backend: backend, dir: d, name: shardName(shard)})
	}
	return d
}

// SetOutageCheck gives Outage its answers. It must precede any use of the Dir.
func (d *Dir) SetOutageCheck(check func() error) { d.outage = check }

// Outage returns an error for clients while some Backend is known to take no writes.
func (d *Dir) Outage() error {
	if d.outage == nil {
		return nil
	}
	return d.outage()
}
