package storage

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

const (
	reclaimPeriod = time.Second
	// minReclaimBytes is the least gain that is worth a round of compactions.
	minReclaimBytes = 4 << 20
	// A table is compacted once its garbage has stopped growing for quietTime and is a tenth
	// of it. While the garbage grows, it must be half of the table and busyTime old.
	quietTime = 10 * time.Second
	busyTime  = 30 * time.Second
	// New data makes Pebble compact by itself. So while there is more of that than of garbage,
	// as under updates, only a pause of idleTime counts.
	idleTime = time.Minute
	// retryTime follows a compaction that failed.
	retryTime = 3 * time.Second
)

// reclaimer gives back the space of deleted versions. Pebble compacts only as new
// data arrives, so on an idle or full server they would stay for good.
type reclaimer struct {
	store *Store
	wake  chan struct{}
	stop  context.CancelFunc
	done  sync.WaitGroup

	mu      sync.Mutex
	pending map[string]pendingGarbage // by prefix
	urgent  bool                      // the running round was asked for with Now
}

// pendingGarbage is the sum of the reports for one prefix.
type pendingGarbage struct {
	bytes         int64
	first, last   time.Time // when it was reported
	loggedAtFirst uint64    // the bytes that the store had been given at the round after the first report; 0 until then
	now           bool      // some report had Garbage.Now
}

// age says whether the garbage has stopped growing, and whether it has waited long enough to be compacted.
func (p pendingGarbage) age(logged uint64) (quiet, ripe bool) {
	if newData := logged - p.loggedAtFirst; newData >= uint64(p.bytes) {
		quiet = time.Since(p.last) >= idleTime
		return quiet, quiet
	}
	quiet = time.Since(p.last) >= quietTime
	return quiet, quiet || time.Since(p.first) >= busyTime
}

func newReclaimer(s *Store) *reclaimer {
	return &reclaimer{store: s, wake: make(chan struct{}, 1), pending: map[string]pendingGarbage{}}
}

func (r *reclaimer) add(reports ...Garbage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	for _, g := range reports {
		p, known := r.pending[g.Prefix]
		if !known && g.Bytes == 0 {
			continue
		}
		if !known {
			p.first = now
		}
		p.last = now
		p.bytes = min(p.bytes+g.Bytes, AllBytes)
		p.now = p.now || g.Now
		r.pending[g.Prefix] = p
		if g.Now {
			r.wakeUp()
		}
	}
}

func (r *reclaimer) wakeUp() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

func (r *reclaimer) start() {
	ctx, stop := context.WithCancel(context.Background())
	r.stop = stop
	if !r.store.dir.opts.isScratch {
		r.done.Go(func() { r.run(ctx) })
	}
}

func (r *reclaimer) close() {
	r.stop()
	r.done.Wait()
}

func (r *reclaimer) run(ctx context.Context) {
	ticker := time.NewTicker(reclaimPeriod)
	defer ticker.Stop()
	var retryAt time.Time // after a failure, only urgent work is done until then
	inheritedAdded := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-r.wake:
		}
		metrics := r.store.db.Metrics()
		r.store.measure(metrics)
		if !inheritedAdded && metrics.Table.InitialStatsCollectionComplete {
			r.addInherited(metrics)
			inheritedAdded = true
		}
		onlyUrgent := time.Now().Before(retryAt)
		due := r.takeDue(metrics.WAL.BytesIn, onlyUrgent)
		succeeded := r.compact(ctx, due)
		if !succeeded {
			retryAt = time.Now().Add(retryTime)
		}
	}
}

// addInherited stands in for the reports that were lost when the store was last closed.
func (r *reclaimer) addInherited(m *pebble.Metrics) {
	if deleted := m.Table.Garbage.PointDeletionsBytesEstimate + m.Table.Garbage.RangeDeletionsBytesEstimate; deleted > 0 {
		r.add(Garbage{Prefix: "", Bytes: int64(deleted)})
	}
}

// bounds returns the Pebble keys around a prefix. The empty prefix is the whole store.
func bounds(prefix string) (start, end []byte) {
	if prefix == "" {
		return FirstKey, EndKey
	}
	return AppendBare(nil, []byte(prefix)), AppendBare(nil, PrefixEnd([]byte(prefix)))
}

// noteLogged starts the count of new data for the garbage that has none yet. r.mu must be held.
func (r *reclaimer) noteLogged(logged uint64) {
	for prefix, p := range r.pending {
		p.loggedAtFirst = cmp.Or(p.loggedAtFirst, logged)
		r.pending[prefix] = p
	}
}

// takeDue removes and returns the garbage that is worth compacting now.
func (r *reclaimer) takeDue(logged uint64, onlyUrgent bool) map[string]pendingGarbage {
	r.mu.Lock()
	r.noteLogged(logged)
	candidates := maps.Clone(r.pending)
	r.mu.Unlock()
	if len(candidates) == 0 {
		return nil
	}
	due, gone, gain := r.choose(candidates, logged, onlyUrgent) // without the mutex, as it asks Pebble

	r.mu.Lock()
	defer r.mu.Unlock()
	for _, prefix := range gone {
		if r.pending[prefix] == candidates[prefix] { // nothing was reported meanwhile
			delete(r.pending, prefix)
		}
	}
	if gain < minReclaimBytes {
		return nil
	}
	taken := map[string]pendingGarbage{}
	for _, prefix := range due {
		taken[prefix] = r.pending[prefix]
		delete(r.pending, prefix)
		r.urgent = r.urgent || taken[prefix].now
	}
	return taken
}

// choose returns the prefixes that are worth compacting, those that have no data left, and
// about how many bytes the compactions would free.
func (r *reclaimer) choose(candidates map[string]pendingGarbage, logged uint64, onlyUrgent bool) (due, gone []string, gain int64) {
	diskIsLow := r.store.dir.Space() != Ample
	for prefix, p := range candidates {
		if p.now {
			due = append(due, prefix)
			gain = AllBytes
			continue
		}
		quiet, ripe := p.age(logged)
		if diskIsLow {
			quiet, ripe = true, true
		}
		if onlyUrgent || !ripe {
			continue
		}
		size, err := r.store.db.EstimateDiskUsage(bounds(prefix))
		if err != nil {
			continue // the next round asks again
		}
		if size == 0 && quiet {
			gone = append(gone, prefix)
			continue
		}
		enough := size / 2
		if diskIsLow {
			enough = size / 100
		} else if quiet {
			enough = size / 10
		}
		if p.bytes >= int64(enough) {
			due = append(due, prefix)
			gain = min(gain+min(p.bytes, int64(size)), AllBytes)
		}
	}
	return due, gone, gain
}

// compact reports false if some of the garbage remains, to be tried again.
func (r *reclaimer) compact(ctx context.Context, due map[string]pendingGarbage) (ok bool) {
	ok = true
	for _, prefix := range slices.Sorted(maps.Keys(due)) {
		start, end := bounds(prefix)
		const inPieces = true // so that each frees its input before the next needs room
		if err := r.store.db.Compact(ctx, start, end, inPieces); err != nil {
			r.add(Garbage{Prefix: prefix, Bytes: due[prefix].bytes})
			ok = false // Pebble has logged it
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.urgent = false
	return ok
}
