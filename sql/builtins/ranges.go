package builtins

import (
	"fmt"
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// A range is held as a multirange of at most one member, so most functions here serve both kinds.

type (
	ranges      = types.Ranges
	rangeFamily = *types.RangeFamily
)

func registerRanges(r *function.Registry) {
	for _, f := range types.BuiltinRanges {
		declareRangeType(r, f)
	}
	both := []string{"range", "multirange"}
	for _, kind := range both {
		declareComparisons(r, compareByType, "any"+kind)
		for op, suffix := range [...]string{"eq", "ne", "lt", "le", "gt", "ge"} {
			r.Scalar(each("$_"+suffix+"(any$, any$) bool", kind), compareByType(function.Eq+function.Comparison(op)))
		}
	}
	r.Scalar(each("$_cmp(any$, any$) int4", both...), with2(func(c *function.Call, a, b value) (int64, error) {
		return int64(c.ArgTypes[0].Compare(a, b)), nil
	}))

	r.Scalar(each("isempty(any$) bool", both...), pure1(func(v value) bool { return v.Ranges().Len() == 0 }))
	for name, end := range map[string]func(types.Range) types.Bound{
		"lower": func(span types.Range) types.Bound { return span.Lower },
		"upper": func(span types.Range) types.Bound { return span.Upper },
	} {
		no := types.NewBool(false)
		r.Scalar(each(name+"(any$) anyelement", both...), ofBound(end, null, func(b types.Bound) value { return b.Value }))
		r.Scalar(each(name+"_inc(any$) bool", both...), ofBound(end, no, func(b types.Bound) value { return types.NewBool(b.Inclusive) }))
		isInfinite := func(b types.Bound) value { return types.NewBool(b.Value.IsNull()) }
		r.Scalar(each(name+"_inf(any$) bool", both...), ofBound(end, no, isInfinite))
	}

	declareRangeTest(r, "@>", "contains", rangesContain)
	declareRangeTest(r, "<@", "contained_by", func(f rangeFamily, a, b ranges) bool { return rangesContain(f, b, a) })
	declareRangeTest(r, "&&", "overlaps", rangesOverlap)
	declareRangeTest(r, "<<", "before", ofSpans(func(f rangeFamily, a, b types.Range) bool { return f.Compare(a.Upper, b.Lower) < 0 }))
	declareRangeTest(r, ">>", "after", ofSpans(func(f rangeFamily, a, b types.Range) bool { return f.Compare(a.Lower, b.Upper) > 0 }))
	declareRangeTest(r, "&<", "overleft", ofSpans(func(f rangeFamily, a, b types.Range) bool { return f.Compare(a.Upper, b.Upper) <= 0 }))
	declareRangeTest(r, "&>", "overright", ofSpans(func(f rangeFamily, a, b types.Range) bool { return f.Compare(a.Lower, b.Lower) >= 0 }))
	declareRangeTest(r, "-|-", "adjacent", ofSpans(func(f rangeFamily, a, b types.Range) bool {
		return f.Touch(a.Upper, b.Lower) || f.Touch(b.Upper, a.Lower)
	}))
	r.Scalar(each("@>(any$, anyelement) bool; $_contains_elem(any$, anyelement) bool", both...), containsElement(0))
	r.Scalar(each("<@(anyelement, any$) bool; elem_contained_by_$(anyelement, any$) bool", both...), containsElement(1))

	r.Scalar(each("+(any$, any$) any$; $_union(any$, any$) any$", both...), setOperation("union", uniteRanges))
	r.Scalar(each("-(any$, any$) any$; $_minus(any$, any$) any$", both...), setOperation("difference", subtractRanges))
	intersect := setOperation("intersection", intersectRanges)
	r.Scalar(each("*(any$, any$) any$; $_intersect|$_intersect_agg_transfn(any$, any$) any$", both...), intersect)
	r.Scalar("range_merge(anyrange, anyrange) anyrange; range_merge(anymultirange) anyrange", mergeRanges)
	r.Scalar("multirange(anyrange) anymultirange", identity)
	r.Set("unnest(anymultirange) anyrange", elementsAsRows(pure1(listRanges)))

	r.Aggregate(each("range_agg(any$) anymultirange", both...), func(c *function.Call) function.Aggregate {
		return &rangeUnion{family: c.Result.Family}
	})
	r.Aggregate(each("range_intersect_agg(any$) any$", both...), foldWith(func(c *function.Call, args []value) (value, error) {
		return intersect(c, []value{args[0], args[1].Clone()})
	}))
}

func declareRangeType(r *function.Registry, f rangeFamily) {
	spell := strings.NewReplacer("RANGE", f.Range.Name, "MULTI", f.Multirange.Name, "SUB", f.Subtype.Name).Replace
	r.Scalar(spell("RANGE(SUB, SUB) RANGE nullable; RANGE(SUB, SUB, text) RANGE nullable"), function.MakeRange)
	r.Declare(spell("MULTI() MULTI; MULTI(RANGE...) MULTI nullable"), function.Func{Eval: function.MakeMultirange, TakesArray: true})
	r.Scalar(spell("RANGE_subdiff(SUB, SUB) float8"), subtypeDifference)
	r.Cast(f.Range.Name, f.Multirange.Name, function.Explicit, function.Immutable, identity)
	if f.IsDiscrete() {
		r.Scalar(spell("RANGE_canonical(RANGE) RANGE"), identity)
	}
}

// subtypeDifference counts days between dates, and seconds between timestamps.
func subtypeDifference(c *function.Call, args []value) (value, error) {
	t := c.ArgTypes[0]
	if t == types.Numeric {
		difference, err := args[0].Numeric().Sub(args[1].Numeric())
		if err != nil {
			return null, err
		}
		return types.Float8.Parse(c.Env.Style(), c.Text(0, types.NewNumeric(difference)))
	}
	difference := float64(args[0].Int()) - float64(args[1].Int())
	if t == types.Timestamp || t == types.Timestamptz {
		difference /= 1e6
	}
	return types.NewFloat(difference), nil
}

// ofBound makes a function of one end of a range or a multirange.
func ofBound(end func(types.Range) types.Bound, ifEmpty value, f func(types.Bound) value) evalFunc {
	return pure1(func(v value) value {
		if v.Ranges().Len() == 0 {
			return ifEmpty
		}
		return f(end(v.Ranges().Span()))
	})
}

type rangeTest = func(f rangeFamily, a, b ranges) bool

// declareRangeTest declares an operator for ranges and multiranges on either side, and the functions behind it.
func declareRangeTest(r *function.Registry, operator, name string, test rangeTest) {
	eval := func(c *function.Call, args []value) (value, error) {
		return types.NewBool(test(c.ArgTypes[0].Family, args[0].Ranges(), args[1].Ranges())), nil
	}
	for _, left := range []string{"range", "multirange"} {
		for _, right := range []string{"range", "multirange"} {
			named := left + "_" + name + "_" + right
			if left == "range" && right == "range" {
				named = "range_" + name
			}
			params := fmt.Sprintf("(any%s, any%s) bool", left, right)
			r.Scalar(operator+params+";"+named+params, eval)
		}
	}
}

// ofSpans makes a test that looks only at the outermost bounds, and is false of an empty operand.
func ofSpans(test func(f rangeFamily, a, b types.Range) bool) rangeTest {
	return func(f rangeFamily, a, b ranges) bool {
		return a.Len() > 0 && b.Len() > 0 && test(f, a.Span(), b.Span())
	}
}

// containsElement makes the test of whether the argument at a position contains the other.
func containsElement(position int) evalFunc {
	return func(c *function.Call, args []value) (value, error) {
		point := types.Bound{Value: args[1-position], Inclusive: true}
		element := types.Range{Lower: point, Upper: point}
		return types.NewBool(containsRange(c.ArgTypes[position].Family, args[position].Ranges(), element)), nil
	}
}

// setOperation makes an operator on multiranges. On ranges it fails if the result has a gap.
func setOperation(name string, operation func(f rangeFamily, a, b ranges) ranges) evalFunc {
	return func(c *function.Call, args []value) (value, error) {
		result := operation(c.Result.Family, args[0].Ranges(), args[1].Ranges())
		if result.Len() > 1 && c.Result.IsRange() {
			return null, pgerr.New(pgerr.DataException, "result of range %s would not be contiguous", name)
		}
		return types.NewRanges(result), nil
	}
}

func mergeRanges(c *function.Call, args []value) (value, error) {
	var merged ranges
	for _, arg := range args {
		switch rs := arg.Ranges(); {
		case rs.Len() == 0:
		case merged == nil:
			merged = merged.With(rs.Span())
		default:
			merged = ranges(nil).With(c.Result.Family.Merge(merged.Span(), rs.Span()))
		}
	}
	return types.NewRanges(merged), nil
}

// listRanges returns the members of a multirange as an array.
func listRanges(v value) value {
	members := make([]value, v.Ranges().Len())
	for i := range members {
		members[i] = types.NewRanges(ranges(nil).With(v.Ranges().At(i)))
	}
	return types.ArrayOf(members)
}

// rangeUnion is range_agg.
type rangeUnion struct {
	family rangeFamily
	list   []types.Range
	// The first joined ranges of list are apart and in order. bytes is what all of them hold.
	joined, bytes int
	hasRows       bool
}

func (u *rangeUnion) Add(args []value) (int, error) {
	const fewRanges = 64
	before := u.bytes
	u.hasRows = true
	u.list = append(u.list, args[0].Clone().Ranges().List()...)
	u.bytes += args[0].Size()
	if len(u.list) > 2*u.joined+fewRanges {
		union := u.family.Union(u.list)
		u.list = union.List()
		u.joined = union.Len()
		u.bytes = types.NewRanges(union).Size()
	}
	return u.bytes - before, nil
}

func (u *rangeUnion) Result() (value, error) {
	if !u.hasRows {
		return null, nil
	}
	return types.NewRanges(u.family.Union(u.list)), nil
}
