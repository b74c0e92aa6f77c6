package operator

import "github.com/txdb/txdb/planner/plan"

// join compiles a join as a nested loop: each left row runs the right side, which holds the
// join's conditions. If the right side is a Lookup, that run is the probe of a hash join.
func (p *Program) join(n *plan.Join, emit step) step {
	switch n.Kind {
	case plan.InnerJoin:
		return p.build(n.Left, p.correlated(n.Right, emit))
	case plan.FullJoin, plan.RightJoin:
		return p.fullJoin(n, emit)
	}
	var matched bool
	right := p.correlated(n.Right, func() error {
		matched = true
		return emit()
	})
	return p.build(n.Left, p.nullExtended(n.Right, right, &matched, emit))
}

// nullExtended returns a step that runs an outer join's right side. If that does not set matched, the step emits a row of NULLs.
func (p *Program) nullExtended(node plan.Node, right step, matched *bool, emit step) step {
	cols := plan.Output(node).List()
	return func() error {
		*matched = false
		if err := right(); err != nil || *matched {
			return err
		}
		p.setNull(cols)
		return emit()
	}
}

// fullJoin runs as a left join, or for a right join as an inner one, and then emits the rows of the hash table that nothing matched.
func (p *Program) fullJoin(n *plan.Join, emit step) step {
	l := p.lookup(n.Right.(*plan.Lookup))
	l.keepNullKeys = true
	var matched bool
	var rightMatched []bool // by the number of the row in the table
	onMatch := when(p.Filter(n.On), func() error {
		matched = true
		rightMatched[l.current] = true
		return emit()
	})
	right := p.measured(n.Right, onMatch, l.probeStep)
	if n.Kind == plan.FullJoin {
		right = p.nullExtended(n.Right, right, &matched, emit)
	}
	left := p.build(n.Left, right)
	leftCols := plan.Output(n.Left).List()
	return func() error {
		if err := l.fill(); err != nil {
			return err
		}
		rightMatched = make([]bool, l.rows.Len())
		if err := left(); err != nil {
			return err
		}
		return l.rows.Each(func(number int64, record []byte) error {
			if rightMatched[number] {
				return nil
			}
			p.setNull(leftCols)
			l.rowCodec.restore(record)
			return p.emitUnlessCanceled(emit)
		})
	}
}
