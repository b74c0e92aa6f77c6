package plan

import (
	"slices"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/types"
)

// Op is the kind of an expression.
type Op uint8

// The kinds of expression, each with the fields of Expr that it uses.
const (
	Const     Op = iota // Value
	Param               // the parameter with the number Index, from 0
	Column              // Col
	Call                // Func(Args...), written as Syntax says
	Relabel             // Args[0] as another type with the same values
	FitTypmod           // Args[0] rounded, padded or checked for Typmod
	And
	Or
	Not
	IsNull
	IsNotNull
	IsTrue
	IsFalse
	IsDistinct // Args[0] IS DISTINCT FROM Args[1], by the equality operator Func
	NullIf     // NULLIF(Args[0], Args[1]), by the equality operator Func
	Case       // Args holds pairs of a condition and a result, and then the result of ELSE
	Let        // computes Args[0] once into Col, and then Args[1], which may read Col
	Coalesce
	Greatest
	Least
	AnyOf    // Args[0] Func ANY (Args[1]), which is an array
	AllOf    // Args[0] Func ALL (Args[1]), which is an array
	Array    // ARRAY[Args...], which may themselves be arrays
	Row      // ROW(Args...), named by Fields
	Field    // the field with the number Index of the record Args[0]
	Element  // Args[0][Args[1]][Args[2]]...
	Slice    // Args[0][Args[1]:Args[2]]..., where a NULL Const of type void is an omitted bound
	SetElem  // a copy of the array Args[0] with one element replaced. Subscripts follow as in Element, and then the new value.
	SetSlice // the same for a slice, with bounds as in Slice
	Exists   // EXISTS (Sub)
	Scalar   // the only value that Sub returns
	ArrayOf  // ARRAY(Sub)
	// AnyRow is whether the test Args[0] holds for some row of Sub, as in IN and ANY. If the test is that
	// Sub.Cols equal some expressions, then Args[1:] are those expressions, and Sub's rows can be hashed.
	AnyRow
	CurrentOf // whether Args[0] is the Ref of the row that the cursor named Value is on, in the table with the OID Index
)

// Syntax is how a call or a conversion was written.
type Syntax uint8

// The ways to write a call.
const (
	AsFunction Syntax = iota
	AsOperator
	AsExplicitCast
	AsImplicitCast
	AsKeyword // Name, such as CURRENT_DATE
)

// Expr is a typed scalar expression. Op says which of the other fields apply.
type Expr struct {
	Op       Op
	Syntax   Syntax
	Typmod   int32 // -1 for none
	Location int32 // the byte offset in the statement's text, for errors; -1 for none
	Col      Col
	Index    int
	Type     *types.Type
	Args     []*Expr
	Value    types.Value
	Func     *function.Func
	Name     string
	Sub      *Subquery
	Fields   []types.Field // of a record, where known; see RowFields

	// Collated is the collation of the value, or nil if that follows from Args and Type.
	Collated *locale.Collation
	// Input is the collation that the operation applies to its arguments. It is nil where
	// that makes no difference, as for an equality under a deterministic collation.
	Input *locale.Collation

	// Tentative marks a condition that the optimizer has moved ahead of others which may guard it, as b <> 0
	// guards a / b > 1. If it raises an error for a row, the row passes, and a Filter that Verifies decides later.
	Tentative bool

	traits *traits
}

// Subquery is a query inside an expression.
type Subquery struct {
	Plan Node
	Cols []Col
	// Equalities is set if the rows can be hashed. It has the comparison that each of Cols is in.
	Equalities []*Expr
	// Origin, if set, is the text that it was bound from. Equal compares that, since
	// binding the same text twice gives plans with different columns.
	Origin Origin
}

// Origin is a subquery as it was written.
type Origin interface {
	// Same reports whether the two are written alike, in the same query.
	Same(Origin) bool
}

// Copy returns a shallow copy that may be changed.
func (e *Expr) Copy() *Expr {
	c := *e
	c.traits = nil
	return &c
}

// MapArgs returns e with f applied to each argument; e itself if none changed.
func (e *Expr) MapArgs(f func(*Expr) *Expr) *Expr {
	out := e
	for i, arg := range e.Args {
		if mapped := f(arg); mapped != arg {
			if out == e {
				out = e.Copy()
				out.Args = slices.Clone(e.Args)
			}
			out.Args[i] = mapped
		}
	}
	return out
}

// Find returns the first node of e that matches, not looking into subqueries, or nil.
func (e *Expr) Find(match func(*Expr) bool) *Expr {
	if e == nil || match(e) {
		return e
	}
	for _, arg := range e.Args {
		if found := arg.Find(match); found != nil {
			return found
		}
	}
	return nil
}

// Substitute replaces columns by expressions, but not inside subqueries.
func (e *Expr) Substitute(with map[Col]*Expr) *Expr {
	if e.Op == Column && with[e.Col] != nil {
		return with[e.Col]
	}
	return e.MapArgs(func(arg *Expr) *Expr { return arg.Substitute(with) })
}

// Bare returns e without the Relabel nodes around it.
func (e *Expr) Bare() *Expr {
	for e.Op == Relabel {
		e = e.Args[0]
	}
	return e
}

// New returns an expression with no type modifier and no location.
func New(op Op, t *types.Type, args ...*Expr) *Expr {
	return &Expr{Op: op, Type: t, Typmod: -1, Location: -1, Args: args}
}

// Constant returns a constant expression.
func Constant(t *types.Type, v types.Value) *Expr {
	return &Expr{Op: Const, Type: t, Typmod: -1, Location: -1, Value: v}
}

// Boolean returns a boolean constant.
func Boolean(b bool) *Expr { return Constant(types.Bool, types.NewBool(b)) }

// RowFields returns the fields of e's value or, for an array, of its elements. It is nil if they are not known.
func (e *Expr) RowFields() []types.Field {
	t := e.Type.Underlying()
	if t.Elem != nil {
		t = t.Elem.Underlying()
	}
	if t.IsComposite() {
		return t.Fields
	}
	return e.Fields
}

// IsNullConst reports whether e is the constant NULL.
func (e *Expr) IsNullConst() bool { return e.Op == Const && e.Value.IsNull() }

// Comparison returns which comparison e is, if an index or a hash table can serve it.
func (e *Expr) Comparison() function.Comparison {
	if e.Op != Call {
		return function.NotComparison
	}
	return e.Func.Comparison
}

// Conjunction returns the AND of the given conditions, or nil if there are none.
func Conjunction(conditions []*Expr) *Expr {
	switch len(conditions) {
	case 0:
		return nil
	case 1:
		return conditions[0]
	}
	return New(And, types.Bool, conditions...)
}

// Conjuncts returns the conditions that e is the AND of. A nil e has none.
func Conjuncts(e *Expr) []*Expr {
	switch {
	case e == nil || e.Op == Const && e.Value.Bool():
		return nil
	case e.Op != And:
		return []*Expr{e}
	}
	var all []*Expr
	for _, arg := range e.Args {
		all = append(all, Conjuncts(arg)...)
	}
	return all
}

// NewCall returns a call of a resolved function on arguments of the right types.
func NewCall(r function.Resolved, syntax Syntax, args ...*Expr) *Expr {
	return &Expr{Op: Call, Syntax: syntax, Type: r.Result, Typmod: -1, Location: -1, Func: r.Func, Args: args}
}
