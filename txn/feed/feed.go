// Package feed keeps the changes of committed transactions for replication slots, in commit
// order. It is internal to txdb, and knows no SQL.
//
// While there is a slot, each writer collects its changes in a [Capture]. Its commit stores
// them as one more version, the entry, which is keyed by the commit's timestamp and lies on the
// first shard that the commit writes. So an entry exists if and only if its commit happened,
// whatever crashes, and merging the shards' entries by key gives the commit order.
//
// A position in the feed is a timestamp, and stands for all commits before it. A [Reader]
// goes no further than the durable time. Entries are removed behind the oldest [Slot].
package feed

import (
	"cmp"
	"encoding/binary"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn/clock"
)

// Config is what a Feed needs of its database.
type Config struct {
	Dir   *storage.Dir
	Clock *clock.Clock
	// KeepBytes is the most that a slot may hold before it is given up. 0 means no limit.
	KeepBytes int64
	// ChunkBytes is how many changes a transaction holds in memory. 0 means 256 kB.
	ChunkBytes int
	Logger     *slog.Logger
}

// Feed is safe for concurrent use.
type Feed struct {
	cfg    Config
	shard0 *storage.Store

	// isOn says that there is a slot, so that writers must capture their changes.
	isOn atomic.Bool
	// uncaptured counts the running transactions that began to write while it was off.
	uncaptured atomic.Int64

	// saving is held while slots are stored or entries removed. It is taken before mu.
	saving sync.Mutex
	trim   trimState

	mu    sync.Mutex
	slots map[string]*Slot
	total uint64 // the offset of the next entry
	// recent has, in order, every commit from recentFrom on that has taken its timestamp.
	recent      []*Commit
	recentFrom  mvcc.Timestamp
	recentBytes int
	// streams has the commit time of each stored stream of chunks, or 0 while its transaction runs.
	streams map[uint64]mvcc.Timestamp
	waiting map[*Reader]func() // see Reader.WakeOnce
}

// maxRecentBytes bounds the latest commits, which a Reader that keeps up gets without reading the stores.
const maxRecentBytes = 4 << 20

// The sections of the feed's keys. They are part of the data format.
const (
	entrySection = 1 // a commit's timestamp → feedpb.Entry
	undoSection  = 2 // a commit's timestamp → feedpb.Undo, on shard 0
	chunkSection = 3 // a stream's id and a chunk's number → changes, on shard 0
)

// onShard0 is the place of what stays there.
const onShard0 mvcc.Place = storage.Slots

func sectionPrefix(section uint32) []byte {
	return binary.BigEndian.AppendUint32([]byte{keyspace.Feed}, section)
}

func keyOf[N ~uint64](section uint32, n N) []byte {
	return binary.BigEndian.AppendUint64(sectionPrefix(section), uint64(n))
}

func chunkKey(stream uint64, number uint32) []byte {
	return binary.BigEndian.AppendUint32(keyOf(chunkSection, stream), number)
}

// versionOf returns the stored form of a value.
func versionOf(place mvcc.Place, value []byte) mvcc.Change {
	content := mvcc.Content{Kind: mvcc.Inserted, Place: place, Live: true, Value: value}
	return content.Append(make([]byte, 0, content.MaxSize()))
}

// Open reads the slots, once commits have been recovered. Prepared transactions must Restore
// their captures before the first Maintain.
func Open(cfg Config) (*Feed, error) {
	cfg.ChunkBytes = cmp.Or(cfg.ChunkBytes, defaultChunkBytes)
	f := &Feed{
		cfg: cfg, shard0: cfg.Dir.Stores[0], recentFrom: cfg.Clock.Durable() + 1,
		slots: map[string]*Slot{}, streams: map[uint64]mvcc.Timestamp{}, waiting: map[*Reader]func(){},
	}
	return f, errors.Join(f.loadSlots(), f.loadStreams(), f.loadTotal())
}

// loadTotal goes on counting from the last entry.
func (f *Feed) loadTotal() error {
	for _, store := range f.cfg.Dir.Stores {
		if store.IsLeftOut() {
			f.trim.hasGarbage = true
			continue
		}
		it, err := store.Range(sectionPrefix(entrySection), sectionPrefix(entrySection+1))
		if err != nil {
			return err
		}
		if it.Last() {
			var last *Commit
			last, err = decodeCommit(it)
			f.total = max(f.total, last.entry.Offset+last.entry.Size)
			f.trim.hasGarbage = true
		}
		if err := errors.Join(err, it.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Position returns the end of the feed: every acknowledged commit is before it.
func (f *Feed) Position() mvcc.Timestamp { return f.cfg.Clock.Durable() + 1 }

// IsOn reports whether there is a slot.
func (f *Feed) IsOn() bool { return f.isOn.Load() }

// HasUncaptured reports whether some transaction is running whose changes no slot will get.
func (f *Feed) HasUncaptured() bool { return f.uncaptured.Load() > 0 }

// remember adds a commit to the recent ones. f.mu must be held.
func (f *Feed) remember(c *Commit) {
	if c.Time < f.recentFrom {
		return
	}
	f.recent = slices.Insert(f.recent, f.searchRecent(c.Time), c)
	f.recentBytes += c.memory()
	for f.recentBytes > maxRecentBytes {
		f.forgetOldest()
	}
}

// forgetOldest needs f.mu held.
func (f *Feed) forgetOldest() {
	oldest := f.recent[0]
	f.recent[0] = nil
	f.recent = f.recent[1:]
	f.recentBytes -= oldest.memory()
	f.recentFrom = oldest.Time + 1
}

// searchRecent returns the index of the first recent commit at or after a position. f.mu must be held.
func (f *Feed) searchRecent(position mvcc.Timestamp) int {
	i, _ := slices.BinarySearchFunc(f.recent, position, func(c *Commit, at mvcc.Timestamp) int { return cmp.Compare(c.Time, at) })
	return i
}

// wakeReaders calls what each has given to WakeOnce.
func (f *Feed) wakeReaders() {
	var wakes []func()
	f.mu.Lock()
	for _, wake := range f.waiting {
		wakes = append(wakes, wake)
	}
	clear(f.waiting)
	f.mu.Unlock()
	for _, wake := range wakes {
		wake()
	}
}
