package txn

import (
	"bytes"
	"slices"
	"sync"

	"github.com/txdb/txdb/lockmgr/interval"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn/shard"
)

// Batches start small, for callers that stop early, and grow.
const (
	firstBatchRows = 16
	batchGrowth    = 4
	maxBatchRows   = 512
	maxBatchBytes  = 4 << 20
)

// Scan visits the rows of a span in key order, and returns visit's error as it
// is. No mutex is held during a visit, which may read, lock, wait and write.
func (v *View) Scan(span Span, visit func(Entry) error) error {
	return v.scanBatches(span, func(rows Rows, atSnapshot bool) error {
		for i := range rows {
			row := &rows[i]
			if atSnapshot {
				v.visiting = &row.Key[0]
			}
			// Filled field by field: copying a whole Entry costs a fifth of a scan.
			var e Entry
			e.Place = row.Change.Place()
			e.Key = row.Key
			e.Version = row.Commit
			e.Value = row.Change.Value()
			if err := visit(e); err != nil {
				return err
			}
		}
		return nil
	})
}

// scanBatches visits a span's rows a batch at a time. atSnapshot says that they were read at the View's snapshot.
func (v *View) scanBatches(span Span, visit func(rows Rows, atSnapshot bool) error) error {
	if bytes.Compare(span.Start, span.End) >= 0 {
		return nil
	}
	if attempt := v.txn.client.attempt; attempt != nil {
		if attempt.LooksUp() {
			return v.scanByLookup(span, visit)
		}
		if err := v.prepareShards(span.Place); err != nil {
			return err
		}
	}
	s, err := v.newScan(span)
	if err != nil {
		return err
	}
	defer s.close()
	size := firstBatchRows
	if span.Limit > 0 {
		size = min(span.Limit, maxBatchRows)
	}
	marksRanges := v.marksRanges(span.Start)
	unmarked := s.cursors[0].rest
	atSnapshot := s.reader.At == v.snapshot
	for done := false; !done; size = min(batchGrowth*size, maxBatchRows) {
		if err := v.txn.client.Interrupted(); err != nil {
			return err
		}
		var rows []mvcc.Row
		rows, done, err = s.next(size)
		if err != nil {
			return err
		}
		if marksRanges {
			// Only as far as was read, so that a scan which stops early conflicts with less.
			read := unmarked
			if !done {
				read, unmarked = unmarked.Cut(rows[len(rows)-1].Key)
			}
			if err := v.markRead(rangeOf(read), len(rows) > 0); err != nil {
				return err
			}
		}
		v.includeReservations(rows)
		if err := visit(rows, atSnapshot); err != nil {
			return err
		}
	}
	return nil
}

func rangeOf(span mvcc.Span) interval.Range {
	return interval.Range{Start: string(span.Start), End: string(span.End)}
}

// scan merges the shards of a span into one order.
type scan struct {
	view    *View
	reader  mvcc.Reader
	cursors []shardCursor
	merged  []mvcc.Row // the batch that next returned last, if there are several cursors
}

// shardCursor is the progress of a scan on one shard.
type shardCursor struct {
	part       *shard.Participant
	rest       mvcc.Span  // not fetched yet
	exhausted  bool       // rest has no more rows
	rows       []mvcc.Row // fetched but not passed on
	buffer     []mvcc.Row // the memory of rows, for reuse
	ahead      mvcc.ReadAhead
	delegation Delegation // nil once it has failed
}

// newScan also takes the range locks of two-phase locking.
func (v *View) newScan(span Span) (*scan, error) {
	t := v.txn
	defer pgerr.OnPanic(t.db.stopProcess)
	parts := t.parts
	if span.Place != Everywhere {
		i := t.db.ShardOf(span.Place)
		parts = parts[i : i+1]
	}
	// Copied, in one allocation, because a visit may reuse the caller's bytes.
	bounds := make([]byte, len(span.Start)+len(span.End))
	middle := copy(bounds, span.Start)
	copy(bounds[middle:], span.End)
	whole := mvcc.Span{Start: bounds[:middle], End: bounds[middle:], Reverse: span.Reverse}

	s := idleScans.Get().(*scan)
	s.view = v
	s.reader = v.reader(span.Start, span.ForWrite)
	s.cursors = slices.Grow(s.cursors, len(parts))[:len(parts)]
	for i, p := range parts {
		s.cursors[i] = shardCursor{part: p, rest: whole, delegation: span.Delegation, buffer: s.cursors[i].buffer}
		if v.locksRanges(span.Start) {
			if err := t.lockRange(p, rangeOf(whole), v.rangeLockMode(span.ForWrite)); err != nil {
				return nil, err
			}
		}
	}
	s.fillPages()
	return s, nil
}

// idleScans holds closed scans, for their buffers. A short scan would spend more on allocating those than on reading.
var idleScans = sync.Pool{New: func() any { return new(scan) }}

// After its first minProbes scans, a View may fill one page for every probesPerPage.
const minProbes, probesPerPage = 256, 32

// fillPages serves a statement that makes many short scans, as a nested loop does. Each would open an iterator, which costs
// many times what reading a page does. If the pages are never read again, they add a fraction to the cost of the scans.
func (s *scan) fillPages() {
	v := s.view
	v.scans++
	for i := 0; i < len(s.cursors) && v.scans >= minProbes+probesPerPage; i++ {
		c := &s.cursors[i]
		versions := c.part.Versions
		if !keyspace.IsCatalog(c.rest.Start) && !versions.Disk().Distant() && versions.FillPageAt(c.rest.Start, s.reader.At) {
			v.scans -= max(1, probesPerPage/len(s.cursors))
		}
	}
}

func (s *scan) close() {
	for i := range s.cursors {
		c := &s.cursors[i]
		c.ahead.Close()
		*c = shardCursor{buffer: emptied(c.buffer)}
	}
	*s = scan{cursors: s.cursors[:0], merged: emptied(s.merged)}
	idleScans.Put(s)
}

// emptied lets go of the rows that a buffer holds or has held, without touching the part that was never used.
func emptied(buffer []mvcc.Row) []mvcc.Row {
	buffer = buffer[:cap(buffer)]
	for i := 0; i < len(buffer) && buffer[i].Key != nil; i++ {
		buffer[i] = mvcc.Row{}
	}
	return buffer[:0]
}

// next returns the next batch, which is empty only if the scan is done.
func (s *scan) next(size int) (rows []mvcc.Row, done bool, err error) {
	if len(s.cursors) == 1 {
		c := &s.cursors[0]
		err = s.fill(c, size)
		rows = c.rows
		c.rows = nil
		return rows, c.exhausted, err
	}
	s.merged = s.merged[:0]
	batchBytes := 0
	for len(s.merged) < size && batchBytes < maxBatchBytes {
		var first *shardCursor // whose next row comes first
		for i := range s.cursors {
			c := &s.cursors[i]
			if len(c.rows) == 0 {
				if err := s.fill(c, size); err != nil {
					return nil, false, err
				}
			}
			if len(c.rows) > 0 && (first == nil || c.rest.Precedes(c.rows[0].Key, first.rows[0].Key)) {
				first = c
			}
		}
		if first == nil {
			return s.merged, true, nil
		}
		batchBytes += len(first.rows[0].Change)
		s.merged = append(s.merged, first.rows[0])
		first.rows = first.rows[1:]
	}
	return s.merged, false, nil
}

// fill fetches until c has rows or is exhausted.
func (s *scan) fill(c *shardCursor, size int) error {
	for len(c.rows) == 0 && !c.exhausted {
		last, err := s.fetch(c, size)
		if err != nil {
			return err
		}
		c.exhausted = last == nil
		if !c.exhausted {
			_, c.rest = c.rest.Cut(last)
		}
	}
	return nil
}

// fetch puts the next rows of c.rest, if any, in c.rows. It returns the last key that it
// read, or nil if it read to the end.
func (s *scan) fetch(c *shardCursor, size int) (last []byte, err error) {
	if s.canDelegate(c) {
		last, handled, err := s.tryDelegate(c, size)
		if handled {
			return last, err
		}
		c.delegation = nil
	}
	c.ahead.Before(c.part.Versions, c.rest, size, s.reader.At)
	last, err = s.read(c, c.rest, size)
	if err == nil && s.view.waitsForWriters(c.rest.Start) {
		last, err = s.rereadAfterWriters(c, last, size)
	}
	if !s.reader.Dirty {
		s.view.observe(s.reader.Newest)
	}
	return last, err
}

// read is fetch of the given span from the shard itself, without waiting for anybody.
func (s *scan) read(c *shardCursor, span mvcc.Span, size int) (last []byte, err error) {
	t := s.view.txn
	defer pgerr.OnPanic(t.db.stopProcess)
	s.reader.Own = t.state.Spill // a visit may have made the transaction spill
	s.reader.Blocker = nil
	c.rows, last, err = c.part.Scan(c.buffer, span, size, &s.reader)
	c.buffer = c.rows
	return last, storage.SQLError(err)
}

// rereadAfterWriters waits for those who have written in the part of the span
// that was just read, up to last, and reads it again. It does not wait for writers
// that arrive meanwhile, or a busy table could hold it up for ever.
func (s *scan) rereadAfterWriters(c *shardCursor, last []byte, size int) (newLast []byte, err error) {
	t := s.view.txn
	defer pgerr.OnPanic(t.db.stopProcess)
	writtenKeys := c.part.OthersIntents(c.rest, last)
	for _, key := range writtenKeys {
		if err := t.awaitIntent(c.part, key); err != nil {
			return nil, err
		}
	}
	stale := len(writtenKeys) > 0
	for stale || s.reader.Blocker != nil {
		if spill := s.reader.Blocker; spill != nil {
			if err := t.awaitTxn(spill.Txn); err != nil {
				return nil, err
			}
		}
		span := c.rest
		if last != nil {
			span, _ = span.Cut(last)
		}
		earlierLast, err := s.read(c, span, size)
		if err != nil {
			return nil, err
		}
		if earlierLast != nil { // new rows have filled the batch sooner
			last = earlierLast
		}
		stale = false
	}
	return last, nil
}
