package storage

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2"
)

// The folders that a node has beside those of its shards.
const (
	LogsFolder    = "raft"
	MembersFolder = "members"
)

// NodeDir is the data directory of a cluster's node. It has the Raft logs of all
// groups in one store, and a store for each group that has had a replica here.
type NodeDir struct {
	dir      *Dir
	manifest manifest
	cache    *pebble.Cache

	mu     sync.Mutex
	stores map[string]*Store
	// uncopied says, for a StoppedNode, why some stores could not be copied.
	uncopied map[string]error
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
		err = n.create()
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

// create makes a node's directory of one that has no manifest.
func (n *NodeDir) create() error {
	for shard := range MaxShards {
		if folder := ShardFolder(shard); n.Holds(folder) {
			return fmt.Errorf("data directory %q has %s/ but no %s; put that back, or start the node with an empty directory",
				n.dir.opts.Path, folder, manifestName)
		}
	}
	n.manifest = manifest{Format: FormatVersion}
	return n.Adopt()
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
func (n *NodeDir) Logs() (*Store, error) { return n.store(LogsFolder, storeOptions{mayCreate: true}) }

// Members returns the store of the group that keeps the cluster's topology.
func (n *NodeDir) Members() (*Store, error) {
	return n.store(MembersFolder, storeOptions{mayCreate: true})
}

// Shard returns a shard's store. It stays open, so that a reader can outlast a replica.
func (n *NodeDir) Shard(shard int) (*Store, error) {
	inManifest := shard < n.manifest.Shards
	return n.store(ShardFolder(shard), storeOptions{mayCreate: !inManifest})
}

// Holds reports whether a store's folder has files of data, or cannot be listed.
func (n *NodeDir) Holds(folder string) bool {
	tables, logs, err := n.findFiles(folder)
	return tables || logs || err != nil
}

// findFiles reports whether a store's folder has tables, and whether it has write-ahead logs.
func (n *NodeDir) findFiles(folder string) (tables, logs bool, err error) {
	names, err := n.dir.opts.FS.List(n.dir.join(folder))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	for _, name := range names {
		tables = tables || strings.HasSuffix(name, ".sst")
		logs = logs || strings.HasSuffix(name, ".log")
	}
	return tables, logs, cmp.Or(n.uncopied[folder], err)
}

// RemoveShard deletes a shard's store, if there is one. Nothing may be using it.
func (n *NodeDir) RemoveShard(shard int) error {
	d := n.dir
	path := d.join(ShardFolder(shard))
	if _, err := d.opts.FS.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := n.closeStore(ShardFolder(shard)); err != nil {
		return err
	}
	if shard < n.manifest.Shards { // it would promise a store that is gone
		n.manifest.Shards = 0
		n.manifest.Slots = nil
		if err := d.writeManifest(n.manifest); err != nil {
			return err
		}
	}
	// The rename keeps a crash from leaving part of a store.
	doomed := d.opts.FS.PathJoin(d.TempPath(), ShardFolder(shard))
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
	s, err := n.openStore(name, opts)
	if err != nil {
		return nil, fmt.Errorf("cannot open %s/: %w", name, err)
	}
	n.stores[name] = s
	d.Stores = append(d.Stores, s)
	return s, syncDir(d.opts.FS, d.opts.Path)
}

func (n *NodeDir) openStore(name string, opts storeOptions) (*Store, error) {
	tables, logs, err := n.findFiles(name)
	if err != nil {
		return nil, err
	}
	// Pebble always keeps one, and would start without it. The Raft logs can repeat what another store loses so.
	if name == LogsFolder && tables && !logs {
		return nil, errors.New("its write-ahead log is missing")
	}
	opts.isNew = !tables && !logs
	opts.mayCreate = opts.mayCreate && opts.isNew // Pebble would delete the files of a store whose manifest it does not find
	opts.cache = n.cache
	opts.sharedBy = typicalNodeStores
	return n.dir.openStore(name, opts)
}

// closeStore closes a store, if it is open.
func (n *NodeDir) closeStore(name string) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	d, s := n.dir, n.stores[name]
	if s == nil {
		return nil
	}
	delete(n.stores, name)
	d.Stores = slices.DeleteFunc(d.Stores, func(other *Store) bool { return other == s })
	err := s.close()
	d.usage.stores.Add(-1)
	d.usage.tableBytes.Add(-s.tableBytes)
	return err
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
		d.Stores = append(d.Stores, d.storeOver(backend, ShardFolder(shard)))
	}
	return d
}

func (d *Dir) storeOver(backend Backend, name string) *Store {
	s := &Store{source: backend, backend: backend, dir: d, name: name}
	s.replicated, _ = backend.(Replicated)
	return s
}
