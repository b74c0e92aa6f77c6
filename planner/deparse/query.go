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

// queryIndent is how much further in a query's expressions are than its clauses.
const queryIndent = 8

// View prints a view's query under the names that hold now, qualified as the search path needs.
func View(ctx bind.Context, view *catalog.Relation, pretty bool) (string, error) {
	tree, trace, err := bind.TraceView(ctx, view)
	if err != nil {
		return "", err
	}
	p := &Printer{Context: ctx, pretty: pretty, trace: trace, view: newViewState(trace)}
	p.Column = p.columnName
	return breakLines(p.query(tree, result{names: view.ColumnNames(view.LiveColumns())})) + ";", nil
}

// result is what a query's reader expects of its outputs.
type result struct {
	names []string // if they are not the query's own
	types []*types.Type
	// unnamed says that nothing reads the outputs' names.
	unnamed bool
}

// output is an entry of a select list. text is set if value alone cannot print it.
type output struct {
	name, text string
	value      *plan.Expr
}

// nested prints a query inside an expression.
func (p *Printer) nested(n *pg.Node) string {
	return bracketed(p.query(n.GetSelectStmt(), result{unnamed: true}))
}

func (p *Printer) query(n *pg.SelectStmt, want result) string {
	if own := p.trace.Results[n]; own != nil {
		want.types = own
	}
	here := &level{parent: p.view.level}
	p.view.level = here
	defer func(indent int) { p.view.level, p.indent = here.parent, indent }(p.indent)
	p.nameItems(n.FromClause)
	text := p.with(n.WithClause)
	var outputs []output
	switch {
	case n.Larg != nil:
		text += p.setOperation(n, want)
		p.indent += queryIndent
	case len(n.ValuesLists) > 0:
		p.indent += queryIndent
		text += " VALUES " + join(n.ValuesLists, ", ", func(list *pg.Node) string { return p.tuple(list, want) })
	default:
		p.indent += queryIndent
		here.bare = here.parent == nil && len(n.FromClause) == 1 && n.FromClause[0].GetJoinExpr() == nil
		from := p.from(n.FromClause)
		outputs = p.outputs(n, want)
		text += p.selection(n, outputs, from, want.unnamed)
	}
	text += p.clause(2, "ORDER BY", p.sortKeys(n.SortClause, func(key *pg.Node) string { return p.reference(key, outputs, true) }))
	return text + p.limit(n) + p.locking(n.LockingClause)
}

// clause prints a clause on a line of its own, unless it has no body.
func (p *Printer) clause(margin int, keyword, body string) string {
	return prefixed(p.line(margin-queryIndent)+keyword+" ", body)
}

func (p *Printer) with(n *pg.WithClause) string {
	if n == nil {
		return ""
	}
	for _, node := range n.Ctes {
		p.view.level.ctes = append(p.view.level.ctes, node.GetCommonTableExpr().Ctename)
	}
	p.indent += queryIndent
	text := " WITH " + when(n.Recursive, "RECURSIVE ") + join(n.Ctes, ", ", func(node *pg.Node) string {
		cte := node.GetCommonTableExpr()
		return types.QuoteIdent(cte.Ctename) + when(len(cte.Aliascolnames) > 0, nameList(bind.Strings(cte.Aliascolnames))) + " AS " +
			when(cte.Ctematerialized == pg.CTEMaterialize_CTEMaterializeAlways, "MATERIALIZED ") +
			when(cte.Ctematerialized == pg.CTEMaterialize_CTEMaterializeNever, "NOT MATERIALIZED ") +
			bracketed(p.line(0)+p.query(cte.Ctequery.GetSelectStmt(), result{})+p.line(0)) + p.trail(cte)
	})
	p.indent -= queryIndent
	return text + p.line(0)
}

// trail prints the SEARCH and CYCLE clauses of a recursive query.
func (p *Printer) trail(cte *pg.CommonTableExpr) (text string) {
	columns := func(list []*pg.Node) string { return join(bind.Strings(list), ", ", types.QuoteIdent) }
	if n := cte.SearchClause; n != nil {
		text = " SEARCH " + when(n.SearchBreadthFirst, "BREADTH") + when(!n.SearchBreadthFirst, "DEPTH") + " FIRST BY " + columns(n.SearchColList) + " SET " + types.QuoteIdent(n.SearchSeqColumn)
	}
	if n := cte.CycleClause; n != nil {
		marks := " TO " + p.cycleMark(n.CycleMarkValue) + " DEFAULT " + p.cycleMark(n.CycleMarkDefault)
		text += " CYCLE " + columns(n.CycleColList) + " SET " + types.QuoteIdent(n.CycleMarkColumn) + when(marks != " TO true DEFAULT false", marks) + " USING " + types.QuoteIdent(n.CyclePathColumn)
	}
	return text
}

// cycleMark prints a constant with its type before it, since the grammar takes no cast there.
func (p *Printer) cycleMark(n *pg.Node) string {
	text := p.node(n)
	if i := strings.LastIndex(text, "'::"); i >= 0 && n.GetTypeCast() != nil {
		return text[i+len("'::"):] + " " + text[:i+1]
	}
	return text
}

func nameList(names []string) string { return bracketed(join(names, ", ", types.QuoteIdent)) }

func (p *Printer) setOperation(n *pg.SelectStmt, want result) string {
	branch := func(side *pg.SelectStmt, want result, left bool) string {
		switch {
		case side.WithClause != nil || len(side.SortClause)+len(side.LockingClause) > 0 || side.LimitCount != nil || side.LimitOffset != nil:
			return when(!left, p.line(0)) + bracketed(p.query(side, want))
		case side.Larg == nil || left && side.Op == n.Op && side.All == n.All:
			return when(!left, p.line(0)) + p.query(side, want)
		}
		p.indent += queryIndent
		text := p.line(0) + p.query(side, want)
		p.indent -= queryIndent
		return bracketed(text + p.line(0))
	}
	text := branch(n.Larg, want, true)
	if n.Larg.Larg != nil && strings.HasSuffix(text, p.line(0)+")") {
		text += " "
	} else {
		text += p.line(0)
	}
	text += strings.TrimPrefix(n.Op.String(), "SETOP_") + when(n.All, " ALL") + " "
	want.unnamed = true
	return text + branch(n.Rarg, want, false)
}

// typed prints output i, giving a bare literal the type that it came to have.
func (p *Printer) typed(e *plan.Expr, i int, want result) string {
	text := p.Expr(e)
	if e.Type != types.Unknown || e.Op != plan.Const || i >= len(want.types) {
		return text
	}
	return text + "::" + p.Catalog.TypeName(want.types[i], -1)
}

func (p *Printer) tuple(list *pg.Node, want result) string {
	var texts []string
	for i, e := range p.expanded(list.GetList().Items) {
		texts = append(texts, p.typed(e, i, want))
	}
	return bracketed(strings.Join(texts, ","))
}

func (p *Printer) outputs(n *pg.SelectStmt, want result) []output {
	var outputs []output
	for _, node := range n.TargetList {
		target := node.GetResTarget()
		star, isStar := p.trace.Stars[target.Val]
		if !isStar {
			outputs = append(outputs, output{name: cmp.Or(target.Name, bind.OutputName(target.Val)), value: p.trace.Exprs[target.Val]})
		}
		for i, name := range star.Names {
			o := output{name: name, value: star.Values[i]}
			if record := target.Val.GetAIndirection(); record != nil && len(record.Indirection) == 1 {
				o.text = bracketed(p.node(record.Arg)) + "." + types.QuoteIdent(name)
			}
			outputs = append(outputs, o)
		}
	}
	for i := range outputs {
		o := &outputs[i]
		if i < len(want.names) {
			o.name = want.names[i]
		}
		if row := p.wholeRow(o.value); row != "" { // here t.* would stand for the columns
			o.text = row
		} else if o.text == "" {
			o.text = p.typed(o.value, i, want)
		}
	}
	return outputs
}

func (p *Printer) selection(n *pg.SelectStmt, outputs []output, from string, unnamed bool) string {
	reference := func(node *pg.Node) string { return p.reference(node, outputs, true) }
	text := " SELECT" + when(len(n.DistinctClause) > 0, " DISTINCT")
	if len(n.DistinctClause) > 0 && n.DistinctClause[0].GetNode() != nil {
		text += " ON " + bracketed(join(n.DistinctClause, ", ", reference))
	}
	for i, o := range outputs {
		separator := " "
		if i > 0 {
			separator = "," + when(!strings.HasPrefix(o.text, lineBreak), p.line(4-queryIndent))
		}
		needless := o.name == p.plainColumn(o.value) || unnamed && o.name == "?column?"
		text += separator + o.text + when(!needless, " AS "+types.QuoteIdent(o.name))
	}
	groups := join(n.GroupClause, ", ", func(node *pg.Node) string { return p.grouping(node, outputs) })
	windows := join(n.WindowClause, ", ", func(node *pg.Node) string {
		return types.QuoteIdent(node.GetWindowDef().Name) + " AS " + p.window(node.GetWindowDef())
	})
	return text + p.clause(3, "FROM", from) + p.clause(2, "WHERE", p.node(n.WhereClause)) +
		p.clause(2, "GROUP BY"+when(n.GroupDistinct, " DISTINCT"), groups) + p.clause(1, "HAVING", p.node(n.HavingClause)) +
		p.clause(2, "WINDOW", windows)
}

// reference prints a key that may stand for an output. outputsFirst says that
// a bare name would be looked for among the outputs before the inputs.
func (p *Printer) reference(node *pg.Node, outputs []output, outputsFirst bool) string {
	e := p.trace.Exprs[node]
	if i, ok := p.trace.Outputs[node]; ok {
		if outputs == nil || outputs[i].value.Op == plan.Const || outputs[i].value.Op == plan.Row || outputs[i].value.HasSubquery() {
			return strconv.Itoa(i + 1)
		}
		e = outputs[i].value
	}
	name, here := p.plainColumn(e), p.view.level
	if outputsFirst && here.bare && slices.ContainsFunc(outputs, func(o output) bool { return o.name == name && !plan.Equal(o.value, e) }) {
		here.bare = false
		defer func() { here.bare = true }()
	}
	return p.key(e)
}

func (p *Printer) grouping(node *pg.Node, outputs []output) string {
	list := func(nodes []*pg.Node) string {
		return bracketed(join(nodes, ", ", func(node *pg.Node) string { return p.grouping(node, outputs) }))
	}
	if row := node.GetRowExpr(); row != nil && row.RowFormat == pg.CoercionForm_COERCE_IMPLICIT_CAST {
		return list(row.Args)
	}
	set := node.GetGroupingSet()
	if set == nil {
		return p.reference(node, outputs, false)
	}
	return map[pg.GroupingSetKind]string{
		pg.GroupingSetKind_GROUPING_SET_ROLLUP: "ROLLUP", pg.GroupingSetKind_GROUPING_SET_CUBE: "CUBE", pg.GroupingSetKind_GROUPING_SET_SETS: "GROUPING SETS ",
	}[set.Kind] + list(set.Content)
}

func (p *Printer) limit(n *pg.SelectStmt) string {
	text := p.clause(1, "OFFSET", p.node(n.LimitOffset))
	switch {
	case n.LimitOption == pg.LimitOption_LIMIT_OPTION_WITH_TIES:
		return text + p.clause(1, "FETCH FIRST", bracketed(p.node(n.LimitCount))+" ROWS WITH TIES")
	case n.LimitCount.GetAConst().GetIsnull():
		return text + p.clause(1, "LIMIT", "ALL")
	}
	return text + p.clause(1, "LIMIT", p.node(n.LimitCount))
}

func (p *Printer) locking(clauses []*pg.Node) string {
	return join(clauses, "", func(node *pg.Node) string {
		n := node.GetLockingClause()
		tables := join(n.LockedRels, ", ", func(table *pg.Node) string { return p.itemWritten(table.GetRangeVar().Relname) })
		return p.clause(1, "FOR", parser.LockStrengths[n.Strength]+prefixed(" OF ", tables)+
			when(n.WaitPolicy == pg.LockWaitPolicy_LockWaitSkip, " SKIP LOCKED")+when(n.WaitPolicy == pg.LockWaitPolicy_LockWaitError, " NOWAIT"))
	})
}
