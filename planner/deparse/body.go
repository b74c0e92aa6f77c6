package deparse

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/types"
)

// Body prints a routine's RETURN or BEGIN ATOMIC, under the names that hold now.
func Body(ctx bind.Context, r *catalog.Routine) (string, error) {
	text := "BEGIN ATOMIC\n"
	for _, source := range r.Statements {
		tree, target, trace, err := bind.TraceBodyStatement(ctx, r, source)
		if err != nil {
			return "", err
		}
		p := &Printer{Context: ctx, trace: trace, view: newViewState(trace), routine: r}
		p.Column = p.columnName
		switch {
		case r.BodyForm == catalog.ReturnBody:
			p.view.level = &queryLevel{}
			return "RETURN " + breakLines(p.node(bind.LoneTarget(tree))), nil
		case target == nil:
			text += breakLines(p.query(tree.GetSelectStmt(), wantedOutputs{unnamed: true})) + ";\n"
		default:
			text += " " + breakLines(writePrinter{p, target, source.Columns[target.OID]}.statement(tree)) + ";\n"
		}
	}
	return text + "END", nil
}

// param prints a parameter. That of a routine goes by its name, with the routine's wherever a column could hide it.
func (p *Printer) param(e *plan.Expr) string {
	if p.routine == nil || p.routine.Inputs()[e.Index].Name == "" {
		return "$" + strconv.Itoa(e.Index+1)
	}
	name := types.QuoteIdent(p.routine.Inputs()[e.Index].Name)
	if p.view.level.find(named, func(it *fromEntry) bool { return it.name == p.routine.Name }) != nil {
		return "$" + strconv.Itoa(e.Index+1)
	}
	if p.view.level.find(named, func(*fromEntry) bool { return true }) != nil {
		return types.QuoteIdent(p.routine.Name) + "." + name
	}
	return name
}

// writePrinter prints an INSERT, an UPDATE or a DELETE.
type writePrinter struct {
	*Printer
	table *catalog.Relation
	// written has the name that each of the table's columns had when the statement was defined.
	written []string
}

func (p writePrinter) statement(tree *pg.Node) string {
	p.view.level = &queryLevel{}
	switch n := tree.Node.(type) {
	case *pg.Node_InsertStmt:
		return p.with(n.InsertStmt.WithClause) + p.insert(n.InsertStmt) + p.returning(n.InsertStmt.ReturningList)
	case *pg.Node_UpdateStmt:
		update := n.UpdateStmt
		text := p.with(update.WithClause) + "UPDATE " + p.target(update.Relation)
		p.nameItems(update.FromClause)
		from := p.from(update.FromClause)
		return text + p.assignments(update.TargetList) + p.line("FROM", from) + p.line("WHERE", p.node(update.WhereClause)) +
			p.returning(update.ReturningList)
	}
	n := tree.GetDeleteStmt()
	text := p.with(n.WithClause) + "DELETE FROM " + p.target(n.Relation)
	p.nameItems(n.UsingClause)
	return text + p.line("USING", p.from(n.UsingClause)) + p.line("WHERE", p.node(n.WhereClause)) + p.returning(n.ReturningList)
}

// line prints a clause on a line of its own, unless it has no body.
func (p writePrinter) line(keyword, body string) string {
	return prefixed(p.newline(3)+keyword+" ", body)
}

// target prints the table's name, and makes its rows visible: the old one, the new one and EXCLUDED.
func (p writePrinter) target(n *pg.RangeVar) string {
	alias := n.Alias.GetAliasname()
	entries := []*fromEntry{
		{FromItem: bind.FromItem{Name: cmp.Or(alias, n.Relname)}, name: cmp.Or(alias, p.table.Name), columns: map[plan.Col]string{}},
		{FromItem: bind.FromItem{Name: "excluded"}, name: "excluded", columns: map[plan.Col]string{}},
	}
	for _, t := range p.trace.WrittenRows {
		entry := entries[0]
		if t.Alias == "excluded" && entry.Name != "excluded" {
			entry = entries[1]
		}
		for _, position := range t.LiveColumns() {
			entry.columns[t.Col(position)] = t.Columns[position].Name
		}
	}
	level := p.view.level
	level.named = append(level.named, entries...)
	level.visible = append(level.visible, entries...)
	return p.Catalog.RelationName(p.table) + textIf(alias != "", " AS "+types.QuoteIdent(alias))
}

// column returns the present name of a column that the statement assigns to.
func (p writePrinter) column(written string) string {
	return types.QuoteIdent(p.table.Columns[slices.Index(p.written, written)].Name)
}

func (p writePrinter) insert(n *pg.InsertStmt) string {
	source := "DEFAULT VALUES"
	var columns []string
	if query := n.SelectStmt.GetSelectStmt(); query != nil {
		// An empty entry makes the parameters qualified, as PostgreSQL prints them.
		p.view.level.named = []*fromEntry{{}}
		source = strings.TrimSpace(p.query(query, wantedOutputs{unnamed: true}))
		for _, node := range n.Cols {
			columns = append(columns, p.column(node.GetResTarget().Name))
		}
	}
	text := "INSERT INTO " + p.target(n.Relation) + textIf(columns != nil, " "+parenthesized(strings.Join(columns, ", ")))
	text += parser.Overridings[n.Override] + p.newline(3) + source
	conflict := n.OnConflictClause
	if conflict == nil {
		return text
	}
	keys := joinEach(conflict.Infer.GetIndexElems(), ", ", func(node *pg.Node) string {
		if key := node.GetIndexElem(); key.Expr != nil {
			return parenthesized(p.node(key.Expr))
		}
		return p.column(node.GetIndexElem().Name)
	})
	text += " ON CONFLICT" + textIf(keys != "", parenthesized(keys)) + prefixed(" WHERE ", p.node(conflict.Infer.GetWhereClause()))
	if conflict.Action == pg.OnConflictAction_ONCONFLICT_NOTHING {
		return text + " DO NOTHING"
	}
	return text + " DO UPDATE" + p.assignments(conflict.TargetList) + p.line("WHERE", p.node(conflict.WhereClause))
}

func (p writePrinter) assignments(list []*pg.Node) string {
	return " SET " + joinEach(list, ", ", func(node *pg.Node) string {
		return p.column(node.GetResTarget().Name) + " = " + p.node(node.GetResTarget().Val)
	})
}

func (p writePrinter) returning(list []*pg.Node) string {
	outputs := p.outputs(&pg.SelectStmt{TargetList: list}, wantedOutputs{})
	return p.line("RETURNING", joinEach(outputs, ", ", func(o output) string { return o.text }))
}
