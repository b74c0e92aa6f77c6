package builtins

import (
	"slices"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
)

// populator converts parts of JSON documents to SQL values. An array becomes an array and an object a record.
// Anything else goes through the input function of its type.
type populator struct {
	style *types.Style
	key   string // of the member that is being converted, for errors
}

// record returns a copy of base with the fields that an object has. If base has no Values, the others are NULL.
func (p populator) record(base *types.Record, object json.Value) (_ value, err error) {
	if object.Kind() != json.Object {
		return null, errNotObject(object)
	}
	values := make([]value, len(base.Fields))
	copy(values, base.Values)
	for i, f := range base.Fields {
		p.key = f.Name
		if at := object.Find(f.Name); at >= 0 {
			values[i], err = p.value(f.Type, f.Modifier(), object.Item(at), values[i])
		} else if base.Values == nil {
			err = f.Type.Check(p.style, null)
		}
		if err != nil {
			return null, err
		}
	}
	return types.NewRecord(&types.Record{Fields: base.Fields, Values: values}), nil
}

func errNotObject(part json.Value) error {
	if part.Kind() == json.Array {
		return errInvalidParameter("cannot call populate_composite on an array")
	}
	return errInvalidParameter("cannot call populate_composite on a scalar")
}

// value converts a part to any type. If that is a row type, old supplies the fields that the part lacks.
func (p populator) value(t *types.Type, typmod int32, part json.Value, old value) (value, error) {
	b, isBinary := part.(json.Binary)
	switch {
	case t.Base != nil:
		v, err := p.value(t.Base, t.BaseTypmod, part, old)
		if err != nil {
			return null, err
		}
		return v, t.Check(p.style, v)
	case part.Kind() == json.Null:
		return null, nil
	case t == types.JSONB && isBinary:
		return types.NewJSONB(b), nil
	case isJSON(t):
		return t.Parse(p.style, part.String())
	case part.Kind() == json.String:
	case t.Elem != nil:
		return p.array(t.Elem, typmod, part)
	case t.IsRow() && !old.IsNull():
		return p.record(old.Record(), part)
	case t.IsComposite():
		return p.record(&types.Record{Fields: t.Fields}, part)
	}
	return t.ParseTypmod(p.style, part.Text(), typmod, false)
}

// array converts nested JSON arrays. Their first elements decide the dimensions.
func (p populator) array(elem *types.Type, typmod int32, part json.Value) (value, error) {
	var dims []types.Dim
	for first := part; first.Kind() == json.Array; first = first.Item(0) {
		dims = append(dims, types.Dim{Len: int32(first.Len()), Lower: 1})
		if first.Len() == 0 {
			break
		}
	}
	if len(dims) == 0 {
		return null, p.errNotArray()
	}
	return p.nested(elem, typmod, part, dims)
}

func (p populator) nested(elem *types.Type, typmod int32, part json.Value, dims []types.Dim) (_ value, err error) {
	if part.Kind() != json.Array {
		return null, p.errNotArray()
	}
	if part.Len() != int(dims[0].Len) {
		return null, pgerr.New(pgerr.InvalidTextRepresentation, "malformed JSON array").
			WithDetail("Multidimensional arrays must have sub-arrays with matching dimensions.")
	}
	items := make([]value, part.Len())
	for i := range items {
		if len(dims) > 1 {
			items[i], err = p.nested(elem, typmod, part.Item(i), dims[1:])
		} else {
			items[i], err = p.value(elem, typmod, part.Item(i), null)
		}
		if err != nil {
			return null, err
		}
	}
	if len(dims) > 1 {
		return types.NestArrays(items)
	}
	return types.ArrayOf(items), nil
}

func (p populator) errNotArray() error {
	err := pgerr.New(pgerr.InvalidTextRepresentation, "expected JSON array")
	if p.key != "" {
		return err.WithHint(`See the value of key "%s".`, p.key)
	}
	return err
}

// isConversionError reports whether err says that a value does not suit a type, as opposed to
// a failure of the statement, such as its cancellation or an error in a function that a domain calls.
func isConversionError(err error) bool {
	if err == nil {
		return false
	}
	e := pgerr.From(err)
	// The classes are data exceptions, constraints, and the syntax or names in the text of types such as regclass.
	return slices.Contains([]pgerr.Code{"22", "23", "3F", "42"}, e.Code[:2]) && !e.InStoredCode
}
