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

// record returns a copy of base with the fields that an object has.
func (p populator) record(base *types.Record, object json.Value) (_ value, err error) {
	values := slices.Clone(base.Values)
	for i, f := range base.Fields {
		at := object.Find(f.Name)
		if at < 0 {
			continue
		}
		p.key = f.Name
		values[i], err = p.value(f.Type, f.Modifier(), object.Item(at))
		if err != nil {
			return null, err
		}
	}
	return types.NewRecord(&types.Record{Fields: base.Fields, Values: values}), nil
}

func (p populator) value(t *types.Type, typmod int32, part json.Value) (value, error) {
	b, isBinary := part.(json.Binary)
	switch {
	case part.Kind() == json.Null:
		return null, nil
	case t == types.JSONB && isBinary:
		return types.NewJSONB(b), nil
	case isJSON(t):
		return t.Parse(p.style, part.String())
	case t.Elem != nil && part.Kind() != json.String:
		return p.array(t.Elem, typmod, part)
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
			items[i], err = p.value(elem, typmod, part.Item(i))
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
