package operator

import (
	"container/heap"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/partitioning"
	"github.com/txdb/txdb/sql/types"
)

func (p *Program) append(n *plan.Append, emit step) step {
	if n.Merges {
		return p.mergeAppend(n, emit)
	}
	branches := make([]step, len(n.Branches))
	for i, branch := range n.Branches {
		branches[i] = p.build(branch.Input, then(p.copyColumns(n.Cols, branch.Cols), emit))
	}
	choose := p.branchChoice(n)
	return func() error {
		chosen, err := choose()
		if err != nil {
			return err
		}
		for _, i := range chosen {
			if err := branches[i](); err != nil {
				return err
			}
		}
		return nil
	}
}

// mergeAppend interleaves branches that each come in the node's order.
func (p *Program) mergeAppend(n *plan.Append, emit step) step {
	branches := make([]*stream, len(n.Branches))
	for i, branch := range n.Branches {
		order := slices.Clone(n.Order)
		for k, key := range order {
			order[k].Col = branch.Cols[slices.Index(n.Cols, key.Col)]
		}
		keys := p.keyEncoder(order)
		branches[i] = p.stream(branch.Input, branch.Cols, func() ([]byte, error) { return keys.key(), nil })
	}
	choose := p.branchChoice(n)
	codec := p.rowCodec(n.Cols)
	return func() error {
		chosen, err := choose()
		if err != nil {
			return err
		}
		var heads streamHeap
		for _, i := range chosen {
			branches[i].restart()
			defer branches[i].close()
			row, err := branches[i].peek()
			if err != nil {
				return err
			}
			if row != nil {
				heap.Push(&heads, streamHead{row, branches[i]})
			}
		}
		return heads.drain(func(record []byte) error {
			codec.restore(record)
			return emit()
		})
	}
}

// branchChoice returns a function that lists the branches to run. With Pruning, those are
// the partitions that may have rows for the present values of parameters and outer columns.
func (p *Program) branchChoice(n *plan.Append) func() ([]int, error) {
	branches := make([]int, len(n.Branches))
	for i := range branches {
		branches[i] = i
	}
	pruning := n.Pruning
	if pruning == nil {
		return func() ([]int, error) { return branches, nil }
	}
	conditions := make([]func() (partitioning.Condition, error), len(pruning.Ranges))
	for i, r := range pruning.Ranges {
		conditions[i] = p.keyCondition(r)
	}
	chosen := make([]bool, len(pruning.Set.Bounds))
	return func() ([]int, error) {
		clear(chosen)
		for _, condition := range conditions {
			c, err := condition()
			if eval.Deferrable(err) { // a branch's filter raises it again, for a row that it does not reject
				c = partitioning.Condition{}
			} else if err != nil {
				return nil, err
			}
			pruning.Set.Select(c, chosen)
		}
		branches = branches[:0]
		for i, partition := range pruning.Partitions {
			if chosen[partition] {
				branches = append(branches, i)
			}
		}
		return branches, nil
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
