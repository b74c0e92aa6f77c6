package extension

import (
	"regexp"
	"slices"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/hstore"
	"github.com/txdb/txdb/sql/types/json"
)

func registerHstore(r *function.Registry) {
	e := r.AddExtension("hstore", "1.8", "data type for storing sets of (key, value) pairs", types.Hstore)
	e.Unbuilt = []string{"hstore_hash", "hstore_hash_extended", "hstore_version_diag"}
	declareComparisons(e, types.Hstore, function.Ne, "")
	for op := function.Lt; op <= function.Ge; op++ {
		e.Declare("#"+op.Operator()+"#(hstore, hstore) bool", function.Func{Comparison: op, Eval: compare(op)})
	}

	declareOperator(e, "-> fetchval", "(hstore, text) text", pure(func(args []value) value { return fetch(args[0].Hstore(), args[1]) }))
	e.AddSubscripts(e.OperatorsNamed("->")[0], try(assignKey))
	declareOperator(e, "-> slice_array", "(hstore, text[]) text[]", fetchEach)
	exists := test(func(args []value) bool { return hasKey(args[0].Hstore(), args[1]) })
	declareOperator(e, "? exist isexists", "(hstore, text) bool", exists)
	declareOperator(e, "?| exists_any", "(hstore, text[]) bool", test(hasAnyKey))
	declareOperator(e, "?& exists_all", "(hstore, text[]) bool", test(hasAllKeys))
	e.Scalar("defined|isdefined(hstore, text) bool", test(func(args []value) bool { return !fetch(args[0].Hstore(), args[1]).IsNull() }))
	contains := test(func(args []value) bool { return args[0].Hstore().Contains(args[1].Hstore()) })
	declareOperator(e, "@> hs_contains", "(hstore, hstore) bool", contains)
	declareOperator(e, "<@ hs_contained", "(hstore, hstore) bool", commuted(contains))

	declareOperator(e, "|| hs_concat", "(hstore, hstore) hstore", try(concatHstores))
	declareOperator(e, "- delete", "(hstore, text) hstore", try(deleteKey))
	declareOperator(e, "- delete", "(hstore, text[]) hstore", filterByKeys(false))
	declareOperator(e, "- delete", "(hstore, hstore) hstore", try(deletePairs))
	e.Scalar("slice(hstore, text[]) hstore", filterByKeys(true))

	e.Scalar("hstore|tconvert(text, text) hstore nullable", try(singlePair))
	e.Scalar("hstore(text[], text[]) hstore nullable", try(fromKeysAndValues))
	e.Scalar("hstore(text[]) hstore", try(fromFlatArray))
	e.Cast("text[]", "hstore", function.Explicit, function.Immutable, try(fromFlatArray))
	e.Scalar("hstore(record) hstore nullable", fromRecord)
	declareOperator(e, "#= populate_record", "(anyelement, hstore) anyelement nullable", populateRecord)

	keyOf := func(p hstore.Pair) []value { return []value{types.NewString(p.Key)} }
	valueOnly := func(p hstore.Pair) []value { return []value{valueOf(p)} }
	e.Scalar("akeys(hstore) text[]", pairsAsArray(keyOf))
	e.Scalar("avals(hstore) text[]", pairsAsArray(valueOnly))
	declareOperator(e, "%% hstore_to_array", "(hstore) text[]", pairsAsArray(keyAndValue))
	declareOperator(e, "%# hstore_to_matrix", "(hstore) text[]", pure(toMatrix))
	e.Set("skeys(hstore) text", pairsAsRows(keyOf))
	e.Set("svals(hstore) text", pairsAsRows(valueOnly))
	e.Set("each(hs hstore) record", pairsAsRows(keyAndValue),
		types.Field{Name: "key", Type: types.Text}, types.Field{Name: "value", Type: types.Text})

	e.Scalar("hstore_to_json(hstore) json; hstore_to_jsonb(hstore) jsonb", toJSON(json.Quote))
	e.Scalar("hstore_to_json_loose(hstore) json; hstore_to_jsonb_loose(hstore) jsonb", toJSON(looseJSON))
	e.Cast("hstore", "json jsonb", function.Explicit, function.Immutable, toJSON(json.Quote))
}

func valueOf(p hstore.Pair) value {
	if p.IsNull {
		return types.Null
	}
	return types.NewString(p.Value)
}

func pairOf(key string, v value) hstore.Pair {
	if v.IsNull() {
		return hstore.Pair{Key: key, IsNull: true}
	}
	return hstore.Pair{Key: key, Value: v.Str()}
}

func keyAndValue(p hstore.Pair) []value { return []value{types.NewString(p.Key), valueOf(p)} }

func fetch(m hstore.Map, key value) value {
	if p, found := m.Find(key.Str()); found {
		return valueOf(p)
	}
	return types.Null
}

func fetchEach(c *function.Call, args []value) (value, error) {
	m := args[0].Hstore()
	values, err := args[1].Array().Map(func(key value) (value, error) { return fetch(m, key), nil })
	if err != nil {
		return types.Null, err
	}
	return values, c.ReserveRow([]value{values}, 1) // a key may repeat, and its value with it
}

func assignKey(args []value) (value, error) {
	if args[1].IsNull() {
		return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "hstore subscript in assignment must not be null")
	}
	pairs := []hstore.Pair{pairOf(args[1].Str(), args[2])}
	if !args[0].IsNull() {
		pairs = append(pairs, args[0].Hstore().Pairs()...)
	}
	return types.NewHstore(pairs)
}

func hasKey(m hstore.Map, key value) bool {
	_, found := m.Find(key.Str())
	return found
}

func hasAnyKey(args []value) bool {
	m := args[0].Hstore()
	return slices.ContainsFunc(args[1].Array().Elems, func(key value) bool { return !key.IsNull() && hasKey(m, key) })
}

func hasAllKeys(args []value) bool {
	m := args[0].Hstore()
	return !slices.ContainsFunc(args[1].Array().Elems, func(key value) bool { return !key.IsNull() && !hasKey(m, key) })
}

func concatHstores(args []value) (value, error) {
	return types.NewHstore(append(args[1].Hstore().Pairs(), args[0].Hstore().Pairs()...))
}

func without(v value, unwanted func(hstore.Pair) bool) (value, error) {
	return types.NewHstore(slices.DeleteFunc(v.Hstore().Pairs(), unwanted))
}

func deleteKey(args []value) (value, error) {
	return without(args[0], func(p hstore.Pair) bool { return p.Key == args[1].Str() })
}

func deletePairs(args []value) (value, error) { return without(args[0], args[1].Hstore().Has) }

// filterByKeys keeps either the pairs whose keys are in an array, or the others.
func filterByKeys(keepListed bool) function.Eval {
	return try(func(args []value) (value, error) {
		listed := map[string]bool{}
		for _, key := range args[1].Array().Elems {
			if !key.IsNull() {
				listed[key.Str()] = true
			}
		}
		return without(args[0], func(p hstore.Pair) bool { return listed[p.Key] != keepListed })
	})
}

func singlePair(args []value) (value, error) {
	if args[0].IsNull() {
		return types.Null, nil
	}
	return types.NewHstore([]hstore.Pair{pairOf(args[0].Str(), args[1])})
}

func errArrayShape(message string) error { return pgerr.New(pgerr.ArraySubscriptError, "%s", message) }

// fromElements makes an hstore of count pairs.
func fromElements(count int, pair func(i int) (key, v value)) (value, error) {
	if err := hstore.CheckCount(count); err != nil {
		return types.Null, err
	}
	pairs := make([]hstore.Pair, count)
	for i := range pairs {
		key, v := pair(i)
		if key.IsNull() {
			return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "null value not allowed for hstore key")
		}
		pairs[i] = pairOf(key.Str(), v)
	}
	return types.NewHstore(pairs)
}

func fromKeysAndValues(args []value) (value, error) {
	if args[0].IsNull() {
		return types.Null, nil
	}
	keys := args[0].Array()
	values := &types.Array{Elems: make([]value, len(keys.Elems)), Dims: keys.Dims}
	if !args[1].IsNull() {
		values = args[1].Array()
	}
	if len(keys.Dims) > 1 || len(values.Dims) > 1 {
		return types.Null, errArrayShape("wrong number of array subscripts")
	}
	if !slices.Equal(keys.Dims, values.Dims) {
		return types.Null, errArrayShape("arrays must have same bounds")
	}
	return fromElements(len(keys.Elems), func(i int) (key, v value) { return keys.Elems[i], values.Elems[i] })
}

// fromFlatArray reads keys and values that alternate, in one dimension or in two columns.
func fromFlatArray(args []value) (value, error) {
	switch a := args[0].Array(); {
	case len(a.Dims) > 2:
		return types.Null, errArrayShape("wrong number of array subscripts")
	case len(a.Dims) == 2 && a.Dims[1].Len != 2:
		return types.Null, errArrayShape("array must have two columns")
	case len(a.Elems)%2 != 0:
		return types.Null, errArrayShape("array must have even number of elements")
	default:
		return fromElements(len(a.Elems)/2, func(i int) (key, v value) { return a.Elems[2*i], a.Elems[2*i+1] })
	}
}

func flatten(v value, row func(hstore.Pair) []value) (elems []value) {
	m := v.Hstore()
	for i := range m.Len() {
		elems = append(elems, row(m.At(i))...)
	}
	return elems
}

func pairsAsArray(row func(hstore.Pair) []value) function.Eval {
	return pure(func(args []value) value { return types.ArrayOf(flatten(args[0], row)) })
}

func toMatrix(args []value) value {
	elems := flatten(args[0], keyAndValue)
	return types.Shaped(elems, types.Dim{Len: int32(len(elems) / 2), Lower: 1}, types.Dim{Len: 2, Lower: 1})
}

func pairsAsRows(row func(hstore.Pair) []value) function.Rows {
	return func(_ *function.Call, args []value, emit function.Emit) error {
		m := args[0].Hstore()
		for i := range m.Len() {
			if err := emit(row(m.At(i))); err != nil {
				return err
			}
		}
		return nil
	}
}

// toJSON returns a function whose result is json or jsonb. convert gives the JSON of each value.
func toJSON(convert func(string) string) function.Eval {
	return func(c *function.Call, args []value) (value, error) {
		text := args[0].Hstore().AppendJSON(nil, json.Quote, convert)
		if err := types.CheckSize(int64(len(text))); err != nil {
			return types.Null, err
		}
		return c.Result.Parse(c.Env.Style(), string(text))
	}
}

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)

// looseJSON takes what looks like a boolean or a number for one.
func looseJSON(text string) string {
	switch {
	case text == "t":
		return "true"
	case text == "f":
		return "false"
	case jsonNumber.MatchString(text):
		return text
	}
	return json.Quote(text)
}
