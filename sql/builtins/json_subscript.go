package builtins

import (
	"slices"
	"strconv"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
)

// AssignJSONB is what SET column[step]... = item computes, given the document,
// the steps and the item. It makes the objects and arrays that are missing.
var AssignJSONB = &function.Func{Name: "jsonb_assign", Result: types.JSONB, CalledOnNull: true, Eval: assignJSONB}

// maxPadding bounds the nulls that an assignment past the end of an array adds.
const maxPadding = 1 << 20

func assignJSONB(c *function.Call, args []value) (value, error) {
	steps := args[1 : len(args)-1]
	last := args[len(args)-1]
	if slices.ContainsFunc(steps, value.IsNull) {
		return null, pgerr.New(pgerr.NullValueNotAllowed, "jsonb subscript in assignment must not be null")
	}
	// newNode makes what the step at a depth applies to: an array for an integer step, an object for any other, and at the
	// end of the path the assigned item.
	newNode := func(depth int) *json.Node {
		if depth == len(steps) && !last.IsNull() {
			return parseStored(last)
		}
		if depth == len(steps) {
			return &json.Node{Raw: "null"}
		}
		if _, err := strconv.Atoi(c.Text(depth+1, steps[depth])); err == nil && (depth > 0 || c.ArgTypes[1] != types.Text) {
			return &json.Node{Kind: json.Array}
		}
		return &json.Node{Kind: json.Object}
	}
	root := newNode(0)
	if !args[0].IsNull() {
		root = parseStored(args[0])
	}
	n := root
	for depth := range steps {
		step := c.Text(depth+1, steps[depth])
		i, ok := itemIndex(n, step)
		switch {
		case n.IsScalar():
			return null, pgerr.New(pgerr.InvalidParameterValue, "cannot replace existing key").
				WithDetail("The path assumes key is a composite object, but it is a scalar value.")
		case !ok:
			return null, pgerr.New(pgerr.InvalidTextRepresentation, `path element at position %d is not an integer: "%s"`, depth+1, step)
		case n.Kind == json.Array && (i < 0 || i > len(n.Items)+maxPadding):
			return null, errInvalidParameter("path element at position %d is out of range: %s", depth+1, step)
		case i < 0:
			i = len(n.Items)
		}
		if i >= len(n.Items) || depth == len(steps)-1 {
			for len(n.Items) <= i {
				n.Items = append(n.Items, &json.Node{Raw: "null"})
			}
			n.Items[i] = newNode(depth + 1)
			n.Items[i].Key = step
		}
		n = n.Items[i]
	}
	return types.NewJSONB(root)
}
