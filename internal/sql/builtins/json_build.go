package builtins

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/pgerr"
	"github.com/txdb/txdb/internal/sql/types"
	"github.com/txdb/txdb/internal/sql/types/datetime"
	"github.com/txdb/txdb/internal/sql/types/json"
)

// appendJSON appends the JSON form of any SQL value.
func appendJSON(s *types.Style, buf []byte, t *types.Type, v value) []byte {
	switch {
	case v.IsNull():
		return append(buf, "null"...)
	case t == types.JSON || t == types.JSONB:
		return append(buf, v.Str()...)
	case t == types.Bool:
		return append(buf, [...]string{"false", "true"}[v.Int()]...)
	case t.Elem != nil:
		return v.Array().AppendNested(buf, "[", ",", "]", func(buf []byte, elem value) []byte { return appendJSON(s, buf, t.Elem, elem) })
	case t == types.RecordType:
		buf = append(buf, '{')
		for i, f := range v.Record().Fields {
			buf = appendJSON(s, append(buf, ","[:min(i, 1)]+json.Quote(f.Name)+":"...), f.Type, v.Record().Values[i])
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
	if text = strings.Replace(text, " ", "T", 1); t == types.Timestamptz && strings.ContainsAny(text[len(text)-3:], "+-") {
		text += ":00"
	}
	if bc {
		text += " BC"
	}
	return text
}

// jsonResult checks built text, and makes it canonical for jsonb.
func (c *Call) jsonResult(text []byte) (value, error) {
	if err := types.CheckSize(int64(len(text))); err != nil {
		return null, err
	}
	return c.Result.Parse(nil, string(text))
}

// buildJSON makes an array, or with a colon an object, of arguments or of an aggregate's rows.
func buildJSON(open, colon, end string) evalFunc {
	return func(c *Call, args []value) (value, error) {
		if colon != "" && len(args)%2 != 0 {
			return null, errParameter("argument list must have even number of elements").
				WithHint("The arguments of %s_build_object() must consist of alternating keys and values.", c.Result)
		}
		buf := []byte(open)
		for i, v := range args {
			t := c.ArgTypes[i%len(c.ArgTypes)]
			isKey := colon != "" && i%2 == 0
			if i > 0 && (colon == "" || isKey) {
				buf = append(buf, ", "...)
			}
			if !isKey {
				buf = appendJSON(c.Env.Style(), buf, t, v)
				continue
			}
			if v.IsNull() {
				return null, pgerr.New(pgerr.NullValueNotAllowed, "null value not allowed for object key")
			}
			if t.Elem != nil || slices.Contains([]*types.Type{types.JSON, types.JSONB, types.RecordType}, t) {
				return null, errParameter("key value must be scalar, not array, composite, or json")
			}
			key := string(appendJSON(c.Env.Style(), nil, t, v))
			if key[0] != '"' {
				key = json.Quote(key)
			}
			buf = append(buf, key+colon...)
		}
		return c.jsonResult(append(buf, end...))
	}
}

func init() {
	def(each("to_$(anyelement) $ stable", "json", "jsonb")+"; row_to_json(record) json stable; array_to_json(anyarray) json stable",
		func(c *Call, args []value) (value, error) {
			return c.jsonResult(appendJSON(c.Env.Style(), nil, c.ArgTypes[0], args[0]))
		})
	def(each("$_build_array() $ stable; $_build_array(any...) $ stable nullable", "json", "jsonb"), buildJSON("[", "", "]"))
	def(each("$_build_object() $ stable; $_build_object(any...) $ stable nullable", "json", "jsonb"), buildJSON("{", " : ", "}"))
	defAggregate(each("$_agg(anyelement) $ nullable", "json", "jsonb"), collecting(buildJSON("[", "", "]")))
	defAggregate(each("$_object_agg(any, any) $ nullable", "json", "jsonb"), collecting(buildJSON("{ ", " : ", " }")))
	defCast("json", "jsonb", Assignment, Immutable, castThroughText)
	defCast("jsonb", "json", Assignment, Immutable, nil)
	defCast("jsonb", "bool int2 int4 int8 float4 float8 numeric", Explicit, Immutable, onJSON(func(c *Call, n *json.Node, _ []value) (value, error) {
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
