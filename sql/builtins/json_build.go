package builtins

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
	"github.com/txdb/txdb/sql/types/json"
)

// appendJSON appends the JSON form of any SQL value.
func appendJSON(s *types.Style, buf []byte, t *types.Type, v value) []byte {
	return appendSeparated(s, buf, t, v, ",")
}

// appendSeparated puts comma between the outermost items.
func appendSeparated(s *types.Style, buf []byte, t *types.Type, v value, comma string) []byte {
	switch {
	case v.IsNull():
		return append(buf, "null"...)
	case t == types.JSON || t == types.JSONB:
		return append(buf, v.Str()...)
	case t == types.Bool:
		return append(buf, [...]string{"false", "true"}[v.Int()]...)
	case t.Elem != nil:
		return v.Array().AppendNested(buf, "[", comma, "]", func(buf []byte, elem value) []byte { return appendJSON(s, buf, t.Elem, elem) })
	case t == types.RecordType:
		buf = append(buf, '{')
		for i, f := range v.Record().Fields {
			buf = appendJSON(s, append(buf, strings.Repeat(comma, min(i, 1))+json.Quote(f.Name)+":"...), f.Type, v.Record().Values[i])
		}
		return append(buf, '}')
	case t.Category == types.CategoryDateTime:
		return append(buf, json.Quote(isoText(*s, t, v))...)
	}
	text := t.Text(s, v)
	if t.Category != types.CategoryNumeric || t == types.OID || t.IsObjectID() || strings.ContainsAny(text, "NI") {
		text = json.Quote(text)
	}
	return append(buf, text...)
}

// isoText prints a date or time as XML Schema does.
func isoText(s types.Style, t *types.Type, v value) string {
	s.DateStyle = datetime.ISO
	text, bc := strings.CutSuffix(t.Text(&s, v), " BC")
	text = strings.Replace(text, " ", "T", 1)
	if t == types.Timestamptz && strings.ContainsAny(text[len(text)-3:], "+-") {
		text += ":00"
	}
	if bc {
		text += " BC"
	}
	return text
}

// jsonResult checks built text, and makes it canonical for jsonb.
func jsonResult(c *function.Call, text []byte) (value, error) {
	if err := types.CheckSize(int64(len(text))); err != nil {
		return null, err
	}
	return c.Result.Parse(nil, string(text))
}

// JSONBuilder makes an array or object of arguments, or of an aggregate's rows.
type JSONBuilder struct {
	Object, SkipNulls, UniqueKeys bool
	aggregate                     bool
}

// Func returns the builder as a function of any arguments.
func (b JSONBuilder) Func(result *types.Type) *function.Func {
	name := "json_array"
	if b.Object {
		name = "json_object"
	}
	return &function.Func{Name: name, Result: result, Volatility: function.Stable, PrintsArguments: true, CalledOnNull: true, Eval: b.build}
}

func (b JSONBuilder) build(c *function.Call, args []value) (value, error) {
	open, end, width := "[", "]", 1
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
		return null, errParameter("argument list must have even number of elements").
			WithHint("The arguments of %s_build_object() must consist of alternating keys and values.", c.Result)
	}
	buf, keys := []byte(open), map[string]bool{}
	for i := width - 1; i < len(args); i += width {
		t, label := c.ArgTypes[i%len(c.ArgTypes)], ""
		if b.Object {
			key, err := jsonKey(c, c.ArgTypes[(i-1)%len(c.ArgTypes)], args[i-1])
			if err != nil {
				return null, err
			}
			if keys[key] {
				return null, pgerr.New(pgerr.DuplicateJSONObjectKeyValue, "duplicate JSON object key value: %s", key)
			}
			if label = key + " : "; b.UniqueKeys {
				keys[key] = true
			}
		}
		if b.SkipNulls && args[i].IsNull() {
			continue
		}
		if len(buf) > len(open) {
			buf = append(buf, ", "...)
			if b.aggregate && !b.Object && !args[i].IsNull() && (t.Elem != nil || t == types.RecordType) {
				buf = append(buf, "\n "...)
			}
		}
		buf = appendJSON(c.Env.Style(), append(buf, label...), t, args[i])
	}
	return jsonResult(c, append(buf, end...))
}

func jsonKey(c *function.Call, t *types.Type, v value) (string, error) {
	switch {
	case v.IsNull() && c.Result == types.JSONB:
		return "", errParameter("key must not be null")
	case v.IsNull():
		return "", pgerr.New(pgerr.NullValueNotAllowed, "null value not allowed for object key")
	case t.Elem != nil || slices.Contains([]*types.Type{types.JSON, types.JSONB, types.RecordType}, t):
		return "", errParameter("key value must be scalar, not array, composite, or json")
	}
	key := string(appendJSON(c.Env.Style(), nil, t, v))
	if key[0] != '"' {
		key = json.Quote(key)
	}
	return key, nil
}

// objectOfTexts is json_object, of keys and values in one array or in two.
func objectOfTexts(c *function.Call, args []value) (value, error) {
	first, last := args[0].Array(), args[len(args)-1].Array()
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
	text, err := JSONBuilder{Object: true}.build(&function.Call{Env: c.Env, ArgTypes: []*types.Type{types.Text}, Result: types.JSON}, pairs)
	if err != nil {
		return null, err
	}
	return c.Result.Parse(nil, text.Str())
}

// IsJSON returns the test for a document of one of some kinds, or of any, and perhaps with no key twice in an object.
func IsJSON(kinds []json.Kind, uniqueKeys bool) *function.Func {
	return &function.Func{Name: "is_json", Result: types.Bool, Eval: try1(func(text string) (bool, error) {
		n, err := json.Parse(text)
		if pgerr.Is(err, pgerr.StatementTooComplex) {
			return false, err
		}
		return err == nil && (kinds == nil || slices.Contains(kinds, n.Kind)) && (!uniqueKeys || !repeatsKey(n)), nil
	})}
}

func repeatsKey(n *json.Node) bool {
	seen := map[string]bool{}
	return slices.ContainsFunc(n.Items, func(item *json.Node) bool {
		repeated := seen[item.Key]
		seen[item.Key] = n.Kind == json.Object
		return repeated || repeatsKey(item)
	})
}

func registerJSONBuilders(r *function.Registry) {
	both := []string{"json", "jsonb"}
	r.Scalar(each("to_$(anyelement) $ stable", both...)+"; row_to_json(record, bool=false) json stable; array_to_json(anyarray, bool=false) json stable",
		func(c *function.Call, args []value) (value, error) {
			comma := ","
			if len(args) > 1 && args[1].Bool() {
				comma = ",\n "
			}
			return jsonResult(c, appendSeparated(c.Env.Style(), nil, c.ArgTypes[0], args[0], comma))
		})
	r.Scalar(each("$_build_array() $ stable; $_build_array(any...) $ stable nullable", both...), JSONBuilder{}.build)
	r.Scalar(each("$_build_object() $ stable; $_build_object(any...) $ stable nullable", both...), JSONBuilder{Object: true}.build)
	r.Scalar(each("$_object(text[]) $; $_object(text[], text[]) $", both...), objectOfTexts)
	for suffix, skip := range map[string]bool{"": false, "_strict": true} {
		r.Aggregate(each("$_agg"+suffix+"(anyelement) $ nullable", both...), collecting(JSONBuilder{SkipNulls: skip, aggregate: true}.build))
		for infix, unique := range map[string]bool{"": false, "_unique": true} {
			builder := JSONBuilder{Object: true, SkipNulls: skip, UniqueKeys: unique, aggregate: true}
			r.Aggregate(each("$_object_agg"+infix+suffix+"(any, any) $ nullable", both...), collecting(builder.build))
		}
	}
	r.Cast("json", "jsonb", function.Assignment, function.Immutable, function.CastThroughText)
	r.Cast("jsonb", "json", function.Assignment, function.Immutable, nil)
	r.Cast("jsonb", "bool int2 int4 int8 float4 float8 numeric",
		function.Explicit, function.Immutable, onJSON(func(c *function.Call, n *json.Node, _ []value) (value, error) {
			switch {
			case n.Kind == json.Null:
				return null, nil
			case n.Kind == json.Number && c.Result != types.Bool && c.Result.Name[0] == 'i':
				return numericToInt(c, n.Number())
			case n.Kind == json.Number && c.Result != types.Bool, n.Kind == json.Boolean && c.Result == types.Bool:
				return c.Result.Parse(nil, n.Raw)
			}
			return null, errParameter("cannot cast jsonb %s to type %s", strings.Replace(n.Kind.String(), "number", "numeric", 1), c.Result)
		}))
}
