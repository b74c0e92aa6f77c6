package builtins

import (
	"slices"
	"strconv"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
)

// RecordFromJSON returns json_to_record or a relative. The document is its last
// argument, and with many it is an array. A record before it supplies the
// result's fields and their missing values; if that is absent or NULL, fields
// does. With defined, fields is a column definition list, which the record must match.
func RecordFromJSON(name string, args []*types.Type, fields []types.Field, defined, many bool) *function.Func {
	fn := &function.Func{Name: name, Args: args, Result: types.RecordType, Volatility: function.Stable, CalledOnNull: true}
	baseOf := func(args []value) (*types.Record, error) {
		switch {
		case len(args) == 2 && !args[0].IsNull() && defined:
			return args[0].Record(), function.CheckFields(args[0].Record(), fields)
		case len(args) == 2 && !args[0].IsNull():
			return args[0].Record(), nil
		case fields == nil:
			return nil, pgerr.New(pgerr.FeatureNotSupported, "could not determine row type for result of %s", name).
				WithHint("Provide a non-null record argument, or call the function in the FROM clause using a column definition list.")
		}
		return &types.Record{Fields: fields, Values: make([]value, len(fields))}, nil
	}
	if !many {
		fn.Eval = func(c *function.Call, args []value) (value, error) {
			base, err := baseOf(args)
			if err != nil || args[len(args)-1].IsNull() {
				return args[0], err
			}
			object := tree(args[len(args)-1])
			if object.Kind != json.Object {
				return null, errParameter("cannot call populate_composite on %s", map[bool]string{true: "an array", false: "a scalar"}[object.Kind == json.Array])
			}
			return populated(c, base, object)
		}
		return fn
	}
	fn.Rows = func(c *function.Call, args []value, emit emitFunc) error {
		if args[len(args)-1].IsNull() {
			return nil
		}
		base, err := baseOf(args)
		if err != nil {
			return err
		}
		list, emitRecord := tree(args[len(args)-1]), emitEach(emit)
		if list.Kind != json.Array {
			return errParameter("cannot call %s on a non-array", name)
		}
		for _, object := range list.Items {
			if object.Kind != json.Object {
				return errParameter("argument of %s must be an array of objects", name)
			}
			record, err := populated(c, base, object)
			if err == nil {
				err = emitRecord(record)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return fn
}

// populated returns a copy of base with the fields that an object has.
func populated(c *function.Call, base *types.Record, object *json.Node) (_ value, err error) {
	values := slices.Clone(base.Values)
	for i, f := range base.Fields {
		at := object.Find(f.Name)
		if at < 0 {
			continue
		}
		values[i], err = fieldFromJSON(c, f.Type, f.Modifier(), object.Items[at])
		if err != nil {
			return null, err
		}
	}
	return types.NewRecord(&types.Record{Fields: base.Fields, Values: values}), nil
}

func fieldFromJSON(c *function.Call, t *types.Type, typmod int32, n *json.Node) (v value, err error) {
	switch {
	case n.Kind == json.Null:
		return null, nil
	case t == types.JSON || t == types.JSONB:
		return t.Parse(c.Env.Style(), n.Raw)
	case t.Elem == nil || n.Kind == json.String:
		v, err = t.Parse(c.Env.Style(), n.Text())
		if err != nil || typmod < 0 {
			return v, err
		}
		return t.ApplyTypmod(v, typmod, false)
	case n.Kind != json.Array:
		return null, pgerr.New(pgerr.InvalidTextRepresentation, "expected JSON array")
	}
	items, of := make([]value, len(n.Items)), t.Elem
	if len(items) > 0 && n.Items[0].Kind == json.Array {
		of = t
	}
	for i, item := range n.Items {
		items[i], err = fieldFromJSON(c, of, typmod, item)
		if err != nil {
			return null, err
		}
	}
	if of == t {
		return types.NestArrays(items)
	}
	return types.ArrayOf(items), nil
}

// AssignJSONB is what SET column[step]... = item computes, given the document,
// the steps and the item. It makes the objects and arrays that are missing.
var AssignJSONB = &function.Func{Name: "jsonb_assign", Result: types.JSONB, CalledOnNull: true, Eval: assignJSONB}

// maxPadding bounds the nulls that an assignment past the end of an array adds.
const maxPadding = 1 << 20

func assignJSONB(c *function.Call, args []value) (value, error) {
	steps, last := args[1:len(args)-1], args[len(args)-1]
	if slices.ContainsFunc(steps, value.IsNull) {
		return null, pgerr.New(pgerr.NullValueNotAllowed, "jsonb subscript in assignment must not be null")
	}
	fresh := func(depth int) *json.Node {
		if depth == len(steps) && !last.IsNull() {
			return tree(last)
		}
		if depth == len(steps) {
			return &json.Node{Raw: "null"}
		}
		if _, err := strconv.Atoi(c.Text(depth+1, steps[depth])); err == nil && (depth > 0 || c.ArgTypes[1] != types.Text) {
			return &json.Node{Kind: json.Array}
		}
		return &json.Node{Kind: json.Object}
	}
	root := fresh(0)
	if !args[0].IsNull() {
		root = tree(args[0])
	}
	n := root
	for depth := range steps {
		step := c.Text(depth+1, steps[depth])
		i, ok := position(n, step)
		switch {
		case n.Kind < json.Array:
			return null, pgerr.New(pgerr.InvalidParameterValue, "cannot replace existing key").
				WithDetail("The path assumes key is a composite object, but it is a scalar value.")
		case !ok:
			return null, pgerr.New(pgerr.InvalidTextRepresentation, `path element at position %d is not an integer: "%s"`, depth+1, step)
		case n.Kind == json.Array && (i < 0 || i > len(n.Items)+maxPadding):
			return null, errParameter("path element at position %d is out of range: %s", depth+1, step)
		case i < 0:
			i = len(n.Items)
		}
		if i >= len(n.Items) || depth == len(steps)-1 {
			for len(n.Items) <= i {
				n.Items = append(n.Items, &json.Node{Raw: "null"})
			}
			n.Items[i] = fresh(depth + 1)
			n.Items[i].Key = step
		}
		n = n.Items[i]
	}
	return types.NewJSONB(root)
}
