package txn

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"log/slog"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn/shard"
)

const (
	rebuildCacheBytes = 32 << 20
	rebuildFileBytes  = 32 << 20
)

// Rebuild makes a new data directory from what an Image gave, on any number of shards.
type Rebuild struct {
	// Prepared holds the names of the prepared transactions so far.
	Prepared []string

	dir     *storage.Dir
	loaders []*storage.Loader
	loaded  []int // bytes in each loader's current file
}

// NewRebuild creates the directory. Close must follow.
func NewRebuild(path string, shards int, log *slog.Logger) (*Rebuild, error) {
	dir, err := storage.Open(storage.Options{Path: path, FS: vfs.Default, Shards: shards, CacheBytes: rebuildCacheBytes, Logger: log})
	if err != nil {
		return nil, err
	}
	r := &Rebuild{dir: dir, loaded: make([]int, len(dir.Stores))}
	for _, store := range dir.Stores {
		r.loaders = append(r.loaders, store.NewLoader())
	}
	return r, nil
}

func shardOfVersion(dir *storage.Dir, key []byte, c mvcc.Change) (int, error) {
	if len(key) < keyspace.RelationPrefixLen || key[0] != keyspace.Catalog && key[0] != keyspace.Relations || c == nil || c.Place() < 0 || c.Place() >= storage.Places {
		return 0, fmt.Errorf("the version of key %.40x is malformed", key)
	}
	return dir.ShardOf(int(c.Place())), nil
}

// Version adds a version. They must come in the order that Image.Versions gives.
func (r *Rebuild) Version(v mvcc.Stored) error {
	i, err := shardOfVersion(r.dir, v.Key, v.Change())
	if err != nil {
		return err
	}
	r.loaders[i].Add(v.Key, uint64(v.Stamp), v.Value)
	r.loaded[i] += len(v.Key) + len(v.Value)
	if r.loaded[i] < rebuildFileBytes {
		return nil
	}
	full := r.loaders[i]
	r.loaders[i], r.loaded[i] = r.dir.Stores[i].NewLoader(), 0
	return full.Finish()
}

// Record adds a record.
func (r *Rebuild) Record(record storage.Record) (err error) {
	if record.Kind == storage.XARecord {
		record, err = r.reshard(record)
		if err != nil {
			return fmt.Errorf("prepared transaction %q: %w", record.Name, err)
		}
		r.Prepared = append(r.Prepared, record.Name)
	}
	b := r.dir.Stores[0].NewBatch()
	b.Put(record)
	b.Write()
	return nil
}

func (r *Rebuild) reshard(record storage.Record) (storage.Record, error) {
	var saved savedTxn
	if err := gob.NewDecoder(bytes.NewReader(record.Value)).Decode(&saved); err != nil {
		return record, err
	} else if err := saved.reshard(r.dir); err != nil {
		return record, err
	}
	return encodeRecord(record.Kind, record.Name, &saved)
}

// reshard sends a prepared transaction's writes to their new shards. A lock does
// not say where its key lives, so unless the key was written every shard gets it.
func (saved *savedTxn) reshard(dir *storage.Dir) error {
	if len(saved.Shards) == len(dir.Stores) {
		return nil
	}
	shards, written := make([]shard.Saved, len(dir.Stores)), map[string]int{}
	for _, old := range saved.Shards {
		for _, w := range old.Writes {
			i, err := shardOfVersion(dir, w.Key, mvcc.Stored{Value: w.Change}.Change())
			if err != nil {
				return err
			}
			shards[i].Writes, written[string(w.Key)] = append(shards[i].Writes, w), i
		}
	}
	locked, fenced := map[shard.RangeLock]bool{}, map[shard.RangeLock]bool{}
	for _, old := range saved.Shards {
		for i := range shards {
			for _, l := range old.Locks {
				if home, known := written[l.Start]; !locked[l] && (!known || home == i) {
					shards[i].Locks = append(shards[i].Locks, l)
				}
			}
			for _, f := range old.Fences {
				if !fenced[f] {
					shards[i].Fences = append(shards[i].Fences, f)
				}
			}
		}
		for _, l := range old.Locks {
			locked[l] = true
		}
		for _, f := range old.Fences {
			fenced[f] = true
		}
	}
	saved.Shards = shards
	return nil
}

// Close makes it all durable, as the state at the given time with no history before it.
func (r *Rebuild) Close(at Timestamp) error {
	home := r.dir.Stores[0]
	ceiling, err := home.LoadNumber(storage.ClockRecord, "")
	home.Save(storage.NumberRecord(storage.ClockRecord, "", max(ceiling, uint64(at))))
	for i, store := range r.dir.Stores {
		err = errors.Join(err, r.loaders[i].Finish())
		store.Save(mvcc.HorizonRecord(at), tidyRecord)
	}
	return errors.Join(err, r.dir.Close())
}
