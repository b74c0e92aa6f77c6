package plan

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// MayFail reports whether some values make e raise an error. In doubt it reports true.
func (e *Expr) MayFail() bool { return e != nil && e.Op != Const && e.cachedTraits().mayFail }

// OperationMayFail is MayFail for e's own operation, whatever its arguments do.
func (e *Expr) OperationMayFail() bool {
	switch e.Op {
	case Const, Param, Column, Relabel, And, Or, Not, IsNull, IsNotNull, IsTrue, IsFalse,
		Case, Let, Coalesce, Greatest, Least, Row, Element, CurrentOf:
		return false
	case Array: // nested arrays must agree in their dimensions
		return slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.Type.Elem != nil })
	case Exists, AnyRow:
		return MayFail(e.Sub.Plan)
	case IsDistinct, NullIf, AnyOf, AllOf:
		return !comparisonNeverFails(e.Func)
	case Call:
		return !comparisonNeverFails(e.Func) && !callNeverFails(e)
	}
	return true
}

// comparisonNeverFails leaves out records, whose comparison fails if their fields differ in number or type.
func comparisonNeverFails(f *function.Func) bool {
	return f.Comparison != function.NotComparison && f.Args[0] != types.RecordType
}

// callNeverFails recognizes the functions that are common in conditions and accept any value.
func callNeverFails(e *Expr) bool {
	switch e.Func.Name {
	case "~~", "!~~", "~~*", "!~~*": // LIKE fails only if its pattern ends with the escape character
		pattern := e.Args[1]
		return pattern.Op == Const && !pattern.Value.IsNull() && !strings.HasSuffix(pattern.Value.Str(), `\`)
	case "lower", "upper", "text", "count":
		return true
	case "numeric", "float8":
		from := e.Args[0].Type
		return from == types.Int2 || from == types.Int4 || from == types.Int8
	}
	return false
}

// maxPostponed bounds the size of an expression that the optimizer copies to where its value
// is used. Otherwise nested views could double one at each level.
const maxPostponed = 100

// Postponable reports whether e may fail, and can be computed later and more than once.
func (e *Expr) Postponable() bool {
	return e.MayFail() && !e.Volatile() && !e.HasSubquery() && e.cachedTraits().size <= maxPostponed
}

// MayFail reports whether some rows make an expression of the node, or of one below it, raise an error.
func MayFail(n Node) bool { return derive(n).mayFail }

// HasPostponable reports whether a projection computes something Postponable,
// with nothing but projections, filters and joins between it and the node.
func HasPostponable(n Node) bool { return derive(n).postponable }
