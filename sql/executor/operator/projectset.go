package operator

import (
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/types"
)

// setCall compiles one call, which emits each of its rows.
func (p *Program) setCall(call plan.SetCall, emit step) step {
	e := call.Expr
	deliver := func(row []types.Value) error { return p.emitRow(call.Cols, row, emit) }
	if e.Op != plan.Call || e.Func.Rows == nil { // a scalar gives one row, with a record spread over the columns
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
	args := p.List(e.Args)
	site := p.Site(e)
	return func() error {
		values, anyNull, err := args.Get()
		if err != nil || anyNull && !e.Func.CalledOnNull {
			return err
		}
		return e.Func.MeteredRows(site, values, deliver)
	}
}

// bufferedCall is a set-returning call whose rows are stored before they are read.
type bufferedCall struct {
	run   step
	codec *rowCodec
	rows  *spill.Buffer
}

// load puts the call's row with the given number in the slots, or NULLs if it has run out.
func (b *bufferedCall) load(p *Program, number int64) error {
	if number >= b.rows.Len() {
		p.setNull(b.codec.cols)
		return nil
	}
	record, err := b.rows.Get(number)
	if err != nil {
		return err
	}
	b.codec.restore(record)
	return nil
}

// projectSet streams the first call's rows. The other calls run before it, into buffers.
func (p *Program) projectSet(n *plan.ProjectSet, emit step) step {
	others := make([]*bufferedCall, len(n.Calls)-1)
	for i, call := range n.Calls[1:] {
		b := &bufferedCall{codec: p.rowCodec(call.Cols)}
		b.run = p.setCall(call, func() error { return b.rows.Append(b.codec.save()) })
		others[i] = b
	}
	var emitted int64
	// complete adds the other calls' values to a row of the first, and emits it.
	complete := func() error {
		for _, b := range others {
			if err := b.load(p, emitted); err != nil {
				return err
			}
		}
		emitted++
		if n.Ordinality != 0 {
			p.Slots[n.Ordinality] = types.NewInt(emitted)
		}
		return emit()
	}
	first := p.setCall(n.Calls[0], complete)
	return p.build(n.Input, func() error {
		var longest int64
		for _, b := range others {
			b.rows = spill.NewBuffer(p.conn.Budget())
			defer b.rows.Close()
			if err := b.run(); err != nil {
				return err
			}
			longest = max(longest, b.rows.Len())
		}
		emitted = 0
		if err := first(); err != nil {
			return err
		}
		for emitted < longest {
			p.setNull(n.Calls[0].Cols)
			if err := p.emitUnlessCanceled(complete); err != nil {
				return err
			}
		}
		return nil
	})
}
