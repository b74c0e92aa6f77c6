package builtins

import (
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
)

func registerJSONBuilders(r *function.Registry) {
	r.Scalar(each("$_build_array() $ stable; $_build_array(any...) $ stable nullable", jsonTypes...), JSONBuilder{}.build)
	r.Scalar(each("$_build_object() $ stable; $_build_object(any...) $ stable nullable", jsonTypes...), JSONBuilder{Object: true}.build)
	r.Scalar(each("$_object(text[]) $; $_object(text[], text[]) $", jsonTypes...), objectOfTexts)
	declareJSONAggregate(r, "$_agg(anyelement)", JSONBuilder{})
	declareJSONAggregate(r, "$_agg_strict(anyelement)", JSONBuilder{SkipNulls: true})
	declareJSONAggregate(r, "$_object_agg(any, any)", JSONBuilder{Object: true})
	declareJSONAggregate(r, "$_object_agg_strict(any, any)", JSONBuilder{Object: true, SkipNulls: true})
	declareJSONAggregate(r, "$_object_agg_unique(any, any)", JSONBuilder{Object: true, UniqueKeys: true})
	declareJSONAggregate(r, "$_object_agg_unique_strict(any, any)", JSONBuilder{Object: true, UniqueKeys: true, SkipNulls: true})
}

// JSONBuilder makes an array or object of arguments, or of an aggregate's rows.
type JSONBuilder struct {
	Object, SkipNulls, UniqueKeys bool
	aggregate                     bool
}

func (b JSONBuilder) build(c *function.Call, args []value) (_ value, err error) {
	defer pgerr.Catch(&err)
	// An aggregate passes the arguments of all its rows, so the types repeat. The spacing is PostgreSQL's.
	open, end := "[", "]"
	width := 1 // arguments for each item
	if b.Object && b.aggregate {
		open = "{ "
		end = " }"
		width = 2
	} else if b.Object {
		open = "{"
		end = "}"
		width = 2
	}
	if len(args)%width != 0 {
		return null, errInvalidParameter("argument list must have even number of elements").
			WithHint("The arguments of %s_build_object() must consist of alternating keys and values.", c.Result)
	}
	buf := []byte(open)
	keys := map[string]bool{}
	for i := width - 1; i < len(args); i += width {
		t := c.ArgTypes[i%len(c.ArgTypes)].Underlying()
		label := ""
		if b.Object {
			key, err := jsonKey(c, c.ArgTypes[(i-1)%len(c.ArgTypes)], args[i-1])
			if err != nil {
				return null, err
			}
			if keys[key] {
				return null, pgerr.New(pgerr.DuplicateJSONObjectKeyValue, "duplicate JSON object key value: %s", key)
			}
			label = key + " : "
			if b.UniqueKeys {
				keys[key] = true
			}
		}
		if b.SkipNulls && args[i].IsNull() {
			continue
		}
		if len(buf) > len(open) {
			buf = append(buf, ", "...)
			if b.aggregate && !b.Object && !args[i].IsNull() && (t.Elem != nil || t.IsRow()) {
				buf = append(buf, "\n "...)
			}
		}
		buf = append(buf, label...)
		buf = appendJSON(c, buf, t, args[i])
	}
	return jsonResult(c, append(buf, end...))
}

// jsonKey returns a scalar as the quoted key of an object.
func jsonKey(c *function.Call, t *types.Type, v value) (string, error) {
	switch {
	case v.IsNull() && c.Result == types.JSONB:
		return "", errInvalidParameter("key must not be null")
	case v.IsNull():
		return "", pgerr.New(pgerr.NullValueNotAllowed, "null value not allowed for object key")
	case t.Elem != nil || isJSON(t) || t.IsRow() || userCastToJSON(c, t) != nil:
		return "", errInvalidParameter("key value must be scalar, not array, composite, or json")
	}
	key := string(appendJSON(c, nil, t, v))
	if key[0] != '"' {
		key = json.Quote(key)
	}
	return key, nil
}

// objectOfTexts is json_object, of keys and values in one array or in two.
func objectOfTexts(c *function.Call, args []value) (value, error) {
	first := args[0].Array()
	last := args[len(args)-1].Array()
	pairs := first.Elems
	if len(args) == 2 {
		if len(first.Dims) > 1 || len(last.Dims) > 1 || len(first.Elems) != len(last.Elems) {
			return null, pgerr.New(pgerr.ArraySubscriptError, "mismatched array dimensions")
		}
		pairs = nil
		for i, key := range first.Elems {
			pairs = append(pairs, key, last.Elems[i])
		}
	} else if len(first.Dims) > 2 || len(first.Dims) == 2 && first.Dims[1].Len != 2 || len(pairs)%2 != 0 {
		return null, pgerr.New(pgerr.ArraySubscriptError, "array must have two columns, or an even number of elements")
	}
	ofTexts := &function.Call{Env: c.Env, ArgTypes: []*types.Type{types.Text}, Result: types.JSON}
	text, err := JSONBuilder{Object: true}.build(ofTexts, pairs)
	if err != nil {
		return null, err
	}
	return c.Result.Parse(nil, text.Str())
}

func declareJSONAggregate(r *function.Registry, signature string, builder JSONBuilder) {
	builder.aggregate = true
	r.Aggregate(each(signature+" $ nullable", jsonTypes...), collectThen(builder.build))
}
