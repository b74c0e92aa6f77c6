package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Variables resolves the names that a statement in stored code has besides columns. Each variable that
// it is asked for becomes a parameter of the statement, and keeps its number when that is bound again.
type Variables interface {
	// Named returns the variable that the first parts of a dotted name stand for, and how many parts those are, or zero.
	Named(parts []string) (v Variable, used int)
	// Numbered returns the variable that $n stands for.
	Numbered(n int) (v Variable, ok bool)
	// Types returns the type of each parameter so far.
	Types() []*types.Type
	Precedence() Precedence
	// Definition is set if the statement's names were resolved when its routine was defined.
	Definition() *catalog.Source
	// TransitionTable returns the trigger's transition table with a name, or nil.
	TransitionTable(name string) *catalog.Relation
}

// Variable is a variable of stored code, as a statement sees it.
type Variable struct {
	Param  int
	Type   *types.Type
	Typmod int32
	// Fields describes a row. It is nil for a record that has not been assigned.
	Fields []types.Field
	// Collation is nil for that of the type.
	Collation *locale.Collation
}

// Precedence says what a name means if both a variable and a column have it.
type Precedence uint8

// The choices of PL/pgSQL's #variable_conflict.
const (
	RefuseConflict Precedence = iota
	PreferVariable
	PreferColumn
)

// seesVariables is false inside the views and other definitions that a statement uses.
func (b *binder) seesVariables() bool {
	return b.Variables != nil && b.definition == b.Variables.Definition() && !b.noParams
}

// variableRef binds a name that stands for a variable, or a field of one. It returns nil for any other.
func (b *binder) variableRef(s *scope, n *pg.ColumnRef) *plan.Expr {
	if !b.seesVariables() {
		return nil
	}
	parts := Strings(n.Fields)
	name := parts
	if endsInStar(n.Fields) {
		name = parts[:len(parts)-1]
	}
	v, used := b.Variables.Named(name)
	if used == 0 || used < len(parts)-1 {
		return nil
	}
	field := -1
	if used < len(name) {
		field = slices.IndexFunc(v.Fields, func(f types.Field) bool { return f.Name == name[used] })
	}
	lacksField := used < len(name) && field < 0
	if b.namesColumn(s, n) {
		if lacksField || b.Variables.Precedence() == PreferColumn {
			return nil
		}
		if b.Variables.Precedence() == RefuseConflict {
			pgerr.Raise(pgerr.New(pgerr.AmbiguousColumn, `column reference "%s" is ambiguous`, strings.Join(name, ".")).
				WithDetail("It could refer to either a PL/pgSQL variable or a table column.").At(n.Location))
		}
	}
	if used < len(name) && v.Fields != nil && (b.definition != nil || b.isRecording()) {
		// A stored body depends on the field, and knows it by the name that it had.
		field = b.findField(b.variable(v, n.Location), name[used])
		lacksField = field < 0
	}
	switch {
	case used < len(parts) && v.Fields == nil:
		pgerr.Raise(ErrUnassignedRecord(name[used-1]))
	case lacksField:
		fail(n.Location, pgerr.UndefinedColumn, `record "%s" has no field "%s"`, name[used-1], name[used])
	case field >= 0:
		return fieldOf(b.variable(v, n.Location), field)
	}
	return b.variable(v, n.Location)
}

// ErrUnassignedRecord is the error for a field of a record variable that has no fields yet.
func ErrUnassignedRecord(name string) error {
	return pgerr.New(pgerr.ObjectNotInPrerequisiteState, `record "%s" is not assigned yet`, name).
		WithDetail("The tuple structure of a not-yet-assigned record is indeterminate.")
}

// namesColumn reports whether a name stands for a column or a whole row of an entry of FROM.
func (b *binder) namesColumn(s *scope, n *pg.ColumnRef) bool {
	parts := Strings(n.Fields)
	name := parts[len(parts)-1]
	if len(parts) > 1 {
		_, it := b.findItem(s, "", parts[len(parts)-2], n.Location)
		if it == nil || endsInStar(n.Fields) {
			return it != nil
		}
		_, found := it.find(name, n.Location)
		return found
	}
	for level := s; level != nil; level = level.parent {
		if _, found := level.findColumn(name, n.Location); found {
			return true
		}
	}
	_, it := b.findItem(s, "", name, n.Location)
	return it != nil
}

func (b *binder) variable(v Variable, location int32) *plan.Expr {
	b.statement.Params = b.Variables.Types()
	return &plan.Expr{
		Op: plan.Param, Index: v.Param, Type: v.Type, Typmod: v.Typmod, Fields: v.Fields, Collated: v.Collation, Location: location,
	}
}

// numberedVariable binds $n in stored code.
func (b *binder) numberedVariable(n *pg.ParamRef) *plan.Expr {
	v, ok := b.Variables.Numbered(int(n.Number))
	if !ok {
		fail(n.Location, pgerr.UndefinedParameter, "there is no parameter $%d", n.Number)
	}
	return b.variable(v, n.Location)
}

// Scalar binds an expression of stored code that needs no plan. It fails for one that has a subquery, an aggregate or a set.
func Scalar(ctx Context, node *pg.Node) (_ *plan.Expr, _ *plan.Columns, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	b.enterBody()
	e := b.expr(&scope{clause: clause{name: "a simple expression"}}, node)
	return b.resolveUnknown(e), b.columns, nil
}
