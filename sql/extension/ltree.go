package extension

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/ltree"
)

func registerLtree(r *function.Registry) {
	e := r.AddExtension("ltree", "1.3", "data type for hierarchical tree-like structures", types.Ltree, types.Lquery, types.Ltxtquery)
	e.Unbuilt = []string{"hash_ltree", "hash_ltree_extended"}
	declareComparisons(e, types.Ltree, function.Ge, "")

	e.Scalar("ltree2text(ltree) text; text2ltree(text) ltree", function.CastThroughText)
	e.Scalar("nlevel(ltree) int4", pure(func(args []value) value { return types.NewInt(int64(args[0].Ltree().Levels())) }))
	e.Scalar("subltree(ltree, int4, int4) ltree", try(func(args []value) (value, error) {
		return labelsBetween(args[0].Ltree().Labels(), args[1].Int(), args[2].Int())
	}))
	e.Scalar("subpath(ltree, int4) ltree; subpath(ltree, int4, int4) ltree", try(subpath))
	e.Scalar("index(ltree, ltree) int4; index(ltree, ltree, int4) int4", pure(indexOfPath))
	e.Scalar("lca(ltree[]) ltree", try(commonAncestorOfArray))
	for count := 2; count <= 8; count++ {
		e.Scalar("lca("+strings.Repeat("ltree,", count)+") ltree", pure(commonAncestor))
	}
	declareOperator(e, "|| ltree_addltree", "(ltree, ltree) ltree", concatPaths)
	declareOperator(e, "|| ltree_addtext", "(ltree, text) ltree", concatPaths)
	declareOperator(e, "|| ltree_textadd", "(text, ltree) ltree", concatPaths)

	for _, t := range []pathTest{
		{"@>", "<@", "ltree", "ltree_isparent", "ltree_r_isparent", "ltree_extract_isparent", isAncestor},
		{"<@", "@>", "ltree", "ltree_risparent", "ltree_r_risparent", "ltree_extract_risparent", isDescendant},
		{"~", "~", "lquery", "ltq_regex", "ltq_rregex", "ltq_extract_regex", matchesPattern(ltree.ParseQuery)},
		{"?", "?", "lquery[]", "lt_q_regex", "lt_q_rregex", "", matchesAnyQuery},
		{"@", "@", "ltxtquery", "ltxtq_exec", "ltxtq_rexec", "ltxtq_extract_exec", matchesPattern(ltree.ParseTextQuery)},
	} {
		t.declare(e)
	}
}

// pathTest is a condition on a path and another operand, with the names of its operators and functions.
type pathTest struct {
	operator, commutator, operand    string
	name, commutedName, firstOfArray string
	holds                            pathCondition
}

type pathCondition = func(c *function.Call, path, operand value) (bool, error)

// declare declares the test of a path and of an array of paths, in either order, and the search of an array.
// In PostgreSQL the operators that start with ^ differ only by using no index.
func (t pathTest) declare(e *function.Extension) {
	attributes := ""
	if t.operand != "ltree" {
		attributes = " unicode" // a pattern may ignore case
	}
	params := func(left, right, result string) string { return "(" + left + ", " + right + ") " + result + attributes }
	operators := t.operator + " ^" + t.operator
	commutators := t.commutator + " ^" + t.commutator
	ofPath := func(c *function.Call, args []value) (value, error) {
		holds, err := t.holds(c, args[0], args[1])
		return types.NewBool(holds), err
	}
	first := func(c *function.Call, args []value) (value, error) {
		return firstElement(c, args[0], func(path value) (bool, error) { return t.holds(c, path, args[1]) })
	}
	ofArray := func(c *function.Call, args []value) (value, error) {
		path, err := first(c, args)
		return types.NewBool(!path.IsNull()), err
	}
	declareOperator(e, operators+" "+t.name, params("ltree", t.operand, "bool"), ofPath)
	if t.operand != "ltree" { // otherwise the commutator is another test
		declareOperator(e, commutators+" "+t.commutedName, params(t.operand, "ltree", "bool"), commuted(ofPath))
	}
	declareOperator(e, operators+" _"+t.name, params("ltree[]", t.operand, "bool"), ofArray)
	declareOperator(e, commutators+" _"+t.commutedName, params(t.operand, "ltree[]", "bool"), commuted(ofArray))
	if t.firstOfArray != "" {
		declareOperator(e, "?"+t.operator+" _"+t.firstOfArray, params("ltree[]", t.operand, "ltree"), first)
	}
}

func isAncestor(_ *function.Call, path, other value) (bool, error) {
	return path.Ltree().IsAncestorOf(other.Ltree()), nil
}

func isDescendant(c *function.Call, path, other value) (bool, error) {
	return isAncestor(c, other, path)
}

// parsedPattern is what a call site keeps of the last pattern that it parsed.
type parsedPattern struct {
	text string
	ltree.Pattern
}

// patternBytes bounds the memory that a parsed pattern takes for each byte of its text.
const patternBytes = 64

func matchesPattern(parse func(string) (ltree.Pattern, error)) pathCondition {
	return func(c *function.Call, path, pattern value) (bool, error) {
		last, ok := c.Cache.(*parsedPattern)
		if !ok || last.text != pattern.Str() {
			text := strings.Clone(pattern.Str()) // the cache outlives the row
			if err := c.Reserve(patternBytes * int64(len(text))); err != nil {
				return false, err
			}
			parsed, err := parse(text)
			if err != nil {
				return false, err
			}
			last = &parsedPattern{text, parsed}
			c.Cache = last
		}
		return last.Matches(path.Ltree(), c.Env.Interrupted)
	}
}

func matchesAnyQuery(c *function.Call, path, queries value) (bool, error) {
	matches := matchesPattern(ltree.ParseQuery)
	query, err := firstElement(c, queries, func(query value) (bool, error) { return matches(c, path, query) })
	return !query.IsNull(), err
}

// elementsOf returns those of an array, which must have one dimension and no NULL.
func elementsOf(array value) ([]value, error) {
	a := array.Array()
	if len(a.Dims) > 1 {
		return nil, errArrayShape("array must be one-dimensional")
	}
	if slices.ContainsFunc(a.Elems, value.IsNull) {
		return nil, pgerr.New(pgerr.NullValueNotAllowed, "array must not contain nulls")
	}
	return a.Elems, nil
}

// firstElement returns the first element of an array that passes a test, or NULL.
func firstElement(c *function.Call, array value, passes func(value) (bool, error)) (value, error) {
	elems, err := elementsOf(array)
	for _, elem := range elems {
		if err := c.Env.Interrupted(); err != nil {
			return types.Null, err
		}
		if ok, err := passes(elem); ok || err != nil {
			return elem, err
		}
	}
	return types.Null, err
}

// concatPaths joins two paths, either of which may be given as text.
func concatPaths(c *function.Call, args []value) (_ value, err error) {
	var paths [2]ltree.Path
	for i, arg := range args {
		paths[i] = arg.Ltree()
		if c.ArgTypes[i] == types.Text {
			paths[i], err = ltree.ParsePath(arg.Str())
		}
		if err != nil {
			return types.Null, err
		}
	}
	joined, err := paths[0].Concat(paths[1])
	return types.NewLtree(joined), err
}

func labelsBetween(labels []string, start, end int64) (value, error) {
	levels := int64(len(labels))
	if start < 0 || start >= levels || start > end {
		return types.Null, pgerr.New(pgerr.InvalidParameterValue, "invalid positions")
	}
	return types.NewLtree(ltree.Join(labels[start:min(end, levels)])), nil
}

// subpath counts a negative offset or length from the end.
func subpath(args []value) (value, error) {
	labels := args[0].Ltree().Labels()
	levels := int64(len(labels))
	start := args[1].Int()
	if start < 0 {
		start += levels
	}
	if start < 0 { // PostgreSQL wraps around a second time
		start += levels
	}
	switch {
	case len(args) == 2:
		return labelsBetween(labels, start, levels)
	case args[2].Int() < 0:
		return labelsBetween(labels, start, levels+args[2].Int())
	}
	return labelsBetween(labels, start, start+args[2].Int())
}

func indexOfPath(args []value) value {
	path := args[0].Ltree()
	start := 0
	if len(args) > 2 {
		start = int(args[2].Int())
	}
	if start < 0 {
		start = max(start+path.Levels(), 0)
	}
	return types.NewInt(int64(path.Index(args[1].Ltree(), start)))
}

// commonAncestor returns the longest path that is a proper ancestor of all, or NULL if there is none.
func commonAncestor(paths []value) value {
	var common []string
	for i, path := range paths {
		labels := path.Ltree().Labels()
		if len(labels) == 0 {
			return types.Null
		}
		parent := labels[:len(labels)-1]
		if i == 0 {
			common = parent
		}
		shared := 0
		for shared < min(len(common), len(parent)) && common[shared] == parent[shared] {
			shared++
		}
		common = common[:shared]
	}
	return types.NewLtree(ltree.Join(common))
}

func commonAncestorOfArray(args []value) (value, error) {
	paths, err := elementsOf(args[0])
	if len(paths) == 0 {
		return types.Null, err
	}
	return commonAncestor(paths), nil
}
