package operator

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/executor/counters"
	"github.com/txdb/txdb/txn"
)

// A scan whose filter rejects most rows lets a team try it first. The leader then
// handles the rows that may pass as it always does, in order, and so tests them again.

// sharesFilter reports whether a scan is to be read that way.
func (p *Program) sharesFilter(n *plan.Scan) bool {
	if !p.sharesScan(n) || n.Rows > n.Entries/4 && !p.conn.Parallelism().Forced {
		return false
	}
	residual := plan.Conjunction(n.Residual())
	isOneSpan := !slices.ContainsFunc(n.Range.Equal, func(m plan.Match) bool { return !m.IsOneValue() })
	return isOneSpan && residual != nil && isParallelSafe(residual) && !residual.Cols().Has(n.Table.Ref)
}

// filterInParallel reads a span.
func (s *scanner) filterInParallel(span txn.Span) error {
	t := s.p.team(s.compileFilter, s.visitPassed)
	defer t.close()
	if err := s.reader().ScanBatches(span, func(rows txn.Rows) error { return t.add(s, rows) }); err != nil {
		return err
	}
	return t.drain()
}

func (s *scanner) compileFilter(w *Program) func(*task) error {
	residual := plan.Conjunction(s.Residual())
	tested := *s.Scan
	tested.Needed = s.Needed.Intersect(residual.Cols())
	decode, test := w.columnDecoder(&tested), w.Filter(residual)
	return func(t *task) error {
		for i := range t.rows {
			decode(t.rows.Value(i))
			ok, err := test()
			if err != nil {
				return err
			}
			if ok {
				t.passed = append(t.passed, int32(i))
			}
		}
		return nil
	}
}

func (s *scanner) visitPassed(t *task) error {
	if t.failed {
		t.passed = t.passed[:0]
		for i := range t.rows {
			t.passed = append(t.passed, int32(i))
		}
	}
	s.countRows(len(t.rows) - len(t.passed))
	for _, i := range t.passed {
		if err := s.visit(t.rows.Entry(int(i))); err != nil {
			return err
		}
	}
	return nil
}

// countRows counts rows that were read but not visited.
func (s *scanner) countRows(n int) {
	counter := s.counts.perRow
	if s.IndexOnly {
		counter = counters.IndexOnlyRows
	}
	s.counts.rows.Add(counter, int64(n))
	s.p.RowsRead += int64(n)
}
