package builtins

import (
	"slices"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
	"github.com/txdb/txdb/sql/types/json"
)

func registerJSONConversions(r *function.Registry) {
	r.Scalar(each("to_$(anyelement) $ stable", jsonTypes...), toJSON)
	r.Scalar("row_to_json(record, bool=false) json stable; array_to_json(anyarray, bool=false) json stable", toJSON)
	r.Cast("json", "jsonb", function.Assignment, function.Immutable, function.CastThroughText)
	r.Cast("jsonb", "json", function.Assignment, function.Immutable, pure1(json.Binary.String))
	r.Cast("jsonb", "bool int2 int4 int8 float4 float8 numeric", function.Explicit, function.Immutable, with1(castJSONBScalar))
}

func toJSON(c *function.Call, args []value) (_ value, err error) {
	defer pgerr.Catch(&err)
	comma := ","
	if len(args) > 1 && args[1].Bool() {
		comma = ",\n "
	}
	return jsonResult(c, appendSeparated(c, nil, c.ArgTypes[0], args[0], comma))
}

// jsonResult returns JSON text as the call's result type, which for jsonb makes it canonical.
func jsonResult(c *function.Call, text []byte) (value, error) {
	if err := types.CheckSize(int64(len(text))); err != nil {
		return null, err
	}
	return c.Result.Parse(nil, string(text))
}

var jsonNumberTypes = []*types.Type{types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric}

// appendSeparated is appendJSON with a given separator between the items of the outermost array or record.
func appendSeparated(c *function.Call, buf []byte, t *types.Type, v value, comma string) []byte {
	s := c.Env.Style()
	t = t.Underlying()
	switch {
	case v.IsNull():
		return append(buf, "null"...)
	case isJSON(t):
		return t.AppendText(s, buf, v)
	case t == types.Hstore: // by its cast to json
		return v.Hstore().AppendJSON(buf, json.Quote, json.Quote)
	case t == types.Bool:
		return strconv.AppendBool(buf, v.Bool())
	case t.Elem != nil:
		appendElem := func(buf []byte, elem value) []byte { return appendJSON(c, buf, t.Elem, elem) }
		return v.Array().AppendNested(buf, "[", comma, "]", appendElem)
	case t.IsRow():
		buf = append(buf, '{')
		for i, f := range v.Record().Fields {
			if i > 0 {
				buf = append(buf, comma...)
			}
			buf = append(buf, json.Quote(f.Name)+":"...)
			buf = appendJSON(c, buf, f.Type, v.Record().Values[i])
		}
		return append(buf, '}')
	case t.Category == types.CategoryDateTime:
		return append(buf, json.Quote(isoText(*s, t, v))...)
	}
	if cast := userCastToJSON(c, t); cast != nil {
		site := &function.Call{Env: c.Env, ArgTypes: []*types.Type{t}, Result: types.JSON}
		return appendJSON(c, buf, types.JSON, pgerr.Must(cast.Eval(site, []value{v})))
	}
	text := t.Text(s, v)
	// JSON has no number for NaN or Infinity.
	if !slices.Contains(jsonNumberTypes, t) || strings.ContainsAny(text, "NI") {
		text = json.Quote(text)
	}
	return append(buf, text...)
}

// JSONCaster is a function.Env that knows the casts that users have created.
type JSONCaster interface {
	// CastToJSON returns nil unless a function casts the type to json.
	CastToJSON(t *types.Type) *function.Func
}

// userCastToJSON returns the cast that gives the JSON form of a user's scalar type, or nil.
func userCastToJSON(c *function.Call, t *types.Type) *function.Func {
	if t.Category != types.CategoryEnum && t.Category != types.CategoryRange || types.ByOID(t.OID) != nil {
		return nil
	}
	if caster, ok := c.Env.(JSONCaster); ok {
		return caster.CastToJSON(t)
	}
	return nil
}

// appendJSON appends the JSON form of any SQL value. It raises the error of a user's cast.
func appendJSON(c *function.Call, buf []byte, t *types.Type, v value) []byte {
	return appendSeparated(c, buf, t, v, ",")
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

func castJSONBScalar(c *function.Call, n json.Binary) (value, error) {
	switch {
	case n.Kind() == json.Null:
		return null, nil
	case n.Kind() == json.Number && slices.Contains(intTypes, c.Result.Name):
		return numericToInt(c, n.Number())
	case n.Kind() == json.Number && c.Result != types.Bool, n.Kind() == json.Boolean && c.Result == types.Bool:
		return c.Result.Parse(nil, n.Text())
	}
	kind := strings.Replace(n.Kind().String(), "number", "numeric", 1)
	return null, errInvalidParameter("cannot cast jsonb %s to type %s", kind, c.Result)
}
