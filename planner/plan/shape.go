package plan

import (
	"reflect"
	"slices"
)

// SameMethods reports whether two plans of one statement read the same indexes and join, group and sort in the same way.
func SameMethods(a, b Node) bool {
	if reflect.TypeOf(a) != reflect.TypeOf(b) || !sameMethod(a, b) {
		return false
	}
	x, y := PartsOf(a), PartsOf(b)
	return slices.EqualFunc(x.Inputs, y.Inputs, SameMethods) &&
		slices.EqualFunc(appendSubplans(nil, x.Exprs), appendSubplans(nil, y.Exprs), SameMethods)
}

// sameMethod compares two nodes of one type, without their inputs.
func sameMethod(a, b Node) bool {
	switch x := a.(type) {
	case *Scan:
		y := b.(*Scan)
		return x.Table.OID == y.Table.OID && len(x.Range.Served) == len(y.Range.Served) && len(x.Arms) == len(y.Arms) &&
			slices.EqualFunc(x.Indexes(), y.Indexes(), func(i, j *Index) bool { return i.OID == j.OID })
	case *Lookup:
		return x.Merges == b.(*Lookup).Merges
	case *Aggregate:
		return x.Sorted == b.(*Aggregate).Sorted
	case *Sort:
		return x.Presorted == b.(*Sort).Presorted
	case *CTEScan:
		// Following every reader of a WITH query would take exponential time, so such a query counts as different.
		return x.CTE.References == 1 && SameMethods(x.CTE.Input, b.(*CTEScan).CTE.Input)
	}
	return true
}

// CostIsWhole reports whether a plan's Cost covers all its work. It leaves out subqueries in expressions, and WITH queries.
func CostIsWhole(n Node) bool {
	parts := PartsOf(n)
	isPartial := func(input Node) bool { return !CostIsWhole(input) }
	return !ReadsCTE(n) && !slices.ContainsFunc(parts.Exprs, (*Expr).HasSubquery) && !slices.ContainsFunc(parts.Inputs, isPartial)
}

func appendSubplans(plans []Node, exprs []*Expr) []Node {
	for _, e := range exprs {
		if !e.HasSubquery() {
			continue
		}
		if e.Sub != nil {
			plans = append(plans, e.Sub.Plan)
		}
		plans = appendSubplans(plans, e.Args)
	}
	return plans
}
