package plan

import (
	"bytes"
	"slices"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/types"
)

// Op is the kind of an expression.
type Op uint8

// The kinds of expression, with the fields that each uses.
const (
	Const     Op = iota // Value
	Param               // Index, from 0
	Column              // Col
	Call                // Func(Args...), written as Syntax says
	Relabel             // Args[0] as another type with the same values
	FitTypmod           // Args[0] fitted to Typmod
	And
	Or
	Not
	IsNull
	IsNotNull
	IsTrue
	IsFalse
	IsDistinct // Args[0] and Args[1] by the equality Func
	NullIf     // likewise
	Case       // condition, result, ..., else
	Let        // Args[1], once Args[0] is in Col
	Coalesce
	Greatest
	Least
	AnyOf    // Args[0] Func some element of the array Args[1]
	AllOf    // likewise, every element
	Array    // of Args, which may be arrays
	Row      // of Args, named by Fields
	Field    // field Index of Args[0]
	Element  // Args[0][Args[1]]...
	Slice    // Args[0][lower:upper]..., with a NULL Const of type void for an open bound
	SetElem  // Args[0] with the last of Args at the subscripts between
	SetSlice // likewise, with bounds as in Slice
	Exists   // Sub
	Scalar   // Sub's one value
	ArrayOf  // Sub's values
	// AnyRow is whether Args[0] holds for some row of Sub. If the test is that
	// Sub.Cols equal some expressions, those are Args[1:], and it can be hashed.
	AnyRow
	CurrentOf // the row that the cursor Value is on, in the table with OID Index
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

// Expr is a typed scalar expression.
type Expr struct {
	Op       Op
	Syntax   Syntax
	Collated locale.Collation // zero if it follows from Args and Type
	Typmod   int32
	Location int32
	Col      Col
	Index    int
	Type     *types.Type
	Args     []*Expr
	Value    types.Value
	Func     *function.Func
	Name     string
	Sub      *Subquery
	Fields   []types.Field // of a record, where known

	// Tentative marks a condition that is tested ahead of others which may guard it.
	// If it fails on a row, the row passes, and a Filter that Verifies decides later.
	Tentative bool

	facts *facts
}

// Subquery is a query inside an expression.
type Subquery struct {
	Plan Node
	Cols []Col
	// Origin, if set, is what it was bound from. Binding the same text twice gives plans with different columns.
	Origin Origin
}

// Origin is a subquery as it was written.
type Origin interface {
	// Same reports whether the two are written alike, in the same query.
	Same(Origin) bool
}

func sameSubquery(a, b *Subquery) bool {
	if a == b || a == nil || b == nil {
		return a == b
	}
	if a.Origin == nil || b.Origin == nil || len(a.Cols) != len(b.Cols) {
		return false
	}
	return Free(a.Plan).SubsetOf(Free(b.Plan)) && Free(b.Plan).SubsetOf(Free(a.Plan)) && a.Origin.Same(b.Origin)
}

// facts is what is known of an expression as a whole, computed on first use.
type facts struct {
	cols                           ColSet
	volatile, hasSubquery, mayFail bool
	size                           int // in nodes, counted up to just past maxPostponed
}

func (e *Expr) known() *facts {
	if e.facts != nil {
		return e.facts
	}
	f := &facts{volatile: e.Func != nil && e.Func.Volatility == function.Volatile, hasSubquery: e.Sub != nil, size: 1}
	f.mayFail = e.failsItself()
	for _, arg := range e.Args {
		if arg.Op != Const {
			a := arg.known()
			f.mayFail = f.mayFail || a.mayFail
			f.size = min(f.size+a.size, maxPostponed+1)
			f.cols = f.cols.Union(a.cols)
			f.volatile = f.volatile || a.volatile
			f.hasSubquery = f.hasSubquery || a.hasSubquery
		}
	}
	switch {
	case e.Op == Column:
		f.cols = SetOf(e.Col)
	case e.Op == Let:
		f.cols = f.cols.Minus(SetOf(e.Col))
	case e.Sub != nil:
		f.cols = f.cols.Minus(SetOf(e.Sub.Cols...)).Union(Free(e.Sub.Plan))
		f.volatile = f.volatile || Volatile(e.Sub.Plan)
	}
	e.facts = f
	return f
}

// Cols returns the columns that e reads. A nil expression reads none.
func (e *Expr) Cols() ColSet {
	if e == nil {
		return nil
	}
	return e.known().cols
}

// Volatile reports whether e may give another result, or have an effect, each time it runs.
func (e *Expr) Volatile() bool { return e != nil && e.known().volatile }

// HasSubquery reports whether e contains a query.
func (e *Expr) HasSubquery() bool { return e != nil && e.known().hasSubquery }

// ColsOf returns the columns that any of the expressions read.
func ColsOf(exprs ...*Expr) ColSet {
	var cols ColSet
	for _, e := range exprs {
		cols = cols.Union(e.Cols())
	}
	return cols
}

// Copy returns a shallow copy that may be changed.
func (e *Expr) Copy() *Expr {
	c := *e
	c.facts = nil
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

// Bare returns e without the relabelings around it.
func (e *Expr) Bare() *Expr {
	for e.Op == Relabel {
		e = e.Args[0]
	}
	return e
}

// Equal reports whether two expressions compute the same thing in the same way.
func Equal(a, b *Expr) bool { return equalUnder(a, b, nil) }

// equalUnder compares with the columns that Let and AnyRow bind in a mapped to b's.
func equalUnder(a, b *Expr, bound map[Col]Col) bool {
	if a == b {
		return true
	}
	if a == nil || b == nil || a.Op != b.Op || a.Func != b.Func || a.Index != b.Index || len(a.Args) != len(b.Args) ||
		!sameSubquery(a.Sub, b.Sub) {
		return false
	}
	switch a.Op {
	case Column:
		return a.Col == b.Col || bound[a.Col] == b.Col
	case Const:
		return a.Type.OID == b.Type.OID && bytes.Equal(types.AppendValue(nil, a.Value), types.AppendValue(nil, b.Value))
	case Let:
		if bound == nil {
			bound = map[Col]Col{}
		}
		bound[a.Col] = b.Col
	case AnyRow:
		if bound == nil {
			bound = map[Col]Col{}
		}
		for i, col := range a.Sub.Cols {
			bound[col] = b.Sub.Cols[i]
		}
	}
	return a.Type.OID == b.Type.OID && a.Typmod == b.Typmod &&
		slices.EqualFunc(a.Args, b.Args, func(x, y *Expr) bool { return equalUnder(x, y, bound) })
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
