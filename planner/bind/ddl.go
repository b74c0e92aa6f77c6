package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// The functions here bind the statements that DDL runs over a table's rows.

// CheckConversion checks that a column's values, or those of a USING expression, can be assigned to a new type.
func CheckConversion(ctx Context, r *catalog.Relation, position int, to *types.Type, typmod int32, using *pg.Node) (err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	b.conversion(b.newTable(r, r.Name), position, to, typmod, using)
	return nil
}

// conversion binds the new value of one of old's columns. using may be nil.
func (b *binder) conversion(old *plan.Table, position int, to *types.Type, typmod int32, using *pg.Node) *plan.Expr {
	name := old.Columns[position].Name
	value := b.columns.Ref(old.Col(position))
	if using != nil {
		b.noParams = true
		value = b.expr(&scope{items: []*fromItem{b.tableItem(old, old.Name)}, clause: clause{name: "transform expressions"}}, using)
	}
	converted := b.tryCoerce(value, to, function.Assignment)
	if converted == nil && using != nil {
		pgerr.Raise(pgerr.New(pgerr.DatatypeMismatch,
			`result of USING clause for column "%s" cannot be cast automatically to type %s`, name, to).
			WithHint("You might need to add an explicit cast."))
	}
	if converted == nil {
		pgerr.Raise(pgerr.New(pgerr.DatatypeMismatch, `column "%s" cannot be cast automatically to type %s`, name, to).
			WithHint(`You might need to specify "USING %s::%s".`, types.QuoteIdent(name), to.Format(typmod)))
	}
	return fitTypmod(converted, typmod, plan.AsImplicitCast)
}

// Rewrite binds the copying of a table's rows to the file nodes of its new form.
// Added columns get their defaults; using says how to compute a changed one.
func Rewrite(ctx Context, old, changed *catalog.Relation, using map[int]*pg.Node) (_ *plan.Statement, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	scan := &plan.Scan{Table: b.newTable(old, old.Name)}
	target := b.target(changed, changed.Name)
	row := make([]*plan.Expr, len(changed.Columns))
	for _, position := range changed.LiveColumns() {
		if position < len(old.Columns) {
			typmod := changed.Columns[position].Typmod
			row[position] = b.conversion(scan.Table, position, target.Types[position], typmod, using[position])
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

// Breaking binds a query that returns a row if some row of the table violates a check constraint.
func Breaking(ctx Context, r *catalog.Relation, condition *catalog.Source) (_ *plan.Statement, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	scan := &plan.Scan{Table: b.newTable(r, r.Name)}
	holds := b.coerce(b.storedExpr(scan.Table, condition), types.Bool)
	return b.anyRowOf(filtered(scan, not(holds))), nil
}

// anyRowOf finishes a statement that returns one row without columns if the node has any.
func (b *binder) anyRowOf(node plan.Node) *plan.Statement {
	return b.finish(&query{node: &plan.Limit{Input: node, Count: plan.Constant(types.Int8, types.NewInt(1))}})
}

// Backfill binds the filling of a new index from its table's rows.
func Backfill(ctx Context, r *catalog.Relation, index catalog.OID) (_ *plan.Statement, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	scan := &plan.Scan{Table: b.newTable(r, r.Name)}
	target := b.target(r, r.Name)
	target.Indexed = slices.DeleteFunc(target.Indexed, func(ix *plan.Index) bool { return ix.OID != index })
	target.Rebuilding = true
	modify := &plan.Modify{Input: scan, Target: target, Old: scan.Table, Actions: []plan.Action{{Kind: plan.DoBackfill}}}
	return b.finish(&query{node: modify, command: "CREATE INDEX"}), nil
}

// Into turns a bound query into the insertion of its rows into a new table with the same columns.
func Into(ctx Context, statement *plan.Statement, r *catalog.Relation) (_ *plan.Statement, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	b.statement = new(*statement)
	b.columns = statement.Columns
	action := plan.Action{Kind: plan.DoInsert, Values: b.columns.Refs(statement.Output)}
	modify := &plan.Modify{Input: statement.Root, Target: b.target(r, r.Name), Actions: []plan.Action{action}}
	return b.finish(&query{node: modify, command: "SELECT"}), nil
}
