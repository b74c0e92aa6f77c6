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

// lockingScan reads a table at the level of repeatable read that locks what it reads.
//
// While a scan waits for a lock, rows may move in its index, so emitting rows as it locks them
// would break the order, and miss or repeat rows. It therefore works in passes: it reads a
// snapshot and locks the rows that qualify, and starts again if one of them has changed.
// Only then does it emit them, so they were all current at one moment.
type lockingScan struct {
	*scanner
	ranges *table.Ranges
	// emitted holds the keys of the rows that passes with a limit have produced.
	emitted map[string]bool
	// first is the snapshot that the first of those rows came from.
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
	mode, isTarget := s.p.rowLocks[s.Table.Root().Ref]
	if s.NoLockWait || s.WillLock && !isTarget {
		return s.emitUnlocked(limit)
	}
	if !isTarget {
		mode = txn.ForShare
	}
	s.emitted = nil
	s.first = nil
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

// emitUnlocked serves a write, NOWAIT or SKIP LOCKED, where a node above locks and
// rechecks each row. It reads one snapshot, so that node gets every row once.
func (s *lockingScan) emitUnlocked(limit int) error {
	if !s.NoLockWait {
		if err := s.awaitWriters(limit); err != nil {
			return err
		}
	}
	emit := when(s.filter, s.emit)
	_, err := s.visitRows(s.p.view.AtNewSnapshot(), allRows, func(e txn.Entry) (bool, error) {
		s.decoder.Decode(e)
		return true, emit()
	})
	return err
}

// awaitWriters waits for the transactions that have written the first limit rows, whether or not those qualify.
func (s *lockingScan) awaitWriters(limit int) error {
	_, err := s.visitRows(s.p.view, limit, func(txn.Entry) (bool, error) { return true, nil })
	return err
}

// lockAndEmit produces the rows among the first limit that it has not produced yet.
func (s *lockingScan) lockAndEmit(limit int, mode txn.RowMode) (complete bool, err error) {
	if err := s.awaitWriters(limit); err != nil {
		return false, err
	}
	for {
		rows := spill.NewBuffer(s.p.conn.Budget())
		complete, changed, err := s.lock(rows, limit, mode)
		if err == nil && !changed {
			err = s.emitLocked(rows, !complete)
		}
		rows.Close()
		if err != nil || !changed {
			return complete, err
		}
	}
}

// lock locks the rows that qualify at a new snapshot, and appends them to rows. complete says that the limit
// left none out. changed says that one of them has changed since that snapshot, so the pass must be repeated.
func (s *lockingScan) lock(rows *spill.Buffer, limit int, mode txn.RowMode) (complete, changed bool, err error) {
	var record []byte
	emittedAhead := len(s.emitted) // how many rows of earlier passes this one has yet to meet
	view := s.p.view.AtNewSnapshot()
	if len(s.emitted) == 0 {
		s.first = view
	}
	complete, err = s.visitRows(view, limit, func(e txn.Entry) (counts bool, err error) {
		if s.emitted[string(e.Key)] {
			emittedAhead--
			return true, nil
		}
		s.decoder.Decode(e)
		if ok, err := s.filter(); !ok || err != nil {
			return false, err
		}
		if emittedAhead > 0 && s.Ordered {
			return false, s.checkLateRow(e)
		}
		_, outcome, err := s.p.view.LockRow(e.Ref, mode, txn.Wait)
		changed = changed || outcome == txn.Changed || outcome == txn.Deleted || outcome == txn.Relocated
		if err != nil || changed {
			return true, err
		}
		record = append(types.AppendValue(record[:0], table.RefValue(e.Ref)), e.Value...)
		return true, rows.Append(record)
	})
	return complete, changed, err
}

// checkLateRow handles a row that sorts before some that were already emitted. If it was inserted since, it is
// a phantom, which this level may leave out. If it existed and has moved there, the scan cannot be correct.
func (s *lockingScan) checkLateRow(e txn.Entry) error {
	_, existed, err := s.first.Get(e.Place, e.Key, false)
	if !existed {
		return err
	}
	return pgerr.New(pgerr.SerializationFailure, "could not serialize access due to concurrent update").
		WithDetail(`A row of table "%s" has moved ahead of rows that were already read in order.`, s.Table.Name)
}

// emitLocked emits the rows that lock has gathered. With track, it records their keys for a later pass.
func (s *lockingScan) emitLocked(rows *spill.Buffer, track bool) error {
	if track && s.emitted == nil {
		s.emitted = map[string]bool{}
	}
	return rows.Each(func(record []byte) error {
		ref, value := types.DecodeValue(record)
		e := txn.Entry{Ref: table.RefOf(ref), Value: value}
		if track {
			s.emitted[string(e.Key)] = true
		}
		s.decoder.Decode(e)
		return s.emit()
	})
}

// visitRows visits the rows of the scan's ranges until limit of them have counted, and reports whether that was all.
func (s *lockingScan) visitRows(view *txn.View, limit int, visit func(txn.Entry) (counts bool, err error)) (complete bool, err error) {
	row := func(e txn.Entry) error {
		s.counts.rows.Add(s.counts.perRow, 1)
		counts, err := visit(e)
		if counts {
			limit--
		}
		return err
	}
	limitReached := newStopError()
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
	if s.findsRows() {
		err = s.eachFound(view, entry)
		return err == nil, ignoreStop(err, limitReached)
	}
	err = s.ranges.Each(view, func(span txn.Span) error {
		if span.End == nil {
			return s.get(view, span.Place, span.Start, entry)
		}
		s.configure(&span)
		return view.Scan(span, entry)
	})
	return err == nil, ignoreStop(err, limitReached)
}
