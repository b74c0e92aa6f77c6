package optimize

import (
	"unicode/utf8"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/types"
)

// The functions here find the conditions that bound an index scan. Their parameter own holds the
// columns of the scanned table. Any other column has one value throughout a scan.

// matchIndex returns the narrowest range of an index that the filters allow: equalities on its first keys, and bounds on the next.
func (o *optimizer) matchIndex(ix *plan.Index, filters []*plan.Expr, own plan.ColSet) plan.Range {
	var r plan.Range
	hasList := false
	for i, key := range ix.Exprs {
		key = o.fold(key)
		filters := suitingCollator(filters, ix.Collators[i])
		var best plan.Match
		var served *plan.Expr
		for _, e := range filters {
			m, ok := equalTo(e, key, own)
			// Only one key may take a list, so that the number of seeks is linear in the query's size.
			if !ok || m.Any && hasList {
				continue
			}
			if served == nil || best.Any && !m.Any {
				best, served = m, e
			}
		}
		if served == nil {
			matchBounds(&r, key, filters, own)
			if ix.Collators[i] == nil {
				o.matchPrefix(&r, key, filters)
			}
			break
		}
		r.Equal = append(r.Equal, best)
		r.Served = append(r.Served, served)
		hasList = hasList || best.Any
	}
	return r
}

// suitingCollator returns the filters that compare as a key in the order of c does.
func suitingCollator(filters []*plan.Expr, c *locale.Collator) []*plan.Expr {
	if every(filters, func(e *plan.Expr) bool { return suitsCollator(e, c) }) {
		return filters
	}
	suiting, _ := partition(filters, func(e *plan.Expr) bool { return suitsCollator(e, c) })
	return suiting
}

// suitsCollator relies on all deterministic collations having the same equality.
func suitsCollator(e *plan.Expr, c *locale.Collator) bool {
	switch {
	case e.Op == plan.Or:
		return every(e.Args, func(arm *plan.Expr) bool { return suitsCollator(arm, c) })
	case e.Op == plan.IsNull:
		return true
	case isInequality(e.Comparison()):
		return e.Collator() == c
	}
	return e.Collator().Equality() == c.Equality()
}

// equalTo returns what a condition fixes key to, if anything.
func equalTo(e, key *plan.Expr, own plan.ColSet) (plan.Match, bool) {
	op, value := comparedWith(e, key, own)
	switch {
	case op == function.Eq:
		return plan.Match{Value: value}, true
	case e.Op == plan.IsNull && isKeyOperand(e.Args[0], key):
		return plan.Match{}, true
	case e.Op == plan.AnyOf && e.Func.Comparison == function.Eq && isKeyOperand(e.Args[0], key) && isFixed(e.Args[1], own):
		return plan.Match{Value: e.Args[1], Any: true}, true
	case key.Type == types.Bool && plan.Equal(e, key):
		return plan.Match{Value: plan.Boolean(true)}, true
	case e.Op == plan.Or && key.Type.Array != nil: // key = a OR key = b
		var values []*plan.Expr
		for _, arm := range e.Args {
			op, value := comparedWith(arm, key, own)
			if op != function.Eq {
				return plan.Match{}, false
			}
			values = append(values, value)
		}
		return plan.Match{Value: plan.New(plan.Array, key.Type.Array, values...), Any: true}, true
	}
	return plan.Match{}, false
}

// matchBounds bounds a range by the first lower and the first upper bound on key.
func matchBounds(r *plan.Range, key *plan.Expr, filters []*plan.Expr, own plan.ColSet) {
	for _, e := range filters {
		op, value := comparedWith(e, key, own)
		if !isInequality(op) {
			continue
		}
		bound := &r.Low
		if isUpperBound(op) {
			bound = &r.High
		}
		if bound.Value == nil {
			*bound = plan.Bound{Value: value, Inclusive: op == function.Le || op == function.Ge}
			r.Served = append(r.Served, e)
		}
	}
}

// matchPrefix bounds a range that has no bounds yet by a condition such as key LIKE 'abc%' or key ~ '^abc'.
func (o *optimizer) matchPrefix(r *plan.Range, key *plan.Expr, filters []*plan.Expr) {
	if r.Low.Value != nil || r.High.Value != nil {
		return
	}
	for _, e := range filters {
		prefix := requiredPrefix(e, key)
		if prefix == "" {
			continue
		}
		r.Low = plan.Bound{Value: textConstant(prefix), Inclusive: true}
		r.High = plan.Bound{Value: textConstant(prefix + "\xff")} // no text has the byte 0xFF
		// The range does not serve the condition, which is still tested. These two conditions stand
		// for the range in estimates and in EXPLAIN, where the upper bound must be valid text.
		low := o.textComparison(">=", key, r.Low.Value)
		high := o.textComparison("<", key, textConstant(prefix+string(utf8.MaxRune)))
		r.Served = append(r.Served, low, high)
		return
	}
}

func textConstant(text string) *plan.Expr { return plan.Constant(types.Text, types.NewString(text)) }

func (o *optimizer) textComparison(name string, left, right *plan.Expr) *plan.Expr {
	resolved, err := o.Registry.ResolveOperator(name, types.Text, types.Text)
	if err != nil {
		panic(err) // the operators of text are built in
	}
	return plan.NewCall(resolved, plan.AsOperator, left, right)
}

// comparedWith reads a condition as "key op value", where the value is the same
// for the whole scan. It returns NotComparison if the condition has another form.
func comparedWith(e, key *plan.Expr, own plan.ColSet) (op function.Comparison, value *plan.Expr) {
	op = e.Comparison()
	switch {
	case op == function.NotComparison:
	case isKeyOperand(e.Args[0], key) && isFixed(e.Args[1], own):
		return op, e.Args[1]
	case isKeyOperand(e.Args[1], key) && isFixed(e.Args[0], own):
		return commuted[op], e.Args[0]
	}
	return function.NotComparison, nil
}

// isFixed reports whether a value is the same for the whole scan.
func isFixed(value *plan.Expr, own plan.ColSet) bool {
	return !value.Cols().Overlaps(own) && !value.Volatile()
}

// isKeyOperand reports whether e is key. It sees through relabeling, except to or from bpchar, which compares without its padding.
func isKeyOperand(e, key *plan.Expr) bool {
	return plan.Equal(e.Bare(), key.Bare()) && (e.Type == types.Bpchar) == (key.Type == types.Bpchar)
}

// commuted gives the comparison that means the same once its operands are swapped.
var commuted = [...]function.Comparison{
	function.Eq: function.Eq, function.Ne: function.Ne,
	function.Lt: function.Gt, function.Le: function.Ge,
	function.Gt: function.Lt, function.Ge: function.Le,
}

func isUpperBound(op function.Comparison) bool { return op == function.Lt || op == function.Le }

func isInequality(op function.Comparison) bool {
	return isUpperBound(op) || op == function.Gt || op == function.Ge
}
