package storage

import (
	"context"
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/batchrepr"
)

const (
	reclaimPeriod = time.Second
	// minReclaimBytes is the least gain that is worth a round of compactions.
	minReclaimBytes = 4 << 20
	// A table is compacted once its garbage has stopped growing for quietTime and is a tenth
	// of it. While the garbage grows, it must be half of the table and busyTime old.
	quietTime = 10 * time.Second
	busyTime  = 30 * time.Second
	// retryTime follows a compaction that failed.
	retryTime = 3 * time.Second

	// AllBytes is the Garbage.Bytes of a table that may be nothing but garbage.
	AllBytes = math.MaxInt64 / 4
)

// Garbage says that versions under a prefix have been deleted.
type Garbage struct {
	Prefix string
	Bytes  int64 // before compression
	// Now asks for what has been reported there to be compacted at once.
	Now bool
}

// reclaimer gives back the space of deleted versions. Pebble compacts only as new
// data arrives, so on an idle or full server they would stay for good.
type reclaimer struct {
	store *Store
	wake  chan struct{}
	stop  context.CancelFunc
	done  sync.WaitGroup

	mu      sync.Mutex
	pending map[string]pendingGarbage // by prefix
	hurried bool                      // the running round was asked for with Now
}

type pendingGarbage struct {
	bytes       int64
	first, last time.Time // when it was reported
	now         bool
}

// ReportGarbage follows the writing of deletions. Each replica of the store compacts for itself.
func (s *Store) ReportGarbage(reports ...Garbage) {
	if len(reports) == 0 {
		return
	}
	if s.backend == nil {
		s.reclaimer.add(reports...)
		return
	}
	b := s.NewBatch()
	for _, g := range reports {
		s.check(b.batch.LogData(g.encode(), nil))
	}
	b.Write()
}

// Reclaiming reports whether compactions that were asked for with Now are still to
// end. A replicated store does not wait for those of its replicas.
func (s *Store) Reclaiming() bool {
	if s.backend != nil {
		return false
	}
	r := s.reclaimer
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.pending {
		if p.now {
			return true
		}
	}
	return r.hurried
}

// A report travels to replicas as a batch's log data: now(1) bytes(8) prefix.
const garbageHeaderLen = 9

func (g Garbage) encode() []byte {
	data := []byte{0}
	if g.Now {
		data[0] = 1
	}
	data = binary.BigEndian.AppendUint64(data, uint64(g.Bytes))
	return append(data, g.Prefix...)
}

// decodeGarbage returns nothing unless the encoded batch is one of ReportGarbage's.
func decodeGarbage(changes []byte) (reports []Garbage) {
	for reader := batchrepr.Read(changes); ; {
		kind, data, _, ok, err := reader.Next()
		if !ok || err != nil || kind != pebble.InternalKeyKindLogData || len(data) <= garbageHeaderLen {
			return reports
		}
		reports = append(reports, Garbage{string(data[garbageHeaderLen:]), int64(binary.BigEndian.Uint64(data[1:])), data[0] == 1})
	}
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
		r.pending[g.Prefix] = pendingGarbage{min(p.bytes+g.Bytes, AllBytes), p.first, now, p.now || g.Now}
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
	r.done.Go(func() { r.run(ctx) })
}

func (r *reclaimer) close() {
	r.stop()
	r.done.Wait()
}

func (r *reclaimer) run(ctx context.Context) {
	ticker := time.NewTicker(reclaimPeriod)
	defer ticker.Stop()
	var notBefore time.Time
	for surveyed := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-r.wake:
		}
		metrics := r.store.db.Metrics()
		r.store.measure(metrics)
		if !surveyed && metrics.Table.InitialStatsCollectionComplete {
			r.addInherited(metrics)
			surveyed = true
		}
		due := r.takeDue(time.Now().Before(notBefore))
		if !r.compact(ctx, due) {
			notBefore = time.Now().Add(retryTime)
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

// takeDue removes and returns the garbage that is worth compacting now.
func (r *reclaimer) takeDue(onlyIfAsked bool) map[string]pendingGarbage {
	r.mu.Lock()
	candidates := maps.Clone(r.pending)
	r.mu.Unlock()
	if len(candidates) == 0 {
		return nil
	}

	short := r.store.dir.Space() != Ample
	var due, gone []string
	var gain int64
	for prefix, p := range candidates {
		quiet := short || time.Since(p.last) >= quietTime
		if p.now {
			due, gain = append(due, prefix), AllBytes
			continue
		} else if onlyIfAsked || !quiet && time.Since(p.first) < busyTime {
			continue
		}
		size, err := r.store.db.EstimateDiskUsage(bounds(prefix))
		switch {
		case err != nil:
		case size == 0 && quiet:
			gone = append(gone, prefix)
		case quiet && p.bytes >= int64(size/10), p.bytes >= int64(size/2), short && p.bytes >= int64(size/100):
			due, gain = append(due, prefix), min(gain+min(p.bytes, int64(size)), AllBytes)
		}
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	for _, prefix := range gone {
		if r.pending[prefix] == candidates[prefix] {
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
		r.hurried = r.hurried || taken[prefix].now
	}
	return taken
}

// compact reports false if some of the garbage remains, to be tried again.
func (r *reclaimer) compact(ctx context.Context, due map[string]pendingGarbage) (ok bool) {
	ok = true
	for _, prefix := range slices.Sorted(maps.Keys(due)) {
		start, end := bounds(prefix)
		// In pieces, so that each frees its input before the next needs room.
		if err := r.store.db.Compact(ctx, start, end, true); err != nil {
			r.add(Garbage{Prefix: prefix, Bytes: due[prefix].bytes})
			ok = false // Pebble has logged it
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hurried = false
	return ok
}
