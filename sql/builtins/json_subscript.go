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

// maxPadding bounds the nulls that one assignment adds past the ends of arrays.
const maxPadding = 1 << 20

// jsonbAssignment is one call of AssignJSONB.
type jsonbAssignment struct {
	steps  []string
	item   json.Binary
	padded int
}

func assignJSONB(c *function.Call, args []value) (value, error) {
	last := len(args) - 1
	if slices.ContainsFunc(args[1:last], value.IsNull) {
		return null, pgerr.New(pgerr.NullValueNotAllowed, "jsonb subscript in assignment must not be null")
	}
	a := jsonbAssignment{item: json.NullValue}
	for i := 1; i < last; i++ {
		a.steps = append(a.steps, c.Text(i, args[i]))
	}
	if !args[last].IsNull() {
		a.item = args[last].JSONB()
	}
	root := json.EmptyObject
	if !args[0].IsNull() {
		root = args[0].JSONB()
	} else if c.ArgTypes[1] != types.Text {
		root = json.EmptyArray
	}
	edited, err := a.below(root, 0)
	if err != nil {
		return null, err
	}
	return types.NewJSONB(edited), edited.Check()
}

// below assigns within the part of a document that the first few steps have led to. That is "" if it is missing.
func (a *jsonbAssignment) below(part json.Binary, depth int) (json.Binary, error) {
	if depth == len(a.steps) {
		return a.item, nil
	}
	step := a.steps[depth]
	if part == "" {
		part = json.EmptyObject
		if i, isInteger := parseSubscript(step); isInteger {
			part = json.EmptyArray
			step = strconv.Itoa(max(i, 0))
		}
	}
	i, ok := itemIndex(part, step)
	a.padded += max(i-part.Len(), 0)
	switch {
	case part.Kind().IsScalar():
		return "", errInvalidParameter("cannot replace existing key").
			WithDetail("The path assumes key is a composite object, but it is a scalar value.")
	case !ok:
		return "", errNotSubscript(depth, step)
	case part.Kind() == json.Array && (i < 0 || a.padded > maxPadding):
		return "", errInvalidParameter("path element at position %d is out of range: %s", depth+1, step)
	case hasItem(part, i):
		item, err := a.below(part.At(i), depth+1)
		return part.Replace(i, item), err
	}
	item, err := a.below("", depth+1)
	if part.Kind() == json.Object {
		return part.Set(step, item), err
	}
	return part.Insert(i, item), err
}
