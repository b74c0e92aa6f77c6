package builtins

import (
	"slices"
	"strconv"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
)

func registerJSON(r *function.Registry) {
	r.Scalar(each("->($, text) $; ->>($, text) text; ->($, int4) $; ->>($, int4) text", jsonTypes...), onDocument(getItem))
	r.Scalar(each("#>($, text[]) $; #>>($, text[]) text", jsonTypes...), onDocument(getPath))
	r.Scalar(each("$_extract_path($, text...) $; $_extract_path_text($, text...) text", jsonTypes...), onDocument(followPath))
	r.Scalar(each("$_typeof($) text", jsonTypes...), pure1(func(v value) string { return parseStored(v).Kind.String() }))
	r.Scalar(each("$_array_length($) int4", jsonTypes...), try1(jsonArrayLength))
	r.Scalar("@>(jsonb, jsonb) bool; jsonb_contains(jsonb, jsonb) bool", pure2(jsonbContains))
	r.Scalar("<@(jsonb, jsonb) bool; jsonb_contained(jsonb, jsonb) bool", commuted(pure2(jsonbContains)))
	r.Scalar("?(jsonb, text) bool; jsonb_exists(jsonb, text) bool", pure2(jsonbExists))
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

// onDocument adapts a function that takes its first argument as a parsed document.
func onDocument(f func(c *function.Call, n *json.Node, rest []value) (value, error)) evalFunc {
	return func(c *function.Call, args []value) (value, error) { return f(c, parseStored(args[0]), args[1:]) }
}

// parseStored parses a json or jsonb value. The caller may modify the result.
func parseStored(v value) *json.Node {
	n, _ := json.Read(v.Str()) // its depth was checked when it was made
	return n
}

// getItem is the operators -> and ->>.
func getItem(c *function.Call, n *json.Node, rest []value) (value, error) {
	if c.ArgTypes[0] == types.JSONB && n.IsScalar() {
		n = asArray(n) // PostgreSQL indexes a jsonb scalar as an array of one
	}
	if (n.Kind == json.Array) != (c.ArgTypes[1] == types.Int4) {
		return null, nil
	}
	if c.ArgTypes[1] == types.Int4 {
		return followPath(c, n, []value{types.NewString(c.Text(1, rest[0]))})
	}
	return followPath(c, n, rest)
}

// asArray wraps anything but an array in an array of one element.
func asArray(n *json.Node) *json.Node {
	if n.Kind == json.Array {
		return n
	}
	return &json.Node{Kind: json.Array, Items: []*json.Node{n}}
}

// followPath returns the part of n that a list of keys and subscripts leads to, or NULL.
func followPath(c *function.Call, n *json.Node, path []value) (value, error) {
	for _, step := range path {
		if step.IsNull() {
			return null, nil
		}
		i, ok := itemIndex(n, step.Str())
		if !ok || i < 0 || i >= len(n.Items) {
			return null, nil
		}
		n = n.Items[i]
	}
	return nodeValue(c.Result, n)
}

// itemIndex returns the index in n.Items of a key or subscript, which may be out of range. A negative subscript counts
// from the end. ok is false if n is a scalar, or is an array and the step is not an integer.
func itemIndex(n *json.Node, step string) (i int, ok bool) {
	if n.Kind != json.Array {
		return n.Find(step), n.Kind == json.Object
	}
	i, err := strconv.Atoi(step)
	if i < 0 {
		i += len(n.Items)
	}
	return i, err == nil
}

// nodeValue returns a part of a document as JSON or as text.
func nodeValue(t *types.Type, n *json.Node) (value, error) {
	if t != types.Text {
		return types.NewString(n.Raw), nil
	}
	if n.Kind == json.Null {
		return null, nil
	}
	return types.NewString(n.Text()), json.CheckEscapes(n.Raw)
}

// getPath is the operators #> and #>>.
func getPath(c *function.Call, n *json.Node, rest []value) (value, error) {
	return followPath(c, n, rest[0].Array().Elems)
}

func jsonArrayLength(v value) (int64, error) {
	switch n := parseStored(v); n.Kind {
	case json.Array:
		return int64(len(n.Items)), nil
	case json.Object:
		return 0, errInvalidParameter("cannot get array length of a non-array")
	}
	return 0, errInvalidParameter("cannot get array length of a scalar")
}

// jsonbContains is the operator @>. At the top level only, an array may contain a bare scalar.
func jsonbContains(a, b value) bool {
	whole, part := parseStored(a), parseStored(b)
	if whole.Kind == json.Array && part.IsScalar() {
		part = asArray(part)
	}
	return whole.Contains(part)
}

func jsonbExists(doc, name value) bool { return hasKey(parseStored(doc), name) }

// hasKey reports whether name is a key of an object, a string in an array, or the string that n itself is.
func hasKey(n *json.Node, name value) bool {
	names := []value{name}
	if n.Kind == json.String {
		return matchesName(n, n, names)
	}
	return slices.ContainsFunc(n.Items, func(item *json.Node) bool { return matchesName(n, item, names) })
}

// matchesName reports whether an item of n has one of the names: as its key if n is an object, or else as its string value.
func matchesName(n, item *json.Node, names []value) bool {
	return slices.ContainsFunc(names, func(name value) bool {
		switch {
		case name.IsNull():
			return false
		case n.Kind == json.Object:
			return item.Key == name.Str()
		}
		return item.Kind == json.String && item.Text() == name.Str()
	})
}

func jsonbExistsAny(doc value, names *types.Array) bool {
	n := parseStored(doc)
	return slices.ContainsFunc(names.Elems, func(name value) bool { return hasKey(n, name) })
}

// jsonbExistsAll ignores the names that are NULL.
func jsonbExistsAll(doc value, names *types.Array) bool {
	n := parseStored(doc)
	return !slices.ContainsFunc(names.Elems, func(name value) bool { return !name.IsNull() && !hasKey(n, name) })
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
		n := parseStored(args[0])
		if n.Kind != kind {
			return errInvalidParameter("cannot call %s on a non-%s", name, kind)
		}
		row := make([]value, len(columns))
		for _, item := range n.Items {
			row[0] = types.NewString(item.Key)
			if last := columns[len(row)-1]; last.Name == "value" {
				row[len(row)-1], err = nodeValue(last.Type, item)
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

func isJSON(t *types.Type) bool { return t == types.JSON || t == types.JSONB }
