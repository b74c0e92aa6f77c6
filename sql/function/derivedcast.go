package function

import (
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// The casts of this file follow from the definitions of domains and composite types.

// ToDomain checks that a value of a domain's base type suits the domain, which is the type of the call's result.
// It is not immutable, since a domain's constraints can change.
var ToDomain = &Func{
	Name: "domain_check", Args: []*types.Type{types.Any}, Result: types.Any, Volatility: Stable, CalledOnNull: true,
	Eval: func(c *Call, args []types.Value) (types.Value, error) {
		return args[0], c.Result.Check(c.Env.Style(), args[0])
	},
}

// domainCast is FindCast where either type is a domain.
func (r *Registry) domainCast(from, to *types.Type, context CastContext) (fn *Func, ok bool) {
	inner, ok := r.FindCast(from.Underlying(), to.Underlying(), context)
	if !ok || inner == nil && to.Base == nil {
		return nil, ok
	}
	volatility := Stable
	if to.Base == nil {
		volatility = inner.Volatility
	}
	fn = castFunc(from, to, volatility, func(c *Call, args []types.Value) (types.Value, error) {
		v, err := inner.convert(c.Env, args[0], from.Underlying(), to.Underlying())
		if err != nil || to.Base == nil {
			return v, err
		}
		return to.Constrain(c.Env.Style(), v, context == Explicit)
	})
	fn.CalledOnNull = to.Base != nil
	return fn, true
}

// convert applies a cast that FindCast has returned.
func (f *Func) convert(env Env, v types.Value, from, to *types.Type) (types.Value, error) {
	if f == nil || v.IsNull() && !f.CalledOnNull {
		return v, nil
	}
	return f.Eval(&Call{Env: env, ArgTypes: []*types.Type{from}, Result: to}, []types.Value{v})
}

// castFields converts a record to a composite type, field by field. Only the record itself says which fields it has.
func (r *Registry) castFields(context CastContext) Eval {
	return func(c *Call, args []types.Value) (_ types.Value, err error) {
		record, to := args[0].Record(), c.Result
		if err := CheckFieldCount(len(record.Fields), to); err != nil {
			return types.Null, err
		}
		values := make([]types.Value, len(to.Fields))
		for i, f := range to.Fields {
			from := record.Fields[i].Type
			cast, ok := r.FindCast(from, f.Type, context)
			if !ok {
				return types.Null, ErrFieldCast(from, to, i)
			}
			values[i], err = cast.convert(c.Env, record.Values[i], from, f.Type)
			if err == nil {
				values[i], err = f.Type.ApplyTypmod(values[i], f.Modifier(), context == Explicit)
			}
			if err != nil {
				return types.Null, err
			}
		}
		return types.NewRecord(&types.Record{Fields: to.Fields, Values: values}), nil
	}
}

// CheckFieldCount refuses to cast a record of so many fields to a composite type that has another number.
func CheckFieldCount(count int, to *types.Type) error {
	switch {
	case count < len(to.Fields):
		return errRecordCast(to).WithDetail("Input has too few columns.")
	case count > len(to.Fields):
		return errRecordCast(to).WithDetail("Input has too many columns.")
	}
	return nil
}

// ErrFieldCast refuses to cast a record whose field i has type from.
func ErrFieldCast(from, to *types.Type, i int) error {
	return errRecordCast(to).WithDetail("Cannot cast type %s to %s in column %d.", from, to.Fields[i].Type, i+1)
}

func errRecordCast(to *types.Type) *pgerr.Error {
	return pgerr.New(pgerr.CannotCoerce, "cannot cast type record to %s", to)
}
