package storage

import (
	"github.com/cockroachdb/pebble/v2"

	"github.com/txdb/txdb/sql/pgerr"
)

// Batch is a set of changes to one store that survive a crash together or not
// at all. End it with Write, with Sync, or with StartSync and then AwaitSync.
// Readers may see the changes before they are durable.
type Batch struct {
	store *Store
	batch *pebble.Batch
	// StartSync sets one of these, unless the store syncs its own log.
	await  func() // for a Backend
	shared *journalSync
}

// NewBatch returns an empty batch.
func (s *Store) NewBatch() Batch {
	if s.backend != nil {
		return Batch{store: s, batch: new(pebble.Batch)}
	}
	return Batch{store: s, batch: s.db.NewBatch()}
}

// SetVersion adds a version, which must never have been set before.
func (b Batch) SetVersion(key []byte, stamp uint64, value []byte) {
	op := b.batch.SetDeferred(len(key)+VersionSuffixLen, len(value))
	AppendVersioned(op.Key[:0], key, stamp)
	copy(op.Value, value)
	b.store.check(op.Finish())
}

// DeleteVersion removes a version. As it was set only once, the deletion can
// vanish with it in the first flush or compaction that meets both.
func (b Batch) DeleteVersion(key []byte, stamp uint64) {
	op := b.batch.SingleDeleteDeferred(len(key) + VersionSuffixLen)
	AppendVersioned(op.Key[:0], key, stamp)
	b.store.check(op.Finish())
}

// DeletePrefix removes all versions of all keys that start with prefix.
func (b Batch) DeletePrefix(prefix []byte) { b.DeleteRange(prefix, PrefixEnd(prefix)) }

// DeleteRange removes all versions of the keys in [start, end).
func (b Batch) DeleteRange(start, end []byte) {
	b.store.check(b.batch.DeleteRange(AppendBare(nil, start), AppendBare(nil, end), nil))
}

// Size returns the batch's length in bytes.
func (b Batch) Size() int { return b.batch.Len() }

// Write applies the batch without waiting for the disk.
func (b Batch) Write() {
	if b.store.journal != nil {
		b.store.journal.write(b, nil)
		return
	}
	b.apply(pebble.NoSync)
}

// Sync applies the batch and waits until it is durable.
func (b Batch) Sync() {
	if b.store.journal != nil {
		b.StartSync()
		b.AwaitSync()
		return
	}
	b.apply(pebble.Sync)
}

func (b Batch) apply(opts *pebble.WriteOptions) {
	if b.store.backend != nil {
		await := b.submit()
		await()
		return
	}
	defer pgerr.OnPanic(b.store.stopProcess)
	if !b.batch.Empty() {
		b.store.check(b.store.db.Apply(b.batch, opts))
	}
	b.store.check(b.batch.Close())
}

// StartSync puts the batch in the log, and returns without waiting for the disk.
func (b *Batch) StartSync() {
	if b.store.backend != nil {
		b.await = b.submit()
		return
	}
	if b.store.journal != nil {
		b.shared = &journalSync{}
		b.store.journal.write(*b, b.shared)
		return
	}
	defer pgerr.OnPanic(b.store.stopProcess)
	b.store.check(b.store.db.ApplyNoSyncWait(b.batch, pebble.Sync))
}

// StartSyncAll is StartSync for batches of different stores of one directory. With a
// journal they take one sync.
func StartSyncAll(batches []Batch) {
	if len(batches) == 0 || batches[0].store.journal == nil {
		for i := range batches {
			batches[i].StartSync()
		}
		return
	}
	earlier, last := batches[:len(batches)-1], &batches[len(batches)-1]
	for _, b := range earlier {
		b.Write()
	}
	last.StartSync()
	for i := range earlier {
		earlier[i].shared = last.shared
	}
}

// AwaitReadable waits until readers see a batch that was passed to StartSync. With Pebble
// they already do. With a Backend they do only once the batch is durable.
func (b Batch) AwaitReadable() {
	if b.await != nil {
		b.await()
	}
}

// AwaitSync waits until a batch passed to StartSync is durable.
func (b Batch) AwaitSync() {
	if b.await != nil {
		b.await()
		return
	}
	if b.shared != nil {
		b.store.journal.check(b.shared.await())
		return
	}
	b.store.check(b.batch.SyncWait())
	b.store.check(b.batch.Close())
}

// WriteAll is Write for batches of different stores, which replicas then take in parallel.
func WriteAll(batches ...Batch) {
	var awaits []func()
	for _, b := range batches {
		if b.store.backend == nil {
			b.Write()
		} else {
			await := b.submit()
			awaits = append(awaits, await)
		}
	}
	for _, await := range awaits {
		await()
	}
}

// submit passes the batch to the store's Backend.
func (b Batch) submit() (await func()) {
	if b.batch.Empty() {
		return func() {}
	}
	return b.store.backend.Submit(b.batch.Repr())
}
