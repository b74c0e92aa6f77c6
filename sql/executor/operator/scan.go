package operator

import (
	"cmp"
	"strings"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// scanner reads a table, by its own key or through an index.
type scanner struct {
	*plan.Scan
	p       *Program
	emit    step
	decoder *table.Decoder
	// residual is the part of the filter that the range does not guarantee.
	// filter is all of it, and takes its place while widened says that the range is not used.
	residual, filter eval.Test
	widened          bool
	covered          []int
	rowKey           []byte
	visit            func(txn.Entry) error
	// reads gathers the rows that pass, if recording says that the view wants them.
	reads     txn.RowReads
	recording bool
	// summarizer, if set, takes partial aggregates in place of rows.
	summarizer *aggregator
}

func (p *Program) scan(n *plan.Scan, emit step) step {
	summarizer := p.summarizer
	p.summarizer = nil
	if n.Table.Store == 0 {
		return p.virtualScan(n, when(p.Filter(n.Filter), emit))
	}
	s := &scanner{Scan: n, p: p, emit: emit, summarizer: summarizer, decoder: table.NewDecoder(n.Table, n.Needed, p.Slots)}
	if n.Filter != nil && n.Filter.Op == plan.CurrentOf {
		return s.atCursor
	}
	var residual eval.Test
	if conditions := n.Residual(); len(conditions) > 0 {
		residual = p.Filter(plan.Conjunction(conditions))
	}
	s.filter = p.LazyFilter(n.Filter)
	s.visit = s.row
	if n.Index != nil && !n.Index.Clustered() {
		s.visit, s.covered = s.indexEntry, n.Index.Covered()
	}
	ranges, read := table.NewRanges(&p.Compiler, n), s.read
	var locking *lockingScan
	return func() error {
		s.residual, s.widened = residual, false
		if err := ranges.Evaluate(); err != nil {
			if ok, err := s.widen(err); !ok {
				return err
			}
		}
		if !p.view.LocksReads() {
			s.recording = p.view.RecordsRows()
			return ranges.Each(read)
		}
		if locking == nil {
			locking = newLockingScan(s, ranges)
		}
		return locking.run()
	}
}

// widen follows a failure in the bounds of the range, which is then the whole
// index. Every condition is tested on every row, so that the error is raised only
// for a row that no other condition rejects. ok is false if there is nothing to read.
func (s *scanner) widen(failure error) (ok bool, err error) {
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
	s.residual, s.widened = s.filter, true
	return true, nil
}

func (s *scanner) read(span txn.Span) error { return s.flushReads(s.readSpan(span)) }

// flushReads follows a read that ended with err. Its rows count even if a node above stopped it.
func (s *scanner) flushReads(err error) error {
	if !s.recording {
		return err
	}
	return cmp.Or(s.reads.Flush(s.p.view), err)
}

func (s *scanner) readSpan(span txn.Span) error {
	if span.End == nil {
		return s.get(s.p.view, span.Place, span.Start, s.visit)
	}
	span.Reverse, span.Limit, span.ForWrite = s.Reverse, s.Limit, s.WillLock
	if !s.WillLock && !s.widened && (s.Index == nil || s.Index.Clustered()) {
		span.Delegation = s
	}
	return s.p.view.Scan(span, s.visit)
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

func (s *scanner) atCursor() error {
	ref, found, err := s.p.host.CursorRow(s.Filter.Value.Str(), s.Table.OID, s.p.view)
	if !found {
		return err
	}
	return s.get(s.p.view, ref.Place, ref.Key, func(e txn.Entry) error {
		s.decoder.Decode(e)
		return s.emit()
	})
}

func (s *scanner) row(e txn.Entry) error {
	s.decoder.Columns(e.Value)
	if s.residual != nil {
		ok, err := s.residual()
		if err == nil && !ok && s.recording {
			err = s.reads.Reject(s.p.view)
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

func (s *scanner) indexEntry(e txn.Entry) error {
	var place txn.Place
	var covered []byte
	place, s.rowKey, covered = table.ReadEntry(s.Table.Relation, e.Value, s.rowKey)
	if !s.IndexOnly {
		return s.flushReads(s.get(s.p.view, place, s.rowKey, s.row)) // neighbours in the index are not neighbours in the table
	}
	for _, position := range s.covered {
		s.p.Slots[s.Table.Col(position)], covered = types.DecodeValue(covered)
	}
	if s.residual != nil {
		if ok, err := s.residual(); !ok || err != nil {
			return err
		}
	}
	if err := s.p.view.RecordRow(s.rowKey); err != nil {
		return err
	}
	return s.emit()
}

// virtualScan reads a sequence or a system table.
func (p *Program) virtualScan(n *plan.Scan, emit step) step {
	t := n.Table
	deliver := func(row ...types.Value) error {
		if err := p.Env.Interrupted(); err != nil {
			return err
		}
		slots := p.Slots[t.First:t.Col(len(t.Columns))]
		clear(slots[copy(slots, row):])
		return emit()
	}
	if t.System == nil {
		return func() error {
			row, err := p.host.SequenceRow(t.Relation)
			if err != nil {
				return err
			}
			return deliver(row...)
		}
	}
	readAll := func() error { return t.System.Rows(catalog.SystemScan{Env: p.Env, Catalog: p.host.Catalog()}, deliver) }
	if n.KeyColumn == "" {
		return readAll
	}
	col := t.Col(t.ColumnIndex(n.KeyColumn))
	keys, keyType := p.systemKeys(n, col), p.columns.Info[col].Type
	return func() error {
		values, err := keys()
		if eval.Deferrable(err) { // the filter raises it again, for a row that it does not reject
			return readAll()
		} else if err != nil {
			return err
		}
		for _, v := range values {
			scan := catalog.SystemScan{Env: p.Env, Catalog: p.host.Catalog(), Key: n.KeyColumn, Value: v}
			err := t.System.Rows(scan, func(row ...types.Value) error {
				if have := row[col-t.First]; have.IsNull() || keyType.Compare(have, v) != 0 {
					return nil
				}
				return deliver(row...)
			})
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// systemKeys compiles the search for the values of col by which to read a system table.
func (p *Program) systemKeys(n *plan.Scan, col plan.Col) func() ([]types.Value, error) {
	if n.Sieve == nil {
		match := n.Range.Equal[0]
		key := p.Compile(match.Value)
		return func() ([]types.Value, error) {
			v, err := key()
			if err != nil || v.IsNull() {
				return nil, err
			} else if match.Any {
				return table.SortedSet(p.columns.Info[col].Type, v), nil
			}
			return []types.Value{v}, nil
		}
	}
	sieve, pattern := p.Compile(n.Sieve), p.Compile(cmp.Or(n.Pattern, plan.Constant(types.Text, types.NewString("%"))))
	return func() (keys []types.Value, _ error) {
		like, err := pattern()
		if err != nil || like.IsNull() {
			return nil, err
		}
		prefix := like.Str()[:strings.IndexAny(like.Str()+"%", `%_\`)]
		for _, name := range p.host.Catalog().RelationNames(prefix) {
			p.Slots[col] = types.NewString(name)
			// The name may be of no row here, so an error is left for the scan's filter to raise.
			if passed, err := sieve(); err != nil || !passed.IsNull() && passed.Bool() {
				keys = append(keys, types.NewString(name))
			}
		}
		return keys, nil
	}
}
