package deparse

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/types"
)

// nameLookup says where a clause looks for a bare name first: ORDER BY among the outputs, and GROUP BY among the inputs.
type nameLookup bool

const (
	outputsFirst nameLookup = true
	inputsFirst  nameLookup = false
)

// reference prints a key of ORDER BY, DISTINCT ON or GROUP BY, which may stand for an output.
func (p *Printer) reference(node *pg.Node, outputs []output, lookup nameLookup) string {
	e := p.trace.Exprs[node]
	if i, ok := p.trace.Outputs[node]; ok {
		if outputs == nil { // of VALUES or a set operation
			return strconv.Itoa(i + 1)
		}
		e = outputs[i].value
		if e.Op == plan.Const || e.Op == plan.Row || e.HasSubquery() { // written out, it would not stand for the output
			return strconv.Itoa(i + 1)
		}
	}
	// Qualify a column if another output has its name.
	name := p.plainColumn(e)
	shadows := func(o output) bool { return o.name == name && !plan.Equal(o.value, e) }
	if here := p.view.level; lookup == outputsFirst && here.bare && slices.ContainsFunc(outputs, shadows) {
		here.bare = false
		defer func() { here.bare = true }()
	}
	return p.key(e)
}

var groupingSetKeywords = map[pg.GroupingSetKind]string{
	pg.GroupingSetKind_GROUPING_SET_ROLLUP: "ROLLUP",
	pg.GroupingSetKind_GROUPING_SET_CUBE:   "CUBE",
	pg.GroupingSetKind_GROUPING_SET_SETS:   "GROUPING SETS ",
}

func (p *Printer) grouping(node *pg.Node, outputs []output) string {
	list := func(nodes []*pg.Node) string {
		return parenthesized(joinEach(nodes, ", ", func(node *pg.Node) string { return p.grouping(node, outputs) }))
	}
	if row := node.GetRowExpr(); row != nil && row.RowFormat == pg.CoercionForm_COERCE_IMPLICIT_CAST {
		return list(row.Args)
	}
	set := node.GetGroupingSet()
	if set == nil {
		return p.reference(node, outputs, inputsFirst)
	}
	return groupingSetKeywords[set.Kind] + list(set.Content)
}

// sortValue is key for a node of the parse tree.
func (p *Printer) sortValue(n *pg.Node) string { return p.key(p.trace.Exprs[n]) }

// key prints a key of sorting or grouping. As in PostgreSQL, anything but a column or a constant is in parentheses.
func (p *Printer) key(e *plan.Expr) string {
	text := p.Expr(e)
	written := p.trace.Written[e]
	isCall := written.GetFuncCall() != nil || e.Op == plan.Call && e.Syntax != plan.AsOperator
	if isCall || p.pretty && e.Op != plan.Column && e.Op != plan.Const {
		return parenthesized(text)
	}
	return text
}

func (p *Printer) sortKeys(keys []*pg.Node, value func(*pg.Node) string) string {
	return joinEach(keys, ", ", func(key *pg.Node) string {
		by := key.GetSortBy()
		if by.SortbyDir == pg.SortByDir_SORTBY_USING && strings.HasPrefix(lastName(by.UseOp), "~") {
			order := bind.KeyOrder(lastName(by.UseOp) == "~>~", by.SortbyNulls)
			return value(by.Node) + " USING " + lastName(by.UseOp) + " NULLS " + cmp.Or(textIf(order.NullsFirst, "FIRST"), "LAST")
		}
		desc := by.SortbyDir == pg.SortByDir_SORTBY_DESC || by.SortbyDir == pg.SortByDir_SORTBY_USING && lastName(by.UseOp) == ">"
		return value(by.Node) + Order(bind.KeyOrder(desc, by.SortbyNulls))
	})
}

// Order returns the words that follow a sort key, with a space before them.
func Order(o types.KeyOrder) string {
	return textIf(o.Desc, " DESC") + textIf(o.Desc && !o.NullsFirst, " NULLS LAST") + textIf(!o.Desc && o.NullsFirst, " NULLS FIRST")
}
