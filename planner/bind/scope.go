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
	allowSets // set-returning functions
	allowSubqueries

	allowNone allow = 0
	allowAll        = allowAggregates | allowWindows | allowSets | allowSubqueries
)

// clause is the part of a statement being bound.
type clause struct {
	name    string // as in "not allowed in WHERE"
	allowed allow
}

// scope is one query level, like PostgreSQL's ParseState.
type scope struct {
	parent *scope
	clause clause
	// items holds the entries of FROM that the clause can refer to.
	// unreachable holds the others, only to explain a reference to one.
	items, unreachable []*fromItem
	ctes               []*cte

	// These collect the calls that need plan nodes of their own, as expressions are bound.
	aggregates []plan.AggregateCall
	groupings  []groupingCall
	windows    []*window
	sets       []plan.SetCall
	// locations holds where each of those calls was written, by the column of its result.
	locations map[plan.Col]int32

	// windowDefs is the WINDOW clause.
	windowDefs []*pg.WindowDef
	// mergeAction is the column behind merge_action(), in the RETURNING list of a MERGE.
	mergeAction plan.Col
	// nonMonotonic names the set operation being bound, if more input
	// can give it fewer rows. A recursive reference cannot be inside one.
	nonMonotonic string
}

// allows reports whether the current clause may contain a kind of call.
func (s *scope) allows(kind allow) bool { return s.clause.allowed&kind != 0 }

// fromItem is an entry of a FROM list as names see it, like PostgreSQL's ParseNamespaceItem.
type fromItem struct {
	name     string            // empty for a join or a subquery without an alias
	relation *catalog.Relation // if it is a table or a view
	table    *plan.Table       // if it has system columns, or is written
	columns  []column
	// unstarred holds columns that can be named, but that * leaves out.
	unstarred []column
	// hideColumns marks a side of a join. Unqualified names and * see the join's columns instead.
	hideColumns bool
	// scalar marks a function in FROM whose name stands for its one value.
	scalar bool
	// rowType is set for a view, and for a function that returns a composite type. rowColumns has a column for each of its fields.
	rowType    *types.Type
	rowColumns []column
	// using names the columns that a join merges.
	using []string

	// scans lists the tables that FOR UPDATE would lock. unlockable, unless empty, names what prevents that.
	scans      []*plan.Scan
	unlockable string
	// nullable says that an outer join may replace its row by NULLs. marker is a column that is NULL exactly then.
	nullable bool
	marker   plan.Col
}

// column is a column of a FROM entry, under the name that it has there.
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

// setLocation records where the call behind a column was written.
func (s *scope) setLocation(col plan.Col, location int32) {
	if s.locations == nil {
		s.locations = map[plan.Col]int32{}
	}
	s.locations[col] = location
}

// find looks for a column of the entry, and fails if several have the name.
func (it *fromItem) find(name string, location int32) (found column, ok bool) {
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
func (b *binder) findItem(s *scope, schema, name string, location int32) (*scope, *fromItem) {
	for level := s; level != nil; level = level.parent {
		var found *fromItem
		for _, it := range level.items {
			if it.name != name || schema != "" && !b.isInSchema(it, schema) {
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

// isInSchema reports whether a schema's name may qualify an entry. In a stored definition, the relation may have moved since.
func (b *binder) isInSchema(it *fromItem, schema string) bool {
	return it.relation != nil && (b.definition != nil || it.relation.Parent == b.Catalog.FindSchema(schema))
}

// mustFindItem is findItem for a qualifier that must exist.
func (b *binder) mustFindItem(s *scope, qualifier []string, location int32) (*scope, *fromItem) {
	schema, name, err := Qualify(b.Catalog, qualifier)
	check(location, err)
	if level, it := b.findItem(s, schema, name, location); it != nil {
		return level, it
	}
	invalid := pgerr.New(pgerr.UndefinedTable, `invalid reference to FROM-clause entry for table "%s"`, name).At(location)
	for level := s; level != nil; level = level.parent {
		for _, it := range slices.Concat(level.items, level.unreachable) {
			if it.name == name {
				const detail = `There is an entry for table "%s", but it cannot be referenced from this part of the query.`
				pgerr.Raise(invalid.WithDetail(detail, name))
			}
			if it.relation != nil && it.relation.Name == name {
				pgerr.Raise(invalid.WithHint(`Perhaps you meant to reference the table alias "%s".`, it.name))
			}
		}
	}
	fail(location, pgerr.UndefinedTable, `missing FROM-clause entry for table "%s"`, name)
	return nil, nil
}

// setVisible makes exactly these entries visible, and returns a function that undoes it.
func (s *scope) setVisible(items []*fromItem) func() {
	visible, unreachable := s.items, s.unreachable
	s.items = items
	s.unreachable = slices.Concat(unreachable, visible)
	return func() {
		s.items = visible
		s.unreachable = unreachable
	}
}
