package mvcc

import (
	"bytes"
	"errors"
	"sync"

	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
)

const (
	// maxQueuedBytes bounds the queue of replaced versions. Beyond it only the
	// tables are remembered, and swept whole.
	maxQueuedBytes   = 16 << 20
	queuedEntryBytes = 56
	collectBatchSize = 128 << 10
	// sweepSteps is how many versions one call to Collect may sweep.
	sweepSteps = 100_000
	// reportBytes is how much must be removed from a table before the store is told.
	reportBytes = 256 << 10
)

// garbage tracks where old versions are. It lives in memory only: after a crash
// the whole store is swept once.
type garbage struct {
	mu     sync.Mutex
	queue  []replacement // roughly in commit order
	bytes  int
	sweeps map[string]sweepTimes // by key prefix

	// These belong to the caller of Collect.
	from, to []byte    // the rest of the sweep under way
	sweepFor Timestamp // its first commit
	// removed is the bytes that the store has not been told of, by table.
	removed map[[keyspace.RelationPrefixLen]byte]int64
}

// replacement says that the versions of key before commit are garbage once no
// snapshot is older. If stamp is not 0, that is the only one, and size is its size.
type replacement struct {
	key           string
	commit, stamp Timestamp
	size          int
}

// sweepTimes bounds the commits whose garbage a sweep is to find.
type sweepTimes struct{ first, last Timestamp }

func (g *garbage) add(key []byte, commit, stamp Timestamp, size int) {
	if g.bytes > maxQueuedBytes {
		g.addSweep(keyspace.RelationOf(key), commit)
		return
	}
	g.queue = append(g.queue, replacement{string(key), commit, stamp, size})
	g.bytes += len(key) + queuedEntryBytes
}

func (g *garbage) addSweep(prefix []byte, after Timestamp) {
	if g.sweeps == nil {
		g.sweeps = map[string]sweepTimes{}
	}
	times, ok := g.sweeps[string(prefix)]
	if !ok {
		times.first = after
	}
	g.sweeps[string(prefix)] = sweepTimes{min(times.first, after), max(times.last, after)}
}

// due takes the replacements that the horizon has passed, and starts a sweep if
// one is due and none is under way.
func (g *garbage) due(horizon Timestamp) []replacement {
	g.mu.Lock()
	defer g.mu.Unlock()
	n := 0
	for ; n < len(g.queue) && g.queue[n].commit <= horizon; n++ {
		g.bytes -= len(g.queue[n].key) + queuedEntryBytes
	}
	due := g.queue[:n]
	g.queue = g.queue[n:]
	if len(g.queue) == 0 {
		g.queue = nil
	}
	for prefix, times := range g.sweeps {
		if g.from == nil && times.first <= horizon {
			g.from, g.to = []byte(prefix), storage.PrefixEnd([]byte(prefix))
			g.sweepFor = times.first
			delete(g.sweeps, prefix)
			if times.last > horizon {
				g.sweeps[prefix] = sweepTimes{times.last, times.last}
			}
		}
	}
	return due
}

// Sweep asks for the keys under prefix to be searched for garbage once the
// horizon reaches the given time.
func (s *Versions) Sweep(prefix []byte, after Timestamp) {
	s.garbage.mu.Lock()
	defer s.garbage.mu.Unlock()
	s.garbage.addSweep(prefix, after)
}

// HasGarbage reports whether Collect has work left, now or at a later horizon.
// Only the caller of Collect may ask.
func (s *Versions) HasGarbage() bool {
	g := &s.garbage
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.queue) > 0 || len(g.sweeps) > 0 || g.from != nil
}

// Sweeping reports whether a sweep for commits up to the given time is still to
// be finished. Only the caller of Collect may ask.
func (s *Versions) Sweeping(upTo Timestamp) bool {
	g := &s.garbage
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, times := range g.sweeps {
		if times.first <= upTo {
			return true
		}
	}
	return g.from != nil && g.sweepFor <= upTo
}

// Collect removes a bounded number of versions that no snapshot at or above the
// horizon can see. Every commit up to the horizon must be durable. One
// goroutine at a time may call it.
func (s *Versions) Collect(horizon Timestamp) error {
	g := &s.garbage
	raise(&s.gaps.horizon, horizon)
	due := g.due(horizon)
	if len(due) == 0 && g.from == nil {
		return nil
	}
	if g.removed == nil {
		g.removed = map[[keyspace.RelationPrefixLen]byte]int64{}
	}
	c := collector{decoder: decoder{spills: s.spills}, disk: s.disk, horizon: horizon, removed: g.removed}
	c.startBatch()
	err := c.replaced(due)
	if err != nil {
		for _, r := range due {
			s.Sweep([]byte(keyspace.RelationOf(r.key)), horizon)
		}
	} else if g.from != nil {
		g.from, err = c.sweep(g.from, g.to)
	}
	c.batch.Write()
	s.reportRemoved()
	return err
}

// reportRemoved tells the store where compaction would give space back.
func (s *Versions) reportRemoved() {
	var reports []storage.Garbage
	for table, size := range s.garbage.removed {
		if size >= reportBytes {
			reports = append(reports, storage.Garbage{Prefix: string(table[:]), Bytes: size})
			delete(s.garbage.removed, table)
		}
	}
	s.disk.ReportGarbage(reports...)
}

// Dropped frees what is remembered of a table or index. Only the caller of Collect may call it.
func (s *Versions) Dropped(table []byte) {
	delete(s.garbage.removed, [keyspace.RelationPrefixLen]byte(table))
	s.uncache(table)
}

type collector struct {
	decoder
	disk    *storage.Store
	horizon Timestamp
	batch   storage.Batch
	steps   int
	removed map[[keyspace.RelationPrefixLen]byte]int64
}

// startBatch records the horizon with the deletions that rely on it.
func (c *collector) startBatch() {
	c.batch = c.disk.NewBatch()
	c.batch.Put(HorizonRecord(c.horizon))
}

func (c *collector) remove(key []byte, stamp Timestamp, size int) {
	c.batch.DeleteVersion(key, uint64(stamp))
	var table [keyspace.RelationPrefixLen]byte
	copy(table[:], key)
	c.removed[table] += int64(len(key) + size)
	if c.batch.Size() > collectBatchSize {
		c.batch.Write()
		c.startBatch()
	}
}

func (c *collector) replaced(due []replacement) error {
	it, err := c.disk.Points()
	if err != nil {
		return err
	}
	pruned := map[string]bool{}
	var key, target []byte
	for _, r := range due {
		key = append(key[:0], r.key...)
		if r.stamp != 0 {
			c.remove(key, r.stamp, r.size)
		} else if !pruned[r.key] {
			pruned[r.key] = true
			target = storage.AppendVersioned(target[:0], key, uint64(c.horizon))
			if it.SeekPrefixGE(target) {
				c.prune(it, key)
			}
			if it.Error() != nil {
				break
			}
		}
	}
	return it.Close()
}

// sweep prunes keys from the given one, and returns where to go on, or nil.
func (c *collector) sweep(from, to []byte) (next []byte, err error) {
	it, err := c.disk.Range(from, to)
	if err != nil {
		return from, err
	}
	var key []byte
	c.steps = 0
	for it.First(); it.Valid(); c.prune(it, key) {
		current, _ := storage.SplitVersioned(it.Key())
		key = append(key[:0], current...)
		if c.steps > sweepSteps {
			next = key
			break
		}
	}
	if err := errors.Join(it.Error(), it.Close()); err != nil {
		return from, err
	}
	return next, nil
}

// prune removes the garbage among key's versions from the iterator's position
// on, and leaves the iterator after them.
func (c *collector) prune(it storage.Iterator, key []byte) {
	var deletion Timestamp
	hidden := false // by a version that every snapshot sees
	for ok := true; ok; ok = it.Next() {
		current, stamp := storage.SplitVersioned(it.Key())
		if !bytes.Equal(current, key) {
			break
		}
		c.steps++
		value, err := it.ValueAndErr()
		if err != nil {
			return
		}
		if hidden {
			c.remove(key, Timestamp(stamp), len(value))
			continue
		}
		if v := c.decode(stamp, value); v.Change == nil {
			c.remove(key, Timestamp(stamp), len(value))
		} else if hidden = v.Commit != 0 && v.Commit <= c.horizon; hidden && !v.Live() {
			deletion = v.Stamp
		}
	}
	// A deletion goes last, or a crash could bring back what it hides.
	if deletion != 0 && it.Error() == nil {
		c.remove(key, deletion, 0)
	}
}
