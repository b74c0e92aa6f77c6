package bind

import (
	"slices"
	"strings"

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
	ForDefault      Purpose = defaultClause
	ForGeneration   Purpose = "column generation expressions"
	ForCheck        Purpose = "check constraints"
	ForIndexKey     Purpose = "index expressions"
	ForPredicate    Purpose = "index predicates"
	ForStatistics   Purpose = "statistics expressions"
	ForPartitionKey Purpose = "partition key expressions"
)

const defaultClause = "DEFAULT expressions"

// A stored definition, such as a view or a check constraint, is kept as SQL text in a catalog.Source. It must go on
// meaning the same when objects are renamed or the search path changes. So creating one records what each of its
// names resolved to, in binder.recording, and binding it later looks its names up there, in binder.definition.

// newRecorder returns a binder for a definition that is being created.
func newRecorder(ctx Context) *binder {
	b := newBinder(ctx)
	b.noParams = true
	b.recording = &catalog.Source{
		Relations: map[string]catalog.OID{}, Types: map[string]catalog.OID{}, Routines: map[string][]catalog.OID{},
		Columns: map[catalog.OID][]string{}, Literals: map[string][]byte{}, Extensions: map[string][]catalog.OID{}, Verified: true,
		Collations: map[string]string{},
	}
	return b
}

// DefineView checks a view's query and returns its stored form.
func DefineView(ctx Context, node *pg.Node) (_ *catalog.Source, _ *plan.Statement, err error) {
	defer pgerr.Catch(&err)
	b := newRecorder(ctx)
	statement := b.finish(b.query(nil, node.GetSelectStmt(), resolveOutputs))
	if len(statement.Writes) > 0 {
		fail(noLocation, pgerr.FeatureNotSupported, "views must not contain data-modifying statements in WITH")
	}
	b.recording.SQL, err = parser.Deparse(node)
	return b.recording, statement, err
}

// DefineExpr checks an expression over a table and returns its stored form and
// its type. position is the column that a default or generation expression is for.
func DefineExpr(
	ctx Context, r *catalog.Relation, node *pg.Node, purpose Purpose, position int,
) (_ *catalog.Source, _ *types.Type, err error) {
	defer pgerr.Catch(&err)
	b := newRecorder(ctx)
	b.forStorage = purpose != ForCheck
	t := b.newTable(r, r.Name)
	s := &scope{clause: clause{name: string(purpose)}}
	if purpose != ForDefault {
		s.items = []*fromItem{b.tableItem(t, r.Name)}
		b.recording.Table = r.Name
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
		fail(noLocation, pgerr.InvalidObjectDefinition, "generation expression is not immutable")
	case mutable && (purpose == ForIndexKey || purpose == ForPartitionKey || purpose == ForPredicate):
		fail(noLocation, pgerr.InvalidObjectDefinition,
			"functions in %s must be marked IMMUTABLE", strings.TrimSuffix(string(purpose), "s"))
	case purpose == ForGeneration:
		for i, c := range r.Columns {
			if c.Generated && e.Cols().Has(t.Col(i)) {
				pgerr.Raise(pgerr.New(pgerr.InvalidObjectDefinition,
					`cannot use generated column "%s" in column generation expression`, c.Name).
					WithDetail("A generated column cannot reference another generated column."))
			}
		}
	}
	b.recording.SQL, err = parser.Deparse(node)
	return b.recording, b.resolveUnknown(e).Type, err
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
	return b.resolveUnknown(b.storedExpr(t, source))
}

// isRecording reports whether the names being resolved belong to a definition that is being created, and not to a view that it reads.
func (b *binder) isRecording() bool { return b.recording != nil && b.definition == nil }

// recordUse records that the definition being created, if any, depends on an object or a column.
func (b *binder) recordUse(u catalog.Use) {
	if b.isRecording() && !catalog.IsPinned(u.OID) && !slices.Contains(b.recording.Uses, u) {
		b.recording.Uses = append(b.recording.Uses, u)
	}
}

// enterDefinition resolves names as a stored definition did, until the returned function is called.
func (b *binder) enterDefinition(source *catalog.Source) func() {
	previous, path := b.definition, b.Catalog
	b.definition = source
	b.Catalog = path.ForDefinition(source)
	return func() {
		b.definition = previous
		b.Catalog = path
	}
}
