// Package storage owns the data directory: its format version, its map from
// slots to shards, and one Pebble store for each shard. It is internal to txdb.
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
	Logger     *slog.Logger
	// Fatal is called after a failed log write, and must not return. The
	// default exits the process.
	Fatal func(error)
}

// Dir is an open data directory.
type Dir struct {
	Stores []*Store // by shard

	opts   Options
	places []int
	lock   io.Closer
	space  func() Space // of a Dir made by WithBackends
	usage  usage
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
	if err := d.claim(); err != nil {
		return err
	}
	m, err := d.readManifest()
	isNew := errors.Is(err, fs.ErrNotExist)
	if isNew {
		m = newManifest(cmp.Or(d.opts.Shards, 1))
	} else if err != nil {
		return err
	} else if m.Cluster != 0 {
		return fmt.Errorf("data directory %q belongs to a node of a cluster, and means nothing without the others; serve it with --peer-listen", d.opts.Path)
	}
	d.places = m.places()
	if err := d.emptyTemp(); err != nil {
		return err
	}
	cache := pebble.NewCache(d.opts.CacheBytes)
	defer cache.Unref()
	for shard := range m.Shards {
		store, err := d.openStore(shardName(shard), m.Shards, cache, isNew, isNew)
		if err != nil {
			return fmt.Errorf("cannot open shard %d of data directory %q: %w", shard, d.opts.Path, err)
		}
		d.Stores = append(d.Stores, store)
	}
	if isNew {
		// Written last, so that a manifest vouches for every shard's store.
		return d.writeManifest(m)
	}
	return d.raiseFormat(&m)
}

func shardName(shard int) string { return fmt.Sprintf("shard-%d", shard) }

func (d *Dir) emptyTemp() error {
	if err := d.opts.FS.RemoveAll(d.TempPath()); err != nil {
		return err
	}
	return d.opts.FS.MkdirAll(d.TempPath(), 0o700)
}

// claim creates the directory and locks it against other servers.
func (d *Dir) claim() error {
	if err := d.opts.FS.MkdirAll(d.opts.Path, 0o700); err != nil {
		return fmt.Errorf("cannot create data directory %q: %w", d.opts.Path, err)
	}
	if err := d.refuseForeignFiles(); err != nil {
		return err
	}
	lock, err := d.opts.FS.Lock(d.join(lockName))
	if _, cannotCreate := errors.AsType[*fs.PathError](err); cannotCreate {
		return fmt.Errorf("cannot lock data directory %q: %w", d.opts.Path, err)
	} else if err != nil {
		return fmt.Errorf("data directory %q is in use by another server: %w", d.opts.Path, err)
	}
	d.lock = lock
	return nil
}

// Close closes the stores and unlocks the directory.
func (d *Dir) Close() error {
	var err error
	for _, s := range d.Stores {
		err = errors.Join(err, s.close())
	}
	if d.lock != nil {
		err = errors.Join(err, d.lock.Close())
	}
	return err
}

// ShardOf returns the shard that holds one of the Places.
func (d *Dir) ShardOf(place int) int { return d.places[place] }

// Fatal stops the process, as after a failed log write.
func (d *Dir) Fatal(err error) { d.opts.Fatal(err) }

// OnDisk reports whether the directory is one of the operating system.
func (d *Dir) OnDisk() bool { return d.opts.FS == vfs.Default }

// TempPath names a subdirectory that Open empties.
func (d *Dir) TempPath() string { return d.join(tempName) }

func (d *Dir) join(name string) string { return d.opts.FS.PathJoin(d.opts.Path, name) }
