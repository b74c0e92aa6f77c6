package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// A publication's row filter is computed long after the write and without a session. So it may use only the row,
// and what is compiled in and immutable.

// What a row filter is refused for, in PostgreSQL's words.
const (
	filterNotSimple = "Only columns, constants, built-in operators, built-in data types, built-in collations, " +
		"and immutable built-in functions are allowed."
	filterCallsFunction    = "User-defined or built-in mutable functions are not allowed."
	filterHasUserType      = "User-defined types are not allowed."
	filterHasUserCollation = "User-defined collations are not allowed."
)

// rowFilterClause is as PostgreSQL's errors name the clause.
var rowFilterClause = clause{"WHERE", allowSubqueries}

// DefineRowFilter checks the WHERE clause of a published table, and returns its stored form.
func DefineRowFilter(ctx Context, r *catalog.Relation, node *pg.Node) (_ *catalog.Source, err error) {
	defer pgerr.Catch(&err)
	ctx.Variables = nil
	if node.GetAConst().GetSval() != nil { // it would print as text, which a subscriber could not use
		boolean := &pg.TypeName{Names: []*pg.Node{pg.MakeStrNode("pg_catalog"), pg.MakeStrNode("bool")}, Typemod: -1}
		node = &pg.Node{Node: &pg.Node_TypeCast{TypeCast: &pg.TypeCast{Arg: node, TypeName: boolean}}}
	}
	b := newRecorder(ctx)
	b.recording.Table = r.Name
	t := b.newTable(r, r.Name)
	t.Identified = true
	t.Family = &plan.Family{} // so that tableoid is a column, and not a constant
	s := &scope{items: []*fromItem{b.tableItem(t, r.Name)}, clause: rowFilterClause}
	condition := b.argumentOf("PUBLICATION WHERE", b.expr(s, node), types.Bool)
	refuse := func(location int32, reason string) {
		if reason != "" {
			pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, "invalid publication WHERE expression").WithDetail("%s", reason).At(location))
		}
	}
	condition.Find(func(e *plan.Expr) bool {
		refuse(e.Location, unfitOperation(e, t))
		return false
	})
	for _, use := range b.recording.Uses { // these include what has been inlined
		refuse(noLocation, unfitObject(b.Catalog.Object(use.OID)))
	}
	b.recording.SQL, err = parser.Deparse(node)
	return b.recording, err
}

// unfitOperation returns why a row filter cannot have an operation, if it cannot.
func unfitOperation(e *plan.Expr, t *plan.Table) string {
	switch {
	case e.Op == plan.Column && t.SystemRead.Has(e.Col):
		return "System columns are not allowed."
	case e.Sub != nil, e.Op == plan.Field, e.Op == plan.Element, e.Op == plan.Slice:
		return filterNotSimple
	case !catalog.IsPinned(e.Type.OID):
		return filterHasUserType
	case e.Op == plan.Column && t.DataCols().Has(e.Col) && catalog.UserCollation(t.Columns[e.Col-t.First].Collation) != 0:
		return filterHasUserCollation
	case e.Func == nil || e.Func.VolatilityFor(typesOf(e.Args)) == function.Immutable || e.Func.Operator != 0:
		return ""
	case e.Syntax == plan.AsKeyword:
		return filterNotSimple
	}
	return filterCallsFunction
}

// unfitObject returns why a row filter cannot use an object, if it cannot.
func unfitObject(object catalog.Object) string {
	switch object.(type) {
	case *catalog.Operator:
		return "User-defined operators are not allowed."
	case *catalog.Routine, *catalog.Cast, *catalog.Extension:
		return filterCallsFunction
	case *catalog.Collation:
		return filterHasUserCollation
	case catalog.UserType:
		return filterHasUserType
	}
	return ""
}

// RowFilters binds the condition that a row of a table meets one of some row filters.
func RowFilters(ctx Context, r *catalog.Relation, filters []*catalog.Source) (_ *plan.Expr, _ *plan.Table, _ *plan.Columns, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	t := b.newTable(r, r.Name)
	var conditions []*plan.Expr
	for _, filter := range filters {
		conditions = append(conditions, b.coerce(b.storedExpr(t, filter), types.Bool))
	}
	return plan.New(plan.Or, types.Bool, conditions...), t, b.columns, nil
}
