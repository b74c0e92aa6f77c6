package builtins

import (
	"slices"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
)

func registerJSONEditing(r *function.Registry) {
	const params = "jsonb_in jsonb, path text[], replacement jsonb, "
	r.Scalar("||(jsonb, jsonb) jsonb; jsonb_concat(jsonb, jsonb) jsonb", try2(jsonbConcat))
	r.Scalar(each("-(jsonb, $) jsonb; jsonb_delete(jsonb, $) jsonb", "text", "text[]", "int4"), onDocument(jsonbDelete))
	r.Scalar("#-(jsonb, text[]) jsonb; jsonb_delete_path(jsonb, text[]) jsonb", try2(jsonbDeletePath))
	r.Scalar("jsonb_set("+params+"create_if_missing bool=true) jsonb", setPath)
	r.Scalar("jsonb_set_lax("+params+"create_if_missing bool=true, null_value_treatment text=use_json_null) jsonb nullable", setPathLax)
	r.Scalar("jsonb_insert("+params+"insert_after bool=false) jsonb", onDocument(jsonbInsert))
}

// jsonbConcat merges two objects, or else joins its operands as arrays.
func jsonbConcat(left, right value) (value, error) {
	a, b := parseStored(left), parseStored(right)
	if a.Kind != json.Object || b.Kind != json.Object {
		a = asArray(a)
		b = asArray(b)
	}
	a.Items = append(a.Items, b.Items...)
	return types.NewJSONB(a)
}

// pathEdit is what to do at the end of a path.
type pathEdit int

const (
	replaceOnly pathEdit = iota // or, with no item, remove
	replaceOrCreate
	insertBefore
	insertAfter
)

// jsonbDelete is the operator -. It deletes by a key, a list of keys or an index.
func jsonbDelete(c *function.Call, n *json.Node, names []value) (value, error) {
	switch by := c.ArgTypes[1]; {
	case n.IsScalar():
		return null, errInvalidParameter("cannot delete from scalar")
	case by == types.Int4 && n.Kind == json.Object:
		return null, errInvalidParameter("cannot delete from object using integer index")
	case by == types.Int4:
		path := types.ArrayOf([]value{types.NewString(c.Text(1, names[0]))})
		return editPath(n, path.Array(), nil, replaceOnly)
	case by.Elem != nil && len(names[0].Array().Dims) > 1:
		return null, checkOneDimension(names[0].Array())
	case by.Elem != nil:
		names = names[0].Array().Elems
	}
	n.Items = slices.DeleteFunc(n.Items, func(item *json.Node) bool { return matchesName(n, item, names) })
	return types.NewJSONB(n)
}

// editPath changes root at the end of a path, and returns it as jsonb. A nil item deletes. Nothing changes if a step
// before the last is missing.
func editPath(root *json.Node, steps *types.Array, item *json.Node, how pathEdit) (value, error) {
	if err := checkOneDimension(steps); err != nil {
		return null, err
	}
	path := steps.Elems
	if root.IsScalar() && item == nil {
		return null, errInvalidParameter("cannot delete path in scalar")
	}
	if root.IsScalar() {
		return null, errInvalidParameter("cannot set path in scalar")
	}
	if len(root.Items) == 0 && how == replaceOnly {
		path = nil
	}
	n := root
	for depth, step := range path {
		if step.IsNull() {
			return null, pgerr.New(pgerr.NullValueNotAllowed, "path element at position %d is null", depth+1)
		}
		i, ok := itemIndex(n, step.Str())
		if !ok && n.Kind == json.Array {
			return null, pgerr.New(pgerr.InvalidTextRepresentation, `path element at position %d is not an integer: "%s"`,
				depth+1, step.Str())
		}
		found := i >= 0 && i < len(n.Items)
		last := depth == len(path)-1
		if item != nil && n.Kind == json.Object && last {
			item.Key = step.Str()
		}
		switch {
		case found && !last:
			n = n.Items[i]
			continue
		case found && (how == insertBefore || how == insertAfter) && n.Kind == json.Object:
			return null, errInvalidParameter("cannot replace existing key").
				WithHint("Try using the function jsonb_set to replace key value.")
		case found && how == insertBefore:
			n.Items = slices.Insert(n.Items, i, item)
		case found && how == insertAfter:
			n.Items = slices.Insert(n.Items, i+1, item)
		case found && item == nil:
			n.Items = slices.Delete(n.Items, i, i+1)
		case found:
			n.Items[i] = item
		case last && how != replaceOnly && ok:
			n.Items = slices.Insert(n.Items, min(max(i, 0), len(n.Items)), item)
		}
		break
	}
	return types.NewJSONB(root)
}

func checkOneDimension(a *types.Array) error {
	if len(a.Dims) > 1 {
		return pgerr.New(pgerr.ArraySubscriptError, "wrong number of array subscripts")
	}
	return nil
}

func jsonbDeletePath(doc value, path *types.Array) (value, error) {
	return editPath(parseStored(doc), path, nil, replaceOnly)
}

func setPath(_ *function.Call, args []value) (value, error) {
	how := replaceOnly
	if args[3].Bool() {
		how = replaceOrCreate
	}
	return editPath(parseStored(args[0]), args[1].Array(), parseStored(args[2]), how)
}

// setPathLax is jsonb_set_lax, whose fifth argument says what a NULL replacement means.
func setPathLax(c *function.Call, args []value) (value, error) {
	switch {
	case args[0].IsNull() || args[1].IsNull() || args[3].IsNull():
		return null, nil
	case args[4].IsNull(): // refused below
	case !args[2].IsNull():
		return setPath(c, args)
	case args[4].Str() == "use_json_null":
		return setPath(c, []value{args[0], args[1], types.NewString("null"), args[3]})
	case args[4].Str() == "delete_key":
		return editPath(parseStored(args[0]), args[1].Array(), nil, replaceOnly)
	case args[4].Str() == "return_target":
		return args[0], nil
	case args[4].Str() == "raise_exception":
		return null, pgerr.New(pgerr.NullValueNotAllowed, "JSON value must not be null")
	}
	return null, errInvalidParameter(`null_value_treatment must be "delete_key", "return_target", "use_json_null", or "raise_exception"`)
}

func jsonbInsert(_ *function.Call, n *json.Node, rest []value) (value, error) {
	how := insertBefore
	if rest[2].Bool() {
		how = insertAfter
	}
	return editPath(n, rest[0].Array(), parseStored(rest[1]), how)
}
