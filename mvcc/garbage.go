package mvcc

import (
	"sync"

	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
)

const (
	// maxQueuedBytes bounds the queue of replaced versions. Beyond it only the
	// tables are remembered, and swept whole.
	maxQueuedBytes = 16 << 20
	// queuedEntryBytes is what an entry of the queue takes beyond its key.
	queuedEntryBytes = 56
	// collectBatchSize is the size at which a batch of deletions is written.
	collectBatchSize = 128 << 10
	// sweepSteps is how many versions one call to Collect may sweep.
	sweepSteps = 100_000
	// reportBytes is how much must be removed from a table before the store is told.
	reportBytes = 256 << 10
)

// garbage tracks where old versions are. A commit queues the keys that it replaced. Where
// that is not known, a sweep reads a whole relation to find them. All this is in memory
// only: after a crash the whole store is swept once.
type garbage struct {
	mu     sync.Mutex
	queue  []replacement         // roughly in commit order
	bytes  int                   // of queue
	sweeps map[string]sweepTimes // those that have not started, by key prefix

	// The rest belongs to the caller of Collect.
	from, to []byte    // what is left of the sweep under way; from is nil if there is none
	sweepFor Timestamp // the first commit that this sweep is for
	// removed is the bytes that the store has not been told of.
	removed map[relationPrefix]int64
}

type relationPrefix = [keyspace.RelationPrefixLen]byte

// replacement says that the versions of key before commit are garbage once no snapshot is older.
type replacement struct {
	key    string
	commit Timestamp
	// If stamp is not unknownStamp, there is one such version, of this stamp and size.
	// It can then be deleted without a read.
	stamp Timestamp
	size  int
}

const unknownStamp Timestamp = 0

// sweepTimes bounds the commits whose garbage a sweep is to find.
type sweepTimes struct{ first, last Timestamp }

// add queues a replacement, or schedules a sweep if the queue is full. g.mu must be held.
func (g *garbage) add(key []byte, commit, stamp Timestamp, size int) {
	if g.bytes > maxQueuedBytes {
		g.addSweep(keyspace.RelationOf(key), commit)
		return
	}
	g.queue = append(g.queue, replacement{string(key), commit, stamp, size})
	g.bytes += len(key) + queuedEntryBytes
}

// addSweep needs g.mu held.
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

// takeDue removes and returns the replacements that the horizon has passed.
func (g *garbage) takeDue(horizon Timestamp) []replacement {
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
	return due
}

// startSweep starts a sweep that the horizon has reached, unless one is under way.
func (g *garbage) startSweep(horizon Timestamp) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.from != nil {
		return
	}
	for prefix, times := range g.sweeps {
		if times.first > horizon {
			continue
		}
		g.from = []byte(prefix)
		g.to = storage.PrefixEnd(g.from)
		g.sweepFor = times.first
		if times.last > horizon {
			g.sweeps[prefix] = sweepTimes{times.last, times.last} // the later commits need another
		} else {
			delete(g.sweeps, prefix)
		}
		return
	}
}

// Sweep asks for the keys under prefix to be searched for garbage once the
// horizon reaches the given time.
func (vs *Versions) Sweep(prefix []byte, after Timestamp) {
	vs.garbage.mu.Lock()
	defer vs.garbage.mu.Unlock()
	vs.garbage.addSweep(prefix, after)
}

// HasGarbage reports whether Collect has work left, now or at a later horizon.
// Only the caller of Collect may ask.
func (vs *Versions) HasGarbage() bool {
	g := &vs.garbage
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.queue) > 0 || len(g.sweeps) > 0 || g.from != nil
}

// Sweeping reports whether a sweep for commits up to the given time is still to
// be finished. Only the caller of Collect may ask.
func (vs *Versions) Sweeping(upTo Timestamp) bool {
	g := &vs.garbage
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
func (vs *Versions) Collect(horizon Timestamp) error {
	g := &vs.garbage
	storeMax(&vs.gaps.horizon, horizon)
	due := g.takeDue(horizon)
	g.startSweep(horizon)
	if len(due) == 0 && g.from == nil {
		return nil
	}
	if g.removed == nil {
		g.removed = map[relationPrefix]int64{}
	}
	c := collector{decoder: decoder{spills: vs.spills}, disk: vs.disk, doubts: &vs.doubts, horizon: horizon, removed: g.removed}
	c.startBatch()
	err := c.removeReplaced(due)
	if err != nil {
		// The replacements have left the queue, so a sweep must find them again.
		for _, r := range due {
			vs.Sweep([]byte(keyspace.RelationOf(r.key)), horizon)
		}
	} else if g.from != nil {
		g.from, err = c.sweep(g.from, g.to)
	}
	storage.OfferAll(c.batch)
	vs.reportRemoved()
	return err
}

// reportRemoved tells the store where compaction would give space back.
func (vs *Versions) reportRemoved() {
	var reports []storage.Garbage
	for table, size := range vs.garbage.removed {
		if size >= reportBytes {
			reports = append(reports, storage.Garbage{Prefix: string(table[:]), Bytes: size})
			delete(vs.garbage.removed, table)
		}
	}
	vs.disk.ReportGarbage(reports...)
}

// Dropped frees what is remembered of a table or index. Only the caller of Collect may call it.
func (vs *Versions) Dropped(prefix []byte) {
	delete(vs.garbage.removed, relationPrefix(prefix))
	vs.pages.removeRelation(string(prefix))
}
