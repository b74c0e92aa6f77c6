package image

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn/xarecord"
)

const (
	builderCacheBytes = 32 << 20
	// builderFileBytes is the size of the files that each shard is loaded with.
	builderFileBytes = 32 << 20
)

// Builder makes a new data directory from what an Image gave, on any number of shards.
type Builder struct {
	// Prepared holds the identifiers of the prepared transactions that were added.
	Prepared []string

	dir   *storage.Dir
	files []loadingFile // by shard
}

// loadingFile is the file that a shard's next versions go to.
type loadingFile struct {
	loader *storage.Loader
	bytes  int
}

// NewBuilder creates the directory. Close must follow.
func NewBuilder(path string, shards int, log *slog.Logger) (*Builder, error) {
	dir, err := storage.Open(storage.Options{Path: path, FS: vfs.Default, Shards: shards, CacheBytes: builderCacheBytes, Logger: log})
	if err != nil {
		return nil, err
	}
	b := &Builder{dir: dir}
	for _, store := range dir.Stores {
		b.files = append(b.files, loadingFile{loader: store.NewLoader()})
	}
	return b, nil
}

// AddVersion adds a version. They must come in the order that Image.Versions gives.
func (b *Builder) AddVersion(v mvcc.Stored) error {
	shard, err := v.Shard(b.dir)
	if err != nil {
		return err
	}
	file := &b.files[shard]
	file.loader.Add(v.Key, uint64(v.Stamp), v.Value)
	file.bytes += len(v.Key) + len(v.Value)
	if file.bytes < builderFileBytes {
		return nil
	}
	full := file.loader
	*file = loadingFile{loader: b.dir.Stores[shard].NewLoader()}
	return full.Finish()
}

// AddRecord adds a record, which may be of an earlier data format.
func (b *Builder) AddRecord(record storage.Record) error {
	record, err := xarecord.Upgrade(record)
	if err != nil {
		return err
	}
	if record.Kind == storage.XARecord {
		record, err = b.reshard(record)
		if err != nil {
			return err
		}
		b.Prepared = append(b.Prepared, record.Name)
	}
	batch := b.dir.Stores[0].NewBatch()
	batch.Put(record)
	batch.Write()
	return nil
}

// reshard fits a prepared transaction to the new directory's shards.
func (b *Builder) reshard(record storage.Record) (storage.Record, error) {
	saved, err := xarecord.DecodeTransaction(record)
	if err != nil {
		return record, err
	}
	if err := saved.Reshard(b.dir); err != nil {
		return record, fmt.Errorf("prepared transaction %q: %w", record.Name, err)
	}
	return saved.Record()
}

// Close makes it all durable, as the state at the given time with no history before it.
func (b *Builder) Close(at mvcc.Timestamp) error {
	shard0 := b.dir.Stores[0]
	clockBound, err := shard0.LoadNumber(storage.ClockRecord, "")
	shard0.Save(storage.NumberRecord(storage.ClockRecord, "", max(clockBound, uint64(at))))
	for shard, store := range b.dir.Stores {
		err = errors.Join(err, b.files[shard].loader.Finish())
		store.Save(mvcc.HorizonRecord(at), mvcc.CleanRecord())
	}
	return errors.Join(err, b.dir.Close())
}
