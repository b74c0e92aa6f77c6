package deparse

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/types"
)

func (p *Printer) with(n *pg.WithClause) string {
	if n == nil {
		return ""
	}
	for _, node := range n.Ctes {
		p.view.level.ctes = append(p.view.level.ctes, node.GetCommonTableExpr().Ctename)
	}
	p.indent += queryIndent
	text := p.queryStart() + "WITH " + textIf(n.Recursive, "RECURSIVE ") + joinEach(n.Ctes, ", ", p.cte)
	p.indent -= queryIndent
	return text + p.newline(0)
}

// cte prints one query of a WITH clause.
func (p *Printer) cte(node *pg.Node) string {
	cte := node.GetCommonTableExpr()
	text := types.QuoteIdent(cte.Ctename)
	if len(cte.Aliascolnames) > 0 {
		text += nameList(bind.Strings(cte.Aliascolnames))
	}
	text += " AS "
	switch cte.Ctematerialized {
	case pg.CTEMaterialize_CTEMaterializeAlways:
		text += "MATERIALIZED "
	case pg.CTEMaterialize_CTEMaterializeNever:
		text += "NOT MATERIALIZED "
	}
	text += parenthesized(p.newline(0) + p.query(cte.Ctequery.GetSelectStmt(), wantedOutputs{}) + p.newline(0))
	return text + searchClause(cte.SearchClause) + p.cycleClause(cte.CycleClause)
}

func columnList(list []*pg.Node) string { return joinEach(bind.Strings(list), ", ", types.QuoteIdent) }

func searchClause(n *pg.CTESearchClause) string {
	if n == nil {
		return ""
	}
	order := "DEPTH"
	if n.SearchBreadthFirst {
		order = "BREADTH"
	}
	return " SEARCH " + order + " FIRST BY " + columnList(n.SearchColList) + " SET " + types.QuoteIdent(n.SearchSeqColumn)
}

func (p *Printer) cycleClause(n *pg.CTECycleClause) string {
	if n == nil {
		return ""
	}
	text := " CYCLE " + columnList(n.CycleColList) + " SET " + types.QuoteIdent(n.CycleMarkColumn)
	marks := " TO " + p.cycleMark(n.CycleMarkValue) + " DEFAULT " + p.cycleMark(n.CycleMarkDefault)
	if marks != " TO true DEFAULT false" {
		text += marks
	}
	return text + " USING " + types.QuoteIdent(n.CyclePathColumn)
}

// cycleMark prints a constant with its type before it, since the grammar takes no cast there.
func (p *Printer) cycleMark(n *pg.Node) string {
	text := p.node(n)
	if i := strings.LastIndex(text, "'::"); i >= 0 && n.GetTypeCast() != nil {
		return text[i+len("'::"):] + " " + text[:i+1]
	}
	return text
}
