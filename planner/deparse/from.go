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

// viewState holds the names that a view's tables and columns are printed under.
type viewState struct {
	level *level
	items map[*pg.Node]*item
	// fixed holds the column names that a join finds columns by. No column may
	// lose or gain one, whatever was renamed or added since.
	fixed map[string]bool
}

// level is one query's part of the names.
type level struct {
	parent *level
	// named holds every item of FROM, and visible those that expressions can now refer to.
	named, visible []*item
	ctes           []string
	// bare says that columns need no qualifier.
	bare bool
}

// item is an entry of FROM. Its name is unlike any in its own query or those around it.
type item struct {
	bind.FromItem
	name    string
	columns map[plan.Col]string
	aliases []string // for every column, or nil if they keep their own names
}

func newViewState(trace *bind.Trace) *viewState {
	v := &viewState{items: map[*pg.Node]*item{}, fixed: map[string]bool{}}
	for node, it := range trace.Items {
		for i, c := range it.Columns {
			if i < len(it.Using) || node.GetJoinExpr().GetAlias() != nil {
				v.fixed[c.Name] = true
			}
		}
	}
	return v
}

// unique returns name, with a number added if it is taken.
func unique(name string, taken func(string) bool) string {
	candidate := name
	for n := 1; taken(candidate); n++ {
		suffix := "_" + strconv.Itoa(n)
		candidate = strings.ToValidUTF8(name[:min(len(name), types.MaxNameLength-len(suffix))], "") + suffix
	}
	return candidate
}

// find returns the innermost item that matches, or nil.
func (l *level) find(among func(*level) []*item, match func(*item) bool) *item {
	for ; l != nil; l = l.parent {
		if i := slices.IndexFunc(among(l), match); i >= 0 {
			return among(l)[i]
		}
	}
	return nil
}

func named(l *level) []*item   { return l.named }
func visible(l *level) []*item { return l.visible }

func aliasOf(node *pg.Node) *pg.Alias {
	return cmp.Or(node.GetRangeVar().GetAlias(), node.GetRangeSubselect().GetAlias(), node.GetRangeFunction().GetAlias(), node.GetJoinExpr().GetAlias())
}

func (p *Printer) nameItems(nodes []*pg.Node) {
	here := p.view.level
	for _, node := range nodes {
		it := &item{FromItem: p.trace.Items[node], columns: map[plan.Col]string{}}
		p.view.items[node] = it
		join, alias := node.GetJoinExpr(), aliasOf(node)
		if join != nil {
			p.nameItems([]*pg.Node{join.Larg, join.Rarg})
		}
		switch {
		case alias == nil && it.Relation != nil:
			it.name = it.Relation.Name
		case alias == nil && join != nil:
			it.name = join.JoinUsingAlias.GetAliasname()
		default:
			it.name = cmp.Or(it.Name, "unnamed_subquery")
		}
		if it.name != "" {
			it.name = unique(it.name, func(name string) bool {
				return here.find(named, func(other *item) bool { return other.name == name }) != nil
			})
		}
		here.named = append(here.named, it)
		if written := len(alias.GetColnames()); it.Relation != nil {
			p.nameRelationColumns(it, written)
		} else if join != nil && alias == nil {
			for _, c := range it.Columns[:len(it.Using)] {
				it.columns[c.Col] = c.Name
			}
		} else {
			it.nameColumns(written > 0 || node.GetRangeFunction() != nil)
		}
	}
}

func (it *item) nameColumns(listed bool) {
	var names []string
	for _, c := range it.Columns {
		name := unique(c.Name, func(name string) bool { return slices.Contains(names, name) })
		names, it.columns[c.Col], listed = append(names, name), name, listed || name != c.Name
	}
	if listed {
		it.aliases = names
	}
}

// nameRelationColumns uses the columns' present names where it can. The first
// few were given aliases in the definition.
func (p *Printer) nameRelationColumns(it *item, aliased int) {
	r, fixed := it.Relation, p.view.fixed
	names, taken := make([]string, len(r.Columns)), map[string]bool{}
	for i, c := range it.Columns {
		if i < aliased || fixed[c.Name] {
			names[c.Attnum-1], taken[c.Name] = c.Name, true
		}
	}
	var live []string
	for _, i := range r.LiveColumns() {
		if names[i] == "" {
			names[i] = unique(r.Columns[i].Name, func(name string) bool { return taken[name] || fixed[name] })
			taken[names[i]] = true
		}
		live = append(live, names[i])
	}
	for _, c := range it.Columns {
		it.columns[c.Col] = names[c.Attnum-1]
	}
	if !slices.Equal(live, r.ColumnNames(r.LiveColumns())) {
		it.aliases = live
	}
}

func (p *Printer) itemWith(col plan.Col) *item {
	return p.view.level.find(visible, func(it *item) bool { return it.columns[col] != "" })
}

func (p *Printer) columnName(col plan.Col) string {
	it := p.itemWith(col)
	if it == nil { // an output of VALUES, in its ORDER BY
		return types.QuoteIdent(p.trace.Columns.Info[col].Name)
	}
	return when(it.name != "" && !p.view.level.bare, types.QuoteIdent(it.name)+".") + types.QuoteIdent(it.columns[col])
}

// plainColumn returns the name of the column that e is, or "".
func (p *Printer) plainColumn(e *plan.Expr) string {
	if written := p.trace.Written[e]; e.Op == plan.Column && (written == nil || written.GetColumnRef() != nil) {
		if it := p.itemWith(e.Col); it != nil {
			return it.columns[e.Col]
		}
	}
	return ""
}

// wholeRow returns the name of the item whose whole row e is, or "".
func (p *Printer) wholeRow(e *plan.Expr) string {
	ref := p.trace.Written[e].GetColumnRef()
	if ref == nil || p.view == nil || e.Op != plan.Row && e.Op != plan.Case {
		return ""
	}
	fields := ref.Fields
	if fields[len(fields)-1].GetAStar() != nil {
		fields = fields[:len(fields)-1]
	}
	return p.itemWritten(lastName(fields))
}

// itemWritten returns the present name of the item that the definition calls name.
func (p *Printer) itemWritten(name string) string {
	if it := p.view.level.find(visible, func(it *item) bool { return it.Name == name }); it != nil {
		name = it.name
	}
	return types.QuoteIdent(name)
}

func (p *Printer) tableOID(ref *pg.ColumnRef) string {
	if qualifier := ref.Fields[:len(ref.Fields)-1]; p.view != nil && len(qualifier) > 0 {
		return p.itemWritten(lastName(qualifier)) + ".tableoid"
	}
	return "tableoid"
}

func (p *Printer) from(nodes []*pg.Node) string {
	return join(nodes, ","+p.line(4-queryIndent), p.fromItem)
}

// fromItem prints an entry of FROM and makes it visible.
func (p *Printer) fromItem(node *pg.Node) string {
	it, here := p.view.items[node], p.view.level
	before, ownName := len(here.visible), ""
	var text string
	switch n := node.Node.(type) {
	case *pg.Node_RangeVar:
		text, ownName = types.QuoteIdent(n.RangeVar.Relname), n.RangeVar.Relname
		if it.Relation != nil {
			text, ownName = p.relationName(it), it.Relation.Name
		}
	case *pg.Node_RangeSubselect:
		text = when(n.RangeSubselect.Lateral, "LATERAL ") + bracketed(p.query(n.RangeSubselect.Subquery.GetSelectStmt(), result{}))
	case *pg.Node_RangeFunction:
		text = p.functions(n.RangeFunction, it.Calls)
	case *pg.Node_JoinExpr:
		text = p.join(n.JoinExpr, it)
		if n.JoinExpr.Alias == nil {
			here.visible = append(here.visible, it)
			return p.enclose(text, test)
		}
		text, here.visible = bracketed(text), here.visible[:before]
	}
	here.visible = append(here.visible, it)
	if len(node.GetRangeFunction().GetColdeflist()) > 0 {
		return text + " " + types.QuoteIdent(it.name) + p.definitions(it.Calls[0])
	}
	if it.name == ownName && it.aliases == nil && aliasOf(node) == nil {
		return text
	}
	return text + " " + types.QuoteIdent(it.name) + when(it.aliases != nil, nameList(it.aliases))
}

// definitions prints the column definition list of a function that gives records.
func (p *Printer) definitions(call *plan.Expr) string {
	return bracketed(join(call.Fields, ", ", func(f types.Field) string {
		return types.QuoteIdent(f.Name) + " " + p.Catalog.TypeName(f.Type, f.Modifier())
	}))
}

func (p *Printer) relationName(it *item) string {
	for l := p.view.level; l != nil; l = l.parent {
		if slices.Contains(l.ctes, it.Relation.Name) {
			return p.Catalog.Qualified(it.Relation.Parent, it.Relation.Name)
		}
	}
	return p.Catalog.RelationName(it.Relation)
}

func (p *Printer) functions(n *pg.RangeFunction, calls []*plan.Expr) string {
	var text string
	defines := func(entry *pg.Node) bool { return len(entry.GetList().Items[1].GetList().GetItems()) > 0 }
	switch {
	case slices.ContainsFunc(n.Functions, defines) && len(calls) == len(n.Functions):
		text = "ROWS FROM" + bracketed(join(calls, ", ", func(e *plan.Expr) string {
			return p.function(e) + when(defines(n.Functions[slices.Index(calls, e)]), " AS "+p.definitions(e))
		}))
	case len(calls) == 1:
		text = p.function(calls[0])
	case !slices.ContainsFunc(calls, func(e *plan.Expr) bool { return e.Func == nil || e.Func.Name != "unnest" }):
		text = "UNNEST" + bracketed(join(calls, ", ", func(e *plan.Expr) string { return p.Expr(e.Args[0]) }))
	default:
		text = "ROWS FROM" + bracketed(join(calls, ", ", p.function))
	}
	readsSibling := slices.ContainsFunc(plan.ColsOf(calls...).List(), func(col plan.Col) bool {
		return slices.Contains(p.view.level.visible, p.itemWith(col))
	})
	return when(n.Lateral || readsSibling, "LATERAL ") + text + when(n.Ordinality, " WITH ORDINALITY")
}

// function prints an expression of FROM, where it must look like a call.
func (p *Printer) function(e *plan.Expr) string {
	if e.Op != plan.Call && e.Op != plan.Coalesce || e.Syntax == plan.AsExplicitCast {
		return "CAST(" + p.Expr(e) + " AS " + p.Catalog.TypeName(e.Type, e.Typmod) + ")"
	}
	return p.Expr(e)
}

var joinKinds = map[pg.JoinType]string{pg.JoinType_JOIN_LEFT: "LEFT ", pg.JoinType_JOIN_RIGHT: "RIGHT ", pg.JoinType_JOIN_FULL: "FULL "}

func (p *Printer) join(n *pg.JoinExpr, it *item) string {
	left, right := p.fromItem(n.Larg), p.fromItem(n.Rarg)
	if inner := n.Rarg.GetJoinExpr(); p.pretty && inner != nil && inner.Alias == nil {
		right = bracketed(right)
	}
	kind, condition := joinKinds[n.Jointype], ""
	switch {
	case len(it.Using) > 0:
		condition = " USING " + nameList(it.Using) + when(n.JoinUsingAlias != nil && n.Alias == nil, " AS "+types.QuoteIdent(it.name))
	case n.Quals != nil:
		condition = " ON " + p.enclose(p.node(n.Quals), test)
	case kind == "":
		kind = "CROSS "
	default:
		condition = " ON TRUE"
	}
	return left + p.line(5-queryIndent) + kind + "JOIN " + right + condition
}
