package builtins

import (
	"slices"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
)

// RecordFromJSON returns json_to_record, json_populate_record or one of their relatives.
//
// The last argument is the document: an object or, if many is set, an array of objects. A record argument before it
// supplies the result's fields, and the values of those that the object lacks. If there is no such record or it is NULL,
// fields describes the result. If defined is set, fields is a column definition list, which the record must match.
func RecordFromJSON(name string, args []*types.Type, fields []types.Field, defined, many bool) *function.Func {
	fn := &function.Func{Name: name, Args: args, Result: types.RecordType, Volatility: function.Stable, CalledOnNull: true}
	reader := recordReader{name: name, fields: fields, defined: defined}
	if many {
		fn.Rows = reader.readArray
	} else {
		fn.Eval = reader.readObject
	}
	return fn
}

// recordReader holds the parameters of RecordFromJSON.
type recordReader struct {
	name    string
	fields  []types.Field
	defined bool
}

// base returns the record that the members of an object are written over.
func (r recordReader) base(args []value) (*types.Record, error) {
	given := len(args) == 2 && !args[0].IsNull()
	switch {
	case given && r.defined:
		return args[0].Record(), function.CheckFields(args[0].Record(), r.fields)
	case given:
		return args[0].Record(), nil
	case r.fields == nil:
		return nil, pgerr.New(pgerr.FeatureNotSupported, "could not determine row type for result of %s", r.name).
			WithHint("Provide a non-null record argument, or call the function in the FROM clause using a column definition list.")
	}
	return &types.Record{Fields: r.fields, Values: make([]value, len(r.fields))}, nil
}

func (r recordReader) readObject(c *function.Call, args []value) (value, error) {
	document := args[len(args)-1]
	base, err := r.base(args)
	if err != nil || document.IsNull() {
		return args[0], err
	}
	object := parseStored(document)
	switch object.Kind {
	case json.Object:
		return populateRecord(c, base, object)
	case json.Array:
		return null, errInvalidParameter("cannot call populate_composite on an array")
	}
	return null, errInvalidParameter("cannot call populate_composite on a scalar")
}

func (r recordReader) readArray(c *function.Call, args []value, emit emitFunc) error {
	document := args[len(args)-1]
	if document.IsNull() {
		return nil
	}
	base, err := r.base(args)
	if err != nil {
		return err
	}
	array := parseStored(document)
	if array.Kind != json.Array {
		return errInvalidParameter("cannot call %s on a non-array", r.name)
	}
	emitRecord := emitEach(emit)
	for _, object := range array.Items {
		if object.Kind != json.Object {
			return errInvalidParameter("argument of %s must be an array of objects", r.name)
		}
		record, err := populateRecord(c, base, object)
		if err != nil {
			return err
		}
		if err := emitRecord(record); err != nil {
			return err
		}
	}
	return nil
}

// populateRecord returns a copy of base with the fields that an object has.
func populateRecord(c *function.Call, base *types.Record, object *json.Node) (_ value, err error) {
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

// fieldFromJSON converts a JSON value to a type. A JSON array becomes an SQL array.
func fieldFromJSON(c *function.Call, t *types.Type, typmod int32, n *json.Node) (v value, err error) {
	switch {
	case n.Kind == json.Null:
		return null, nil
	case isJSON(t):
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
	items := make([]value, len(n.Items))
	itemType := t.Elem
	if len(items) > 0 && n.Items[0].Kind == json.Array {
		itemType = t
	}
	for i, item := range n.Items {
		items[i], err = fieldFromJSON(c, itemType, typmod, item)
		if err != nil {
			return null, err
		}
	}
	if itemType == t {
		return types.NestArrays(items)
	}
	return types.ArrayOf(items), nil
}
