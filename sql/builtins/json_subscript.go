package builtins

import (
	"slices"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
)

// AssignJSONB is what SET column[step]... = item computes, given the document,
// the steps and the item. It makes the objects and arrays that are missing.
var AssignJSONB = &function.Func{Name: "jsonb_assign", Result: types.JSONB, CalledOnNull: true, Eval: assignJSONB}

// maxPadding bounds the nulls that one assignment adds past the ends of arrays.
const maxPadding = 1 << 20

func assignJSONB(c *function.Call, args []value) (value, error) {
	last := len(args) - 1
	if slices.ContainsFunc(args[1:last], value.IsNull) {
		return null, pgerr.New(pgerr.NullValueNotAllowed, "jsonb subscript in assignment must not be null")
	}
	var steps []string
	for i := 1; i < last; i++ {
		steps = append(steps, c.Text(i, args[i]))
	}
	item := json.NullValue
	if !args[last].IsNull() {
		item = args[last].JSONB()
	}
	root := json.EmptyObject
	if !args[0].IsNull() {
		root = args[0].JSONB()
	} else if c.ArgTypes[1] != types.Text {
		root = json.EmptyArray
	}
	edited, err := assignAtPath(root, steps, item)
	if err != nil {
		return null, err
	}
	return types.NewJSONB(edited), edited.Check()
}

func assignAtPath(part json.Binary, steps []string, item json.Binary) (json.Binary, error) {
	var followed []json.Step
	for depth, step := range steps {
		i, ok := itemIndex(part, step)
		switch {
		case part.Kind().IsScalar():
			return "", errInvalidParameter("cannot replace existing key").
				WithDetail("The path assumes key is a composite object, but it is a scalar value.")
		case !ok:
			return "", errNotSubscript(depth, step)
		case part.Kind() == json.Array && i < 0:
			return "", errSubscriptRange(depth, step)
		case !hasItem(part, i):
			extended, err := addMissing(part, steps, depth, item)
			return json.ReplaceAt(followed, extended), err
		}
		followed = append(followed, json.Step{Container: part, Index: i})
		part = part.At(i)
	}
	return json.ReplaceAt(followed, item), nil
}

// addMissing gives a container the item, inside a new container for each step after the first missing one.
// That is an array if its step is an integer.
func addMissing(container json.Binary, steps []string, firstMissing int, item json.Binary) (json.Binary, error) {
	padding := 0
	for depth := len(steps) - 1; depth >= firstMissing; depth-- {
		i, isInteger := parseSubscript(steps[depth])
		outer := json.EmptyObject
		if depth == firstMissing {
			outer = container
		} else if isInteger {
			outer = json.EmptyArray
		}
		if outer.Kind() == json.Object {
			item = outer.Set(steps[depth], item)
			continue
		}
		i = max(i, 0)
		padding += i - outer.Len()
		if padding > maxPadding {
			return "", errSubscriptRange(depth, steps[depth])
		}
		item = outer.Insert(i, item)
	}
	return item, nil
}

func errSubscriptRange(depth int, step string) error {
	return errInvalidParameter("path element at position %d is out of range: %s", depth+1, step)
}
