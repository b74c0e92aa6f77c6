package optimize

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/types"
)

// maxListProved is PostgreSQL's limit on the lists that a proof takes apart.
const maxListProved = 100

// implies reports whether a partial index's predicate, which may be nil, is
// true of every row that passes the folded filters. It proves what PostgreSQL
// does, since ON CONFLICT must choose the same indexes.
func (o *optimizer) implies(filters []*plan.Expr, predicate *plan.Expr) bool {
	wanted := o.foldConditions(predicate)
	if len(wanted) == 0 || len(filters) == 0 {
		return len(wanted) == 0
	}
	return proves(normalized(plan.Conjunction(filters)), normalized(plan.Conjunction(wanted)))
}

// normalized rewrites "x = ANY (list)" as an OR, "x <> ALL (list)" as an AND, and "x = true" as x, so that proofs need fewer rules.
func normalized(e *plan.Expr) *plan.Expr {
	switch e.Op {
	case plan.And, plan.Or:
		return e.MapArgs(normalized)
	case plan.AnyOf, plan.AllOf:
		return expandedList(e)
	}
	if c := e.Comparison(); (c == function.Eq || c == function.Ne) && e.Args[0].Type == types.Bool {
		for side, constant := range e.Args {
			switch other := e.Args[1-side]; {
			case !isConst(constant):
			case constant.Value.Bool() == (c == function.Eq):
				return normalized(other)
			default:
				return normalized(negate(other))
			}
		}
	}
	if e.Op == plan.Not {
		if inner := normalized(e.Args[0]); inner != e.Args[0] {
			return negate(inner)
		}
	}
	return e
}

// expandedList rewrites an AnyOf or an AllOf as one test for each element. It returns e if they are unknown or too many.
func expandedList(e *plan.Expr) *plan.Expr {
	list := e.Args[1].Bare()
	if list.IsNullConst() || !isConst(list) && list.Op != plan.Array || listLength(list) > maxListProved {
		return e
	}
	items := list.Args
	if isConst(list) {
		for _, v := range list.Value.Array().Elems {
			items = append(items, plan.Constant(e.Args[1].Type.Elem, v))
		}
	}
	expanded := plan.New(plan.Or, types.Bool)
	if e.Op == plan.AllOf {
		expanded.Op = plan.And
	}
	for _, item := range items {
		if item.Type.Elem != nil { // an array of several dimensions
			return e
		}
		test := plan.New(plan.Call, types.Bool, e.Args[0], item)
		test.Func = e.Func
		test.Input = e.Input
		expanded.Args = append(expanded.Args, test)
	}
	return expanded
}

// proves reports whether wanted is true whenever given is.
func proves(given, wanted *plan.Expr) bool {
	provesWanted := func(part *plan.Expr) bool { return proves(part, wanted) }
	isProved := func(part *plan.Expr) bool { return proves(given, part) }
	switch {
	case given.Op == plan.Or:
		return every(given.Args, provesWanted)
	case wanted.Op == plan.And:
		return every(wanted.Args, isProved)
	case wanted.Op == plan.Or && slices.ContainsFunc(wanted.Args, isProved):
		return true
	case given.Op == plan.And:
		// Where the parts are simple, each was tried above against every arm of an OR.
		return slices.ContainsFunc(given.Args, func(part *plan.Expr) bool {
			return (wanted.Op != plan.Or || part.Op == plan.Or || part.Op == plan.And) && provesWanted(part)
		})
	}
	return wanted.Op != plan.Or && provesSimple(given, wanted)
}

// provesSimple is proves for two conditions that are neither AND nor OR.
func provesSimple(given, wanted *plan.Expr) bool {
	switch {
	case plan.Equal(given, wanted):
		return true
	case wanted.Op == plan.IsNotNull:
		return !wanted.Args[0].Type.IsRow() && rejectsNullIn(given, wanted.Args[0].Bare())
	case given.Comparison() == function.NotComparison || wanted.Comparison() == function.NotComparison:
		return false
	}
	collator := cmp.Or(given.Collator(), wanted.Collator())
	if !suitsCollator(given, collator) || !suitsCollator(wanted, collator) {
		return false
	}
	for _, have := range bothDirections(given) {
		for _, want := range bothDirections(wanted) {
			if isKeyOperand(have.key, want.key) && have.proves(want, collator) {
				return true
			}
		}
	}
	return false
}

// rejectsNullIn reports whether e is never true while operand is NULL.
func rejectsNullIn(e, operand *plan.Expr) bool {
	if e.Op == plan.AnyOf {
		return !e.Func.CalledOnNull && slices.ContainsFunc(e.Args, func(arg *plan.Expr) bool { return isNullWith(arg, operand) })
	}
	if e.Op == plan.AllOf { // which is true of an empty array
		return !e.Func.CalledOnNull && isConst(e.Args[1]) && listLength(e.Args[1]) > 0 && isNullWith(e.Args[0], operand)
	}
	return isNullWith(e, operand)
}

// isNullWith reports whether e is certainly NULL when operand is.
func isNullWith(e, operand *plan.Expr) bool {
	if plan.Equal(e, operand) {
		return true
	}
	return isStrict(e) && slices.ContainsFunc(e.Args, func(arg *plan.Expr) bool { return isNullWith(arg, operand) })
}

// comparison is a condition read as "key op value".
type comparison struct {
	key, value *plan.Expr
	op         function.Comparison
}

// bothDirections reads "a < b" as itself and as "b > a".
func bothDirections(e *plan.Expr) [2]comparison {
	return [2]comparison{
		{key: e.Args[0], op: e.Comparison(), value: e.Args[1]},
		{key: e.Args[1], op: commuted[e.Comparison()], value: e.Args[0]},
	}
}

// proves reports whether have implies want, which has the same key. The two values cut the key's
// domain into at most five parts, and want must hold in every part where have does.
func (have comparison) proves(want comparison, collator *locale.Collator) bool {
	order := 0 // of have's value against want's
	switch {
	case have.value.IsNullConst(): // it is never true, so it implies anything
		return true
	case want.value.IsNullConst():
		return false
	case isConst(have.value) && isConst(want.value):
		order = have.key.Type.Collated(collator).Compare(have.value.Value, want.value.Value)
	case !plan.Equal(have.value.Bare(), want.value.Bare()):
		return false
	}
	// Each part is given by how its keys compare with have's value and with want's: below
	// both, at have's value, at want's value, above both, and between the two.
	parts := [][2]int{{-1, -1}, {0, order}, {-order, 0}, {1, 1}}
	if order != 0 {
		parts = append(parts, [2]int{-order, order})
	}
	return !slices.ContainsFunc(parts, func(part [2]int) bool { return have.op.Holds(part[0]) && !want.op.Holds(part[1]) })
}
