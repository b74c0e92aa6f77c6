package operator

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/counters"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/indexam/terms"
	"github.com/txdb/txdb/txn"
)

// scanner reads a table, by its own key or through an index.
type scanner struct {
	*plan.Scan
	p       *Program
	emit    step
	decoder *table.Decoder
	counts  scanCounts
	// filter tests all conditions. residual tests those that the range does not guarantee, and may be nil.
	filter, residual eval.Test
	// fullRange says that this run reads the whole index, because the range's bounds raised an error.
	fullRange bool
	// visit is row or, for a secondary index, indexEntry.
	visit   func(txn.Entry) error
	entries *table.EntryDecoder // if the index has all needed columns
	rowKey  []byte
	// reads gathers the keys of the rows that pass, if recording says that the isolation level tracks them.
	reads     txn.RowReads
	recording bool
	// partials, if set, takes partial aggregates in place of rows.
	partials *aggregator
	// team, if set, takes the rows in batches for a parallel aggregation. sharesFilter says to let one try the filter.
	team         *team
	sharesFilter bool
	// search computes query, if the scan has a Search.
	search queryFunc
	query  terms.Query
	// arms holds those of a scan that has Arms. usesArms says that this run finds its rows by them.
	arms     []*arm
	usesArms bool
	// ignoresReservations makes reader return derived, which it has made of derivedFrom.
	ignoresReservations  bool
	derived, derivedFrom *txn.View
}

func (p *Program) scan(n *plan.Scan, emit step) step {
	partials := p.partials
	p.partials = nil
	if n.Table.FileNode == 0 {
		return p.virtualScan(n, when(p.Filter(n.Filter), emit))
	}
	s := &scanner{Scan: n, p: p, emit: emit, partials: partials, decoder: table.NewDecoder(n.Table, n.Needed, p.Slots)}
	s.counts = p.scanCounts(n)
	s.ignoresReservations = n.IgnoresReservations()
	conditions := plan.Conjuncts(n.Filter)
	if i := slices.IndexFunc(conditions, func(e *plan.Expr) bool { return e.Op == plan.CurrentOf }); i >= 0 {
		cursor := conditions[i]
		s.emit = when(p.Filter(plan.Conjunction(slices.Delete(conditions, i, i+1))), emit) // the rest comes from policies
		return func() error { return s.atCursor(cursor) }
	}
	var residual eval.Test
	if conditions := n.Residual(); len(conditions) > 0 {
		residual = p.Filter(plan.Conjunction(conditions))
	}
	s.filter = p.LazyFilter(n.Filter)
	if n.Index != nil && n.Index.RunsCode { // a function that is not truly immutable leaves entries behind
		residual = s.filter
	}
	s.visit = s.row
	if n.Index != nil && !n.Index.Clustered() {
		s.visit = s.indexEntry
	}
	if n.IndexOnly {
		s.entries = table.NewEntryDecoder(n.Table, n.Index, n.Needed, p.Slots)
	}
	for _, a := range n.Arms {
		s.arms = append(s.arms, p.arm(a))
	}
	if n.Search != nil {
		s.search = p.searchQuery(n.Search)
	}
	s.sharesFilter = p.sharesFilter(n)
	p.parallel.adopt(s)
	ranges := table.NewRanges(&p.Compiler, n)
	read := s.read // a method value allocates, so it is made once
	var locking *lockingScan
	return func() error {
		s.counts.addScan()
		s.residual = residual
		s.fullRange = false
		if err := ranges.Evaluate(); err != nil {
			if ok, err := s.useFullRange(err); !ok {
				return err
			}
		}
		if err := s.evaluateSearch(); err != nil {
			return err
		}
		if !p.view.LocksReads() {
			s.recording = p.view.RecordsRows()
			if s.findsRows() {
				return s.eachFound(s.reader(), s.visit)
			}
			return ranges.Each(s.reader(), read)
		}
		if locking == nil {
			locking = newLockingScan(s, ranges)
		}
		return locking.run()
	}
}

// useFullRange handles an error in computing the range's bounds, after which the range is the whole index.
// Every condition is then tested on every row, so the error is raised only for a row that no other
// condition rejects. ok is false if a condition that does not depend on the row already rejects them all.
func (s *scanner) useFullRange(failure error) (ok bool, err error) {
	if !eval.Deferrable(failure) {
		return false, failure
	}
	for _, e := range plan.Conjuncts(s.Filter) {
		if e.Cols().Overlaps(plan.Output(s.Scan)) || e.MayFail() || e.Volatile() {
			continue
		}
		if ok, err := s.p.Test(e)(); !ok || err != nil {
			return false, err
		}
	}
	s.residual = s.filter
	s.fullRange = true
	return true, nil
}

func (s *scanner) read(span txn.Span) error {
	err := s.readSpan(span)
	return s.flushReads(err)
}

// configure tells txn how the scan will read a span.
func (s *scanner) configure(span *txn.Span) {
	span.Reverse = s.Reverse
	span.Limit = s.Limit
	span.ForWrite = s.WillLock
}

// flushReads reports the rows of a read that ended with err. They count as read even if a node above stopped the scan.
func (s *scanner) flushReads(err error) error {
	if !s.recording {
		return err
	}
	return cmp.Or(s.reads.Flush(s.reader()), err)
}

func (s *scanner) readSpan(span txn.Span) error {
	if span.End == nil { // a single key
		return s.get(s.reader(), span.Place, span.Start, s.visit)
	}
	s.configure(&span)
	if (s.team != nil || s.sharesFilter) && !s.fullRange && s.p.view.ReadsBatches() {
		if s.team != nil {
			return s.reader().ScanBatchesInAnyOrder(span, func(rows txn.Rows) error { return s.team.add(s, rows) })
		}
		return s.filterInParallel(span)
	}
	if !s.WillLock && !s.fullRange && !s.Needed.Overlaps(s.Table.SystemRead) && (s.Index == nil || s.Index.Clustered()) {
		span.Delegation = s
	}
	return s.reader().Scan(span, s.visit)
}

func (s *scanner) get(view *txn.View, place txn.Place, key []byte, visit func(txn.Entry) error) error {
	if err := s.p.Env.Interrupted(); err != nil {
		return err
	}
	e, found, err := view.Get(place, key, s.WillLock)
	if !found || err != nil {
		return err
	}
	return visit(e)
}

// atCursor reads the row for WHERE CURRENT OF.
func (s *scanner) atCursor(cursor *plan.Expr) error {
	ref, found, err := s.p.conn.CursorRow(cursor.Value.Str(), uint32(cursor.Index), s.p.view)
	if fileNode, _, _ := table.FileNodeOf(ref.Key); !found || fileNode != s.Table.FileNode { // it may be on a row of another child
		return err
	}
	return s.get(s.reader(), ref.Place, ref.Key, func(e txn.Entry) error {
		s.decoder.Decode(e)
		return s.emit()
	})
}

// row handles one of the table's rows.
func (s *scanner) row(e txn.Entry) error {
	s.counts.rows.Add(s.counts.perRow, 1)
	s.p.RowsRead++
	s.decoder.Columns(e.Value)
	s.decoder.System(e)
	if s.residual != nil {
		ok, err := s.residual()
		if err == nil && !ok && s.recording {
			err = s.reads.Reject(s.reader())
		}
		if !ok || err != nil {
			return err
		}
	}
	if s.recording {
		s.reads.Add(e.Key)
	}
	s.decoder.Identity(e.Ref)
	return s.emit()
}

// indexEntry handles an entry of a secondary index. It fetches the row unless the entry has all needed columns.
func (s *scanner) indexEntry(e txn.Entry) error {
	if !s.IndexOnly {
		var place txn.Place
		place, s.rowKey, _ = table.ReadEntry(s.Table.Relation, e.Value, s.rowKey)
		err := s.get(s.reader(), place, s.rowKey, s.row)
		// Reads are gathered as runs of adjacent rows, and the next entry's row is not adjacent to this one.
		return s.flushReads(err)
	}
	s.counts.rows.Add(counters.IndexOnlyRows, 1)
	s.p.RowsRead++
	s.entries.Columns(e.Value)
	if s.residual != nil {
		if ok, err := s.residual(); !ok || err != nil {
			return err
		}
	}
	if s.recording {
		_, s.rowKey, _ = table.ReadEntry(s.Table.Relation, e.Value, s.rowKey)
		if err := s.reader().RecordRow(s.rowKey); err != nil {
			return err
		}
	}
	return s.emit()
}
