package cluster

// Adding a shard takes three stages, each of which a new SQL leader can resume or redo:
//
//  1. Fill. While transactions go on, the new shard gets a copy of its slots, and every
//     version that is written to them after the copy began.
//  2. Switch. The engine closes, and one write to the topology gives the new shard its
//     slots. That is the only durable progress: a failure before it starts over.
//  3. Purge. The next epoch hides the moved versions in the old shards, and deletes them.

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/internal/cluster/remote"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

const (
	// attemptIndexGap separates the log indexes of successive attempts to fill one shard.
	attemptIndexGap = 1 << 32
	// rewriteBatchBytes is the size of the batches that copy and purge.
	rewriteBatchBytes = 256 << 10
)

// shardFill is one attempt to fill a new shard, which starts with an empty Raft group.
//
// Deletions of single versions are not passed on. What they delete is garbage in the new
// shard too, and its first garbage collection finds it.
type shardFill struct {
	epoch  *epoch
	shard  int
	places []int // as they will be after the switch
	ctx    context.Context
	fail   context.CancelCauseFunc
	store  *storage.Store
	// droppedPrefixes has, for each old shard, the key prefixes that it has deleted since its copy began.
	droppedPrefixes [][][]byte
}

// fillWhenAsked fills a new shard whenever the topology asks for one, and sends it on
// filled once it keeps up with the old ones.
func (e *epoch) fillWhenAsked(filled chan<- *shardFill) {
	lt := e.leader
	for lt.awaitState(e.ctx, placement.State.IsFilling) {
		f := &shardFill{
			epoch:           e,
			shard:           e.topology.Shards,
			places:          lt.state().PlacesWithNewShard(),
			droppedPrefixes: make([][][]byte, len(e.shards)),
		}
		f.ctx, f.fail = context.WithCancelCause(e.ctx)
		f.run(filled)
		for _, s := range e.shards {
			s.Mirror.Store(nil)
		}
		if e.ctx.Err() == nil {
			lt.log.Warn("cannot fill the new shard; starting over", "shard", f.shard, "error", context.Cause(f.ctx))
			sleep(e.ctx, lt.timing.call)
		}
	}
}

// run returns once the attempt has failed or the epoch has ended. Until then, writes are mirrored.
func (f *shardFill) run(filled chan<- *shardFill) {
	if err := f.fill(); err != nil {
		f.fail(err)
		return
	}
	select {
	case filled <- f:
	case <-f.ctx.Done():
	}
	<-f.ctx.Done()
}

func (f *shardFill) fill() error {
	if err := f.createGroup(); err != nil {
		return err
	}
	for _, source := range f.epoch.shards {
		if err := f.copyFrom(source); err != nil {
			return err
		}
	}
	return context.Cause(f.ctx)
}

// createGroup starts the shard's Raft group on this node, waits until it has all its replicas, and sets f.store.
func (f *shardFill) createGroup() error {
	e, lt := f.epoch, f.epoch.leader
	group := replica.Group(f.shard)
	var firstIndex uint64
	err := lt.updateTopology(func(t *placement.Topology) error {
		t.FirstIndex[f.shard] += attemptIndexGap
		firstIndex = t.FirstIndex[f.shard]
		return nil
	})
	if err != nil {
		return err
	}
	if err := lt.node.replicas.Bootstrap(group, firstIndex); err != nil {
		return err
	}
	e.tasks.Go(f.failWithoutLeader)
	if !lt.awaitState(f.ctx, func(s placement.State) bool { return s.IsReplicated(group) }) {
		return context.Cause(f.ctx)
	}
	w := remote.NewWriter(f.ctx, f.fail, lt.stores, group, e.number)
	e.tasks.Go(w.Wait)
	if !w.AwaitBarrier() {
		return context.Cause(f.ctx)
	}
	f.store = lt.storeOver(w)
	return nil
}

// failWithoutLeader ends an attempt whose group has lost its majority. While it has only
// two voters, the loss of one node is enough for that.
func (f *shardFill) failWithoutLeader() {
	lt := f.epoch.leader
	lastLed := time.Now()
	for sleep(f.ctx, lt.timing.heartbeat) {
		if lt.state().Group(replica.Group(f.shard)).Leader != 0 {
			lastLed = time.Now()
		} else if time.Since(lastLed) > 2*lt.timing.down {
			f.fail(errors.New("it has no leader"))
		}
	}
}

// takes reports whether a stored pair moves to the new shard.
func (f *shardFill) takes(key, value []byte) bool {
	shard, ok := placement.ShardOf(f.places, key, value)
	return ok && shard == f.shard
}

// copyFrom starts to mirror at exactly the write that the copy ends with, so that no version is set twice.
func (f *shardFill) copyFrom(source *remote.Store) error {
	var view storage.View
	err := source.BetweenWrites(func() {
		view = source.Freeze()
		source.Mirror.Store(new(f.mirrorOf(source.Group())))
	})
	if view == nil {
		return err
	}
	copyErr := rewrite(f.ctx, view, f.store, f.takes, setVersion)
	return errors.Join(err, copyErr, view.Close())
}

// mirrorOf returns the function that repeats a shard's writes in the new one. It stays
// at most one write behind, and so slows the source to the new shard's pace.
func (f *shardFill) mirrorOf(source replica.Group) func(replica.Write) {
	var previous storage.Batch
	return func(w replica.Write) {
		b := f.store.NewBatch()
		onSet := func(key, value []byte) {
			if f.takes(key, value) {
				setVersion(b, key, value)
			}
		}
		onDeletePrefix := func(prefix []byte) { f.droppedPrefixes[source] = append(f.droppedPrefixes[source], prefix) }
		for changes := range w.Batches() {
			f.store.Replay(changes, onSet, onDeletePrefix)
		}
		previous.AwaitReadable()
		b.StartSync()
		previous = b
	}
}

// switchOver gives the new shard its slots. The engine must have closed.
func (f *shardFill) switchOver() {
	b := f.store.NewBatch()
	b.Put(shardCountRecord(f.shard + 1))
	for _, source := range f.epoch.shards {
		_ = source.BetweenWrites(func() { // it fails only if the epoch has ended, which is checked below
			for _, prefix := range f.droppedPrefixes[source.Group()] {
				b.DeletePrefix(prefix)
			}
		})
	}
	err := f.inheritTimestamps(b)
	// This batch follows all that was mirrored. If the contexts are alive after it, none of that was given up.
	b.Sync()
	if err != nil || f.ctx.Err() != nil || f.epoch.ctx.Err() != nil {
		return
	}
	lt := f.epoch.leader
	err = lt.updateTopology(func(t *placement.Topology) error {
		t.Shards = f.shard + 1
		t.Places = f.places
		t.Purging = true
		return nil
	})
	if err == nil {
		lt.log.Info("added a shard", "shard", f.shard)
	}
}

// inheritTimestamps gives the new shard the latest of the old ones' records of the time up
// to which they are complete, and of the time before which they have collected garbage.
// A standby decides by those which moments it can serve.
func (f *shardFill) inheritTimestamps(b storage.Batch) error {
	const timestampBytes = 8
	latest := map[string]uint64{}
	for _, source := range f.epoch.shards {
		records, err := f.epoch.leader.storeOver(source.Writer).LoadAll(storage.GarbageRecord)
		if err != nil {
			return err
		}
		for _, record := range records {
			if len(record.Value) == timestampBytes {
				latest[record.Name] = max(latest[record.Name], binary.BigEndian.Uint64(record.Value))
			}
		}
	}
	for name, timestamp := range latest {
		b.Put(storage.NumberRecord(storage.GarbageRecord, name, timestamp))
	}
	return nil
}

// purge deletes from the older shards what the newest one took.
func (e *epoch) purge() {
	lt := e.leader
	for _, s := range e.shards[:len(e.shards)-1] {
		for err := e.purgeShard(s); err != nil; err = e.purgeShard(s) {
			if !sleep(e.ctx, lt.timing.call) {
				return
			}
			lt.log.Warn("cannot purge a shard; starting over", "shard", s.Group(), "error", err)
		}
	}
	for _, s := range e.shards {
		s.Filter.Store(nil)
	}
	_ = lt.updateTopology(func(t *placement.Topology) error { // if it fails, the next SQL leader purges again
		t.Purging = false
		return nil
	})
}

func (e *epoch) purgeShard(s *remote.Store) error {
	view := s.FreezeUnfiltered()
	err := rewrite(e.ctx, view, e.leader.storeOver(s.Writer), s.Filter.Load().Hides, deleteVersion)
	return errors.Join(err, view.Close())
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

// rewrite writes a change to a store for each chosen version of a view.
func rewrite(ctx context.Context, view storage.View, to *storage.Store, chosen func(key, value []byte) bool, change versionChange) error {
	it, err := view.Iterate(storage.FirstVersion, storage.EndKey)
	if err != nil {
		return err
	}
	b := to.NewBatch()
	for valid := it.First(); valid && ctx.Err() == nil; valid = it.Next() {
		if !chosen(it.Key(), it.Value()) {
			continue
		}
		change(b, it.Key(), it.Value())
		if b.Size() >= rewriteBatchBytes {
			b.Sync()
			b = to.NewBatch()
		}
	}
	b.Sync()
	return cmp.Or(it.Error(), it.Close(), context.Cause(ctx))
}
