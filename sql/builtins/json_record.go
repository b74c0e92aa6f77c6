package builtins

import (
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
	doc := args[len(args)-1]
	base, err := r.base(args)
	if err != nil || doc.IsNull() {
		return args[0], err
	}
	object := document(c.ArgTypes[len(args)-1], doc)
	switch object.Kind() {
	case json.Object:
		return populator{style: c.Env.Style()}.record(base, object)
	case json.Array:
		return null, errInvalidParameter("cannot call populate_composite on an array")
	}
	return null, errInvalidParameter("cannot call populate_composite on a scalar")
}

func (r recordReader) readArray(c *function.Call, args []value, emit emitFunc) error {
	doc := args[len(args)-1]
	if doc.IsNull() {
		return nil
	}
	base, err := r.base(args)
	if err != nil {
		return err
	}
	array := document(c.ArgTypes[len(args)-1], doc)
	if array.Kind() != json.Array {
		return errInvalidParameter("cannot call %s on a non-array", r.name)
	}
	emitRecord := emitEach(emit)
	for i := range array.Len() {
		object := array.Item(i)
		if object.Kind() != json.Object {
			return errInvalidParameter("argument of %s must be an array of objects", r.name)
		}
		record, err := populator{style: c.Env.Style()}.record(base, object)
		if err != nil {
			return err
		}
		if err := emitRecord(record); err != nil {
			return err
		}
	}
	return nil
}
