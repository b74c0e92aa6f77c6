package function

import (
	"slices"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// SpreadRecords returns a function that gives the fields of fn's records as columns, for a call in FROM.
func SpreadRecords(fn *Func, fields []types.Field) *Func {
	spread := *fn
	spread.Eval = nil
	spread.Columns = fields
	// A scalar function gives one row even if it is skipped.
	spread.CalledOnNull = fn.CalledOnNull || fn.Rows == nil
	spread.Rows = func(c *Call, args []types.Value, emit Emit) error {
		emitFields := func(row []types.Value) error {
			if row[0].IsNull() {
				return emit(make([]types.Value, len(fields)))
			}
			record := row[0].Record()
			if err := CheckFields(record, fields); err != nil {
				return err
			}
			values, err := withTypmods(record.Values, fields)
			if err != nil {
				return err
			}
			return emit(values)
		}
		if fn.Rows != nil {
			return fn.Rows(c, args, emitFields)
		}
		if fn.skips(args) {
			return emitFields([]types.Value{types.Null})
		}
		v, err := fn.Eval(c, args)
		if err != nil {
			return err
		}
		return emitFields([]types.Value{v})
	}
	return &spread
}

// withTypmods returns values, or a copy of them that is fitted to the modifiers of the fields.
func withTypmods(values []types.Value, fields []types.Field) (_ []types.Value, err error) {
	if !slices.ContainsFunc(fields, func(f types.Field) bool { return f.Modifier() >= 0 }) {
		return values, nil
	}
	values = slices.Clone(values)
	for i, f := range fields {
		if f.Modifier() < 0 || values[i].IsNull() {
			continue
		}
		values[i], err = f.Type.ApplyTypmod(values[i], f.Modifier(), false)
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

// skips reports whether f is strict and an argument is NULL.
func (f *Func) skips(args []types.Value) bool {
	return !f.CalledOnNull && slices.ContainsFunc(args, types.Value.IsNull)
}

// CheckFields checks that a record's values can be read as the given fields.
func CheckFields(record *types.Record, fields []types.Field) error {
	const mismatch = "function return row and query-specified return row do not match"
	if len(record.Fields) != len(fields) {
		return pgerr.New(pgerr.DatatypeMismatch, mismatch).
			WithDetail("Returned row contains %d attributes, but query expects %d.", len(record.Fields), len(fields))
	}
	isText := func(t *types.Type) bool { return t == types.Text || t == types.Varchar }
	for i, f := range fields {
		if have := record.Fields[i].Type; !sameType(have, f.Type) && (!isText(have) || !isText(f.Type)) {
			return pgerr.New(pgerr.DatatypeMismatch, mismatch).
				WithDetail("Returned type %s at ordinal position %d, but query expects %s.", have, i+1, f.Type)
		}
	}
	return nil
}

// OverArray returns a variadic function as one whose last argument is an array of the
// repeated ones, for a call that says VARIADIC.
func OverArray(fn *Func) *Func {
	over := *fn
	over.Variadic = false
	if fn.TakesArray {
		return &over
	}
	if fn.Rows != nil {
		over.Rows = func(c *Call, args []types.Value, emit Emit) error {
			last := len(args) - 1
			all := slices.Concat(args[:last], args[last].Array().Elems)
			if fn.skips(all) {
				return nil
			}
			return fn.Rows(c, all, emit)
		}
		return &over
	}
	over.CalledOnNull = true
	over.Eval = func(c *Call, args []types.Value) (types.Value, error) {
		last := len(args) - 1
		all := slices.Clone(args[:last])
		if !args[last].IsNull() {
			all = append(all, args[last].Array().Elems...)
		} else if !fn.NullArrayIsEmpty {
			return types.Null, nil
		}
		if fn.skips(all) {
			return types.Null, nil
		}
		repeated := slices.Repeat([]*types.Type{c.ArgTypes[last].Elem}, len(all)-last)
		site := &Call{Env: c.Env, Result: c.Result, ArgTypes: slices.Concat(c.ArgTypes[:last], repeated), memory: c.memory}
		v, err := fn.Metered(site)(site, all)
		c.memory = site.memory
		return v, err
	}
	return &over
}
