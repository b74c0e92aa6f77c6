package operator

import (
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/partitioning"
	"github.com/txdb/txdb/sql/types"
)

func (p *Program) append(n *plan.Append, emit step) step {
	branches := make([]step, len(n.Branches))
	for i, branch := range n.Branches {
		branches[i] = p.build(branch.Input, then(p.copyColumns(n.Cols, branch.Cols), emit))
	}
	if n.Pruning != nil {
		return p.prunedAppend(n.Pruning, branches)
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

// prunedAppend runs only the branches whose partitions may have rows for the present values of parameters and outer columns.
func (p *Program) prunedAppend(pruning *plan.Pruning, branches []step) step {
	conditions := make([]func() (partitioning.Condition, error), len(pruning.Ranges))
	for i, r := range pruning.Ranges {
		conditions[i] = p.keyCondition(r)
	}
	chosen := make([]bool, len(pruning.Set.Bounds))
	return func() error {
		clear(chosen)
		for _, condition := range conditions {
			c, err := condition()
			if eval.Deferrable(err) { // a branch's filter raises it again, for a row that it does not reject
				c = partitioning.Condition{}
			} else if err != nil {
				return err
			}
			pruning.Set.Select(c, chosen)
		}
		for i, run := range branches {
			if !chosen[pruning.Partitions[i]] {
				continue
			}
			if err := run(); err != nil {
				return err
			}
		}
		return nil
	}
}

func (p *Program) keyCondition(r plan.Range) func() (partitioning.Condition, error) {
	exprs := r.Values()
	for i, e := range exprs {
		if e == nil {
			exprs[i] = plan.Constant(types.Unknown, types.Null)
		}
	}
	list := p.List(exprs)
	return func() (partitioning.Condition, error) {
		values, _, err := list.Get()
		if err != nil {
			return partitioning.Condition{}, err
		}
		return r.Condition(values), nil
	}
}
