package deparse

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/types"
)

func (p *Printer) from(nodes []*pg.Node) string {
	return joinEach(nodes, ","+p.newline(itemMargin-queryIndent), p.fromItem)
}

// fromItem prints an entry of FROM and makes it visible.
func (p *Printer) fromItem(node *pg.Node) string {
	it, here := p.view.items[node], p.view.level
	before := len(here.visible)
	ownName := "" // the name that the entry has without an alias
	var text string
	switch n := node.Node.(type) {
	case *pg.Node_RangeVar:
		text = types.QuoteIdent(n.RangeVar.Relname)
		ownName = n.RangeVar.Relname
		if it.Relation != nil {
			text = textIf(!n.RangeVar.Inh, "ONLY ") + p.relationName(it)
			ownName = it.Relation.Name
		}
	case *pg.Node_RangeSubselect:
		query := p.query(n.RangeSubselect.Subquery.GetSelectStmt(), wantedOutputs{})
		text = textIf(n.RangeSubselect.Lateral, "LATERAL ") + parenthesized(query)
	case *pg.Node_RangeFunction:
		text = p.functions(n.RangeFunction, it.Calls)
	case *pg.Node_JsonTable:
		text = p.jsonTable(n.JsonTable, it)
		ownName = it.Name
	case *pg.Node_JoinExpr:
		text = p.join(n.JoinExpr, it)
		if n.JoinExpr.Alias == nil {
			here.visible = append(here.visible, it)
			return p.enclose(text, precOperator)
		}
		text = parenthesized(text)
		here.visible = here.visible[:before]
	}
	here.visible = append(here.visible, it)
	if len(node.GetRangeFunction().GetColdeflist()) > 0 {
		return text + " " + types.QuoteIdent(it.name) + p.definitions(it.Calls[0])
	}
	if it.name == ownName && it.aliases == nil && aliasOf(node) == nil {
		return text
	}
	return text + " " + types.QuoteIdent(it.name) + textIf(it.aliases != nil, nameList(it.aliases))
}

// definitions prints the column definition list of a function that gives records.
func (p *Printer) definitions(call *plan.Expr) string {
	return parenthesized(joinEach(call.Fields, ", ", func(f types.Field) string {
		return types.QuoteIdent(f.Name) + " " + p.Catalog.TypeName(f.Type, f.Modifier())
	}))
}

// relationName prints a table's name, with its schema if a WITH query of the same name would hide it.
func (p *Printer) relationName(it *fromEntry) string {
	for l := p.view.level; l != nil; l = l.parent {
		if slices.Contains(l.ctes, it.Relation.Name) {
			return p.Catalog.Qualified(it.Relation.Parent, it.Relation.Name)
		}
	}
	return p.Catalog.RelationName(it.Relation)
}

// functions prints a function in FROM, or several.
func (p *Printer) functions(n *pg.RangeFunction, calls []*plan.Expr) string {
	var text string
	defines := func(entry *pg.Node) bool { return len(entry.GetList().Items[1].GetList().GetItems()) > 0 }
	switch {
	case slices.ContainsFunc(n.Functions, defines) && len(calls) == len(n.Functions):
		text = "ROWS FROM" + parenthesized(joinEach(calls, ", ", func(e *plan.Expr) string {
			return p.function(e) + textIf(defines(n.Functions[slices.Index(calls, e)]), " AS "+p.definitions(e))
		}))
	case len(calls) == 1:
		text = p.function(calls[0])
	case !slices.ContainsFunc(calls, func(e *plan.Expr) bool { return e.Func == nil || e.Func.Name != "unnest" }):
		text = "UNNEST" + parenthesized(joinEach(calls, ", ", func(e *plan.Expr) string { return p.Expr(e.Args[0]) }))
	default:
		text = "ROWS FROM" + parenthesized(joinEach(calls, ", ", p.function))
	}
	return textIf(n.Lateral || p.readsSibling(calls), "LATERAL ") + text + textIf(n.Ordinality, " WITH ORDINALITY")
}

// readsSibling reports whether expressions of an entry of FROM read an earlier entry.
func (p *Printer) readsSibling(exprs []*plan.Expr) bool {
	return slices.ContainsFunc(plan.ColsOf(exprs...).List(), func(col plan.Col) bool {
		return slices.Contains(p.view.level.visible, p.itemWith(col))
	})
}

// function prints an expression of FROM, where it must look like a call.
func (p *Printer) function(e *plan.Expr) string {
	if e.Syntax == plan.AsKeyword {
		return p.Expr(e)
	}
	if e.Op != plan.Call && e.Op != plan.Coalesce || e.Syntax == plan.AsExplicitCast || e.Syntax == plan.AsOperator {
		return "CAST(" + p.Expr(e) + " AS " + p.Catalog.TypeName(e.Type, e.Typmod) + ")"
	}
	return p.Expr(e)
}

var joinKinds = map[pg.JoinType]string{pg.JoinType_JOIN_LEFT: "LEFT ", pg.JoinType_JOIN_RIGHT: "RIGHT ", pg.JoinType_JOIN_FULL: "FULL "}

func (p *Printer) join(n *pg.JoinExpr, it *fromEntry) string {
	left := p.fromItem(n.Larg)
	right := p.fromItem(n.Rarg)
	if inner := n.Rarg.GetJoinExpr(); p.pretty && inner != nil && inner.Alias == nil {
		right = parenthesized(right)
	}
	kind, condition := joinKinds[n.Jointype], ""
	switch {
	case len(it.Using) > 0:
		condition = " USING " + nameList(it.Using) + textIf(n.JoinUsingAlias != nil && n.Alias == nil, " AS "+types.QuoteIdent(it.name))
	case n.Quals != nil:
		condition = " ON " + p.enclose(p.node(n.Quals), precOperator)
	case kind == "":
		kind = "CROSS "
	default:
		condition = " ON TRUE"
	}
	return left + p.newline(joinMargin-queryIndent) + kind + "JOIN " + right + condition
}
