package builtins

import (
	"slices"
	"strconv"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
)

// tree reads a json or jsonb value. The tree is the caller's to edit.
func tree(v value) *json.Node {
	n, _ := json.Read(v.Str()) // its depth was checked when it was made
	return n
}

// onJSON passes on the tree of the first argument, and the others.
func onJSON(f func(c *function.Call, n *json.Node, rest []value) (value, error)) evalFunc {
	return func(c *function.Call, args []value) (value, error) { return f(c, tree(args[0]), args[1:]) }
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

// position returns where a step of a path leads, which may be out of range.
func position(n *json.Node, step string) (i int, ok bool) {
	if n.Kind != json.Array {
		return n.Find(step), n.Kind == json.Object
	}
	i, err := strconv.Atoi(step)
	if i < 0 {
		i += len(n.Items)
	}
	return i, err == nil
}

func followPath(c *function.Call, n *json.Node, path []value) (value, error) {
	for _, step := range path {
		if step.IsNull() {
			return null, nil
		}
		i, ok := position(n, step.Str())
		if !ok || i < 0 || i >= len(n.Items) {
			return null, nil
		}
		n = n.Items[i]
	}
	return nodeValue(c.Result, n)
}

// edit is what to do at the end of a path.
type edit int

const (
	replace edit = iota // or, with no item, remove
	replaceOrCreate
	insertBefore
	insertAfter
)

func editPath(root *json.Node, steps *types.Array, item *json.Node, how edit) (value, error) {
	if err := checkFlat(steps); err != nil {
		return null, err
	}
	path := steps.Elems
	if root.Kind < json.Array && item == nil {
		return null, errParameter("cannot delete path in scalar")
	}
	if root.Kind < json.Array {
		return null, errParameter("cannot set path in scalar")
	}
	if len(root.Items) == 0 && how == replace {
		path = nil
	}
	n := root
	for depth, step := range path {
		if step.IsNull() {
			return null, pgerr.New(pgerr.NullValueNotAllowed, "path element at position %d is null", depth+1)
		}
		i, ok := position(n, step.Str())
		if !ok && n.Kind == json.Array {
			return null, pgerr.New(pgerr.InvalidTextRepresentation, `path element at position %d is not an integer: "%s"`,
				depth+1, step.Str())
		}
		found, last := i >= 0 && i < len(n.Items), depth == len(path)-1
		if item != nil && n.Kind == json.Object && last {
			item.Key = step.Str()
		}
		switch {
		case found && !last:
			n = n.Items[i]
			continue
		case found && how >= insertBefore && n.Kind == json.Object:
			return null, errParameter("cannot replace existing key").WithHint("Try using the function jsonb_set to replace key value.")
		case found && how >= insertBefore:
			n.Items = slices.Insert(n.Items, i+int(how-insertBefore), item)
		case found && item == nil:
			n.Items = slices.Delete(n.Items, i, i+1)
		case found:
			n.Items[i] = item
		case last && how != replace && ok:
			n.Items = slices.Insert(n.Items, min(max(i, 0), len(n.Items)), item)
		}
		break
	}
	return types.NewJSONB(root)
}

func checkFlat(a *types.Array) error {
	if len(a.Dims) > 1 {
		return pgerr.New(pgerr.ArraySubscriptError, "wrong number of array subscripts")
	}
	return nil
}

func setPath(_ *function.Call, args []value) (value, error) {
	how := replace
	if args[3].Bool() {
		how = replaceOrCreate
	}
	return editPath(tree(args[0]), args[1].Array(), tree(args[2]), how)
}

func setPathLax(c *function.Call, args []value) (value, error) {
	switch {
	case args[0].IsNull() || args[1].IsNull() || args[3].IsNull():
		return null, nil
	case args[4].IsNull():
	case !args[2].IsNull():
		return setPath(c, args)
	case args[4].Str() == "use_json_null":
		return setPath(c, []value{args[0], args[1], types.NewString("null"), args[3]})
	case args[4].Str() == "delete_key":
		return editPath(tree(args[0]), args[1].Array(), nil, replace)
	case args[4].Str() == "return_target":
		return args[0], nil
	case args[4].Str() == "raise_exception":
		return null, pgerr.New(pgerr.NullValueNotAllowed, "JSON value must not be null")
	}
	return null, errParameter(`null_value_treatment must be "delete_key", "return_target", "use_json_null", or "raise_exception"`)
}

// named reports whether an item of n is a key, or an array's string, among the names.
func named(n, item *json.Node, names []value) bool {
	return slices.ContainsFunc(names, func(name value) bool {
		return !name.IsNull() && (n.Kind == json.Object && item.Key == name.Str() || n.Kind != json.Object && item.Kind == json.String && item.Text() == name.Str())
	})
}

func hasKey(n *json.Node, name value) bool {
	return slices.ContainsFunc(append(n.Items, n), func(item *json.Node) bool {
		return (item != n || n.Kind == json.String) && named(n, item, []value{name})
	})
}

func asArray(n *json.Node) *json.Node {
	if n.Kind == json.Array {
		return n
	}
	return &json.Node{Kind: json.Array, Items: []*json.Node{n}}
}

// appendStripped appends n without blanks, null members and, if asked, the nulls of arrays.
func appendStripped(buf []byte, n *json.Node, inArrays bool) []byte {
	if n.Kind == json.String {
		return append(buf, json.Quote(n.Text())...)
	}
	if n.Kind < json.Array {
		return append(buf, n.Raw...)
	}
	buf = append(buf, n.Raw[0])
	comma := ""
	for _, item := range n.Items {
		if item.Kind == json.Null && (n.Kind == json.Object || inArrays) {
			continue
		}
		buf = append(buf, comma...)
		comma = ","
		if n.Kind == json.Object {
			buf = append(buf, json.Quote(item.Key)+":"...)
		}
		buf = appendStripped(buf, item, inArrays)
	}
	return append(buf, n.Raw[len(n.Raw)-1])
}

func appendPretty(buf []byte, n *json.Node, newline string) (_ []byte, err error) {
	if n.Kind < json.Array {
		return append(buf, n.Raw...), nil
	}
	buf = append(buf, n.Raw[0])
	for i, item := range n.Items {
		buf = append(buf, ","[:min(i, 1)]+newline+"    "...)
		if n.Kind == json.Object {
			buf = append(buf, json.Quote(item.Key)+": "...)
		}
		buf, err = appendPretty(buf, item, newline+"    ")
		if err != nil {
			return nil, err
		}
	}
	return append(append(buf, newline...), n.Raw[len(n.Raw)-1]), types.CheckSize(int64(len(buf)))
}

// addItems declares a function with a row for each item of an array or object.
func addItems(r *function.Registry, t *types.Type, suffix string, kind json.Kind, columns ...types.Field) {
	name, result := t.Name+suffix, "record"
	if len(columns) == 1 {
		result = columns[0].Type.Name
	}
	r.Set(name+"("+t.Name+") "+result, func(_ *function.Call, args []value, emit emitFunc) (err error) {
		n := tree(args[0])
		if n.Kind != kind {
			return errParameter("cannot call %s on a non-%s", name, kind)
		}
		row := make([]value, len(columns))
		for _, item := range n.Items {
			row[0] = types.NewString(item.Key)
			if last := columns[len(row)-1]; last.Name == "value" {
				row[len(row)-1], err = nodeValue(last.Type, item)
			}
			if err == nil {
				err = emit(row)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}, columns...)
}

func registerJSON(r *function.Registry) {
	both := []string{"json", "jsonb"}
	r.Scalar(each("->($, text) $; ->>($, text) text; ->($, int4) $; ->>($, int4) text",
		both...), onJSON(func(c *function.Call, n *json.Node, rest []value) (value, error) {
		if c.ArgTypes[0] == types.JSONB && n.Kind < json.Array {
			n = asArray(n) // PostgreSQL indexes a jsonb scalar as an array of one
		}
		if (n.Kind == json.Array) != (c.ArgTypes[1] == types.Int4) {
			return null, nil
		}
		if c.ArgTypes[1] == types.Int4 {
			return followPath(c, n, []value{types.NewString(c.Text(1, rest[0]))})
		}
		return followPath(c, n, rest)
	}))
	r.Scalar(each("#>($, text[]) $; #>>($, text[]) text", both...), onJSON(func(c *function.Call, n *json.Node, rest []value) (value, error) {
		return followPath(c, n, rest[0].Array().Elems)
	}))
	r.Scalar(each("$_extract_path($, text...) $; $_extract_path_text($, text...) text", both...), onJSON(followPath))
	r.Scalar(each("$_typeof($) text", both...), pure1(func(v value) string { return tree(v).Kind.String() }))
	r.Scalar(each("$_array_length($) int4", both...), try1(func(v value) (int64, error) {
		switch n := tree(v); n.Kind {
		case json.Array:
			return int64(len(n.Items)), nil
		case json.Object:
			return 0, errParameter("cannot get array length of a non-array")
		}
		return 0, errParameter("cannot get array length of a scalar")
	}))
	for _, t := range []*types.Type{types.JSON, types.JSONB} {
		addItems(r, t, "_object_keys", json.Object, types.Field{Name: t.Name + "_object_keys", Type: types.Text})
		for suffix, valueType := range map[string]*types.Type{"": t, "_text": types.Text} {
			column := types.Field{Name: "value", Type: valueType}
			addItems(r, t, "_array_elements"+suffix, json.Array, column)
			addItems(r, t, "_each"+suffix, json.Object, types.Field{Name: "key", Type: types.Text}, column)
		}
	}
	contains := pure2(func(a, b value) bool {
		whole, part := tree(a), tree(b)
		if whole.Kind == json.Array && part.Kind < json.Array {
			part = asArray(part)
		}
		return whole.Contains(part)
	})
	r.Scalar("@>(jsonb, jsonb) bool; jsonb_contains(jsonb, jsonb) bool", contains)
	r.Scalar("<@(jsonb, jsonb) bool; jsonb_contained(jsonb, jsonb) bool", swapped(contains))
	r.Scalar("?(jsonb, text) bool; jsonb_exists(jsonb, text) bool", pure2(func(doc, name value) bool { return hasKey(tree(doc), name) }))
	for all, names := range map[bool][]string{false: {"?|", "jsonb_exists_any"}, true: {"?&", "jsonb_exists_all"}} {
		r.Scalar(each("$(jsonb, text[]) bool", names...), pure2(func(doc value, names *types.Array) bool {
			n := tree(doc)
			return all != slices.ContainsFunc(names.Elems, func(name value) bool { return !name.IsNull() && hasKey(n, name) != all })
		}))
	}
	r.Scalar("||(jsonb, jsonb) jsonb; jsonb_concat(jsonb, jsonb) jsonb", try2(func(left, right value) (value, error) {
		a, b := tree(left), tree(right)
		if a.Kind != json.Object || b.Kind != json.Object {
			a = asArray(a)
			b = asArray(b)
		}
		a.Items = append(a.Items, b.Items...)
		return types.NewJSONB(a)
	}))
	r.Scalar(each("-(jsonb, $) jsonb; jsonb_delete(jsonb, $) jsonb",
		"text", "text[]", "int4"), onJSON(func(c *function.Call, n *json.Node, names []value) (value, error) {
		switch by := c.ArgTypes[1]; {
		case n.Kind < json.Array:
			return null, errParameter("cannot delete from scalar")
		case by == types.Int4 && n.Kind == json.Object:
			return null, errParameter("cannot delete from object using integer index")
		case by == types.Int4:
			return editPath(n, types.ArrayOf([]value{types.NewString(c.Text(1, names[0]))}).Array(), nil, replace)
		case by.Elem != nil && len(names[0].Array().Dims) > 1:
			return null, checkFlat(names[0].Array())
		case by.Elem != nil:
			names = names[0].Array().Elems
		}
		n.Items = slices.DeleteFunc(n.Items, func(item *json.Node) bool { return named(n, item, names) })
		return types.NewJSONB(n)
	}))
	r.Scalar("#-(jsonb, text[]) jsonb; jsonb_delete_path(jsonb, text[]) jsonb", try2(func(doc value, path *types.Array) (value, error) {
		return editPath(tree(doc), path, nil, replace)
	}))
	const edited = "jsonb_in jsonb, path text[], replacement jsonb, "
	r.Scalar("jsonb_set("+edited+"create_if_missing bool=true) jsonb", setPath)
	r.Scalar("jsonb_set_lax("+edited+"create_if_missing bool=true, null_value_treatment text=use_json_null) jsonb nullable", setPathLax)
	r.Scalar("jsonb_insert("+edited+"insert_after bool=false) jsonb", onJSON(func(_ *function.Call, n *json.Node, rest []value) (value, error) {
		return editPath(n, rest[0].Array(), tree(rest[1]), insertBefore+edit(rest[2].Int()))
	}))
	r.Scalar("jsonb_pretty(jsonb) text", try1(func(doc value) (string, error) {
		text, err := appendPretty(nil, tree(doc), "\n")
		return string(text), err
	}))
	r.Scalar(each("$_strip_nulls(target $, strip_in_arrays bool=false) $",
		both...), onJSON(func(c *function.Call, n *json.Node, rest []value) (value, error) {
		return jsonResult(c, appendStripped(nil, n, rest[0].Bool()))
	}))
}
