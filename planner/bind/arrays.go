package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func isArray(t *types.Type) bool { return t.Elem != nil }

// arrayExpr binds ARRAY[...]. arrayType is the type that it is cast to, if any.
func (b *binder) arrayExpr(s *scope, n *pg.A_ArrayExpr, arrayType *types.Type) *plan.Expr {
	elements := make([]*plan.Expr, len(n.Elements))
	for i, node := range n.Elements {
		if inner := node.GetAArrayExpr(); inner != nil {
			elements[i] = b.arrayExpr(s, inner, arrayType)
		} else {
			elements[i] = b.expr(s, node)
		}
	}
	nested := slices.ContainsFunc(typesOf(elements), (*types.Type).IsTrueArray)
	if arrayType != nil && isArray(arrayType.Elem.Underlying()) && len(n.Elements) > 0 && n.Elements[0].GetAArrayExpr() == nil {
		nested = false // the arrays are to become elements, of a domain
	}
	switch {
	case arrayType != nil:
		to := arrayType.Elem
		if nested {
			to = arrayType
		}
		for i, e := range elements {
			elements[i] = b.cast(e, to, -1, e.Location)
		}
	case len(elements) == 0:
		pgerr.Raise(pgerr.New(pgerr.IndeterminateDatatype, "cannot determine type of empty array").
			WithHint("Explicitly cast to the desired type, for example ARRAY[]::integer[].").At(n.Location))
	default:
		arrayType = b.unify("ARRAY", elements).Type
		if !arrayType.IsTrueArray() {
			arrayType = arrayOf(n.Location, arrayType)
		}
	}
	array := at(n.Location, plan.New(plan.Array, arrayType, elements...))
	if len(elements) > 0 {
		array.Fields = elements[0].Fields
	}
	return array
}

// indirection applies subscripts and field selections, as in e[1][2].name.
func (b *binder) indirection(s *scope, e *plan.Expr, steps []*pg.Node) *plan.Expr {
	for len(steps) > 0 {
		count := countSubscripts(steps)
		if count > 0 {
			e = b.subscript(s, withoutDomain(e), steps[:count])
			steps = steps[count:]
			continue
		}
		if steps[0].GetAStar() != nil {
			fail(e.Location, pgerr.FeatureNotSupported, `row expansion via "*" is not supported here`)
		}
		name := steps[0].GetString_().Sval
		field := b.fieldOrCall(e, name)
		if field == nil && !e.Type.IsRow() {
			fail(e.Location, pgerr.WrongObjectType, "column notation .%s applied to type %s, which is not a composite type", name, e.Type)
		}
		if field == nil && e.Type != types.RecordType {
			fail(e.Location, pgerr.UndefinedColumn, `column "%s" not found in data type %s`, name, e.Type)
		}
		if field == nil {
			fail(e.Location, pgerr.UndefinedColumn, `could not identify column "%s" in record data type`, name)
		}
		e, steps = field, steps[1:]
	}
	return e
}

// countSubscripts returns how many subscripts the steps start with. Those belong to one array of several dimensions.
func countSubscripts(steps []*pg.Node) int {
	if count := slices.IndexFunc(steps, func(n *pg.Node) bool { return n.GetAIndices() == nil }); count >= 0 {
		return count
	}
	return len(steps)
}

func (b *binder) subscript(s *scope, e *plan.Expr, steps []*pg.Node) *plan.Expr {
	if e.Type == types.JSONB {
		for _, step := range steps {
			e = b.jsonbElement(e, b.jsonbStep(s, step))
		}
		return e
	}
	if of := b.Catalog.Registry.SubscriptsOf(e.Type); of != nil {
		args := []*plan.Expr{e, b.onlySubscript(s, of, steps)}
		return at(e.Location, plan.NewCall(function.Resolved{Func: of.Fetch, Result: of.Fetch.Result}, plan.AsOperator, args...))
	}
	if index := steps[0].GetAIndices(); e.Type == types.Name && len(steps) == 1 && !index.IsSlice {
		// A name is an array of "char" that starts at zero.
		position := b.operator("+", b.expr(s, index.Uidx), integer(1), e.Location)
		return b.cast(b.call("substr", e.Location, e, position, integer(1)), types.Char, -1, e.Location)
	}
	bounds, slice := b.subscripts(s, e, steps)
	result := at(e.Location, plan.New(plan.Slice, e.Type, append([]*plan.Expr{e}, bounds...)...))
	result.Typmod = e.Typmod
	result.Fields = e.Fields
	if !slice {
		result.Op = plan.Element
		result.Type = e.Type.Elem
	}
	return result
}

// maxDimensions is PostgreSQL's limit for arrays.
const maxDimensions = 6

// subscripts binds [i][j], or pairs of bounds if any subscript is a slice.
func (b *binder) subscripts(s *scope, array *plan.Expr, steps []*pg.Node) (bounds []*plan.Expr, slice bool) {
	if !isArray(array.Type) {
		fail(array.Location, pgerr.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", array.Type)
	}
	if len(steps) > maxDimensions {
		fail(noLocation, pgerr.ProgramLimitExceeded,
			"number of array dimensions (%d) exceeds the maximum allowed (%d)", len(steps), maxDimensions)
	}
	bound := func(n *pg.Node) *plan.Expr {
		if n == nil {
			return plan.Constant(types.Void, types.Null)
		}
		e := b.expr(s, n)
		converted := b.tryCoerce(e, types.Int4, function.Assignment)
		if converted == nil {
			fail(e.Location, pgerr.DatatypeMismatch, "array subscript must have type integer")
		}
		return converted
	}
	slice = slices.ContainsFunc(steps, func(n *pg.Node) bool { return n.GetAIndices().IsSlice })
	for _, step := range steps {
		n := step.GetAIndices()
		if n.IsSlice {
			bounds = append(bounds, bound(n.Lidx))
		} else if slice {
			bounds = append(bounds, integer(1))
		}
		bounds = append(bounds, bound(n.Uidx))
	}
	return bounds, slice
}

// jsonbElement binds one subscript. It is a step of a path, so a number can name a key and a string a position.
func (b *binder) jsonbElement(e, step *plan.Expr) *plan.Expr {
	isText := step.Op == plan.Const && step.Type == types.Text && !step.Value.IsNull()
	onlyKey := isText && !strings.ContainsAny(step.Value.Str(), "0123456789")
	// A table's definition that is not Verified was stored by a release that bound every subscript
	// as ->. Its index entries and generated values were computed that way, so it must stay so.
	computedByArrow := b.definition != nil && !b.definition.Verified && b.definition.Table != ""
	if onlyKey || computedByArrow {
		return b.operator("->", e, step, e.Location)
	}
	path := plan.New(plan.Array, types.Text.Array, b.tryCoerce(step, types.Text, function.Assignment))
	return b.operator("#>", e, path, e.Location)
}

// jsonbStep binds a subscript of jsonb, as an integer or as text.
func (b *binder) jsonbStep(s *scope, step *pg.Node) *plan.Expr {
	if step.GetAIndices().IsSlice {
		fail(noLocation, pgerr.DatatypeMismatch, "jsonb subscript does not support slices")
	}
	e := b.resolveUnknown(b.expr(s, step.GetAIndices().Uidx))
	for _, t := range []*types.Type{types.Int4, types.Text} {
		if converted := b.tryCoerce(e, t, function.Implicit); converted != nil {
			return converted
		}
	}
	pgerr.Raise(pgerr.New(pgerr.DatatypeMismatch, "subscript type %s is not supported", e.Type).
		WithHint("jsonb subscript must be coercible to either integer or text.").At(e.Location))
	return nil
}
