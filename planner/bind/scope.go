package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// allow is the set of special calls that a clause may contain.
type allow uint8

const (
	allowAggregates allow = 1 << iota
	allowWindows
	allowSets
	allowSubqueries
	allowAll = allowAggregates | allowWindows | allowSets | allowSubqueries
)

// clause is the part of a statement being bound.
type clause struct {
	name    string // as in "not allowed in WHERE"
	allowed allow
}

// scope is one query level.
type scope struct {
	parent *scope
	clause clause
	// items is the FROM list as far as the clause can see it. unreachable
	// holds what it cannot, to explain a reference to one.
	items, unreachable []*item
	ctes               []*cte

	aggregates []plan.AggregateCall
	groupings  []groupingCall
	windows    []*window
	windowDefs []*pg.WindowDef
	sets       []plan.SetCall
	// located remembers where the calls behind these columns were written.
	located     map[plan.Col]int32
	mergeAction plan.Col
	// nonMonotonic names the set operation being bound, if more input can give it fewer rows.
	nonMonotonic string
}

// item is an entry of a FROM list.
type item struct {
	name     string
	relation *catalog.Relation
	columns  []column
	// unstarred columns can be named, but * leaves them out.
	unstarred []column
	// A join hides the columns of its sides behind its own.
	hideColumns bool
	table       *plan.Table
	// scans lists the tables that FOR UPDATE would lock. unlockable says why it cannot.
	scans      []*plan.Scan
	unlockable string
	nullable   bool
	// marker is NULL in the rows where an outer join lacks the item's.
	marker plan.Col
	// scalar marks a function in FROM whose name stands for its one value.
	scalar bool
	// using names the columns that a join merges.
	using []string
}

type column struct {
	name string
	col  plan.Col
	// use is the relation's column behind it, if any.
	use catalog.Use
}

// enter starts a clause, and returns a function that ends it.
func (s *scope) enter(name string, allowed allow) func() {
	previous := s.clause
	s.clause = clause{name, allowed}
	return func() { s.clause = previous }
}

func (s *scope) locate(col plan.Col, location int32) {
	if s.located == nil {
		s.located = map[plan.Col]int32{}
	}
	s.located[col] = location
}

// read returns an expression for a column found at level s.
func (b *binder) read(s *scope, c column, location int32) *plan.Expr {
	b.owner[c.col] = s
	b.use(c.use)
	b.needRead(c.use)
	e := b.columns.Ref(c.col)
	e.Location = location
	return e
}

func (it *item) find(name string, location int32) (found column, ok bool) {
	for _, c := range it.columns {
		if c.name == name {
			if ok {
				fail(location, pgerr.AmbiguousColumn, `column reference "%s" is ambiguous`, name)
			}
			found, ok = c, true
		}
	}
	if i := slices.IndexFunc(it.unstarred, func(c column) bool { return c.name == name }); i >= 0 && !ok {
		return it.unstarred[i], true
	}
	return found, ok
}

// findColumn looks for an unqualified name at this level alone.
func (s *scope) findColumn(name string, location int32) (found column, ok bool) {
	for _, it := range s.items {
		if it.hideColumns {
			continue
		}
		if c, has := it.find(name, location); has {
			if ok {
				fail(location, pgerr.AmbiguousColumn, `column reference "%s" is ambiguous`, name)
			}
			found, ok = c, true
		}
	}
	return found, ok
}

// findItem looks for a table's name or alias at this level and those around it.
func (b *binder) findItem(s *scope, schema, name string, location int32) (*scope, *item) {
	for level := s; level != nil; level = level.parent {
		var found *item
		for _, it := range level.items {
			if it.name != name || schema != "" && (it.relation == nil || b.frozen == nil && it.relation.Parent != b.Catalog.FindSchema(schema)) {
				continue
			}
			if found != nil {
				fail(location, pgerr.AmbiguousAlias, `table reference "%s" is ambiguous`, name)
			}
			found = it
		}
		if found != nil {
			return level, found
		}
	}
	return nil, nil
}

func (b *binder) mustFindItem(s *scope, qualifier []string, location int32) (*scope, *item) {
	schema, name, err := Qualify(b.Catalog, qualifier)
	check(location, err)
	if level, it := b.findItem(s, schema, name, location); it != nil {
		return level, it
	}
	invalid := pgerr.New(pgerr.UndefinedTable, `invalid reference to FROM-clause entry for table "%s"`, name).At(location)
	for level := s; level != nil; level = level.parent {
		for _, it := range slices.Concat(level.items, level.unreachable) {
			if it.name == name {
				pgerr.Raise(invalid.WithDetail(`There is an entry for table "%s", but it cannot be referenced from this part of the query.`, name))
			}
			if it.relation != nil && it.relation.Name == name {
				pgerr.Raise(invalid.WithHint(`Perhaps you meant to reference the table alias "%s".`, it.name))
			}
		}
	}
	fail(location, pgerr.UndefinedTable, `missing FROM-clause entry for table "%s"`, name)
	return nil, nil
}

func (b *binder) columnRef(s *scope, n *pg.ColumnRef) *plan.Expr {
	parts := Strings(n.Fields)
	qualifier, name := parts[:len(parts)-1], parts[len(parts)-1]
	if s.clause.name == defaultClause {
		fail(n.Location, pgerr.FeatureNotSupported, "cannot use column reference in DEFAULT expression")
	}
	if len(qualifier) > 0 {
		level, it := b.mustFindItem(s, qualifier, n.Location)
		if endsInStar(n.Fields) {
			return b.wholeRow(level, it, n.Location)
		}
		if c, ok := it.find(name, n.Location); ok {
			return b.read(level, c, n.Location)
		}
		if e := b.systemColumn(level, it, name, n.Location); e != nil {
			return e
		}
		if len(b.Catalog.Registry.Overloads(name)) > 0 {
			if e := b.fieldOrCall(b.wholeRow(level, it, n.Location), name); e != nil {
				return e
			}
		}
		fail(n.Location, pgerr.UndefinedColumn, "column %s.%s does not exist", it.name, name)
	}
	for level := s; level != nil; level = level.parent {
		if c, ok := level.findColumn(name, n.Location); ok {
			return b.read(level, c, n.Location)
		}
	}
	if level, it := b.findItem(s, "", name, n.Location); it != nil {
		if it.scalar {
			return b.read(level, it.columns[0], n.Location)
		}
		return b.wholeRow(level, it, n.Location)
	}
	for _, it := range s.items {
		if e := b.systemColumn(s, it, name, n.Location); e != nil {
			return e
		}
	}
	fail(n.Location, pgerr.UndefinedColumn, `column "%s" does not exist`, name)
	return nil
}

// IsSystemColumn reports whether PostgreSQL reserves the column name.
func IsSystemColumn(name string) bool {
	return slices.Contains([]string{"tableoid", "ctid", "xmin", "xmax", "cmin", "cmax"}, name)
}

func (b *binder) systemColumn(level *scope, it *item, name string, location int32) *plan.Expr {
	if it.table == nil || !IsSystemColumn(name) {
		return nil
	}
	if name != "tableoid" {
		unsupported(location, `system column "%s"`, name)
	}
	return b.unlessMissing(level, it, plan.Constant(types.OID, types.NewInt(int64(it.table.OID))))
}

func endsInStar(fields []*pg.Node) bool { return fields[len(fields)-1].GetAStar() != nil }

func (b *binder) wholeRow(level *scope, it *item, location int32) *plan.Expr {
	var names []string
	var values []*plan.Expr
	for _, c := range it.columns {
		names, values = append(names, c.name), append(values, b.read(level, c, location))
	}
	// An outer join's missing row is NULL, not a row of NULLs.
	row := b.unlessMissing(level, it, at(location, rowOf(names, values)))
	if it.relation != nil {
		return b.ofRelation(row)
	}
	return row
}

// unlessMissing makes e NULL where an outer join has no row of the item.
func (b *binder) unlessMissing(level *scope, it *item, e *plan.Expr) *plan.Expr {
	if it.marker == 0 {
		return e
	}
	marker := it.marker
	if it.table != nil && it.table.Store != 0 {
		marker = it.table.Ref
	} else {
		b.statement.Markers = b.statement.Markers.With(marker)
	}
	present := plan.New(plan.IsNotNull, types.Bool, b.read(level, column{col: marker}, e.Location))
	choice := plan.New(plan.Case, e.Type, present, e, plan.Constant(e.Type, types.Null))
	choice.Fields = e.Fields
	return choice
}

func rowOf(names []string, values []*plan.Expr) *plan.Expr {
	row := plan.New(plan.Row, types.RecordType, values...)
	for i, v := range values {
		row.Fields = append(row.Fields, types.Field{Name: names[i], Type: v.Type, Collation: v.Collation().Implicit()})
	}
	return row
}

func (b *binder) untracedStar(s *scope, node *pg.Node) (names []string, values []*plan.Expr, ok bool) {
	add := func(level *scope, it *item, location int32) {
		for _, c := range it.columns {
			names, values = append(names, c.name), append(values, b.read(level, c, location))
		}
	}
	if n := node.GetAIndirection(); n != nil && endsInStar(n.Indirection) {
		record := b.indirection(s, b.expr(s, n.Arg), n.Indirection[:len(n.Indirection)-1])
		if record.Type != types.RecordType {
			fail(record.Location, pgerr.WrongObjectType, "type %s is not composite", record.Type)
		}
		for i, f := range record.Fields {
			names, values = append(names, f.Name), append(values, fieldOf(record, i))
		}
		return names, values, true
	}
	n := node.GetColumnRef()
	switch {
	case n == nil || !endsInStar(n.Fields):
		return nil, nil, false
	case len(n.Fields) > 1:
		level, it := b.mustFindItem(s, Strings(n.Fields[:len(n.Fields)-1]), n.Location)
		add(level, it, n.Location)
	case len(s.items) == 0:
		fail(n.Location, pgerr.SyntaxError, "SELECT * with no tables specified is not valid")
	default:
		for _, it := range s.items {
			if !it.hideColumns {
				add(s, it, n.Location)
			}
		}
	}
	return names, values, true
}
