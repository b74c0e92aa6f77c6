package builtins

import (
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
)

func registerJSONEditing(r *function.Registry) {
	const params = "jsonb_in jsonb, path text[], replacement jsonb, "
	r.Scalar("||(jsonb, jsonb) jsonb; jsonb_concat(jsonb, jsonb) jsonb", try2(jsonbConcat))
	r.Scalar("-(jsonb, text) jsonb; jsonb_delete(jsonb, text...) jsonb", deleteKeys)
	r.Scalar("-(jsonb, text[]) jsonb; jsonb_delete(jsonb, text[]) jsonb", try2(deleteKeyArray))
	r.Scalar("-(jsonb, int4) jsonb; jsonb_delete(jsonb, int4) jsonb", try2(deleteElement))
	r.Scalar("#-(jsonb, text[]) jsonb; jsonb_delete_path(jsonb, text[]) jsonb", try2(deletePath))
	r.Scalar("jsonb_set("+params+"create_if_missing bool=true) jsonb", setPath)
	r.Scalar("jsonb_set_lax("+params+"create_if_missing bool=true, null_value_treatment text=use_json_null) jsonb nullable", setPathLax)
	r.Scalar("jsonb_insert("+params+"insert_after bool=false) jsonb", insertAtPath)
}

func jsonbConcat(a, b json.Binary) (json.Binary, error) {
	joined := a.Concat(b)
	return joined, joined.Check()
}

func deleteKeys(_ *function.Call, args []value) (value, error) {
	rest, err := withoutKeys(args[0].JSONB(), args[1:])
	return types.NewJSONB(rest), err
}

func deleteKeyArray(doc json.Binary, names *types.Array) (json.Binary, error) {
	if err := checkOneDimension(names); err != nil {
		return "", err
	}
	return withoutKeys(doc, names.Elems)
}

// withoutKeys removes an object's members, or an array's strings, by name.
func withoutKeys(doc json.Binary, names []value) (json.Binary, error) {
	if doc.Kind().IsScalar() {
		return "", errInvalidParameter("cannot delete from scalar")
	}
	listed := nameSet(names)
	return doc.Without(func(i int) bool {
		if doc.Kind() == json.Object {
			return listed[doc.Key(i)]
		}
		return doc.At(i).Kind() == json.String && listed[doc.At(i).Text()]
	}), nil
}

func deleteElement(doc json.Binary, subscript int64) (json.Binary, error) {
	switch doc.Kind() {
	case json.Array:
		return withoutItem(doc, fromEitherEnd(doc, int(subscript))), nil
	case json.Object:
		return "", errInvalidParameter("cannot delete from object using integer index")
	}
	return "", errInvalidParameter("cannot delete from scalar")
}

func withoutItem(doc json.Binary, unwanted int) json.Binary {
	return doc.Without(func(i int) bool { return i == unwanted })
}

// pathAction is what to do at the end of a path.
type pathAction int

const (
	remove pathAction = iota
	replaceOnly
	replaceOrCreate
	insertBefore
	insertAfter
)

// pathEdit is a change at the end of a path. Nothing changes if a step before the last is missing.
type pathEdit struct {
	action pathAction
	item   json.Binary
}

func (e pathEdit) apply(root json.Binary, path *types.Array) (json.Binary, error) {
	if err := checkOneDimension(path); err != nil {
		return "", err
	}
	switch {
	case root.Kind().IsScalar() && e.action == remove:
		return "", errInvalidParameter("cannot delete path in scalar")
	case root.Kind().IsScalar():
		return "", errInvalidParameter("cannot set path in scalar")
	case len(path.Elems) == 0 || root.Len() == 0 && e.action <= replaceOnly:
		return root, nil
	}
	var followed []json.Step
	part := root
	for depth, step := range path.Elems {
		if step.IsNull() {
			return "", pgerr.New(pgerr.NullValueNotAllowed, "path element at position %d is null", depth+1)
		}
		i, ok := itemIndex(part, step.Str())
		switch {
		case part.Kind().IsScalar():
			return root, nil
		case !ok:
			return "", errNotSubscript(depth, step.Str())
		case depth == len(path.Elems)-1:
			edited, err := e.at(part, i, step.Str())
			if err != nil {
				return "", err
			}
			root = json.ReplaceAt(followed, edited)
		case !hasItem(part, i):
			return root, nil
		default:
			followed = append(followed, json.Step{Container: part, Index: i})
			part = part.At(i)
		}
	}
	return root, root.Check()
}

// at makes the change in the last container of the path. i is what itemIndex gave for the key.
func (e pathEdit) at(container json.Binary, i int, key string) (json.Binary, error) {
	found := hasItem(container, i)
	switch {
	case !found && e.action <= replaceOnly:
		return container, nil
	case e.action == remove:
		return withoutItem(container, i), nil
	case found && e.action <= replaceOrCreate:
		return container.Replace(i, e.item), nil
	case found && container.Kind() == json.Object:
		return "", errInvalidParameter("cannot replace existing key").WithHint("Try using the function jsonb_set to replace key value.")
	case container.Kind() == json.Object:
		return container.Set(key, e.item), nil
	case found && e.action == insertAfter:
		i++
	}
	return container.Insert(min(max(i, 0), container.Len()), e.item), nil
}

func errNotSubscript(depth int, step string) error {
	return pgerr.New(pgerr.InvalidTextRepresentation, `path element at position %d is not an integer: "%s"`, depth+1, step)
}

func checkOneDimension(a *types.Array) error {
	if len(a.Dims) > 1 {
		return pgerr.New(pgerr.ArraySubscriptError, "wrong number of array subscripts")
	}
	return nil
}

func deletePath(doc json.Binary, path *types.Array) (json.Binary, error) {
	return pathEdit{action: remove}.apply(doc, path)
}

// editAtPath is a function of a document, a path, an item and a flag, which chooses between two actions.
func editAtPath(args []value, ifFalse, ifTrue pathAction) (value, error) {
	edit := pathEdit{ifFalse, args[2].JSONB()}
	if args[3].Bool() {
		edit.action = ifTrue
	}
	edited, err := edit.apply(args[0].JSONB(), args[1].Array())
	return types.NewJSONB(edited), err
}

func setPath(_ *function.Call, args []value) (value, error) {
	return editAtPath(args, replaceOnly, replaceOrCreate)
}

func insertAtPath(_ *function.Call, args []value) (value, error) {
	return editAtPath(args, insertBefore, insertAfter)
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
		return setPath(c, []value{args[0], args[1], types.NewJSONB(json.NullValue), args[3]})
	case args[4].Str() == "delete_key":
		edited, err := deletePath(args[0].JSONB(), args[1].Array())
		return types.NewJSONB(edited), err
	case args[4].Str() == "return_target":
		return args[0], nil
	case args[4].Str() == "raise_exception":
		return null, pgerr.New(pgerr.NullValueNotAllowed, "JSON value must not be null")
	}
	return null, errInvalidParameter(`null_value_treatment must be "delete_key", "return_target", "use_json_null", or "raise_exception"`)
}
