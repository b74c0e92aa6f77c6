package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Purpose is what a table's stored expression is for, as errors name it.
type Purpose string

// The kinds of stored expression.
const (
	ForDefault    Purpose = defaultClause
	ForGeneration Purpose = "column generation expressions"
	ForCheck      Purpose = "check constraints"
	ForIndexKey   Purpose = "index expressions"
	ForPredicate  Purpose = "index predicates"
)

const defaultClause = "DEFAULT expressions"

func newRecorder(ctx Context) *binder {
	b := newBinder(ctx)
	b.noParams = true
	b.recording = &catalog.Source{
		Relations: map[string]catalog.OID{}, Types: map[string]catalog.OID{},
		Columns: map[catalog.OID][]string{}, Literals: map[string][]byte{}, Verified: true,
	}
	return b
}

// DefineView checks a view's query and returns its stored form.
func DefineView(ctx Context, node *pg.Node) (_ *catalog.Source, _ *plan.Statement, err error) {
	defer pgerr.Catch(&err)
	b := newRecorder(ctx)
	statement := b.finish(b.query(nil, node.GetSelectStmt(), false))
	if len(statement.Writes) > 0 {
		fail(-1, pgerr.FeatureNotSupported, "views must not contain data-modifying statements in WITH")
	}
	b.recording.SQL, err = parser.Deparse(node)
	return b.recording, statement, err
}

// DefineExpr checks an expression over a table and returns its stored form and
// its type. position is the column that a default or generation expression is for.
func DefineExpr(ctx Context, r *catalog.Relation, node *pg.Node, purpose Purpose, position int) (_ *catalog.Source, _ *types.Type, err error) {
	defer pgerr.Catch(&err)
	b := newRecorder(ctx)
	t := b.newTable(r, r.Name)
	s := &scope{clause: clause{name: string(purpose)}}
	if purpose != ForDefault {
		s.items, b.recording.Table = []*item{b.tableItem(t, r.Name)}, r.Name
	}
	e := b.expr(s, node)
	switch purpose {
	case ForDefault, ForGeneration:
		c := &r.Columns[position]
		e = b.assign(e, c.Name, t.Types[position], c.Typmod, "default expression")
	case ForCheck:
		e = b.argumentOf("CHECK", e, types.Bool)
	case ForPredicate:
		e = b.argumentOf("WHERE", e, types.Bool)
	}
	mutable := e.Find(func(e *plan.Expr) bool {
		return e.Func != nil && e.Func.VolatilityFor(typesOf(e.Args)) != function.Immutable
	}) != nil
	switch {
	case mutable && purpose == ForGeneration:
		fail(-1, pgerr.InvalidObjectDefinition, "generation expression is not immutable")
	case mutable && (purpose == ForIndexKey || purpose == ForPredicate):
		fail(-1, pgerr.InvalidObjectDefinition, "functions in %s must be marked IMMUTABLE", purpose[:len(purpose)-1])
	case purpose == ForGeneration:
		for i, c := range r.Columns {
			if c.Generated && e.Cols().Has(t.Col(i)) {
				pgerr.Raise(pgerr.New(pgerr.InvalidObjectDefinition, `cannot use generated column "%s" in column generation expression`, c.Name).
					WithDetail("A generated column cannot reference another generated column."))
			}
		}
	}
	b.recording.SQL, err = parser.Deparse(node)
	return b.recording, b.known(e).Type, err
}

// Stored binds one of a table's stored expressions, to print it or to run it.
// With a position that is not negative, it is converted for that column.
func Stored(ctx Context, r *catalog.Relation, source *catalog.Source, position int) (_ *plan.Expr, _ *plan.Columns, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	return b.storedOf(r, source, position), b.columns, nil
}

func (b *binder) storedOf(r *catalog.Relation, source *catalog.Source, position int) *plan.Expr {
	t := b.newTable(r, r.Name)
	if position >= 0 {
		return b.storedValue(t, position)
	}
	return b.known(b.stored(t, source))
}

// Value binds an expression that reads no table, converted as by assignment.
func Value(ctx Context, node *pg.Node, to *types.Type) (_ *plan.Expr, _ *plan.Columns, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	b.noParams = true
	e := b.expr(&scope{clause: clause{name: "EXECUTE parameters"}}, node)
	converted := b.tryCoerce(e, to, function.Assignment)
	if converted == nil {
		pgerr.Raise(pgerr.New(pgerr.DatatypeMismatch, "parameter of type %s cannot be coerced to the expected type %s", e.Type, to).
			WithHint("You will need to rewrite or cast the expression.").At(e.Location))
	}
	return converted, b.columns, nil
}

// CheckConversion checks that a column's values, or those of a USING expression, can be assigned to a new type.
func CheckConversion(ctx Context, r *catalog.Relation, position int, to *types.Type, typmod int32, using *pg.Node) (err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	b.conversion(b.newTable(r, r.Name), position, to, typmod, using)
	return nil
}

// conversion binds the new value of one of old's columns. using may be nil.
func (b *binder) conversion(old *plan.Table, position int, to *types.Type, typmod int32, using *pg.Node) *plan.Expr {
	name, value := old.Columns[position].Name, b.columns.Ref(old.Col(position))
	if using != nil {
		b.noParams = true
		value = b.expr(&scope{items: []*item{b.tableItem(old, old.Name)}, clause: clause{name: "transform expressions"}}, using)
	}
	converted := b.tryCoerce(value, to, function.Assignment)
	if converted == nil && using != nil {
		pgerr.Raise(pgerr.New(pgerr.DatatypeMismatch, `result of USING clause for column "%s" cannot be cast automatically to type %s`, name, to).
			WithHint("You might need to add an explicit cast."))
	} else if converted == nil {
		pgerr.Raise(pgerr.New(pgerr.DatatypeMismatch, `column "%s" cannot be cast automatically to type %s`, name, to).
			WithHint(`You might need to specify "USING %s::%s".`, types.QuoteIdent(name), to.Format(typmod)))
	}
	return fitTypmod(converted, typmod, plan.AsImplicitCast)
}

// Rewrite binds the copying of a table's rows to the stores of its new form.
// Added columns get their defaults; using says how to compute a changed one.
func Rewrite(ctx Context, old, changed *catalog.Relation, using map[int]*pg.Node) (_ *plan.Statement, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	scan := &plan.Scan{Table: b.newTable(old, old.Name)}
	target := b.target(changed, changed.Name)
	row := make([]*plan.Expr, len(changed.Columns))
	for _, position := range changed.LiveColumns() {
		if position < len(old.Columns) {
			row[position] = b.conversion(scan.Table, position, target.Types[position], changed.Columns[position].Typmod, using[position])
		}
	}
	for i, c := range changed.Checks {
		if c.NotValid {
			target.Conditions[i] = plan.Boolean(true)
		}
	}
	target.Rebuilding = true
	modify := &plan.Modify{Input: scan, Target: target, Actions: []plan.Action{b.insertAction(target.Table, row)}}
	return b.finish(&query{node: modify, command: "ALTER TABLE"}), nil
}

// Breaking binds the search for one row that fails a check constraint.
func Breaking(ctx Context, r *catalog.Relation, condition *catalog.Source) (_ *plan.Statement, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	scan := &plan.Scan{Table: b.newTable(r, r.Name)}
	broken := filtered(scan, not(b.coerce(b.stored(scan.Table, condition), types.Bool)))
	return b.finish(&query{node: &plan.Limit{Input: broken, Count: plan.Constant(types.Int8, types.NewInt(1))}}), nil
}

// Backfill binds the filling of a new index from its table's rows.
func Backfill(ctx Context, r *catalog.Relation, index catalog.OID) (_ *plan.Statement, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	scan, target := &plan.Scan{Table: b.newTable(r, r.Name)}, b.target(r, r.Name)
	target.Indexed = slices.DeleteFunc(target.Indexed, func(ix *plan.Index) bool { return ix.OID != index })
	target.Rebuilding = true
	modify := &plan.Modify{Input: scan, Target: target, Old: scan.Table, Actions: []plan.Action{{Kind: plan.DoBackfill}}}
	return b.finish(&query{node: modify, command: "CREATE INDEX"}), nil
}

// Into turns a bound query into the insertion of its rows into a new table with the same columns.
func Into(ctx Context, statement *plan.Statement, r *catalog.Relation) (_ *plan.Statement, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	b.statement, b.columns = new(*statement), statement.Columns
	action := plan.Action{Kind: plan.DoInsert, Values: b.columns.Refs(statement.Output)}
	modify := &plan.Modify{Input: statement.Root, Target: b.target(r, r.Name), Actions: []plan.Action{action}}
	return b.finish(&query{node: modify, command: "SELECT"}), nil
}
