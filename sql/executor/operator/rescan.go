package operator

import (
	"cmp"
	"encoding/binary"

	"github.com/txdb/txdb/planner/plan"
)

// rescanCheck tells when something that was computed from a node must be computed again: in a
// new statement, or when a free column of the node has changed. For a volatile node, every new
// outer row counts as a change, even one with equal values.
type rescanCheck struct {
	outer *rowCodec
	runs  []*int64
	last  keyChange
}

func (p *Program) rescanCheck(node plan.Node) *rescanCheck {
	d := &rescanCheck{outer: p.rowCodec(plan.Free(node).List())}
	for _, col := range d.outer.cols {
		if runs := p.runs[col]; runs != nil && plan.Volatile(node) {
			d.runs = append(d.runs, runs)
		}
	}
	p.onRelease(d.last.reset)
	return d
}

// changed reports whether the node must run again, and assumes that the caller then runs it.
func (d *rescanCheck) changed() bool {
	key := d.outer.save()
	for _, runs := range d.runs {
		key = binary.AppendVarint(key, *runs)
	}
	return d.last.differs(key)
}

// correlated is build for a node that runs for each outer row. If the node is volatile, it counts its runs for the
// rescanChecks inside it. The counter goes under each free column, unless an enclosing node counts that one already.
func (p *Program) correlated(node plan.Node, emit step) step {
	if !plan.Volatile(node) {
		return p.build(node, emit)
	}
	runs := new(int64)
	around := p.runs
	p.runs = map[plan.Col]*int64{}
	for col := range plan.Free(node).All() {
		p.runs[col] = cmp.Or(around[col], runs)
	}
	run := p.build(node, emit)
	p.runs = around
	return func() error {
		*runs++
		return run()
	}
}
