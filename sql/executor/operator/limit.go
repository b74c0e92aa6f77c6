package operator

import (
	"math"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// boundsFunc computes LIMIT and OFFSET. With no limit, count is math.MaxInt64.
type boundsFunc func() (count, offset int64, err error)

// bounds compiles LIMIT and OFFSET. Either may be absent or NULL.
func (p *Program) bounds(count, offset *plan.Expr) boundsFunc {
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
		switch {
		case offset < 0:
			return 0, 0, pgerr.New(pgerr.InvalidRowCountInResultOffsetClause, "OFFSET must not be negative")
		case count < 0:
			return 0, 0, pgerr.New(pgerr.InvalidRowCountInLimitClause, "LIMIT must not be negative")
		}
		return count, offset, nil
	}
}

func (p *Program) limit(n *plan.Limit, emit step) step {
	var count, offset int64 // the rows still to emit and to skip
	var ties keyChange
	bounds := p.bounds(n.Count, n.Offset)
	tieKey := p.keyEncoder(n.Ties)
	enough := newStopError()
	input := p.build(n.Input, func() error {
		if offset > 0 {
			offset--
			return nil
		}
		if n.Ties != nil {
			startsGroup := ties.differs(tieKey.key())
			if startsGroup && count <= 0 {
				return enough
			}
		}
		count--
		if err := emit(); err != nil || count > 0 || n.Ties != nil {
			return err
		}
		// Stopping right after the last row keeps the next from being read or locked.
		return enough
	})
	return func() (err error) {
		count, offset, err = bounds()
		if err != nil || count == 0 {
			return err
		}
		return ignoreStop(input(), enough)
	}
}
