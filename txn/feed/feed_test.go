package feed

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn/clock"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, keepBytes int64) *Feed {
	quiet := slog.New(slog.DiscardHandler)
	dir := must(storage.Open(storage.Options{Path: "/", FS: vfs.NewMem(), Shards: 3, CacheBytes: 8 << 20, Logger: quiet}))
	t.Cleanup(func() { must(0, dir.Close()) })
	return must(Open(Config{Dir: dir, Clock: clock.New(0, func(mvcc.Timestamp) {}), KeepBytes: keepBytes, Logger: quiet}))
}

func newSlot(f *Feed, name string) *Slot {
	s := must(f.Create(SlotInfo{Name: name, ActivePID: 1}))
	must(0, s.Start(f.Position()))
	return s
}

func add(f *Feed, c *Capture, id uint32, size int) {
	c.IsOn(f)
	c.Add(Change{Kind: Insert, Object: id, New: bytes.Repeat([]byte{byte(id)}, size)})
	if c.IsFull() {
		c.Flush()
	}
}

// commit does what a transaction does, on one of the shards.
func commit(f *Feed, c *Capture, shard int) {
	var order clock.Commit
	ts := f.cfg.Clock.Begin(&order)
	b := f.cfg.Dir.Stores[shard].NewBatch()
	mvcc.Stage(b, c.Commit(ts, 0, onShard0+mvcc.Place(shard)), ts)
	b.Write()
	f.cfg.Clock.Publish(&order)
	c.End()
}

// readAll returns the ids of the changes that are there.
func readAll(r *Reader) (ids []uint32, err error) {
	for {
		c, err := r.Next(mvcc.Latest)
		if c == nil {
			return ids, err
		}
		err = r.Changes(c, func(change Change) error {
			ids = append(ids, change.Object)
			if bytes.Count(change.New, []byte{byte(change.Object)}) != len(change.New) {
				return fmt.Errorf("change %d is garbled", change.Object)
			}
			return nil
		})
		if err != nil {
			return ids, err
		}
	}
}

func storedKeys(f *Feed) (count int) {
	for _, store := range f.cfg.Dir.Stores {
		it := must(store.Range([]byte{keyspace.Feed}, []byte{keyspace.Feed + 1}))
		for ok := it.First(); ok; ok = it.Next() {
			count++
		}
		must(0, it.Close())
	}
	return count + len(must(f.shard0.LoadAll(storage.StreamRecord)))
}

func TestSavepointsCutThroughChunks(t *testing.T) {
	for seed := range uint64(10) {
		rng := rand.New(rand.NewPCG(seed, 0))
		f := open(t, 0)
		reader := newSlot(f, "s").Read(f.Position())
		var c Capture
		add(f, &c, 0, 1)
		want, points := []uint32{0}, []uint64{c.Len()}
		for id := uint32(1); id < 100; id++ {
			if keep := 1 + rng.IntN(6*len(want)); keep <= len(want) {
				c.RollbackTo(points[keep-1])
				want, points = want[:keep], points[:keep]
			}
			add(f, &c, id, rng.IntN(defaultChunkBytes/2))
			want, points = append(want, id), append(points, c.Len())
		}
		commit(f, &c, 0)
		if got := must(readAll(reader)); !slices.Equal(got, want) {
			t.Errorf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}

// The writers outrun what is kept in memory, so a reader changes between that and the stores.
func TestReadersAgreeWhileWritersAndTrimmingGoOn(t *testing.T) {
	const writers, each = 4, 300
	f := open(t, 0)
	live, late := newSlot(f, "live"), newSlot(f, "late")
	liveReader, lateReader := live.Read(f.Position()), late.Read(f.Position())
	var writing sync.WaitGroup
	for w := range writers {
		writing.Go(func() {
			var c Capture
			for i := range each {
				add(f, &c, uint32(w*each+i), 10<<10)
				commit(f, &c, (w+i)%3)
			}
		})
	}
	var seen []uint32
	woken := make(chan struct{}, 1)
	for len(seen) < writers*each {
		liveReader.WakeOnce(func() {
			select {
			case woken <- struct{}{}:
			default:
			}
		})
		ids := must(readAll(liveReader))
		if len(ids) == 0 {
			<-woken
		}
		seen = append(seen, ids...)
		live.Confirm(liveReader.Position())
		must(0, f.Maintain(true))
	}
	writing.Wait()
	if !slices.Equal(must(readAll(lateReader)), seen) || len(slices.Compact(slices.Sorted(slices.Values(seen)))) != writers*each {
		t.Error("the readers differ, or a commit is missing")
	}
	late.Confirm(lateReader.Position())
	must(0, f.Maintain(true))
	if n := storedKeys(f); n != 0 {
		t.Errorf("%d keys are left that no slot needs", n)
	}
}

func TestALostSlotFailsItsReaderAndFreesEverything(t *testing.T) {
	f := open(t, defaultChunkBytes)
	reader := newSlot(f, "s").Read(f.Position())
	var committed, rolledBack Capture
	add(f, &rolledBack, 1, defaultChunkBytes)
	rolledBack.End()
	add(f, &committed, 2, 2*defaultChunkBytes)
	commit(f, &committed, 0)
	must(0, f.Maintain(true))
	if _, err := readAll(reader); !pgerr.Is(err, pgerr.ObjectNotInPrerequisiteState) {
		t.Errorf("reading a lost slot gives %v", err)
	}
	if n := storedKeys(f); n != 0 || f.IsOn() {
		t.Errorf("%d keys are left; writers still capture: %t", n, f.IsOn())
	}
}
