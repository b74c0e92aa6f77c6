package operator

import (
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/spill"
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
			err = p.Env.Interrupted()
			if err == nil {
				err = emit()
			}
			if err != nil {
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
			if err := p.produce(n.Cols, row, emit); err != nil {
				return err
			}
		}
	}
}

// produce emits a row that came from outside the plan.
func (p *Program) produce(cols []plan.Col, row []types.Value, emit step) error {
	for i, col := range cols {
		p.Slots[col] = row[i]
	}
	if err := p.Env.Interrupted(); err != nil {
		return err
	}
	return emit()
}

// setCall compiles one call, which emits each of its rows.
func (p *Program) setCall(call plan.SetCall, emit step) step {
	e := call.Expr
	deliver := func(row []types.Value) error { return p.produce(call.Cols, row, emit) }
	if e.Op != plan.Call || e.Func.Rows == nil {
		scalar := p.Compile(e)
		return func() error {
			v, err := scalar()
			switch {
			case err != nil:
				return err
			case len(call.Cols) == 1:
				return deliver([]types.Value{v})
			case v.IsNull():
				return deliver(make([]types.Value, len(call.Cols)))
			}
			return deliver(v.Record().Values)
		}
	}
	args, site := p.List(e.Args), p.Site(e)
	return func() error {
		values, anyNull, err := args.Get()
		if err != nil || anyNull && !e.Func.CalledOnNull {
			return err
		}
		return e.Func.MeteredRows(site, values, deliver)
	}
}

// projectSet streams the first call's rows. The others run before it, into buffers.
func (p *Program) projectSet(n *plan.ProjectSet, emit step) step {
	type buffered struct {
		run   step
		saver *saver
		rows  *spill.Buffer
	}
	others := make([]*buffered, len(n.Calls)-1)
	for i, call := range n.Calls[1:] {
		b := &buffered{saver: p.saver(call.Cols)}
		b.run, others[i] = p.setCall(call, func() error { return b.rows.Append(b.saver.save()) }), b
	}
	var number int64
	complete := func() error {
		for _, b := range others {
			if number >= b.rows.Len() {
				p.setNull(b.saver.cols)
			} else if record, err := b.rows.Get(number); err != nil {
				return err
			} else {
				b.saver.restore(record)
			}
		}
		number++
		if n.Ordinality != 0 {
			p.Slots[n.Ordinality] = types.NewInt(number)
		}
		return emit()
	}
	first := p.setCall(n.Calls[0], complete)
	return p.build(n.Input, func() error {
		var longest int64
		for _, b := range others {
			b.rows = spill.NewBuffer(p.host.Budget())
			defer b.rows.Close()
			if err := b.run(); err != nil {
				return err
			}
			longest = max(longest, b.rows.Len())
		}
		number = 0
		err := first()
		for err == nil && number < longest {
			err = p.produce(n.Calls[0].Cols, make([]types.Value, len(n.Calls[0].Cols)), complete)
		}
		return err
	})
}

func (p *Program) append(n *plan.Append, emit step) step {
	branches := make([]step, len(n.Branches))
	for i, branch := range n.Branches {
		branches[i] = p.build(branch.Input, then(p.copier(n.Cols, branch.Cols), emit))
	}
	return func() error {
		for _, run := range branches {
			if err := run(); err != nil {
				return err
			}
		}
		return nil
	}
}
