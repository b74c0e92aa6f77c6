package cluster

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

const (
	// tryStride parts the log indexes of successive tries at one new shard.
	tryStride = 1 << 32
	// moveBytes is the size of the batches that copy and purge.
	moveBytes = 256 << 10
)

// fill is one try at adding a shard. The shard takes a copy of its places, and
// every version written to them since, while transactions go on. Only the switch
// of places is durable progress: any failure before it starts over with an empty group.
//
// Removals of single versions are not passed on. What they would remove is garbage
// in the new shard too, and its first sweep finds it.
type fill struct {
	epoch   *epoch
	shard   int
	places  []int
	ctx     context.Context
	store   *storage.Store
	dropped [][][]byte // the prefixes that each old shard has removed since its copy began
}

// fillWhenAsked hands over a new shard once it keeps up with the old ones.
func (e *epoch) fillWhenAsked(filled chan<- *fill) {
	r := e.reign
	for r.await(e.ctx, survey.filling) {
		ctx, fail := context.WithCancelCause(e.ctx)
		f := &fill{epoch: e, shard: e.topology.Shards, places: r.survey().placesWithNewShard(), ctx: ctx, dropped: make([][][]byte, len(e.shards))}
		err := f.copy(fail)
		if err == nil {
			select {
			case filled <- f:
			case <-ctx.Done():
			}
			<-ctx.Done()
		}
		fail(err)
		for _, s := range e.shards {
			s.mirror.Store(nil)
		}
		if e.ctx.Err() == nil {
			r.log.Warn("cannot fill the new shard; starting over", "shard", f.shard, "error", context.Cause(ctx))
			sleep(e.ctx, r.attempt)
		}
	}
}

func (f *fill) copy(fail context.CancelCauseFunc) error {
	e, group := f.epoch, replica.Group(f.shard)
	r := e.reign
	var born uint64
	err := r.amend(func(t *topology) error {
		t.Born[f.shard] += tryStride
		born = t.Born[f.shard]
		return nil
	})
	if err == nil {
		err = r.replicas.Found(group, born)
	}
	if err != nil {
		return err
	}
	e.tasks.Go(func() { f.watch(fail) })
	if !r.await(f.ctx, func(s survey) bool { return s.isReplicated(group) }) {
		return context.Cause(f.ctx)
	}
	w := r.newWriter(f.ctx, fail, group, e.number)
	e.tasks.Go(w.wait)
	if !w.awaitFence() {
		return context.Cause(f.ctx)
	}
	f.store = r.storeOver(w)
	for _, source := range e.shards {
		if err := f.copyFrom(source); err != nil {
			return err
		}
	}
	return context.Cause(f.ctx)
}

// watch ends a try whose group has lost its majority, which is easy while it has two voters.
func (f *fill) watch(fail context.CancelCauseFunc) {
	r := f.epoch.reign
	for led := time.Now(); sleep(f.ctx, r.timing.poll); {
		if r.survey().group(replica.Group(f.shard)).leader != 0 {
			led = time.Now()
		} else if time.Since(led) > 2*r.silence {
			fail(errors.New("it has no leader"))
		}
	}
}

func (f *fill) takes(key, value []byte) bool {
	shard, ok := shardOf(f.places, key, value)
	return ok && shard == f.shard
}

func setVersion(b storage.Batch, encoded, value []byte) {
	key, stamp := storage.SplitVersioned(encoded)
	b.SetVersion(key, stamp, value)
}

// copyFrom starts to mirror at exactly the write that the copy ends with, so that no version is set twice.
func (f *fill) copyFrom(source *shardStore) error {
	var view storage.View
	err := source.hold(func() {
		view = source.Freeze()
		source.mirror.Store(new(f.mirrorOf(source.group)))
	})
	if view != nil {
		err = errors.Join(err, rewrite(f.ctx, view, f.store, f.takes, setVersion), view.Close())
	}
	return err
}

// mirrorOf runs one write behind its source, which it thereby slows to the new shard's pace.
func (f *fill) mirrorOf(source replica.Group) func(replica.Write) {
	var previous storage.Batch
	return func(w replica.Write) {
		b := f.store.NewBatch()
		for changes := range w.Batches() {
			f.store.Replay(changes, func(key, value []byte) {
				if f.takes(key, value) {
					setVersion(b, key, value)
				}
			}, func(prefix []byte) { f.dropped[source] = append(f.dropped[source], prefix) })
		}
		previous.AwaitReadable()
		b.StartSync()
		previous = b
	}
}

// rewrite puts a change in a store for each version of a view that is chosen.
func rewrite(ctx context.Context, view storage.View, to *storage.Store, chosen func(key, value []byte) bool, change func(b storage.Batch, key, value []byte)) error {
	it, err := view.Iterate(storage.FirstVersion, storage.EndKey)
	if err != nil {
		return err
	}
	b := to.NewBatch()
	for valid := it.First(); valid && ctx.Err() == nil; valid = it.Next() {
		if !chosen(it.Key(), it.Value()) {
			continue
		} else if change(b, it.Key(), it.Value()); b.Size() >= moveBytes {
			b.Sync()
			b = to.NewBatch()
		}
	}
	b.Sync()
	return cmp.Or(it.Error(), it.Close(), context.Cause(ctx))
}

// switchOver gives the new shard its places. The engine must have closed.
func (f *fill) switchOver() {
	b := f.store.NewBatch()
	b.Put(storage.NumberRecord(storage.NodeRecord, shardsName, uint64(f.shard+1)))
	for _, source := range f.epoch.shards {
		_ = source.hold(func() { // it fails only with the epoch
			for _, prefix := range f.dropped[source.group] {
				b.DeletePrefix(prefix)
			}
		})
	}
	err := f.inheritTimes(b)
	// It follows all that was mirrored. If the context is still alive, none of that was given up.
	b.Sync()
	if err != nil || f.ctx.Err() != nil || f.epoch.ctx.Err() != nil {
		return
	}
	r := f.epoch.reign
	err = r.amend(func(t *topology) error {
		t.Shards, t.Places, t.Purging = f.shard+1, f.places, true
		return nil
	})
	if err == nil {
		r.log.Info("added a shard", "shard", f.shard)
	}
}

// inheritTimes gives the new shard the latest of the old ones' records of how far
// they are complete, and of what they have removed. A standby goes by those.
func (f *fill) inheritTimes(b storage.Batch) error {
	latest := map[string]uint64{}
	for _, source := range f.epoch.shards {
		records, err := f.epoch.reign.storeOver(source.writer).LoadAll(storage.GarbageRecord)
		if err != nil {
			return err
		}
		for _, record := range records {
			if len(record.Value) == 8 {
				latest[record.Name] = max(latest[record.Name], binary.BigEndian.Uint64(record.Value))
			}
		}
	}
	for name, time := range latest {
		b.Put(storage.NumberRecord(storage.GarbageRecord, name, time))
	}
	return nil
}

// purge removes from the older shards what the newest one took.
func (e *epoch) purge() {
	r := e.reign
	for _, s := range e.shards[:len(e.shards)-1] {
		for {
			view := s.freezeAll()
			err := errors.Join(rewrite(e.ctx, view, r.storeOver(s.writer), s.owner.Load().disowns, deleteVersion), view.Close())
			if err == nil {
				break
			} else if !sleep(e.ctx, r.attempt) {
				return
			}
			r.log.Warn("cannot purge a shard; starting over", "shard", s.group, "error", err)
		}
	}
	for _, s := range e.shards {
		s.owner.Store(nil)
	}
	_ = r.amend(func(t *topology) error { t.Purging = false; return nil }) // or the next arbiter looks again
}

func deleteVersion(b storage.Batch, encoded, _ []byte) {
	b.DeleteVersion(storage.SplitVersioned(encoded))
}
