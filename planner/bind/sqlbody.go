package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// routineInputs are the variables of a routine in SQL, where no call is running. Input i is parameter i.
type routineInputs struct {
	routine    *catalog.Routine
	types      []*types.Type
	definition *catalog.Source
}

func declaredInputs(cat *catalog.Path, r *catalog.Routine, definition *catalog.Source) routineInputs {
	inputs := routineInputs{routine: r, definition: definition}
	for _, p := range r.Inputs() {
		inputs.types = append(inputs.types, cat.Type(p.Type))
	}
	return inputs
}

func (in routineInputs) Named(parts []string) (Variable, int) {
	find := func(name string) (Variable, bool) {
		return in.Numbered(1 + slices.IndexFunc(in.routine.Inputs(), func(p catalog.Param) bool { return p.Name == name }))
	}
	if len(parts) > 1 && parts[0] == cmp.Or(in.routine.BodyName, in.routine.Name) {
		if v, ok := find(parts[1]); ok {
			return v, 2
		}
	}
	if len(parts) > 0 {
		if v, ok := find(parts[0]); ok && (len(parts) == 1 || v.Type.IsRow()) {
			return v, 1
		}
	}
	return Variable{}, 0
}

func (in routineInputs) Numbered(n int) (Variable, bool) {
	if n < 1 || n > len(in.types) {
		return Variable{}, false
	}
	t := in.types[n-1]
	return Variable{Param: n - 1, Type: t, Typmod: -1, Fields: t.Underlying().Fields}, true
}

func (in routineInputs) Types() []*types.Type                  { return in.types }
func (routineInputs) TransitionTable(string) *catalog.Relation { return nil }

func (routineInputs) Precedence() Precedence         { return PreferColumn }
func (in routineInputs) Definition() *catalog.Source { return in.definition }

// enterBody resolves names as a statement of a routine did when it was defined, if its body was parsed then.
func (b *binder) enterBody() {
	if b.Variables != nil && b.Variables.Definition() != nil {
		b.enterDefinition(b.Variables.Definition())
	}
}

// DefineBodyStatement checks one statement of a body in RETURN or BEGIN ATOMIC, and returns its stored form.
func DefineBodyStatement(ctx Context, r *catalog.Routine, node *pg.Node) (_ *catalog.Source, err error) {
	defer pgerr.Catch(&err)
	if node.GetSelectStmt() == nil && writtenTable(node) == nil {
		unsupported(noLocation, "%s in a body that is not quoted", parser.FeatureName(node))
	}
	ctx.Variables = declaredInputs(ctx.Catalog, r, nil)
	b := newRecorder(ctx)
	b.noParams = false
	b.anyStatement(nil, node)
	if b.writesView {
		unsupported(noLocation, "writing a view in a body that is not quoted")
	}
	b.recording.SQL, err = parser.Deparse(node)
	return b.recording, err
}

// writtenTable returns the name of the table of an INSERT, an UPDATE or a DELETE, or nil.
func writtenTable(node *pg.Node) *pg.RangeVar {
	return cmp.Or(node.GetInsertStmt().GetRelation(), node.GetUpdateStmt().GetRelation(), node.GetDeleteStmt().GetRelation())
}

// TraceBodyStatement binds what DefineBodyStatement has returned, to print it. target is the table that it writes, if any.
func TraceBodyStatement(
	ctx Context, r *catalog.Routine, source *catalog.Source,
) (_ *pg.Node, target *catalog.Relation, _ *Trace, err error) {
	defer pgerr.Catch(&err)
	tree, err := source.Statement()
	check(noLocation, err)
	ctx.Variables = declaredInputs(ctx.Catalog, r, source)
	b := newTracer(ctx)
	b.enterBody()
	b.anyStatement(nil, tree)
	if name := writtenTable(tree); name != nil {
		target = b.relation(name)
	}
	return tree, target, b.trace, nil
}
