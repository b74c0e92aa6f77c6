package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/planner/deparse"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/types"
)

const seqScan = "Seq Scan"

// describer turns nodes into entries.
type describer struct {
	*Report
	deparse.Printer
	// computed holds the expressions behind columns that have no name of their own.
	computed map[plan.Col]*plan.Expr
	// pending holds the subqueries and WITH queries met in the node in hand.
	pending  []*entry
	subplans map[*plan.Subquery]string
	ctes     []*plan.CTE
}

func newDescriber(r *Report) *describer {
	d := &describer{Report: r, computed: map[plan.Col]*plan.Expr{}, subplans: map[*plan.Subquery]string{}}
	tables := map[*plan.Table]bool{}
	for _, info := range r.Plan.Columns.Info {
		if info.Table != nil {
			tables[info.Table] = true
		}
	}
	d.Printer = deparse.Printer{Context: r.Context, Subquery: d.subquery, Column: func(col plan.Col) string {
		info := r.Plan.Columns.Info[col]
		if e := d.computed[col]; e != nil && (info.Name == "" || info.Name == "?column?" || e.Func != nil && info.Name == e.Func.Name) {
			return d.Expr(e)
		} else if info.Qualifier != "" && len(tables) > 1 {
			return types.QuoteIdent(info.Qualifier) + "." + types.QuoteIdent(info.Name)
		}
		return types.QuoteIdent(info.Name)
	}}
	return d
}

func (d *describer) statement() *entry {
	root := d.describe(d.Plan.Root)
	for _, write := range d.Plan.Writes {
		d.cte(write)
	}
	root.children = append(root.children, d.pending...)
	return root
}

func (d *describer) aside(heading string, node plan.Node) {
	before := d.pending
	d.pending = nil
	child := d.describe(node)
	d.pending = append(before, &entry{kind: heading, children: []*entry{child}})
}

func (d *describer) cte(c *plan.CTE) {
	if !slices.Contains(d.ctes, c) {
		d.ctes = append(d.ctes, c)
		d.aside("CTE "+c.Name, c.Input)
	}
}

func (d *describer) subquery(e *plan.Expr) string {
	name := d.subplans[e.Sub]
	if name == "" {
		name = "SubPlan"
		if plan.Free(e.Sub.Plan).Empty() {
			name = "InitPlan"
		}
		name = fmt.Sprintf("%s %d", name, len(d.subplans)+1)
		d.subplans[e.Sub] = name
		d.aside(name, e.Sub.Plan)
	}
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

func (d *describer) condition(conditions ...*plan.Expr) string {
	if e := plan.Conjunction(conditions); e != nil {
		return d.Expr(e)
	}
	return ""
}

func (d *describer) cols(cols []plan.Col) string { return d.List(d.Plan.Columns.Refs(cols), ", ") }

// describe folds projections and filters into the entry of the node below them.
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
		expr.Find(func(e *plan.Expr) bool { return e.Sub != nil && d.subquery(e) == "" })
	}
	e.children, d.pending = append(e.children, d.pending...), nil
	return e
}

func (d *describer) label(e *entry, node plan.Node) {
	switch n := node.(type) {
	case *plan.Scan:
		d.scan(e, n)
	case *plan.Values:
		e.kind = "Result"
		if len(n.Tuples) > 1 {
			e.kind = "Values Scan"
		} else if len(n.Tuples) == 0 {
			e.add("One-Time Filter", "false")
		}
	case *plan.ProjectSet:
		e.kind = "ProjectSet"
		if e.children[0].kind == "Result" && len(e.children[0].details)+len(e.children[0].children) == 0 {
			e.kind, e.children = "Function Scan", nil
		}
		for _, call := range n.Calls {
			e.add("Function Call", d.Expr(call.Expr))
		}
	case *plan.Join:
		e.kind = "Nested Loop"
		if e.children[1].kind == "Hash" {
			e.kind = "Hash"
		}
		e.kind += [...]string{"", " Left Join", " Full Join"}[n.Kind]
		if e.kind == "Hash" {
			e.kind = "Hash Join"
		}
		e.add("Join Filter", d.condition(n.On))
	case *plan.Lookup:
		e.kind = "Materialize"
		if len(n.Keys) > 0 {
			e.kind = "Hash"
			e.add("Hash Cond", "("+d.List(n.Keys, ", ")+") = ("+d.List(n.Probes, ", ")+")")
		}
	case *plan.Sort:
		e.kind = "Sort"
		e.add("Sort Key", d.sortKeys(n.Keys))
	case *plan.Distinct:
		e.kind = "Unique"
		e.add("Group Key", d.cols(n.Keys))
	case *plan.Aggregate:
		for _, call := range n.Calls {
			d.computed[call.Col] = call.Call
		}
		e.kind = "Aggregate"
		if len(n.Keys) > 0 {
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
		e.kind, e.on = "CTE Scan", " on "+types.QuoteIdent(n.CTE.Name)
		d.cte(n.CTE)
	case *plan.Modify:
		e.kind, e.on = "Merge", " on "+types.QuoteIdent(n.Target.Name)
		if n.Merge == nil {
			e.kind = [...]string{plan.DoInsert: "Insert", plan.DoUpdate: "Update", plan.DoDelete: "Delete"}[n.Actions[0].Kind]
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
		if key.Order.NullsFirst != key.Order.Desc {
			texts[i] += map[bool]string{true: " NULLS FIRST", false: " NULLS LAST"}[key.Order.NullsFirst]
		}
	}
	return strings.Join(texts, ", ")
}

func (d *describer) scan(e *entry, n *plan.Scan) {
	t := n.Table
	e.kind, e.on = seqScan, " on "+types.QuoteIdent(t.Name)
	if t.Alias != t.Name {
		e.on += " " + types.QuoteIdent(t.Alias)
	}
	if n.Index != nil && (!n.Index.Clustered() || len(n.Range.Served) > 0 || n.Ordered) {
		e.kind = "Index Scan"
		if n.IndexOnly {
			e.kind = "Index Only Scan"
		}
		e.on = " using " + types.QuoteIdent(n.Index.Name) + e.on
		if n.Reverse {
			e.on = " Backward" + e.on
		}
	}
	e.add("Index Cond", d.condition(n.Range.Served...))
	e.add("Filter", d.condition(n.Residual()...))
	if t.Store != 0 {
		e.add("Shards", d.shards(n))
	}
}

// shards says which shards a scan reads its index or its rows from.
func (d *describer) shards(n *plan.Scan) string {
	t, total := n.Table, d.DB.Shards()
	list := func(shards ...int) string {
		return strings.ReplaceAll(strings.Trim(fmt.Sprint(shards), "[]"), " ", ", ") + fmt.Sprintf(" (%d of %d)", len(shards), total)
	}
	switch {
	case t.Shard != nil:
		return list(*t.Shard % total)
	case total == 1:
		return list(0)
	case len(n.Range.Equal) == 0 || !n.Index.AlwaysUnique():
		return fmt.Sprintf("all %d", total)
	}
	match, keyType := n.Range.Equal[0], n.Index.Exprs[0].Type
	values := []types.Value{types.Null}
	switch {
	case match.Value == nil:
	case match.Value.Op == plan.Const:
		values[0] = match.Value.Value
	case match.Value.Op == plan.Param:
		values[0] = d.Params[match.Value.Index]
	default:
		return fmt.Sprintf("by key (1 of %d for each)", total)
	}
	if match.Any && !values[0].IsNull() {
		values = table.SortedSet(keyType, values[0])
	}
	var shards []int
	for _, v := range values {
		shards = append(shards, d.DB.ShardOf(table.PlaceOf(t.Relation, keyType, v, new([]byte))))
	}
	slices.Sort(shards)
	return list(slices.Compact(shards)...)
}
