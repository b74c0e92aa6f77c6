package bind

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// requirePopulated makes the statement fail when it is run, if it reads a materialized view that has no data.
func (b *binder) requirePopulated(r *catalog.Relation) {
	if r.Unpopulated {
		b.statement.Refusal = pgerr.New(pgerr.ObjectNotInPrerequisiteState, `materialized view "%s" has not been populated`, r.Name).
			WithHint("Use the REFRESH MATERIALIZED VIEW command.")
	}
}

// viewQuery binds the query of a materialized view.
func (b *binder) viewQuery(view *catalog.Relation) *query {
	tree, err := view.Query.Statement()
	check(noLocation, err)
	defer b.enterDefinition(view.Query)()
	return b.query(nil, tree.GetSelectStmt(), resolveOutputs)
}

// Populate binds the insertion of a materialized view's rows.
func Populate(ctx Context, view *catalog.Relation) (_ *plan.Statement, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	q := b.viewQuery(view)
	insert := plan.Action{Kind: plan.DoInsert, Values: b.columns.Refs(q.cols)}
	modify := &plan.Modify{Input: q.node, Target: b.target(view, view.Name), Actions: []plan.Action{insert}}
	modify.Target.Rebuilding = true
	return b.finish(&query{node: modify, command: "SELECT"}), nil
}

// Reconcile binds the write that makes a materialized view's rows those of its query. key holds the columns of a unique index.
//
// It is a MERGE of the query's rows with the stored ones, which match if their images are equal. The rows without
// a match are sorted so that all deletions come first, as a changed row keeps its unique key.
func Reconcile(ctx Context, view *catalog.Relation, key []int) (_ *plan.Statement, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	q := b.viewQuery(view)
	values := b.columns.Refs(q.cols)
	wanted := projection{b: b, input: q.node}
	image := wanted.add("image", rowImage(values, key))
	sorted := projection{b: b, input: &plan.Sort{Input: wanted.node(), Keys: []plan.SortKey{{Col: image}}}}
	uniqueImage := sorted.add("image", unrepeated(view, b.columns.Ref(image)))
	inSource := sorted.add("source", plan.Boolean(true))

	old := b.indexedTable(view, view.Name)
	oldValues := make([]*plan.Expr, len(values))
	for i := range oldValues {
		oldValues[i] = b.columns.Ref(old.Col(i))
	}
	on := b.compare("=", []*plan.Expr{b.columns.Ref(uniqueImage)}, []*plan.Expr{rowImage(oldValues, key)}, noLocation)
	join := &plan.Join{Kind: plan.FullJoin, Left: sorted.node(), Right: &plan.Scan{Table: old, WillLock: true}, On: on}
	missing := func(col plan.Col) *plan.Expr { return plan.New(plan.IsNull, types.Bool, b.columns.Ref(col)) }
	differing := filtered(join, plan.New(plan.Or, types.Bool, missing(inSource), missing(old.Ref)))
	modify := &plan.Modify{
		Input:  &plan.Sort{Input: differing, Keys: []plan.SortKey{{Col: inSource, Order: types.KeyOrder{NullsFirst: true}}}},
		Target: b.target(view, view.Name), Old: old,
		Actions: []plan.Action{
			{Kind: plan.DoDelete, When: plan.OnlyInTarget},
			{Kind: plan.DoInsert, When: plan.OnlyInSource, Values: values},
		},
		Merge: &plan.Merge{
			On: plan.Boolean(false), InSource: inSource,
			Performed: b.addColumn(plan.ColInfo{Name: "merge_action", Type: types.Text, Typmod: -1}),
		},
	}
	return b.finish(&query{node: modify, command: "MERGE"}), nil
}

// rowImage returns the stored form of a row, which tells apart even equal values such as 1.0 and 1.00.
// It is NULL if a column of the key is, as such rows may repeat.
func rowImage(values []*plan.Expr, key []int) *plan.Expr {
	f := &function.Func{Name: "row_image", Args: typesOf(values), Result: types.Bytea, CalledOnNull: true}
	f.Eval = func(_ *function.Call, row []types.Value) (types.Value, error) {
		if slices.ContainsFunc(key, func(position int) bool { return row[position].IsNull() }) {
			return types.Null, nil
		}
		var image []byte
		for i, v := range row {
			image = types.AppendValue(image, f.Args[i].InPresentForm(v))
		}
		return types.NewString(string(image)), nil
	}
	return internalCall(f, values...)
}

// unrepeated returns an image as it is, and fails if it equals the one before.
func unrepeated(view *catalog.Relation, image *plan.Expr) *plan.Expr {
	f := &function.Func{Name: "unrepeated", Args: []*types.Type{types.Bytea}, Result: types.Bytea, Volatility: function.Volatile}
	f.Eval = func(c *function.Call, args []types.Value) (types.Value, error) {
		if previous, ok := c.Cache.(string); ok && previous == args[0].Str() {
			return types.Null, pgerr.New(pgerr.CardinalityViolation,
				`new data for materialized view "%s" contains duplicate rows without any null columns`, view.Name)
		}
		c.Cache = strings.Clone(args[0].Str())
		return args[0], nil
	}
	return internalCall(f, image)
}

// internalCall calls a function that the binder has made, and that no query can name.
func internalCall(f *function.Func, args ...*plan.Expr) *plan.Expr {
	return plan.NewCall(function.Resolved{Func: f, ArgTypes: f.Args, Result: f.Result}, plan.AsFunction, args...)
}
