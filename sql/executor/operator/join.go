package operator

import "github.com/txdb/txdb/planner/plan"

func (p *Program) join(n *plan.Join, emit step) step {
	switch n.Kind {
	case plan.InnerJoin:
		return p.build(n.Left, p.correlated(n.Right, emit))
	case plan.FullJoin:
		return p.fullJoin(n, emit)
	}
	var matched bool
	right := p.correlated(n.Right, func() error {
		matched = true
		return emit()
	})
	return p.build(n.Left, p.nullExtended(n.Right, right, &matched, emit))
}

// nullExtended runs the right side, and emits a row of NULLs if nothing set matched.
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

func (p *Program) fullJoin(n *plan.Join, emit step) step {
	l := p.lookup(n.Right.(*plan.Lookup))
	l.keepNullKeys = true
	var matched bool
	var used []bool
	right := p.measured(n.Right, when(p.Filter(n.On), func() error {
		matched, used[l.current] = true, true
		return emit()
	}), l.prober)
	left, leftCols := p.build(n.Left, p.nullExtended(n.Right, right, &matched, emit)), plan.Output(n.Left).List()
	return func() error {
		if err := l.fill(); err != nil {
			return err
		}
		used = make([]bool, l.rows.Len())
		if err := left(); err != nil {
			return err
		}
		return l.rows.Each(func(number int64, record []byte) error {
			if used[number] {
				return nil
			}
			p.setNull(leftCols)
			l.saver.restore(record)
			return then(p.Env.Interrupted, emit)()
		})
	}
}
