package cluster

// Adding and removing a shard both move slots, in two stages:
//
//  1. Copy. While transactions go on, the targets get a copy of the slots that they will
//     take, and every version that is written to those after the copy began.
//  2. Switch. The engine closes, and one write to the topology gives the targets their
//     slots. That is the only durable progress: a failure before it starts over.

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"

	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/internal/cluster/remote"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

// rewriteBatchBytes is the size of the batches that copy and purge.
const rewriteBatchBytes = 256 << 10

// slotMove is one attempt to move slots from some shards to others.
//
// Deletions of single versions are not passed on. What they delete is garbage in the
// target too, and its first garbage collection after the switch finds it.
type slotMove struct {
	epoch   *epoch
	shards  int   // how many there will be after the switch
	places  []int // as they will be then
	ctx     context.Context
	fail    context.CancelCauseFunc
	sources []*remote.Store
	targets map[int]*storage.Store
	// droppedPrefixes has, for each shard, the key prefixes that it has deleted since its copy began.
	droppedPrefixes [][][]byte
	// complete makes the changes to the topology that are particular to adding or removing.
	complete func(*placement.Topology)
}

func (e *epoch) newSlotMove(shards int, places []int, sources []*remote.Store) *slotMove {
	m := &slotMove{
		epoch:           e,
		shards:          shards,
		places:          places,
		sources:         sources,
		targets:         map[int]*storage.Store{},
		droppedPrefixes: make([][][]byte, len(e.shards)),
	}
	m.ctx, m.fail = context.WithCancelCause(e.ctx)
	return m
}

// run calls openTargets, copies, and sends the move on copied. It returns once the attempt
// has failed or the epoch has ended. Until then, writes are mirrored.
func (m *slotMove) run(openTargets func() error, copied chan<- *slotMove) {
	defer m.stopMirroring()
	if err := openTargets(); err != nil {
		m.fail(err)
		return
	}
	for _, source := range m.sources {
		if err := m.copyFrom(source); err != nil {
			m.fail(err)
			return
		}
	}
	select {
	case copied <- m:
	case <-m.ctx.Done():
	}
	<-m.ctx.Done()
}

func (m *slotMove) stopMirroring() {
	for _, source := range m.sources {
		source.Mirror.Store(nil)
	}
}

// targetOf returns the store that a source's pair moves to, or nil if it stays.
func (m *slotMove) targetOf(key, value []byte) *storage.Store {
	shard, ok := placement.ShardOf(m.places, key, value)
	if !ok {
		return nil
	}
	return m.targets[shard]
}

// copyFrom starts to mirror at exactly the write that the copy ends with, so that no version is set twice.
func (m *slotMove) copyFrom(source *remote.Store) error {
	var view storage.View
	err := source.BetweenWrites(func() {
		view = source.Freeze()
		source.Mirror.Store(new(m.mirrorOf(source.Group())))
	})
	if view == nil {
		return err
	}
	copyErr := rewrite(m.ctx, view, m.targetOf, setVersion)
	return errors.Join(err, copyErr, view.Close())
}

// mirrorOf returns the function that repeats a shard's writes in the targets. It stays
// at most one write behind, and so slows the source to their pace.
func (m *slotMove) mirrorOf(source replica.Group) func(replica.Write) {
	var previous []storage.Batch
	return func(w replica.Write) {
		batches := batchSet{}
		onSet := func(key, value []byte) {
			if target := m.targetOf(key, value); target != nil {
				setVersion(batches.of(target), key, value)
			}
		}
		onDeletePrefix := func(prefix []byte) { m.droppedPrefixes[source] = append(m.droppedPrefixes[source], prefix) }
		for changes := range w.Batches() {
			m.targets[m.shards-1].Replay(changes, onSet, onDeletePrefix)
		}
		for _, b := range previous {
			b.AwaitReadable()
		}
		previous = previous[:0]
		for _, b := range batches {
			b.StartSync()
			previous = append(previous, b)
		}
	}
}

// switchOver gives the targets their slots. The engine must have closed, which leaves no
// vote or decision whose outcome depends on a shard that is going away.
func (m *slotMove) switchOver() {
	var dropped [][]byte
	for _, source := range m.sources {
		_ = source.BetweenWrites(func() { // it fails only if the epoch has ended, which is checked below
			dropped = append(dropped, m.droppedPrefixes[source.Group()]...)
		})
	}
	records, err := m.inheritedTimestamps()
	for _, target := range m.targets {
		b := target.NewBatch()
		b.Put(records...)
		b.Put(mvcc.UncleanRecord())
		for _, prefix := range dropped {
			b.DeletePrefix(prefix)
		}
		// This batch follows all that was mirrored. If the contexts are alive after it, none of that was given up.
		b.Sync()
	}
	if err != nil || m.ctx.Err() != nil || m.epoch.ctx.Err() != nil {
		return
	}
	lt := m.epoch.leader
	err = lt.updateTopology(func(t *placement.Topology) error {
		t.Shards = m.shards
		t.Places = m.places
		t.Layout++
		m.complete(t)
		return nil
	})
	if err == nil {
		lt.log.Info("changed the number of shards", "from", len(m.epoch.shards), "to", m.shards)
	}
}

// inheritedTimestamps returns the latest of all shards' records of the time up to which they
// are complete, and of the time before which they have collected garbage. A standby decides
// by those which moments it can serve.
func (m *slotMove) inheritedTimestamps() (inherited []storage.Record, err error) {
	const timestampBytes = 8
	latest := map[string]uint64{}
	for _, shard := range m.epoch.shards {
		records, err := m.epoch.leader.storeOver(shard.Writer).LoadAll(storage.GarbageRecord)
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			if len(record.Value) == timestampBytes {
				latest[record.Name] = max(latest[record.Name], binary.BigEndian.Uint64(record.Value))
			}
		}
	}
	for name, timestamp := range latest {
		inherited = append(inherited, storage.NumberRecord(storage.GarbageRecord, name, timestamp))
	}
	return inherited, nil
}

// purgeShard deletes from a shard the versions that its Filter hides.
func (e *epoch) purgeShard(s *remote.Store) error {
	store, filter := e.leader.storeOver(s.Writer), s.Filter.Load()
	ifHidden := func(key, value []byte) *storage.Store {
		if filter.Hides(key, value) {
			return store
		}
		return nil
	}
	view := s.Reader.Freeze()
	err := rewrite(e.ctx, view, ifHidden, deleteVersion)
	return errors.Join(err, view.Close())
}

// batchSet has the batch that is being filled for each of some stores.
type batchSet map[*storage.Store]storage.Batch

func (set batchSet) of(store *storage.Store) storage.Batch {
	b, ok := set[store]
	if !ok {
		b = store.NewBatch()
		set[store] = b
	}
	return b
}

// versionChange adds to a batch a change for one stored version.
type versionChange func(b storage.Batch, versionedKey, value []byte)

func setVersion(b storage.Batch, versionedKey, value []byte) {
	key, timestamp := storage.SplitVersioned(versionedKey)
	b.SetVersion(key, timestamp, value)
}

func deleteVersion(b storage.Batch, versionedKey, _ []byte) {
	b.DeleteVersion(storage.SplitVersioned(versionedKey))
}

// rewrite writes a change for each version of a view, to the store that choose returns, if any.
func rewrite(ctx context.Context, view storage.View, choose func(key, value []byte) *storage.Store, change versionChange) error {
	it, err := view.Iterate(storage.FirstVersion, storage.EndKey)
	if err != nil {
		return err
	}
	batches := batchSet{}
	for valid := it.First(); valid && ctx.Err() == nil; valid = it.Next() {
		store := choose(it.Key(), it.Value())
		if store == nil {
			continue
		}
		b := batches.of(store)
		change(b, it.Key(), it.Value())
		if b.Size() >= rewriteBatchBytes {
			b.Sync()
			delete(batches, store)
		}
	}
	for _, b := range batches {
		b.Sync()
	}
	return cmp.Or(it.Error(), it.Close(), context.Cause(ctx))
}
