// Package storage owns the data directory: its format version, its map from
// slots to shards, and one Pebble store for each shard. It is internal to txdb.
//
// Open returns a Dir with a Store for each shard. A store holds versions, which package
// mvcc gives their meaning, and unversioned Records. Both are changed through a Batch.
// In a cluster, OpenNode returns the directory of a node, whose stores are replicas, and
// transactions get stores that pass their batches to a replicating Backend.
//
// A failed write to a log ends the process, because nobody can say what reached
// the disk. Recovery then decides. So the methods that write return no error.
package storage

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/cespare/xxhash/v2"
	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// Slots is the number of hash slots that rows are spread over.
	Slots = 1024
	// MaxShards bounds the number of shards in one directory.
	MaxShards = 64

	lockName = "LOCK"
	tempName = "tmp"
)

// Options says where and how to open a directory.
type Options struct {
	Path       string
	FS         vfs.FS
	Shards     int   // 0 means the directory's count, or 1 for a new one
	CacheBytes int64 // blocks and memtables of all shards together
	// ShareSyncs makes Open sync one journal in place of each shard's log, if there are several.
	ShareSyncs bool
	Logger     *slog.Logger
	// Fatal is called after a failed log write, and must not return. The
	// default exits the process.
	Fatal func(error)

	isScratch    bool  // the stores are a short-lived copy, which is not worth compacting
	journalBytes int64 // lets a test choose the size of the journal's files
}

// Dir is an open data directory.
type Dir struct {
	Stores []*Store // by shard

	opts   Options
	places []int // the shard of each place
	lock   io.Closer
	space  func() Space // set only by WithBackends
	usage  usage

	// These are nil outside a cluster.
	outage      func() error
	mayLeaveOut func() bool

	journal *journal // nil unless the stores share their syncs
}

func (opts Options) withDefaults() Options {
	if opts.Fatal == nil {
		opts.Fatal = func(err error) {
			opts.Logger.Error("stopping so that recovery can run", "error", err)
			os.Exit(1)
		}
	}
	return opts
}

// Open opens the directory, creating it if it is missing or empty.
func Open(opts Options) (*Dir, error) {
	if opts.Shards < 0 || opts.Shards > MaxShards {
		return nil, fmt.Errorf("the number of shards must be between 1 and %d, not %d", MaxShards, opts.Shards)
	}
	d := &Dir{opts: opts.withDefaults()}
	if err := d.open(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Dir) open() error {
	if err := d.createAndLock(); err != nil {
		return err
	}
	m, err := d.readManifest()
	isNew := errors.Is(err, fs.ErrNotExist)
	switch {
	case isNew:
		m = newManifest(cmp.Or(d.opts.Shards, 1))
	case err != nil:
		return err
	case m.Cluster != 0:
		return fmt.Errorf("data directory %q belongs to a node of a cluster, and means nothing without the others; "+
			"serve it with --peer-listen, or see txdb rescue if they are lost", d.opts.Path)
	}
	d.places = m.places()
	if err := d.emptyTemp(); err != nil {
		return err
	}
	cache := pebble.NewCache(d.opts.CacheBytes)
	defer cache.Unref()
	growth := newBlockCacheGrowth(cache, d.memTableBytes(m.Shards)*int64(m.Shards))
	for shard := range m.Shards {
		store, err := d.openStore(ShardFolder(shard), storeOptions{cache: cache, sharedBy: m.Shards, mayCreate: isNew, isNew: isNew})
		if err != nil {
			return fmt.Errorf("cannot open shard %d of data directory %q: %w", shard, d.opts.Path, err)
		}
		store.growth = growth
		d.Stores = append(d.Stores, store)
	}
	if isNew {
		// Written last, so that a directory with a manifest has every shard's store.
		err = d.writeManifest(m)
	} else {
		err = d.raiseFormat(&m)
	}
	if err != nil {
		return err
	}
	nextFile, err := d.replayJournal(d.Stores)
	if err != nil || !d.opts.ShareSyncs || m.Shards == 1 {
		return err
	}
	return d.startJournal(nextFile)
}

// ShardFolder names the folder of a shard's store.
func ShardFolder(shard int) string { return fmt.Sprintf("shard-%d", shard) }

func (d *Dir) emptyTemp() error {
	if err := d.opts.FS.RemoveAll(d.TempPath()); err != nil {
		return err
	}
	return d.opts.FS.MkdirAll(d.TempPath(), 0o700)
}

// createAndLock creates the directory and locks it against other servers.
func (d *Dir) createAndLock() error {
	if err := d.opts.FS.MkdirAll(d.opts.Path, 0o700); err != nil {
		return fmt.Errorf("cannot create data directory %q: %w", d.opts.Path, err)
	}
	if err := d.refuseForeignFiles(); err != nil {
		return err
	}
	lock, err := d.opts.FS.Lock(d.join(lockName))
	if _, cannotCreate := errors.AsType[*fs.PathError](err); cannotCreate {
		return fmt.Errorf("cannot lock data directory %q: %w", d.opts.Path, err)
	}
	if err != nil {
		return fmt.Errorf("data directory %q is in use by another server: %w", d.opts.Path, err)
	}
	d.lock = lock
	return nil
}

// Close closes the stores and unlocks the directory.
func (d *Dir) Close() error {
	var err error
	if d.journal != nil {
		err = d.journal.close()
	}
	for _, s := range d.Stores {
		err = errors.Join(err, s.close())
	}
	if d.journal != nil && err == nil { // each store has synced its log
		err = d.removeJournal()
	}
	if d.lock != nil {
		err = errors.Join(err, d.lock.Close())
	}
	return err
}

// ShardOf returns the shard that holds one of the Places.
func (d *Dir) ShardOf(place int) int { return d.places[place] }

// Layout returns a hash of the shard of every place.
func (d *Dir) Layout() uint64 {
	shards := make([]byte, len(d.places))
	for place, shard := range d.places {
		shards[place] = byte(shard)
	}
	return xxhash.Sum64(shards)
}

// Fatal stops the process, as after a failed log write.
func (d *Dir) Fatal(err error) { d.opts.Fatal(err) }

// OnDisk reports whether the directory is in the operating system's file system, and not in memory.
func (d *Dir) OnDisk() bool { return d.opts.FS == vfs.Default }

// TempPath names a subdirectory that Open empties.
func (d *Dir) TempPath() string { return d.join(tempName) }

func (d *Dir) join(name string) string { return d.opts.FS.PathJoin(d.opts.Path, name) }

// refuseForeignFiles keeps a mistyped path from being taken over. Without a
// manifest, only what an interrupted first start leaves behind may be there.
func (d *Dir) refuseForeignFiles() error {
	names, err := d.opts.FS.List(d.opts.Path)
	if err != nil || slices.Contains(names, manifestName) {
		return err
	}
	started := slices.Contains(names, lockName)
	for _, name := range names {
		ours := name == lockName || name == tempName || name == manifestName+".new" || strings.HasPrefix(name, "shard-")
		leftByUs := started && ours
		if !leftByUs && name != "lost+found" && !strings.HasPrefix(name, ".") {
			return fmt.Errorf("%q is not a txdb data directory and is not empty: it holds %q but no %s", d.opts.Path, name, manifestName)
		}
	}
	return nil
}

// IsDataDirectory reports whether a server has been started on path.
func IsDataDirectory(path string) bool {
	_, err := os.Stat(filepath.Join(path, manifestName))
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
}
