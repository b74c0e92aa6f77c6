package operator

import (
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/types"
)

func (p *Program) values(n *plan.Values, emit step) step {
	operands := make([]eval.Operand, 0, len(n.Tuples)*len(n.Cols))
	for _, tuple := range n.Tuples {
		for _, e := range tuple {
			operands = append(operands, p.Operand(e))
		}
	}
	return func() (err error) {
		for r := range n.Tuples {
			for i, col := range n.Cols {
				p.Slots[col], err = operands[r*len(n.Cols)+i].Get()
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
