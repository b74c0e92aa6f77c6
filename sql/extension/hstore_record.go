package extension

import (
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/hstore"
)

// recordArgument returns a call's first argument. For NULL that is a record of NULLs.
func recordArgument(c *function.Call, v value) (*types.Record, error) {
	switch t := c.ArgTypes[0].Underlying(); {
	case !t.IsRow():
		return nil, pgerr.New(pgerr.DatatypeMismatch, "first argument must be a rowtype")
	case !v.IsNull():
		return v.Record(), nil
	case t.IsComposite():
		return &types.Record{Fields: t.Fields, Values: make([]value, len(t.Fields))}, nil
	}
	return nil, pgerr.New(pgerr.WrongObjectType, "record type has not been registered")
}

func fromRecord(c *function.Call, args []value) (value, error) {
	record, err := recordArgument(c, args[0])
	if err != nil {
		return types.Null, err
	}
	pairs := make([]hstore.Pair, len(record.Fields))
	for i, f := range record.Fields {
		pairs[i] = hstore.Pair{Key: f.Name, IsNull: record.Values[i].IsNull()}
		if !pairs[i].IsNull {
			pairs[i].Value = f.Type.Text(c.Env.Style(), record.Values[i])
		}
	}
	return types.NewHstore(pairs)
}

// populateRecord replaces the fields of a record that an hstore has keys for.
func populateRecord(c *function.Call, args []value) (value, error) {
	if args[1].IsNull() {
		return args[0], nil
	}
	record, err := recordArgument(c, args[0])
	if err != nil {
		return types.Null, err
	}
	m := args[1].Hstore()
	values := make([]value, len(record.Fields))
	for i, f := range record.Fields {
		switch p, found := m.Find(f.Name); {
		case !found && !record.Values[i].IsNull():
			values[i] = record.Values[i]
		case found && !p.IsNull:
			values[i], err = f.Type.ParseTypmod(c.Env.Style(), p.Value, f.Modifier(), false)
		default:
			err = f.Type.Check(c.Env.Style(), types.Null)
		}
		if err != nil {
			return types.Null, err
		}
	}
	populated := types.NewRecord(&types.Record{Fields: record.Fields, Values: values})
	return populated, c.Result.Check(c.Env.Style(), populated)
}
