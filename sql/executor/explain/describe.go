package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/planner/deparse"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/types"
)

// The kinds of entry that other entries look for.
const (
	seqScan    = "Seq Scan"
	resultKind = "Result"
	hashKind   = "Hash"
	mergeKind  = "Merge Input"
)

// PostgreSQL's names for joins and writes.
var (
	hashJoinNames = [...]string{
		plan.InnerJoin: "Hash Join", plan.LeftJoin: "Hash Left Join", plan.FullJoin: "Hash Full Join", plan.RightJoin: "Hash Right Join",
	}
	mergeJoinNames  = [...]string{plan.InnerJoin: "Merge Join", plan.LeftJoin: "Merge Left Join"}
	nestedLoopNames = [...]string{
		plan.InnerJoin: "Nested Loop", plan.LeftJoin: "Nested Loop Left Join", plan.FullJoin: "Nested Loop Full Join",
		plan.RightJoin: "Nested Loop Right Join",
	}
	writeNames = [...]string{plan.DoInsert: "Insert", plan.DoUpdate: "Update", plan.DoDelete: "Delete"}
)

// describer turns plan nodes into entries.
type describer struct {
	*Report
	deparse.Printer
	// qualify says that the plan uses several tables, so columns are printed with their table's name.
	qualify bool
	// computed holds the expressions behind the computed columns met so far.
	computed map[plan.Col]*plan.Expr
	// pending holds the entries of the subqueries and WITH queries met in the current node. They follow its inputs.
	pending []*entry
	// subplans and ctes hold those that have an entry already, since each is shown once.
	subplans map[*plan.Subquery]string
	ctes     []*plan.CTE
}

func newDescriber(r *Report) *describer {
	tables := map[*plan.Table]bool{}
	for _, info := range r.Plan.Columns.Info {
		if info.Table != nil {
			tables[info.Table] = true
		}
	}
	d := &describer{Report: r, qualify: len(tables) > 1, computed: map[plan.Col]*plan.Expr{}, subplans: map[*plan.Subquery]string{}}
	d.Printer = deparse.Printer{Context: r.Context, Subquery: d.subquery, Column: d.column}
	return d
}

// column prints a column's name or, if the query gave it none, its expression.
func (d *describer) column(col plan.Col) string {
	info := d.Plan.Columns.Info[col]
	if e := d.computed[col]; e != nil {
		namedAfterFunction := e.Func != nil && info.Name == e.Func.Name
		if info.Name == "" || info.Name == "?column?" || namedAfterFunction {
			return d.Expr(e)
		}
	}
	if info.Qualifier != "" && d.qualify {
		return types.QuoteIdent(info.Qualifier) + "." + types.QuoteIdent(info.Name)
	}
	return types.QuoteIdent(info.Name)
}

func (d *describer) statement() *entry {
	root := d.describe(d.Plan.Root)
	for _, write := range d.Plan.Writes {
		d.cte(write)
	}
	root.children = append(root.children, d.pending...)
	return root
}

// addSubplan describes a subquery or a WITH query under a heading, and adds it to pending.
func (d *describer) addSubplan(heading string, node plan.Node) {
	before := d.pending
	d.pending = nil
	child := d.describe(node)
	d.pending = append(before, &entry{kind: heading, children: []*entry{child}})
}

func (d *describer) cte(c *plan.CTE) {
	if !slices.Contains(d.ctes, c) {
		d.ctes = append(d.ctes, c)
		d.addSubplan("CTE "+c.Name, c.Input)
	}
}

// subplan returns the name of a subquery, such as "SubPlan 1". The first call describes it.
func (d *describer) subplan(sub *plan.Subquery) string {
	if name := d.subplans[sub]; name != "" {
		return name
	}
	kind := "SubPlan"
	if plan.Free(sub.Plan).Empty() {
		kind = "InitPlan"
	}
	name := fmt.Sprintf("%s %d", kind, len(d.subplans)+1)
	d.subplans[sub] = name
	d.addSubplan(name, sub.Plan)
	return name
}

// subquery prints an expression that runs a subquery.
func (d *describer) subquery(e *plan.Expr) string {
	name := d.subplan(e.Sub)
	switch e.Op {
	case plan.Exists:
		return "EXISTS(" + name + ")"
	case plan.ArrayOf:
		return "ARRAY(" + name + ")"
	case plan.AnyRow:
		return "(ANY " + d.Expr(e.Args[0]) + " IN " + name + ")"
	}
	return "(" + name + ")"
}

// describeSubqueries adds the subqueries of e, which may be nil, to pending. It finds those that no detail prints.
func (d *describer) describeSubqueries(e *plan.Expr) {
	if e == nil {
		return
	}
	if e.Sub != nil {
		d.subplan(e.Sub)
	}
	for _, arg := range e.Args {
		d.describeSubqueries(arg)
	}
}

func (d *describer) condition(conditions ...*plan.Expr) string {
	if e := plan.Conjunction(conditions); e != nil {
		return d.Expr(e)
	}
	return ""
}

func (d *describer) cols(cols []plan.Col) string { return d.List(d.Plan.Columns.Refs(cols), ", ") }

// describe returns a node's entry. As in PostgreSQL, a projection or a filter has none, and is part of its input's.
func (d *describer) describe(node plan.Node) *entry {
	parts := plan.PartsOf(node)
	e := &entry{node: node}
	for _, input := range parts.Inputs {
		e.children = append(e.children, d.describe(input))
	}
	switch n := node.(type) {
	case *plan.Project:
		e = e.children[0]
		for _, a := range n.Compute {
			d.computed[a.Col] = a.Expr
		}
	case *plan.Filter:
		e = e.children[0]
		if !n.Verifies {
			e.add("Filter", d.Expr(n.Condition))
		}
		e.node = node
	default:
		d.label(e, node)
	}
	for _, expr := range parts.Exprs {
		d.describeSubqueries(expr)
	}
	e.children = append(e.children, d.pending...)
	d.pending = nil
	if node.Props().Conceals {
		d.forgetMeasures(e.children)
	}
	return e
}

// forgetMeasures keeps EXPLAIN ANALYZE from telling what some entries, and those below them, did.
func (d *describer) forgetMeasures(entries []*entry) {
	for _, e := range entries {
		delete(d.Measures, e.node)
		d.forgetMeasures(e.children)
	}
}

// label fills in an entry's kind, target and details. Its children are described already.
func (d *describer) label(e *entry, node plan.Node) {
	switch n := node.(type) {
	case *plan.Scan:
		d.scan(e, n)
	case *plan.Values:
		e.kind = resultKind
		if len(n.Tuples) > 1 {
			e.kind = "Values Scan"
		} else if len(n.Tuples) == 0 {
			e.add("One-Time Filter", "false")
		}
	case *plan.ProjectSet:
		e.kind = "ProjectSet"
		if input := e.children[0]; input.kind == resultKind && len(input.details) == 0 && len(input.children) == 0 {
			e.kind = "Function Scan"
			e.children = nil
		}
		for _, call := range n.Calls {
			e.add("Function Call", d.Expr(call.Expr))
		}
	case *plan.Join:
		e.kind = nestedLoopNames[n.Kind]
		switch e.children[1].kind {
		case hashKind:
			e.kind = hashJoinNames[n.Kind]
		case mergeKind:
			e.kind = mergeJoinNames[n.Kind]
		}
		e.add("Join Filter", d.condition(n.On))
	case *plan.Lookup:
		e.kind = "Materialize"
		if n.Merges {
			e.kind = mergeKind
			e.add("Merge Cond", d.condition(n.Equalities...))
		} else if len(n.Keys) > 0 {
			e.kind = hashKind
			e.add("Hash Cond", "("+d.List(n.Keys, ", ")+") = ("+d.List(n.Probes, ", ")+")")
		}
	case *plan.Sort:
		e.kind = "Sort"
		e.add("Sort Key", d.sortKeys(n.Keys))
		if n.Presorted > 0 {
			e.kind = "Incremental Sort"
			e.add("Presorted Key", d.sortKeys(n.Keys[:n.Presorted]))
		}
	case *plan.Append:
		e.kind = "Append"
		if n.Merges {
			e.kind = "Merge Append"
			e.add("Sort Key", d.sortKeys(n.Order))
		}
	case *plan.Distinct:
		e.kind = "Unique"
		e.add("Group Key", d.cols(n.Keys))
	case *plan.Aggregate:
		for _, call := range n.Calls {
			d.computed[call.Col] = call.Call
		}
		e.kind = "Aggregate"
		if n.Sorted {
			e.kind = "GroupAggregate"
		} else if len(n.Keys) > 0 {
			e.kind = "HashAggregate"
		}
		e.add("Group Key", d.cols(n.Keys))
	case *plan.Window:
		e.kind = "WindowAgg"
	case *plan.Recursion:
		e.kind = "Recursive Union"
	case *plan.WorkScan:
		e.kind = "WorkTable Scan"
	case *plan.CTEScan:
		e.kind = "CTE Scan"
		e.target = " on " + types.QuoteIdent(n.CTE.Name)
		d.cte(n.CTE)
	case *plan.Modify:
		e.kind = "Merge"
		if n.Merge == nil {
			e.kind = writeNames[n.Actions[0].Kind]
		}
		e.target = " on " + types.QuoteIdent(n.Target.Name)
		if n.Old != nil && n.Old.Reservation != nil {
			e.add("Reserves", strings.Join(n.Old.Reservation.Columns, ", "))
		}
		if n.OnConflict != nil {
			e.add("Conflict Resolution", n.OnConflict.Action.Kind.String())
		}
	default:
		e.kind = strings.TrimPrefix(fmt.Sprintf("%T", node), "*plan.")
	}
}

func (d *describer) sortKeys(keys []plan.SortKey) string {
	texts := make([]string, len(keys))
	for i, key := range keys {
		texts[i] = d.Column(key.Col)
		if key.Order.Desc {
			texts[i] += " DESC"
		}
		switch {
		case key.Order.NullsFirst && !key.Order.Desc:
			texts[i] += " NULLS FIRST"
		case !key.Order.NullsFirst && key.Order.Desc:
			texts[i] += " NULLS LAST"
		}
	}
	return strings.Join(texts, ", ")
}
