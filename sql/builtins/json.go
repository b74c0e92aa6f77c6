package builtins

import (
	"maps"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
)

func registerJSON(r *function.Registry) {
	const field = "(from_json $, field_name text) "
	const element = "(from_json $, element_index int4) "
	const path = "(from_json $, path_elems text...) "
	r.Scalar(each("->($, text) $; ->>($, text) text", jsonTypes...), getField)
	r.Scalar(each("$_object_field"+field+"$; $_object_field_text"+field+"text", jsonTypes...), getField)
	r.Scalar(each("->($, int4) $; ->>($, int4) text", jsonTypes...), onDocument(getElement))
	r.Scalar(each("$_array_element"+element+"$; $_array_element_text"+element+"text", jsonTypes...), onDocument(getElement))
	r.Scalar(each("#>($, text[]) $; #>>($, text[]) text", jsonTypes...), onDocument(getPath))
	r.Scalar(each("$_extract_path"+path+"$; $_extract_path_text"+path+"text", jsonTypes...), onDocument(followPath))
	r.Scalar(each("$_typeof($) text", jsonTypes...), onDocument(jsonTypeOf))
	r.Scalar(each("$_array_length($) int4", jsonTypes...), onDocument(jsonArrayLength))
	r.Scalar("@>(jsonb, jsonb) bool; jsonb_contains(jsonb, jsonb) bool", with2(jsonbContains))
	r.Scalar("<@(jsonb, jsonb) bool; jsonb_contained(jsonb, jsonb) bool", commuted(with2(jsonbContains)))
	r.Scalar("?(jsonb, text) bool; jsonb_exists(jsonb, text) bool", pure2(json.Binary.HasKey))
	r.Scalar("?|(jsonb, text[]) bool; jsonb_exists_any(jsonb, text[]) bool", pure2(jsonbExistsAny))
	r.Scalar("?&(jsonb, text[]) bool; jsonb_exists_all(jsonb, text[]) bool", pure2(jsonbExistsAll))

	key := types.Field{Name: "key", Type: types.Text}
	textValue := types.Field{Name: "value", Type: types.Text}
	for _, t := range []*types.Type{types.JSON, types.JSONB} {
		jsonValue := types.Field{Name: "value", Type: t}
		declareItemRows(r, t, "_object_keys", json.Object, types.Field{Name: t.Name + "_object_keys", Type: types.Text})
		declareItemRows(r, t, "_array_elements", json.Array, jsonValue)
		declareItemRows(r, t, "_array_elements_text", json.Array, textValue)
		declareItemRows(r, t, "_each", json.Object, key, jsonValue)
		declareItemRows(r, t, "_each_text", json.Object, key, textValue)
	}
}

var jsonTypes = []string{"json", "jsonb"}

func isJSON(t *types.Type) bool { return t == types.JSON || t == types.JSONB }

// document returns a value of type json or jsonb as a document.
func document(t *types.Type, v value) json.Value {
	if t == types.JSONB {
		return v.JSONB()
	}
	n, _ := json.Read(v.Str()) // its depth was checked when it was made
	return n
}

// onDocument adapts a function whose first argument is json or jsonb.
func onDocument(f func(c *function.Call, doc json.Value, rest []value) (value, error)) evalFunc {
	return func(c *function.Call, args []value) (value, error) {
		return f(c, document(c.ArgTypes[0], args[0]), args[1:])
	}
}

// partAs returns a part of a document as text, or else as the type that the document has.
func partAs(t *types.Type, part json.Value) (value, error) {
	switch {
	case t == types.JSONB:
		return types.NewJSONB(part.(json.Binary)), nil
	case t == types.JSON:
		return types.NewString(part.String()), checkEscapes(part)
	case part.Kind() == json.Null:
		return null, nil
	}
	return types.NewString(part.Text()), checkEscapes(part)
}

// checkEscapes refuses a part of a json value that has an escape for no character of text.
func checkEscapes(part json.Value) error {
	if n, isText := part.(*json.Node); isText {
		return json.CheckEscapes(n.String())
	}
	return nil
}

// getField is the operators -> and ->> with a key.
func getField(c *function.Call, args []value) (value, error) {
	if c.ArgTypes[0] == types.JSONB {
		return getBinaryField(c.Result, args[0].JSONB(), args[1].Str()), nil
	}
	doc := document(c.ArgTypes[0], args[0])
	if i := doc.Find(args[1].Str()); i >= 0 {
		return partAs(c.Result, doc.Item(i))
	}
	return null, nil
}

// getBinaryField is getField for jsonb. It spares the allocations of passing the document and its part as a json.Value.
func getBinaryField(result *types.Type, doc json.Binary, key string) value {
	i := doc.Find(key)
	if i < 0 {
		return null
	}
	switch part := doc.At(i); {
	case result == types.JSONB:
		return types.NewJSONB(part)
	case part.Kind() == json.Null:
		return null
	default:
		return types.NewString(part.Text())
	}
}

// getElement is the operators -> and ->> with a subscript.
func getElement(c *function.Call, doc json.Value, rest []value) (value, error) {
	if b, isBinary := doc.(json.Binary); isBinary && b.Kind().IsScalar() {
		doc = b.AsArray() // PostgreSQL indexes a jsonb scalar as an array of one
	}
	if i := fromEitherEnd(doc, int(rest[0].Int())); doc.Kind() == json.Array && hasItem(doc, i) {
		return partAs(c.Result, doc.Item(i))
	}
	return null, nil
}

// fromEitherEnd returns the index that a subscript stands for. A negative one counts from the end.
func fromEitherEnd(array json.Value, subscript int) int {
	if subscript < 0 {
		return subscript + array.Len()
	}
	return subscript
}

func hasItem(doc json.Value, i int) bool { return i >= 0 && i < doc.Len() }

// parseSubscript reads a step of a path as an integer.
func parseSubscript(step string) (int, bool) {
	i, err := strconv.ParseInt(strings.TrimLeft(step, " \t\n\r\v\f"), 10, 32)
	return int(i), err == nil
}

// itemIndex returns the index of a key or subscript, which may be out of range.
// ok is false if doc is a scalar, or is an array and the step is not an integer.
func itemIndex(doc json.Value, step string) (i int, ok bool) {
	if doc.Kind() != json.Array {
		return doc.Find(step), doc.Kind() == json.Object
	}
	i, ok = parseSubscript(step)
	return fromEitherEnd(doc, i), ok
}

// followPath returns the part of doc that a list of keys and subscripts leads to, or NULL.
func followPath(c *function.Call, doc json.Value, path []value) (value, error) {
	for _, step := range path {
		if step.IsNull() {
			return null, nil
		}
		i, ok := itemIndex(doc, step.Str())
		if !ok || !hasItem(doc, i) {
			return null, nil
		}
		doc = doc.Item(i)
	}
	return partAs(c.Result, doc)
}

// getPath is the operators #> and #>>.
func getPath(c *function.Call, doc json.Value, rest []value) (value, error) {
	return followPath(c, doc, rest[0].Array().Elems)
}

func jsonTypeOf(_ *function.Call, doc json.Value, _ []value) (value, error) {
	return types.NewString(doc.Kind().String()), nil
}

func jsonArrayLength(_ *function.Call, doc json.Value, _ []value) (value, error) {
	switch doc.Kind() {
	case json.Array:
		return types.NewInt(int64(doc.Len())), nil
	case json.Object:
		return null, errInvalidParameter("cannot get array length of a non-array")
	}
	return null, errInvalidParameter("cannot get array length of a scalar")
}

// jsonbContains is the operator @>. At the top level only, an array may contain a bare scalar.
func jsonbContains(c *function.Call, whole, part json.Binary) (bool, error) {
	if whole.Kind() == json.Array && part.Kind().IsScalar() {
		part = part.AsArray()
	}
	return whole.Contains(part, c.Env.Interrupted)
}

// nameSet returns the names that are not NULL.
func nameSet(names []value) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		if !name.IsNull() {
			set[name.Str()] = true
		}
	}
	return set
}

// countKeys returns how many different names there are, and for how many of them ? is true.
func countKeys(doc json.Binary, names []value) (all, present int) {
	missing := nameSet(names)
	all = len(missing)
	if doc.Kind() != json.Array {
		maps.DeleteFunc(missing, func(name string, _ bool) bool { return doc.HasKey(name) })
		return all, all - len(missing)
	}
	for i := range doc.Len() {
		if item := doc.At(i); item.Kind() == json.String {
			delete(missing, item.Text())
		}
	}
	return all, all - len(missing)
}

func jsonbExistsAny(doc json.Binary, names *types.Array) bool {
	_, present := countKeys(doc, names.Elems)
	return present > 0
}

func jsonbExistsAll(doc json.Binary, names *types.Array) bool {
	all, present := countKeys(doc, names.Elems)
	return present == all
}

// declareItemRows declares a function that returns a row for each item of an array or object. A column named "value"
// holds the item, and any other its key.
func declareItemRows(r *function.Registry, t *types.Type, suffix string, kind json.Kind, columns ...types.Field) {
	name := t.Name + suffix
	result := "record"
	if len(columns) == 1 {
		result = columns[0].Type.Name
	}
	r.Set(name+"("+t.Name+") "+result, func(_ *function.Call, args []value, emit emitFunc) (err error) {
		doc := document(t, args[0])
		if doc.Kind() != kind {
			return errInvalidParameter("cannot call %s on a non-%s", name, kind)
		}
		if err := checkEscapes(doc); err != nil {
			return err
		}
		row := make([]value, len(columns))
		for i := range doc.Len() {
			row[0] = types.NewString(doc.Key(i))
			if last := columns[len(row)-1]; last.Name == "value" {
				row[len(row)-1], err = partAs(last.Type, doc.Item(i))
				if err != nil {
					return err
				}
			}
			if err := emit(row); err != nil {
				return err
			}
		}
		return nil
	}, columns...)
}
