package operator

import (
	"math"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// What a Value, and a key in a Go map, take besides their contents.
const (
	valueBytes  = 24
	keyOverhead = 48
)

func (p *Program) sort(n *plan.Sort, emit step) step {
	var sorter *spill.Sorter
	keyer, saver := p.keyer(n.Keys), p.saver(n.Keep)
	input := p.build(n.Input, func() error {
		if key := keyer.key(); sorter.Wants(key) {
			return sorter.Add(key, saver.save())
		}
		return nil
	})
	var bounds func() (count, offset int64, err error)
	if n.Bound != nil {
		bounds = p.bounds(n.Bound[0], n.Bound[1])
	}
	return func() error {
		sorter = spill.NewSorter(p.host.Budget())
		defer func() {
			sorter.Close()
			sorter = nil
		}()
		if bounds != nil {
			count, offset, err := bounds()
			if err != nil {
				return err
			} else if count < math.MaxInt32 && offset < math.MaxInt32 {
				sorter.Bound = count + offset
			}
		}
		if err := input(); err != nil {
			return err
		}
		return sorter.Each(func(_, record []byte) error {
			saver.restore(record)
			return emit()
		})
	}
}

// bounds compiles LIMIT and OFFSET. Either may be absent or NULL.
func (p *Program) bounds(count, offset *plan.Expr) func() (int64, int64, error) {
	exprs := []*plan.Expr{count, offset}
	for i, e := range exprs {
		if e == nil {
			exprs[i] = plan.Constant(types.Int8, types.Null)
		}
	}
	list := p.List(exprs)
	return func() (count, offset int64, err error) {
		values, _, err := list.Get()
		if err != nil {
			return 0, 0, err
		}
		count = math.MaxInt64
		if !values[0].IsNull() {
			count = values[0].Int()
		}
		if !values[1].IsNull() {
			offset = values[1].Int()
		}
		if offset < 0 {
			err = pgerr.New(pgerr.InvalidRowCountInResultOffsetClause, "OFFSET must not be negative")
		} else if count < 0 {
			err = pgerr.New(pgerr.InvalidRowCountInLimitClause, "LIMIT must not be negative")
		}
		return count, offset, err
	}
}

func (p *Program) limit(n *plan.Limit, emit step) step {
	var count, offset int64
	var ties boundary
	bounds, keyer, enough := p.bounds(n.Count, n.Offset), p.keyer(n.Ties), stop()
	input := p.build(n.Input, func() error {
		if offset > 0 {
			offset--
			return nil
		}
		if n.Ties != nil && ties.crossed(keyer.key()) && count <= 0 {
			return enough
		}
		// Stopping right after the last row keeps the next from being read or locked.
		count--
		if err := emit(); err != nil || count > 0 || n.Ties != nil {
			return err
		}
		return enough
	})
	return func() (err error) {
		count, offset, err = bounds()
		if err != nil || count == 0 {
			return err
		}
		return unless(input(), enough)
	}
}

// distinct emits a new row at once while the set of those seen fits in memory.
// After that it sorts the rows that are not in the set, and emits them last.
func (p *Program) distinct(n *plan.Distinct, emit step) step {
	keyer := p.groupKeyer(n.Keys)
	var last boundary
	if n.Sorted {
		input := p.build(n.Input, when(func() (bool, error) { return last.crossed(keyer.key()), nil }, emit))
		return func() error {
			last.started = false
			return input()
		}
	}
	var seen map[string]struct{}
	var held int64
	var full bool
	var budget spill.Budget
	var claim quota.Claim
	var overflow *spill.Sorter
	saver := p.saver(n.Keep)
	input := p.build(n.Input, func() error {
		key := keyer.key()
		if _, again := seen[string(key)]; again {
			return nil
		}
		full = full || budget.Exceeded(&claim, held)
		if full {
			return overflow.Add(key, saver.save())
		}
		seen[string(key)] = struct{}{}
		held += int64(len(key)) + keyOverhead
		return emit()
	})
	return func() error {
		held, full, budget = 0, false, p.hashBudget()
		seen, overflow, last.started = map[string]struct{}{}, spill.NewSorter(p.host.Budget()), false
		defer func() {
			overflow.Close()
			claim.Release()
			seen, overflow = nil, nil
		}()
		if err := input(); err != nil {
			return err
		}
		return overflow.Each(func(key, record []byte) error {
			if !last.crossed(key) {
				return nil
			}
			saver.restore(record)
			return emit()
		})
	}
}
