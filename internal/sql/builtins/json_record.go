package builtins

import (
	"slices"
	"strconv"

	"github.com/txdb/txdb/internal/pgerr"
	"github.com/txdb/txdb/internal/sql/types"
	"github.com/txdb/txdb/internal/sql/types/json"
)

// RecordFromJSON returns json_to_record or a relative, for records of the given
// fields. The document is its last argument, after the record that supplies
// missing values, if there is one. With many, the document is an array.
func RecordFromJSON(name string, args []*types.Type, fields []types.Field, many bool) *Func {
	fn := &Func{Name: name, Args: args, Result: types.RecordType, Columns: fields, Volatility: Stable, CalledOnNull: true}
	fill := func(c *Call, args []value, object *json.Node) (row []value, err error) {
		if row = make([]value, len(fields)); len(args) == 2 && !args[0].IsNull() {
			if len(args[0].Record().Values) != len(row) {
				return nil, pgerr.New(pgerr.DatatypeMismatch, "function return row and query-specified return row do not match")
			}
			copy(row, args[0].Record().Values)
		}
		for i := 0; i < len(row) && err == nil; i++ {
			if at := object.Find(fields[i].Name); at >= 0 {
				row[i], err = fieldFromJSON(c, fields[i].Type, fields[i].Modifier(), object.Items[at])
			}
		}
		return row, err
	}
	if !many {
		fn.Eval = func(c *Call, args []value) (value, error) {
			if args[len(args)-1].IsNull() {
				return args[0], nil
			}
			object := tree(args[len(args)-1])
			if object.Kind != json.Object {
				return null, errParameter("cannot call populate_composite on %s", map[bool]string{true: "an array", false: "a scalar"}[object.Kind == json.Array])
			}
			row, err := fill(c, args, object)
			return types.NewRecord(&types.Record{Fields: fields, Values: row}), err
		}
		return fn
	}
	fn.Rows = func(c *Call, args []value, emit emitFunc) error {
		if args[len(args)-1].IsNull() {
			return nil
		}
		list := tree(args[len(args)-1])
		if list.Kind != json.Array {
			return errParameter("cannot call %s on a non-array", name)
		}
		for _, object := range list.Items {
			if object.Kind != json.Object {
				return errParameter("argument of %s must be an array of objects", name)
			}
			row, err := fill(c, args, object)
			if err == nil {
				err = emit(row)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return fn
}

func fieldFromJSON(c *Call, t *types.Type, typmod int32, n *json.Node) (v value, err error) {
	switch {
	case n.Kind == json.Null:
		return null, nil
	case t == types.JSON || t == types.JSONB:
		return t.Parse(c.Env.Style(), n.Raw)
	case t.Elem == nil || n.Kind == json.String:
		if v, err = t.Parse(c.Env.Style(), n.Text()); err != nil || typmod < 0 {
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
		if items[i], err = fieldFromJSON(c, of, typmod, item); err != nil {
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
var AssignJSONB = &Func{Name: "jsonb_assign", Result: types.JSONB, CalledOnNull: true, Eval: assignJSONB}

// maxPadding bounds the nulls that an assignment past the end of an array adds.
const maxPadding = 1 << 20

func assignJSONB(c *Call, args []value) (value, error) {
	steps, last := args[1:len(args)-1], args[len(args)-1]
	if slices.ContainsFunc(steps, value.IsNull) {
		return null, pgerr.New(pgerr.NullValueNotAllowed, "jsonb subscript in assignment must not be null")
	}
	fresh := func(depth int) *json.Node {
		if depth == len(steps) && !last.IsNull() {
			return tree(last)
		} else if depth == len(steps) {
			return &json.Node{Raw: "null"}
		} else if _, err := strconv.Atoi(c.text(depth+1, steps[depth])); err == nil && (depth > 0 || c.ArgTypes[1] != types.Text) {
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
		step := c.text(depth+1, steps[depth])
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
