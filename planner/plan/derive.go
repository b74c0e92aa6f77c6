package plan

import "slices"

// Parts is a node taken apart, for code that treats all nodes alike.
type Parts struct {
	Inputs []Node
	Exprs  []*Expr // may hold nils
	// Makes lists the columns that the node itself fills. Unless it Hides its
	// inputs' columns, it also passes those on.
	Makes []Col
	Hides bool
}

// PartsOf takes a node apart.
func PartsOf(node Node) Parts {
	var p Parts
	assign := func(list []Assignment) {
		for _, a := range list {
			p.Exprs, p.Makes = append(p.Exprs, a.Expr), append(p.Makes, a.Col)
		}
	}
	var recheck func([]RecheckStep)
	recheck = func(steps []RecheckStep) {
		for _, step := range steps {
			recheck(step.Outer)
			p.Exprs = append(p.Exprs, step.Test)
			assign(step.Compute)
		}
	}
	action := func(a Action) {
		assign(a.Prepare)
		p.Exprs = append(append(p.Exprs, a.Condition), a.Values...)
	}
	switch n := node.(type) {
	case *Scan:
		p.Exprs, p.Makes = []*Expr{n.Filter}, n.Table.AllCols().List()
	case *Values:
		p.Exprs, p.Makes = slices.Concat(n.Tuples...), n.Cols
	case *Filter:
		p.Inputs, p.Exprs = []Node{n.Input}, []*Expr{n.Condition}
	case *Project:
		p.Inputs = []Node{n.Input}
		assign(n.Compute)
	case *ProjectSet:
		p.Inputs, p.Makes = []Node{n.Input}, []Col{n.Ordinality}
		for _, call := range n.Calls {
			p.Exprs, p.Makes = append(p.Exprs, call.Expr), append(p.Makes, call.Cols...)
		}
	case *Join:
		p.Inputs, p.Exprs = []Node{n.Left, n.Right}, []*Expr{n.On}
		p.Makes = []Col{n.LeftMarker, n.RightMarker}
	case *Lookup:
		p.Inputs, p.Exprs = []Node{n.Input}, slices.Concat(n.Keys, n.Probes)
	case *Sort:
		p.Inputs = []Node{n.Input}
	case *Distinct:
		p.Inputs = []Node{n.Input}
	case *Limit:
		p.Inputs, p.Exprs = []Node{n.Input}, []*Expr{n.Count, n.Offset}
	case *Aggregate:
		p.Inputs, p.Makes, p.Hides = []Node{n.Input}, slices.Concat(n.Keys, n.Carried, []Col{n.SetNumber}), true
		for _, call := range n.Calls {
			p.Exprs, p.Makes = append(append(p.Exprs, call.Call, call.Filter), call.OrderBy...), append(p.Makes, call.Col)
		}
	case *Window:
		p.Inputs = []Node{n.Input}
		for _, call := range n.Calls {
			p.Exprs = append(p.Exprs, call.Call, call.Filter, call.Frame.Start.Offset, call.Frame.End.Offset)
			p.Makes = append(p.Makes, call.Col)
		}
	case *Append:
		p.Makes, p.Hides = n.Cols, true
		for _, branch := range n.Branches {
			p.Inputs = append(p.Inputs, branch.Input)
		}
	case *Recursion:
		p.Inputs, p.Makes, p.Hides = []Node{n.Start.Input, n.Step.Input}, append(slices.Clip(n.Cols), n.Round), true
	case *Feed:
		p.Makes = n.Cols
	case *WorkScan:
		p.Makes = n.Cols
	case *CTEScan:
		p.Makes = n.Cols
	case *LockRows:
		p.Inputs = []Node{n.Input}
		recheck(n.Recheck)
	case *Modify:
		p.Inputs, p.Makes = []Node{n.Input}, n.Target.AllCols().List()
		recheck(n.Recheck)
		for _, a := range n.Actions {
			action(a)
		}
		if c := n.OnConflict; c != nil && c.Excluded != nil {
			action(c.Action)
			p.Makes = append(p.Makes, n.Old.AllCols().Union(c.Excluded.AllCols()).List()...)
		}
		if n.Merge != nil {
			p.Makes = append(p.Makes, n.Merge.Performed)
		}
	}
	return p
}

type derived struct {
	output, free                   ColSet
	volatile, mayFail, postponable bool
	readsCTE, recurs               bool
}

func derive(node Node) *derived {
	props := node.Props()
	if props.derived != nil {
		return props.derived
	}
	parts := PartsOf(node)
	d := &derived{output: SetOf(parts.Makes...), free: ColsOf(parts.Exprs...), volatile: slices.ContainsFunc(parts.Exprs, (*Expr).Volatile)}
	d.mayFail = slices.ContainsFunc(parts.Exprs, (*Expr).MayFail)
	available := d.output
	for _, input := range parts.Inputs {
		in := derive(input)
		d.mayFail = d.mayFail || in.mayFail
		d.readsCTE = d.readsCTE || in.readsCTE
		d.recurs = d.recurs || in.recurs
		available, d.free, d.volatile = available.Union(in.output), d.free.Union(in.free), d.volatile || in.volatile
	}
	switch n := node.(type) {
	case *WorkScan:
		d.free = SetOf(n.Round)
	case *CTEScan:
		query := derive(n.CTE.Input)
		d.free, d.mayFail = query.free, query.mayFail
		d.readsCTE, d.recurs = true, query.recurs
		// Stored rows change only if the query runs again, for another outer row.
		d.volatile = query.volatile && !query.free.Empty()
		d.postponable = query.postponable && !n.CTE.Materialize
	case *Recursion:
		d.readsCTE, d.recurs = true, true
	case *Project:
		d.postponable = HasPostponable(n.Input) || slices.ContainsFunc(parts.Exprs, (*Expr).Postponable)
	case *Filter, *Join:
		d.postponable = slices.ContainsFunc(parts.Inputs, HasPostponable)
	case *Modify:
		d.volatile = true
	}
	d.free = d.free.Minus(available)
	if !parts.Hides {
		d.output = available
	}
	props.derived = d
	return d
}

// Output returns the columns that a node can produce.
func Output(n Node) ColSet { return derive(n).output }

// Free returns the columns that a node reads from the queries around it.
func Free(n Node) ColSet { return derive(n).free }

// Volatile reports whether a node writes, or calls a volatile function.
func Volatile(n Node) bool { return derive(n).volatile }

// ReadsCTE reports whether a node's rows come from a WITH query.
func ReadsCTE(n Node) bool { return derive(n).readsCTE }

// Recurs reports whether a node's rows come from a recursive WITH query.
func Recurs(n Node) bool { return derive(n).recurs }

// LocksRows reports whether a node, or one below it, is a LockRows.
func LocksRows(n Node) bool {
	_, locks := n.(*LockRows)
	return locks || slices.ContainsFunc(PartsOf(n).Inputs, LocksRows)
}

// Filled returns all the columns that a node and those below it fill, also the hidden ones.
func Filled(n Node) ColSet {
	parts := PartsOf(n)
	filled := SetOf(parts.Makes...)
	for _, input := range parts.Inputs {
		filled = filled.Union(Filled(input))
	}
	return filled
}
