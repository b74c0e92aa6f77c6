package deparse

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/types"
)

// writePrinter prints an INSERT, an UPDATE or a DELETE.
type writePrinter struct {
	*Printer
	table *catalog.Relation
	// written has the name that each of the table's columns had when the statement was defined.
	written []string
}

func (p writePrinter) statement(tree *pg.Node) string {
	switch n := tree.Node.(type) {
	case *pg.Node_InsertStmt:
		text := p.start(n.InsertStmt.Relation, nil, n.InsertStmt.WithClause)
		return text + p.insert(n.InsertStmt) + p.onConflict(n.InsertStmt.OnConflictClause) + p.returning(n.InsertStmt.ReturningList)
	case *pg.Node_UpdateStmt:
		update := n.UpdateStmt
		text := p.start(update.Relation, update.FromClause, update.WithClause) + "UPDATE " + p.target(update.Relation, false)
		from := p.clause(3, "FROM", p.from(update.FromClause))
		return text + p.assignments(update.TargetList) + from + p.where(update.WhereClause) + p.returning(update.ReturningList)
	}
	n := tree.GetDeleteStmt()
	text := p.start(n.Relation, n.UsingClause, n.WithClause) + "DELETE FROM " + p.target(n.Relation, false)
	return text + p.clause(3, "USING", p.from(n.UsingClause)) + p.where(n.WhereClause) + p.returning(n.ReturningList)
}

// start names the statement's tables, and prints what comes before its first keyword.
func (p writePrinter) start(target *pg.RangeVar, from []*pg.Node, with *pg.WithClause) string {
	p.nameTarget(target)
	p.nameItems(from)
	text := p.with(with) + " "
	p.indent += queryIndent
	return text
}

func (p writePrinter) where(condition *pg.Node) string {
	return p.clause(2, "WHERE", p.node(condition))
}

// nameTarget makes the table's rows visible: the old one, the new one and EXCLUDED.
func (p writePrinter) nameTarget(n *pg.RangeVar) {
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
}

// target prints the table's name and alias. The alias "set" would be read as a keyword without AS.
func (p writePrinter) target(n *pg.RangeVar, withAS bool) string {
	text := textIf(!n.Inh, "ONLY ") + p.Catalog.RelationName(p.table)
	if n.Alias == nil {
		return text
	}
	return text + textIf(withAS || n.Alias.Aliasname == "set", " AS") + " " + types.QuoteIdent(n.Alias.Aliasname)
}

// column returns the column that had a name when the statement was defined.
func (p writePrinter) column(written string) *catalog.Column {
	return &p.table.Columns[slices.Index(p.written, written)]
}

// width returns how many columns a query has.
func (p writePrinter) width(n *pg.SelectStmt) int {
	for n.Larg != nil {
		n = n.Larg
	}
	if len(n.ValuesLists) > 0 {
		return len(p.expanded(n.ValuesLists[0].GetList().Items))
	}
	var values []*pg.Node
	for _, target := range n.TargetList {
		values = append(values, target.GetResTarget().Val)
	}
	return len(p.expanded(values))
}

// insertedColumns returns the columns that an INSERT lists, or else those that its values fill.
func (p writePrinter) insertedColumns(n *pg.InsertStmt) []*catalog.Column {
	var columns []*catalog.Column
	for _, node := range n.Cols {
		columns = append(columns, p.column(node.GetResTarget().Name))
	}
	if columns != nil {
		return columns
	}
	for _, position := range p.table.LiveColumns()[:p.width(n.SelectStmt.GetSelectStmt())] {
		columns = append(columns, &p.table.Columns[position])
	}
	return columns
}

func (p writePrinter) insert(n *pg.InsertStmt) string {
	text := "INSERT INTO " + p.target(n.Relation, true)
	query := n.SelectStmt.GetSelectStmt()
	if query == nil {
		return text + " DEFAULT VALUES"
	}
	columns := p.insertedColumns(n)
	text += textIf(columns != nil, " "+parenthesized(joinEach(columns, ", ", func(c *catalog.Column) string {
		return types.QuoteIdent(c.Name)
	})))
	text += parser.Overridings[n.Override]
	row := func(list *pg.Node, separator string) string {
		var texts []string
		for i, e := range p.expanded(list.GetList().Items) {
			texts = append(texts, p.assigned(e, columns[i]))
		}
		return parenthesized(strings.Join(texts, separator))
	}
	switch {
	case len(query.ValuesLists) == 0 || query.WithClause != nil || hasOrderOrLimit(query):
		return text + " " + p.query(query, wantedOutputs{unnamed: true})
	case len(query.ValuesLists) == 1:
		return text + p.clause(2, "VALUES", row(query.ValuesLists[0], ", "))
	}
	return text + " VALUES " + joinEach(query.ValuesLists, ", ", func(list *pg.Node) string { return row(list, ",") })
}

// assigned prints a column's new value, which is nil for DEFAULT. A bare literal gets the column's type.
func (p writePrinter) assigned(e *plan.Expr, column *catalog.Column) string {
	if e == nil {
		return "DEFAULT"
	}
	if e.Op != plan.Const || e.Type != types.Unknown {
		return p.listed(e)
	}
	t := p.Catalog.Type(column.Type).Underlying()
	if e.Value.IsNull() {
		return p.Expr(plan.Constant(t, e.Value))
	}
	value, err := t.Parse(p.Env.Style(), e.Value.Str())
	if err != nil { // only the binder can read it, as with the name of an object
		return p.Expr(e)
	}
	return p.Expr(plan.Constant(t, value))
}

func (p writePrinter) onConflict(n *pg.OnConflictClause) string {
	if n == nil {
		return ""
	}
	p.view.level.bare = true
	keys := joinEach(n.Infer.GetIndexElems(), ", ", func(node *pg.Node) string {
		if key := node.GetIndexElem(); key.Expr != nil {
			return parenthesized(p.node(key.Expr))
		}
		return types.QuoteIdent(p.column(node.GetIndexElem().Name).Name)
	})
	text := " ON CONFLICT" + textIf(keys != "", parenthesized(keys)) + p.where(n.Infer.GetWhereClause())
	p.view.level.bare = false
	if n.Action == pg.OnConflictAction_ONCONFLICT_NOTHING {
		return text + " DO NOTHING"
	}
	return text + " DO UPDATE" + p.assignments(n.TargetList) + p.where(n.WhereClause)
}

func (p writePrinter) assignments(list []*pg.Node) string {
	return " SET " + joinEach(list, ", ", func(node *pg.Node) string {
		target := node.GetResTarget()
		column := p.column(target.Name)
		return types.QuoteIdent(column.Name) + " = " + p.assigned(p.trace.Exprs[target.Val], column)
	})
}

func (p writePrinter) returning(list []*pg.Node) string {
	outputs := p.outputs(&pg.SelectStmt{TargetList: list}, wantedOutputs{})
	return prefixed(p.newline(2-queryIndent)+"RETURNING", p.outputList(outputs, true))
}
