package plan

import "slices"

// derived caches the properties of a node that follow from its whole subtree.
// The exported function of the same name describes each.
type derived struct {
	output, free             ColSet
	volatile, mayFail        bool
	postponable              bool // see HasPostponable
	readsCTE, readsRecursion bool
}

func derive(node Node) *derived {
	props := node.Props()
	if props.derived != nil {
		return props.derived
	}
	parts := PartsOf(node)
	d := &derived{
		output:   SetOf(parts.Fills...),
		free:     ColsOf(parts.Exprs...),
		volatile: slices.ContainsFunc(parts.Exprs, (*Expr).Volatile),
		mayFail:  slices.ContainsFunc(parts.Exprs, (*Expr).MayFail),
	}
	available := d.output // the columns that the node's expressions find without looking outside
	for _, input := range parts.Inputs {
		in := derive(input)
		d.mayFail = d.mayFail || in.mayFail
		d.readsCTE = d.readsCTE || in.readsCTE
		d.readsRecursion = d.readsRecursion || in.readsRecursion
		d.volatile = d.volatile || in.volatile
		d.free = d.free.Union(in.free)
		available = available.Union(in.output)
	}
	switch n := node.(type) {
	case *WorkScan:
		d.free = SetOf(n.Round)
	case *CTEScan:
		query := derive(n.CTE.Input)
		d.free = query.free
		d.mayFail = query.mayFail
		d.readsCTE = true
		d.readsRecursion = query.readsRecursion
		// Stored rows change only if the query runs again, for another outer row.
		d.volatile = query.volatile && !query.free.Empty()
		d.postponable = query.postponable && !n.CTE.Materialize
	case *Recursion:
		d.readsCTE = true
		d.readsRecursion = true
	case *Project:
		d.postponable = HasPostponable(n.Input) || slices.ContainsFunc(parts.Exprs, (*Expr).Postponable)
	case *Filter, *Join:
		d.postponable = slices.ContainsFunc(parts.Inputs, HasPostponable)
	case *Modify:
		d.volatile = true
	}
	d.free = d.free.Minus(available)
	if !parts.HidesInputs {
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

// ReadsRecursion reports whether a node's rows come from a recursive WITH query.
func ReadsRecursion(n Node) bool { return derive(n).readsRecursion }

// LocksRows reports whether a node, or one below it, is a LockRows.
func LocksRows(n Node) bool {
	_, locks := n.(*LockRows)
	return locks || slices.ContainsFunc(PartsOf(n).Inputs, LocksRows)
}

// Filled returns all the columns that a node and those below it fill, also the hidden ones.
func Filled(n Node) ColSet {
	parts := PartsOf(n)
	filled := SetOf(parts.Fills...)
	for _, input := range parts.Inputs {
		filled = filled.Union(Filled(input))
	}
	return filled
}
