package operator

import (
	"math"

	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

const (
	// A scan that will probably stop early locks Scan.Limit rows at first, and
	// limitGrowth times as many whenever more are wanted. Past maxLimitedRows it locks all.
	limitGrowth    = 4
	maxLimitedRows = 4096
	allRows        = math.MaxInt
)

// lockingScan reads a table at locking repeatable read.
//
// While a scan waits for a lock, rows may move in its index, so emitting as it
// goes would break the order and miss or repeat rows. It therefore locks first:
// it reads a snapshot and locks the rows that qualify, and starts again if one
// of them has changed. What it then emits was all true at one moment.
type lockingScan struct {
	*scanner
	ranges *table.Ranges
	// emitted holds the keys of the rows that passes with a limit have produced.
	emitted map[string]bool
	// first is the snapshot that the first of them came from.
	first *txn.View
}

func newLockingScan(s *scanner, ranges *table.Ranges) *lockingScan {
	return &lockingScan{scanner: s, ranges: ranges}
}

func (s *lockingScan) run() error {
	limit := allRows
	if s.Limit > 0 && s.Limit <= maxLimitedRows {
		limit = s.Limit
	}
	mode, isTarget := s.p.rowLocks[s.Table.Ref]
	if s.Impatient || s.WillLock && !isTarget {
		return s.leaveLocking(limit)
	}
	if !isTarget {
		mode = txn.ForShare
	}
	s.emitted, s.first = nil, nil
	for {
		complete, err := s.lockAndEmit(limit, mode)
		if complete || err != nil {
			return err
		}
		limit *= limitGrowth
		if limit > maxLimitedRows {
			limit = allRows
		}
	}
}

// leaveLocking serves a write, NOWAIT or SKIP LOCKED, where a node above locks and
// rechecks each row. One snapshot gives it every row once.
func (s *lockingScan) leaveLocking(limit int) error {
	if !s.Impatient {
		if err := s.awaitWriters(limit); err != nil {
			return err
		}
	}
	emit := when(s.filter, s.emit)
	_, err := s.pass(s.p.view.AtNewSnapshot(), allRows, func(e txn.Entry) (bool, error) {
		s.decoder.Decode(e)
		return true, emit()
	})
	return err
}

// awaitWriters waits for those who have written the rows, qualifying or not.
func (s *lockingScan) awaitWriters(limit int) error {
	_, err := s.pass(s.p.view, limit, func(txn.Entry) (bool, error) { return true, nil })
	return err
}

// lockAndEmit produces the rows among the first limit that it has not produced yet.
func (s *lockingScan) lockAndEmit(limit int, mode txn.RowMode) (complete bool, err error) {
	if err := s.awaitWriters(limit); err != nil {
		return false, err
	}
	for changed := true; changed && err == nil; {
		rows := spill.NewBuffer(s.p.host.Budget())
		complete, changed, err = s.lock(rows, limit, mode)
		if err == nil && !changed {
			err = s.emitLocked(rows, !complete)
		}
		rows.Close()
	}
	return complete, err
}

// lock locks the rows that qualify at a new snapshot, and appends them to rows.
func (s *lockingScan) lock(rows *spill.Buffer, limit int, mode txn.RowMode) (complete, changed bool, err error) {
	var record []byte
	emittedAhead := len(s.emitted)
	view := s.p.view.AtNewSnapshot()
	if len(s.emitted) == 0 {
		s.first = view
	}
	complete, err = s.pass(view, limit, func(e txn.Entry) (counts bool, err error) {
		if s.emitted[string(e.Key)] {
			emittedAhead--
			return true, nil
		}
		s.decoder.Decode(e)
		if ok, err := s.filter(); !ok || err != nil {
			return false, err
		}
		if emittedAhead > 0 && s.Ordered {
			return false, s.requirePhantom(e)
		}
		_, outcome, err := s.p.view.LockRow(e.Ref, mode, txn.Wait)
		changed = changed || outcome == txn.Changed || outcome == txn.Deleted
		if err != nil || changed {
			return true, err
		}
		record = append(types.AppendValue(record[:0], table.RefValue(e.Ref)), e.Value...)
		return true, rows.Append(record)
	})
	return complete, changed, err
}

// requirePhantom is for a row that sorts before some that have been produced. The
// level allows leaving out one that was inserted since, but not one that has moved there.
func (s *lockingScan) requirePhantom(e txn.Entry) error {
	_, existed, err := s.first.Get(e.Place, e.Key, false)
	if !existed {
		return err
	}
	return pgerr.New(pgerr.SerializationFailure, "could not serialize access due to concurrent update").
		WithDetail(`A row of table "%s" has moved ahead of rows that were already read in order.`, s.Table.Name)
}

func (s *lockingScan) emitLocked(rows *spill.Buffer, remember bool) error {
	if remember && s.emitted == nil {
		s.emitted = map[string]bool{}
	}
	return rows.Each(func(record []byte) error {
		ref, value := types.DecodeValue(record)
		e := txn.Entry{Ref: table.RefOf(ref), Value: value}
		if remember {
			s.emitted[string(e.Key)] = true
		}
		s.decoder.Decode(e)
		return s.emit()
	})
}

// pass visits the rows of the scan's ranges until limit of them have counted, and reports whether that was all.
func (s *lockingScan) pass(view *txn.View, limit int, visit func(txn.Entry) (counts bool, err error)) (complete bool, err error) {
	row := func(e txn.Entry) error {
		counts, err := visit(e)
		if counts {
			limit--
		}
		return err
	}
	limitReached := stop()
	entry := func(e txn.Entry) error {
		if limit == 0 {
			return limitReached
		}
		if s.Index == nil || s.Index.Clustered() {
			return row(e)
		}
		place, key, _ := table.ReadEntry(s.Table.Relation, e.Value, nil)
		return s.get(view, place, key, row)
	}
	err = s.ranges.Each(func(span txn.Span) error {
		if span.End == nil {
			return s.get(view, span.Place, span.Start, entry)
		}
		span.Reverse, span.Limit, span.ForWrite = s.Reverse, s.Limit, s.WillLock
		return view.Scan(span, entry)
	})
	return err == nil, unless(err, limitReached)
}
