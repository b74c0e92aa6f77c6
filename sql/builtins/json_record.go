package builtins

import (
	"fmt"
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
)

// RecordFromJSON returns json_to_record, json_populate_record or one of their relatives, by its name.
//
// The last argument is the document: an object or, for a set, an array of objects. A row argument before it
// supplies the result's type, and the values of the fields that the object lacks. If there is no such row or it is NULL,
// fields describes the result. If defined is set, fields is a column definition list, which the row must match.
func RecordFromJSON(name string, args []*types.Type, fields []types.Field, defined bool) *function.Func {
	reader := recordReader{name: name, result: types.RecordType, fields: fields, defined: defined}
	if len(args) == 2 {
		reader.result = args[0]
	}
	fn := &function.Func{
		Name: name, Clauses: fmt.Sprint(fields, defined), Args: args, Result: reader.result,
		Volatility: function.Stable, CalledOnNull: true,
	}
	switch {
	case strings.HasSuffix(name, "set"):
		fn.Rows = reader.readArray
	case strings.HasSuffix(name, "_valid"):
		fn.Result = types.Bool
		fn.Eval = reader.canRead
	default:
		fn.Eval = reader.readObject
	}
	return fn
}

// recordReader holds the parameters of RecordFromJSON.
type recordReader struct {
	name    string
	result  *types.Type
	fields  []types.Field
	defined bool
}

// base returns the record that the members of an object are written over. It has no Values if none was given.
func (r recordReader) base(args []value) (*types.Record, error) {
	given := len(args) == 2 && !args[0].IsNull()
	switch {
	case given && r.result != types.RecordType:
		return r.result.Underlying().Conform(args[0].Record())
	case given && r.defined:
		return args[0].Record(), function.CheckFields(args[0].Record(), r.fields)
	case given:
		return args[0].Record(), nil
	case r.fields == nil && r.result == types.RecordType:
		return nil, pgerr.New(pgerr.FeatureNotSupported, "could not determine row type for result of %s", r.name).
			WithHint("Provide a non-null record argument, or call the function in the FROM clause using a column definition list.")
	}
	return &types.Record{Fields: r.fields}, nil
}

func (r recordReader) populate(c *function.Call, base *types.Record, object json.Value) (value, error) {
	v, err := populator{style: c.Env.Style()}.record(base, object)
	if err != nil {
		return null, err
	}
	return v, r.result.Check(c.Env.Style(), v)
}

func (r recordReader) readObject(c *function.Call, args []value) (value, error) {
	last := len(args) - 1
	base, err := r.base(args)
	if err != nil || args[last].IsNull() {
		return args[0], err
	}
	object := document(c.ArgTypes[last], args[last])
	if err := checkEscapes(object); err != nil {
		return null, err
	}
	return r.populate(c, base, object)
}

// canRead is jsonb_populate_record_valid.
func (r recordReader) canRead(c *function.Call, args []value) (value, error) {
	if args[1].IsNull() {
		return null, nil
	}
	_, err := r.readObject(c, args)
	if isConversionError(err) {
		return types.NewBool(false), nil
	}
	return types.NewBool(true), err
}

func (r recordReader) readArray(c *function.Call, args []value, emit emitFunc) error {
	last := len(args) - 1
	if args[last].IsNull() {
		return nil
	}
	base, err := r.base(args)
	if err != nil {
		return err
	}
	array := document(c.ArgTypes[last], args[last])
	if array.Kind() != json.Array {
		return errInvalidParameter("cannot call %s on a non-array", r.name)
	}
	if err := checkEscapes(array); err != nil {
		return err
	}
	emitRecord := emitEach(emit)
	for i := range array.Len() {
		if array.Item(i).Kind() != json.Object {
			return errInvalidParameter("argument of %s must be an array of objects", r.name)
		}
		record, err := r.populate(c, base, array.Item(i))
		if err != nil {
			return err
		}
		if err := emitRecord(record); err != nil {
			return err
		}
	}
	return nil
}
