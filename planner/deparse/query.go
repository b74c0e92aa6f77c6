package deparse

import (
	"cmp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/types"
)

// PostgreSQL's layout of a query.
const (
	// queryIndent is how much further in a query's expressions are than its clauses.
	queryIndent = 8
	caseIndent  = 4
	// These are the margins of a list's further items, and of JOIN.
	itemMargin = 4
	joinMargin = 5
)

// View prints a view's query under the names that hold now, qualified as the search path needs.
func View(ctx bind.Context, view *catalog.Relation, pretty bool) (string, error) {
	tree, trace, err := bind.TraceView(ctx, view)
	if err != nil {
		return "", err
	}
	p := &Printer{Context: ctx, pretty: pretty, trace: trace, view: newViewState(trace)}
	p.Column = p.columnName
	return breakLines(p.query(tree, wantedOutputs{names: view.ColumnNames(view.LiveColumns())})) + ";", nil
}

// wantedOutputs is what a query's reader expects of its outputs.
type wantedOutputs struct {
	names []string // if they are not the query's own
	types []*types.Type
	// unnamed says that nothing reads the outputs' names.
	unnamed bool
}

// output is an entry of a select list.
type output struct {
	name  string
	value *plan.Expr
	text  string // the value as printed
}

// nestedQuery prints a query inside an expression.
func (p *Printer) nestedQuery(n *pg.Node) string {
	return parenthesized(p.query(n.GetSelectStmt(), wantedOutputs{unnamed: true}))
}

func (p *Printer) query(n *pg.SelectStmt, want wantedOutputs) string {
	if own := p.trace.Results[n]; own != nil {
		want.types = own
	}
	here := &queryLevel{parent: p.view.level}
	p.view.level = here
	indent := p.indent
	defer func() {
		p.view.level = here.parent
		p.indent = indent
	}()
	p.nameItems(n.FromClause)
	text := p.with(n.WithClause)
	var outputs []output
	switch {
	case n.Larg != nil:
		text += p.setOperation(n, want)
		p.indent = max(p.indent, queryIndent)
	case len(n.ValuesLists) > 0:
		p.indent += queryIndent
		text += p.queryStart() + "VALUES " + joinEach(n.ValuesLists, ", ", func(list *pg.Node) string { return p.tuple(list, want) })
	default:
		p.indent += queryIndent
		here.bare = here.parent == nil && len(n.FromClause) == 1 && n.FromClause[0].GetJoinExpr() == nil
		from := p.from(n.FromClause)
		outputs = p.outputs(n, want)
		text += p.plainSelect(n, outputs, from, want.unnamed)
	}
	order := p.sortKeys(n.SortClause, func(key *pg.Node) string { return p.reference(key, outputs, outputsFirst) })
	text += p.clause(2, "ORDER BY", order)
	return text + p.limit(n) + p.locking(n.LockingClause)
}

// clause prints a clause on a line of its own, unless it has no body. margin is how far PostgreSQL indents that keyword.
func (p *Printer) clause(margin int, keyword, body string) string {
	return prefixed(p.newline(margin-queryIndent)+keyword+" ", body)
}

func nameList(names []string) string { return parenthesized(joinEach(names, ", ", types.QuoteIdent)) }

func (p *Printer) setOperation(n *pg.SelectStmt, want wantedOutputs) string {
	text := p.setOperand(n, n.Larg, want, onLeft)
	if n.Larg.Larg != nil && strings.HasSuffix(text, p.newline(0)+")") {
		text += " "
	} else {
		text += p.newline(0)
	}
	text += strings.TrimPrefix(n.Op.String(), "SETOP_") + textIf(n.All, " ALL") + " "
	want.unnamed = true // the left side names the outputs
	return text + p.setOperand(n, n.Rarg, want, onRight)
}

func hasOrderOrLimit(n *pg.SelectStmt) bool {
	return len(n.SortClause) > 0 || n.LimitCount != nil || n.LimitOffset != nil
}

// setOperand prints one side of a set operation, in parentheses if it would otherwise be read differently.
func (p *Printer) setOperand(parent, n *pg.SelectStmt, want wantedOutputs, side operandSide) string {
	start := textIf(side == onRight, p.newline(0))
	if n.WithClause != nil || len(n.LockingClause) > 0 || hasOrderOrLimit(n) {
		return start + parenthesized(p.query(n, want))
	}
	continuesChain := side == onLeft && n.Op == parent.Op && n.All == parent.All
	if n.Larg == nil || continuesChain {
		return start + p.query(n, want)
	}
	p.indent += queryIndent
	text := p.newline(0) + p.query(n, want)
	p.indent -= queryIndent
	return parenthesized(text + p.newline(0))
}

// listed prints an entry of a select list or a row, where t.* without a cast would stand for t's columns.
func (p *Printer) listed(e *plan.Expr) string {
	if p.trace != nil && p.wholeRow(e) != "" {
		return p.Expr(e) + "::" + p.Catalog.TypeName(e.Type, -1)
	}
	return p.Expr(e)
}

// typedOutput prints output i, giving a bare literal the type that it came to have.
func (p *Printer) typedOutput(e *plan.Expr, i int, want wantedOutputs) string {
	text := p.listed(e)
	if e.Type != types.Unknown || e.Op != plan.Const || i >= len(want.types) {
		return text
	}
	return text + "::" + p.Catalog.TypeName(want.types[i], -1)
}

// tuple prints one row of VALUES.
func (p *Printer) tuple(list *pg.Node, want wantedOutputs) string {
	var texts []string
	for i, e := range p.expanded(list.GetList().Items) {
		if e == nil {
			texts = append(texts, "DEFAULT")
			continue
		}
		texts = append(texts, p.typedOutput(e, i, want))
	}
	return parenthesized(strings.Join(texts, ","))
}

// outputs returns a select list, with each * expanded.
func (p *Printer) outputs(n *pg.SelectStmt, want wantedOutputs) []output {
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
				o.text = p.selectedField(p.trace.Exprs[record.Arg], o.value, name)
			}
			outputs = append(outputs, o)
		}
	}
	for i := range outputs {
		o := &outputs[i]
		if i < len(want.names) {
			o.name = want.names[i]
		}
		if o.text == "" {
			o.text = p.typedOutput(o.value, i, want)
		}
	}
	return outputs
}

// outputList prints a select list after its keyword.
func (p *Printer) outputList(outputs []output, unnamed bool) string {
	text := ""
	for i, o := range outputs {
		separator := " "
		if i > 0 {
			separator = "," + textIf(!strings.HasPrefix(o.text, lineBreak), p.newline(itemMargin-queryIndent))
		}
		needless := o.name == p.plainColumn(o.value) || unnamed && o.name == "?column?"
		text += separator + o.text + textIf(!needless, " AS "+types.QuoteIdent(o.name))
	}
	return text
}

// plainSelect prints a plain SELECT up to its WINDOW clause. from is its FROM list, already printed.
func (p *Printer) plainSelect(n *pg.SelectStmt, outputs []output, from string, unnamed bool) string {
	reference := func(node *pg.Node) string { return p.reference(node, outputs, outputsFirst) }
	text := p.queryStart() + "SELECT" + textIf(len(n.DistinctClause) > 0, " DISTINCT")
	if len(n.DistinctClause) > 0 && n.DistinctClause[0].GetNode() != nil {
		text += " ON " + parenthesized(joinEach(n.DistinctClause, ", ", reference))
	}
	text += p.outputList(outputs, unnamed)
	groups := joinEach(n.GroupClause, ", ", func(node *pg.Node) string { return p.grouping(node, outputs) })
	windows := joinEach(n.WindowClause, ", ", func(node *pg.Node) string {
		return types.QuoteIdent(node.GetWindowDef().Name) + " AS " + p.window(node.GetWindowDef())
	})
	text += p.clause(3, "FROM", from)
	text += p.clause(2, "WHERE", p.node(n.WhereClause))
	text += p.clause(2, "GROUP BY"+textIf(n.GroupDistinct, " DISTINCT"), groups)
	text += p.clause(1, "HAVING", p.node(n.HavingClause))
	return text + p.clause(2, "WINDOW", windows)
}

func (p *Printer) limit(n *pg.SelectStmt) string {
	text := p.clause(1, "OFFSET", p.node(n.LimitOffset))
	switch {
	case n.LimitOption == pg.LimitOption_LIMIT_OPTION_WITH_TIES:
		return text + p.clause(1, "FETCH FIRST", parenthesized(p.node(n.LimitCount))+" ROWS WITH TIES")
	case n.LimitCount.GetAConst().GetIsnull():
		return text + p.clause(1, "LIMIT", "ALL")
	}
	return text + p.clause(1, "LIMIT", p.node(n.LimitCount))
}

func (p *Printer) locking(clauses []*pg.Node) string {
	return joinEach(clauses, "", func(node *pg.Node) string {
		n := node.GetLockingClause()
		tables := joinEach(n.LockedRels, ", ", func(table *pg.Node) string { return p.itemWritten(table.GetRangeVar().Relname) })
		text := parser.LockStrengths[n.Strength] + prefixed(" OF ", tables)
		switch n.WaitPolicy {
		case pg.LockWaitPolicy_LockWaitSkip:
			text += " SKIP LOCKED"
		case pg.LockWaitPolicy_LockWaitError:
			text += " NOWAIT"
		}
		return p.clause(1, "FOR", text)
	})
}
