package txn

import (
	"bytes"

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
	maxBatchRows   = 512
	maxBatchBytes  = 4 << 20
)

// Scan visits the rows of a span in key order, and returns visit's error as it
// is. Nothing is held during a visit, which may read, lock, wait and write.
func (v *View) Scan(span Span, visit func(Entry) error) error {
	if bytes.Compare(span.Start, span.End) >= 0 {
		return nil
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
	unmarked, marks := s.cursors[0].rest, v.marksReads(span.Start)
	atSnapshot := s.reader.At == v.snapshot
	for done := false; !done; size = min(4*size, maxBatchRows) {
		if err := v.txn.client.Interrupted(); err != nil {
			return err
		}
		var rows []mvcc.Row
		rows, done, err = s.next(size)
		if err != nil {
			return err
		}
		if marks {
			read := unmarked
			if !done {
				read, unmarked = unmarked.Cut(rows[len(rows)-1].Key)
			}
			if err := v.markRead(rangeOf(read), len(rows) > 0); err != nil {
				return err
			}
		}
		for i := range rows {
			row := &rows[i]
			if atSnapshot {
				v.visiting = &row.Key[0]
			}
			var e Entry // filled field by field: entryOf's copy costs a fifth of a scan
			e.Place, e.Key, e.Version, e.Value = row.Change.Place(), row.Key, row.Commit, row.Change.Value()
			if err := visit(e); err != nil {
				return err
			}
		}
	}
	return nil
}

func rangeOf(span mvcc.Span) interval.Range {
	return interval.Range{Start: string(span.Start), End: string(span.End)}
}

// scan merges the shards of a span.
type scan struct {
	view    *View
	reader  mvcc.Reader
	cursors []shardCursor
	merged  []mvcc.Row
}

// shardCursor is the progress of a scan on one shard.
type shardCursor struct {
	part         *shard.Participant
	rest         mvcc.Span // not fetched yet
	exhausted    bool
	rows, buffer []mvcc.Row // rows are fetched but not passed on
	ahead        mvcc.ReadAhead
	delegation   Delegation // nil once it has failed
}

func (v *View) newScan(span Span) (*scan, error) {
	defer pgerr.OnPanic(v.txn.db.stopProcess)
	t := v.txn
	parts := t.parts
	if span.Place != Everywhere {
		i := t.db.ShardOf(span.Place)
		parts = parts[i : i+1]
	}
	bounds := append(append(make([]byte, 0, len(span.Start)+len(span.End)), span.Start...), span.End...)
	whole := mvcc.Span{Start: bounds[:len(span.Start)], End: bounds[len(span.Start):], Reverse: span.Reverse}
	s := &scan{view: v, reader: v.reader(span.Start, span.ForWrite), cursors: make([]shardCursor, len(parts))}
	for i, p := range parts {
		s.cursors[i] = shardCursor{part: p, rest: whole, delegation: span.Delegation}
		if v.method == rangeLocks && !keyspace.IsCatalog(span.Start) {
			if err := t.lockRange(p, rangeOf(whole), span.ForWrite); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

func (s *scan) close() {
	for i := range s.cursors {
		s.cursors[i].ahead.Close()
	}
}

// next returns the next batch, which is empty only if the scan is done.
func (s *scan) next(size int) (rows []mvcc.Row, done bool, err error) {
	if len(s.cursors) == 1 {
		c := &s.cursors[0]
		err = s.fill(c, size)
		rows, c.rows = c.rows, nil
		return rows, c.exhausted, err
	}
	s.merged = s.merged[:0]
	for bytes := 0; len(s.merged) < size && bytes < maxBatchBytes; {
		var first *shardCursor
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
		bytes += len(first.rows[0].Change)
		s.merged, first.rows = append(s.merged, first.rows[0]), first.rows[1:]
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

func (s *scan) read(c *shardCursor, span mvcc.Span, size int) (last []byte, err error) {
	defer pgerr.OnPanic(s.view.txn.db.stopProcess)
	r := &s.reader
	r.Own, r.Blocker = s.view.txn.state.Spill, nil
	c.rows, last, err = c.part.Scan(c.buffer, span, size, r)
	c.buffer = c.rows
	return last, storage.SQLError(err)
}

func (s *scan) fetch(c *shardCursor, size int) (last []byte, err error) {
	if s.canDelegate(c) {
		if last, done, err := s.tryDelegate(c, size); done {
			return last, err
		}
		c.delegation = nil
	}
	c.ahead.Before(c.part.Versions, c.rest, size, s.reader.At)
	last, err = s.read(c, c.rest, size)
	if err == nil && s.view.readsUnderLocks(c.rest.Start) {
		last, err = s.rereadAfterWriters(c, last, size)
	}
	if !s.reader.Dirty {
		s.view.observe(s.reader.Newest)
	}
	return last, err
}

// rereadAfterWriters waits for those who have written in the part of the span
// that was just read, and reads it again. It does not wait for writers that
// arrive meanwhile, or a busy table could hold it up for ever.
func (s *scan) rereadAfterWriters(c *shardCursor, last []byte, size int) (_ []byte, err error) {
	t := s.view.txn
	defer pgerr.OnPanic(t.db.stopProcess)
	written := c.part.OthersIntents(c.rest, last)
	for _, key := range written {
		if err := c.part.AwaitWriter(key); err != nil {
			return nil, t.db.lockError(err)
		}
	}
	for stale := len(written) > 0; stale || s.reader.Blocker != nil; stale = false {
		if s.reader.Blocker != nil {
			if err := t.awaitTxn(s.reader.Blocker.Txn); err != nil {
				return nil, err
			}
		}
		span := c.rest
		if last != nil {
			span, _ = span.Cut(last)
		}
		sooner, err := s.read(c, span, size)
		if err != nil {
			return nil, err
		} else if sooner != nil {
			last = sooner
		}
	}
	return last, nil
}
