package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// columnRef binds a name. Without a qualifier it is a column at the nearest level
// that has one, or else the whole row of a FROM entry, or else a system column.
func (b *binder) columnRef(s *scope, n *pg.ColumnRef) *plan.Expr {
	if s.clause.name == defaultClause {
		fail(n.Location, pgerr.FeatureNotSupported, "cannot use column reference in DEFAULT expression")
	}
	if s.clause.name == boundClause {
		fail(n.Location, pgerr.FeatureNotSupported, "cannot use column reference in partition bound expression")
	}
	if e := b.variableRef(s, n); e != nil {
		return e
	}
	parts := Strings(n.Fields)
	name := parts[len(parts)-1]
	if len(parts) > 1 {
		return b.qualifiedRef(s, n, parts[:len(parts)-1], name)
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
	if e := b.unqualifiedSystemColumn(s, name, n.Location); e != nil {
		return e
	}
	fail(n.Location, pgerr.UndefinedColumn, `column "%s" does not exist`, name)
	return nil
}

// qualifiedRef binds t.* or t.name. If t has no such column, the latter may be the call name(t).
func (b *binder) qualifiedRef(s *scope, n *pg.ColumnRef, qualifier []string, name string) *plan.Expr {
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
	if b.mayNameFunction(name) {
		row := b.wholeRow(level, it, n.Location)
		if e := b.fieldOrCall(row, name); e != nil {
			return e
		}
		star := append(slices.Clone(n.Fields[:len(qualifier)]), pg.MakeAStarNode())
		if e := b.aggregateByDot(s, row, pg.MakeColumnRefNode(star, n.Location), name); e != nil {
			return e
		}
	}
	fail(n.Location, pgerr.UndefinedColumn, "column %s.%s does not exist", it.name, name)
	return nil
}

// mayNameFunction spares a misspelt column the privileges that its table's whole row needs.
func (b *binder) mayNameFunction(name string) bool {
	if b.definition != nil && b.definition.Routines[name] != nil {
		return true
	}
	return len(b.Catalog.Registry.Overloads(name)) > 0 || len(b.Catalog.Routines("", name)) > 0 ||
		b.extensionOverloads("", name) != nil
}

// read returns an expression for a column found at level s.
func (b *binder) read(s *scope, c column, location int32) *plan.Expr {
	b.owner[c.col] = s
	b.recordUse(c.use)
	b.needRead(c.use)
	b.noteReference(c)
	e := b.columns.Ref(c.col)
	e.Location = location
	return e
}

// unlessMissing makes e NULL where an outer join has no row of the item.
func (b *binder) unlessMissing(level *scope, it *fromItem, e *plan.Expr) *plan.Expr {
	if it.marker == 0 {
		return e
	}
	marker := it.marker
	if it.table != nil && it.table.FileNode != 0 { // a stored row's identity serves, and costs nothing to compute
		marker = it.table.Ref
	} else {
		b.statement.Markers = b.statement.Markers.With(marker)
	}
	present := plan.New(plan.IsNotNull, types.Bool, b.read(level, column{col: marker}, e.Location))
	choice := plan.New(plan.Case, e.Type, present, e, plan.Constant(e.Type, types.Null))
	choice.Fields = e.Fields
	return choice
}

func endsInStar(fields []*pg.Node) bool { return fields[len(fields)-1].GetAStar() != nil }

// expandStar returns what *, t.* or (value).* stands for. ok is false for any other node.
func (b *binder) expandStar(s *scope, node *pg.Node) (names []string, values []*plan.Expr, ok bool) {
	names, values, ok = b.untracedStar(s, node)
	if ok && b.tracing() {
		b.trace.Stars[node] = Star{names, values}
	}
	return names, values, ok
}

func (b *binder) untracedStar(s *scope, node *pg.Node) (names []string, values []*plan.Expr, ok bool) {
	add := func(level *scope, it *fromItem, location int32) {
		for _, c := range it.columns {
			names = append(names, c.name)
			values = append(values, b.read(level, c, location))
		}
	}
	if n := node.GetAIndirection(); n != nil && endsInStar(n.Indirection) {
		return b.expandRecord(b.indirection(s, b.expr(s, n.Arg), n.Indirection[:len(n.Indirection)-1]))
	}
	n := node.GetColumnRef()
	switch {
	case n == nil || !endsInStar(n.Fields):
		return nil, nil, false
	case len(n.Fields) > 1:
		if record := b.variableRef(s, n); record != nil {
			return b.expandRecord(record)
		}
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

// expandRecord is expandStar for the fields of a value.
func (b *binder) expandRecord(record *plan.Expr) (names []string, values []*plan.Expr, ok bool) {
	if !record.Type.IsRow() {
		fail(record.Location, pgerr.WrongObjectType, "type %s is not composite", record.Type)
	}
	if record.RowFields() == nil && record.Op != plan.Row {
		fail(record.Location, pgerr.WrongObjectType, "record type has not been registered")
	}
	for _, f := range b.namedFields(record.Type, record.RowFields()) {
		b.recordUse(f.use)
		names = append(names, f.name)
		values = append(values, fieldOf(record, f.index))
	}
	return names, values, true
}
