package operator

import (
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/types"
)

func (p *Program) values(n *plan.Values, emit step) step {
	operands := make([][]eval.Operand, len(n.Tuples))
	for r, tuple := range n.Tuples {
		if n.Repeats(r) {
			operands[r] = operands[r-1]
			continue
		}
		operands[r] = make([]eval.Operand, len(tuple))
		for i, e := range tuple {
			if e != nil {
				operands[r][i] = p.Operand(e)
			}
		}
	}
	return func() (err error) {
		for r, tuple := range n.Tuples {
			for i, col := range n.Cols {
				if tuple[i] == nil {
					p.Slots[col] = n.Constants[r*len(tuple)+i]
					continue
				}
				p.Slots[col], err = operands[r][i].Get()
				if err != nil {
					return err
				}
			}
			if err := p.emitUnlessCanceled(emit); err != nil {
				return err
			}
		}
		return nil
	}
}

func (p *Program) feed(n *plan.Feed, emit step) step {
	row := make([]types.Value, len(n.Cols))
	return func() error {
		for {
			if more, err := p.Feed(row); !more || err != nil {
				return err
			}
			if err := p.emitRow(n.Cols, row, emit); err != nil {
				return err
			}
		}
	}
}
