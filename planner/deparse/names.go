package deparse

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/types"
)

// viewState holds the names that a view's tables and columns are printed under. They may have been renamed
// since the view was defined, and columns may have been added, so some need aliases to keep the query's meaning.
type viewState struct {
	level *queryLevel
	items map[*pg.Node]*fromEntry
	// fixed holds the column names that a join finds columns by, through USING.
	// A column that had such a name must be printed under it, and no other column may be.
	fixed map[string]bool
}

// queryLevel holds the names of one query level.
type queryLevel struct {
	parent *queryLevel
	// named holds every entry of FROM, and visible those that expressions can now refer to.
	named, visible []*fromEntry
	ctes           []string
	// bare says that columns need no qualifier.
	bare bool
}

// fromEntry is an entry of FROM with the names to print. Its own is unlike any other in its query and those around it.
type fromEntry struct {
	bind.FromItem
	name    string
	columns map[plan.Col]string
	aliases []string // for every column, or nil if they keep their own names
	// present lists the columns that it would have if the printed query were bound now, under their printed names.
	// One that its table has gained since the definition has no Col.
	present []bind.FromColumn
}

func newViewState(trace *bind.Trace) *viewState {
	v := &viewState{items: map[*pg.Node]*fromEntry{}, fixed: map[string]bool{}}
	for _, it := range trace.Items {
		for _, name := range it.Using {
			v.fixed[name] = true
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
func (l *queryLevel) find(among func(*queryLevel) []*fromEntry, match func(*fromEntry) bool) *fromEntry {
	for ; l != nil; l = l.parent {
		if i := slices.IndexFunc(among(l), match); i >= 0 {
			return among(l)[i]
		}
	}
	return nil
}

func named(l *queryLevel) []*fromEntry { return l.named }

func visible(l *queryLevel) []*fromEntry { return l.visible }

// aliasOf returns the alias of an entry of FROM, or nil.
func aliasOf(node *pg.Node) *pg.Alias {
	return cmp.Or(
		node.GetRangeVar().GetAlias(), node.GetRangeSubselect().GetAlias(),
		node.GetRangeFunction().GetAlias(), node.GetJoinExpr().GetAlias(), node.GetJsonTable().GetAlias(),
	)
}

// nameItems chooses the names of a FROM list's entries and of their columns.
func (p *Printer) nameItems(nodes []*pg.Node) {
	here := p.view.level
	for _, node := range nodes {
		it := &fromEntry{FromItem: p.trace.Items[node], columns: map[plan.Col]string{}}
		p.view.items[node] = it
		join := node.GetJoinExpr()
		alias := aliasOf(node)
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
				return here.find(named, func(other *fromEntry) bool { return other.name == name }) != nil
			})
		}
		here.named = append(here.named, it)
		aliased := len(alias.GetColnames())
		switch {
		case it.Relation != nil:
			p.nameRelationColumns(it, aliased)
		case join != nil && alias == nil: // its sides name all columns but the merged ones
			for _, c := range it.Columns[:len(it.Using)] {
				it.columns[c.Col] = c.Name
			}
			it.present = p.joinedColumns(it, join)
		case join != nil:
			it.nameJoinColumns(p.joinedColumns(it, join), aliased > 0)
		default:
			it.nameColumns(aliased > 0 || node.GetRangeFunction() != nil)
		}
	}
}

// nameColumns makes an entry's column names distinct. The entry gets a list of aliases if listed is set or a name had to change.
func (it *fromEntry) nameColumns(listed bool) {
	var names []string
	for _, c := range it.Columns {
		name := unique(c.Name, func(name string) bool { return slices.Contains(names, name) })
		names = append(names, name)
		it.columns[c.Col] = name
		it.present = append(it.present, bind.FromColumn{Name: name, Col: c.Col})
		listed = listed || name != c.Name
	}
	if listed {
		it.aliases = names
	}
}

// joinedColumns returns the present columns of a join, under the names that its sides give them.
func (p *Printer) joinedColumns(it *fromEntry, join *pg.JoinExpr) (columns []bind.FromColumn) {
	for i, name := range it.Using {
		columns = append(columns, bind.FromColumn{Name: name, Col: it.Columns[i].Col})
	}
	for _, c := range slices.Concat(p.view.items[join.Larg].present, p.view.items[join.Rarg].present) {
		if !slices.Contains(it.Using, c.Name) {
			columns = append(columns, c)
		}
	}
	return columns
}

// nameJoinColumns is nameColumns for a join with an alias. Its list of aliases covers the columns that its tables have gained.
func (it *fromEntry) nameJoinColumns(joined []bind.FromColumn, listed bool) {
	it.nameColumns(false)
	taken := slices.Collect(maps.Values(it.columns))
	it.present = nil
	it.aliases = nil
	for _, c := range joined {
		name := it.columns[c.Col]
		if name == "" {
			name = unique(c.Name, func(name string) bool { return slices.Contains(taken, name) })
			taken = append(taken, name)
		}
		it.present = append(it.present, bind.FromColumn{Name: name, Col: c.Col})
		it.aliases = append(it.aliases, name)
		listed = listed || name != c.Name
	}
	if !listed {
		it.aliases = nil
	}
}

// nameRelationColumns uses the columns' present names where it can. The first
// few were given aliases in the definition.
func (p *Printer) nameRelationColumns(it *fromEntry, aliased int) {
	r, fixed := it.Relation, p.view.fixed
	names := make([]string, len(r.Columns))
	taken := map[string]bool{}
	for i, c := range it.Columns {
		if i < aliased || fixed[c.Name] {
			names[c.Attnum-1] = c.Name
			taken[c.Name] = true
		}
	}
	cols := make([]plan.Col, len(r.Columns))
	for _, c := range it.Columns {
		cols[c.Attnum-1] = c.Col
	}
	var live []string
	for _, i := range r.LiveColumns() {
		if names[i] == "" {
			names[i] = unique(r.Columns[i].Name, func(name string) bool { return taken[name] || fixed[name] })
			taken[names[i]] = true
		}
		live = append(live, names[i])
		it.present = append(it.present, bind.FromColumn{Name: names[i], Col: cols[i]})
	}
	for _, c := range it.Columns {
		it.columns[c.Col] = names[c.Attnum-1]
	}
	if !slices.Equal(live, r.ColumnNames(r.LiveColumns())) {
		it.aliases = live
	}
}

// itemWith returns the visible entry that has a column, or nil.
func (p *Printer) itemWith(col plan.Col) *fromEntry {
	return p.view.level.find(visible, func(it *fromEntry) bool { return it.columns[col] != "" })
}

// columnName prints a column of a view's query, qualified where that is needed.
func (p *Printer) columnName(col plan.Col) string {
	it := p.itemWith(col)
	if it == nil { // an output of VALUES, in its ORDER BY
		return types.QuoteIdent(p.trace.Columns.Info[col].Name)
	}
	return textIf(it.name != "" && !p.view.level.bare, types.QuoteIdent(it.name)+".") + types.QuoteIdent(it.columns[col])
}

// plainColumn returns the name of the column that e is, or "".
func (p *Printer) plainColumn(e *plan.Expr) string {
	if e.Op != plan.Column {
		return ""
	}
	written := p.trace.Written[e]
	if written == nil || written.GetColumnRef() != nil || written.GetAIndirection() != nil && p.Expr(e) == p.Column(e.Col) {
		if it := p.itemWith(e.Col); it != nil {
			return it.columns[e.Col]
		}
	}
	return ""
}

// wholeRow returns the name of the item whose whole row e is, or "".
func (p *Printer) wholeRow(e *plan.Expr) string {
	ref := p.trace.Written[e].GetColumnRef()
	if p.inTrigger && ref != nil && e.Op == plan.Row {
		return lastName(ref.Fields[:1])
	}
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
	if it := p.view.level.find(visible, func(it *fromEntry) bool { return it.Name == name }); it != nil {
		name = it.name
	}
	return types.QuoteIdent(name)
}

func (p *Printer) systemColumn(ref *pg.ColumnRef) string {
	if qualifier := ref.Fields[:len(ref.Fields)-1]; p.view != nil && len(qualifier) > 0 {
		return p.itemWritten(lastName(qualifier)) + "." + lastName(ref.Fields)
	}
	return lastName(ref.Fields)
}
