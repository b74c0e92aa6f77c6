package plan

import "slices"

// Parts is a node taken apart, for code that treats all nodes alike.
type Parts struct {
	Inputs []Node
	Exprs  []*Expr // may hold nils
	// Fills lists the columns that the node itself fills. It may hold zeros.
	Fills []Col
	// HidesInputs says that the node does not pass its inputs' columns on.
	HidesInputs bool
}

// PartsOf takes a node apart.
func PartsOf(node Node) Parts {
	switch n := node.(type) {
	case *Scan:
		return Parts{Exprs: []*Expr{n.Filter}, Fills: n.Table.Filled()}
	case *Values:
		p := Parts{Fills: n.Cols}
		for i, tuple := range n.Tuples {
			if !n.Repeats(i) {
				p.Exprs = append(p.Exprs, tuple...)
			}
		}
		return p
	case *Feed:
		return Parts{Fills: n.Cols}
	case *WorkScan:
		return Parts{Fills: n.Cols}
	case *CTEScan:
		return Parts{Fills: n.Cols}
	case *Filter:
		return Parts{Inputs: []Node{n.Input}, Exprs: []*Expr{n.Condition}}
	case *Barrier:
		return Parts{Inputs: []Node{n.Input}, Exprs: []*Expr{n.Condition}}
	case *Project:
		p := Parts{Inputs: []Node{n.Input}}
		p.addAssignments(n.Compute)
		return p
	case *ProjectSet:
		p := Parts{Inputs: []Node{n.Input}, Fills: []Col{n.Ordinality}}
		for _, call := range n.Calls {
			p.Exprs = append(p.Exprs, call.Expr)
			p.Fills = append(p.Fills, call.Cols...)
		}
		return p
	case *Join:
		return Parts{Inputs: []Node{n.Left, n.Right}, Exprs: []*Expr{n.On}, Fills: []Col{n.LeftMarker, n.RightMarker}}
	case *Lookup:
		return Parts{Inputs: []Node{n.Input}, Exprs: slices.Concat(n.Keys, n.Probes)}
	case *Sort:
		return Parts{Inputs: []Node{n.Input}}
	case *Distinct:
		return Parts{Inputs: []Node{n.Input}}
	case *Limit:
		return Parts{Inputs: []Node{n.Input}, Exprs: []*Expr{n.Count, n.Offset}}
	case *Aggregate:
		p := Parts{Inputs: []Node{n.Input}, Fills: slices.Concat(n.Keys, n.Carried, []Col{n.SetNumber}), HidesInputs: true}
		for _, call := range n.Calls {
			p.Exprs = append(p.Exprs, call.Call, call.Filter)
			p.Exprs = append(p.Exprs, call.OrderBy...)
			p.Fills = append(p.Fills, call.Col)
		}
		return p
	case *Window:
		p := Parts{Inputs: []Node{n.Input}}
		for _, call := range n.Calls {
			p.Exprs = append(p.Exprs, call.Call, call.Filter, call.Frame.Start.Offset, call.Frame.End.Offset)
			p.Fills = append(p.Fills, call.Col)
		}
		return p
	case *Append:
		p := Parts{Fills: n.Cols, HidesInputs: true}
		for _, branch := range n.Branches {
			p.Inputs = append(p.Inputs, branch.Input)
		}
		return p
	case *Recursion:
		return Parts{Inputs: []Node{n.Start.Input, n.Step.Input}, Fills: append(slices.Clip(n.Cols), n.Round), HidesInputs: true}
	case *LockRows:
		p := Parts{Inputs: []Node{n.Input}}
		p.addRecheck(n.Recheck)
		return p
	case *Modify:
		return partsOfModify(n)
	}
	return Parts{}
}

func partsOfModify(n *Modify) Parts {
	p := Parts{Inputs: []Node{n.Input}, Fills: n.Target.Filled()}
	p.addRecheck(n.Recheck)
	for _, a := range n.Actions {
		p.addAction(a)
	}
	if c := n.OnConflict; c != nil && c.Excluded != nil {
		p.addAction(c.Action)
		p.Fills = slices.Concat(p.Fills, n.Old.Filled(), c.Excluded.Filled())
	}
	if n.Merge != nil {
		p.Fills = append(p.Fills, n.Merge.Performed)
	}
	return p
}

func (p *Parts) addAssignments(assignments []Assignment) {
	for _, a := range assignments {
		p.Exprs = append(p.Exprs, a.Expr)
		p.Fills = append(p.Fills, a.Col)
	}
}

func (p *Parts) addRecheck(steps []RecheckStep) {
	for _, step := range steps {
		p.addRecheck(step.Outer)
		p.Exprs = append(p.Exprs, step.Test)
		p.addAssignments(step.Compute)
	}
}

func (p *Parts) addAction(a Action) {
	p.addAssignments(a.Prepare)
	p.Exprs = append(p.Exprs, a.Condition, a.Check)
	p.Exprs = append(p.Exprs, a.Values...)
}
