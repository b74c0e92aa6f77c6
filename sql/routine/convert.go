package routine

import (
	"cmp"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

type castKey struct{ from, to *types.Type }

// cast is a conversion that is ready to run. eval is nil if the value stays as it is.
type cast struct {
	eval function.Eval
	site *function.Call
	arg  [1]types.Value
}

// maxCasts bounds the cache, whose keys are made anew whenever the catalog changes.
const maxCasts = 1024

// castOf returns the assignment cast between two types or, as PL/pgSQL allows, one through their text.
func (r *Runner) castOf(from, to *types.Type) *cast {
	if registry := r.conn.Catalog().Registry; registry != r.castsOf { // it has the users' casts
		r.castsOf = registry
		r.casts = nil
	}
	key := castKey{from, to}
	if c := r.casts[key]; c != nil {
		return c
	}
	c := &cast{site: &function.Call{Env: r.session, ArgTypes: []*types.Type{from}, Result: to}}
	fn, ok := r.conn.Catalog().Registry.FindCast(from, to, function.Assignment)
	if !ok {
		fn = &function.Func{Eval: function.CastThroughText}
	}
	if fn != nil {
		c.eval = fn.Metered(c.site)
	}
	if r.casts == nil || len(r.casts) >= maxCasts {
		r.casts = map[castKey]*cast{}
	}
	r.casts[key] = c
	return c
}

// convert returns a value as it would be assigned to a variable of a type.
func (r *Runner) convert(value typed, to declared) (v types.Value, err error) {
	v = value.Value
	to.Type = r.current(to.Type)
	switch {
	case v.IsNull() && to.Base == nil:
		return v, nil
	case v.IsNull():
		return v, to.Check(r.session.Style(), v)
	case to.Type == types.RecordType && !value.of.IsRow():
		return types.Null, pgerr.New(pgerr.DatatypeMismatch, "cannot assign non-composite value to a record variable")
	case to.Type == types.RecordType:
		return v, nil
	case value.of.OID != to.OID && value.of.IsRow() && to.IsRow():
		return r.convertRow(value, to.Type)
	case value.of != to.Type:
		if c := r.castOf(value.of, to.Type); c.eval != nil {
			c.arg[0] = v
			v, err = c.eval(c.site, c.arg[:])
		}
	}
	if err != nil || to.typmod < 0 || v.IsNull() {
		return v, err
	}
	return to.ApplyTypmod(v, to.typmod, false)
}

// current returns a user's type as it is now defined, and any other type as it is.
func (r *Runner) current(t *types.Type) *types.Type {
	if t.OID < catalog.FirstUserOID {
		return t
	}
	return cmp.Or(r.conn.TypeByOID(t.OID), t)
}

// convertRow converts a row to a composite type, or to a domain over one.
func (r *Runner) convertRow(value typed, to *types.Type) (v types.Value, err error) {
	v = value.Value
	if !sameType(value.of.Underlying(), to.Underlying()) {
		v, err = r.convertFields(value.Record(), to.Underlying().Fields)
		if err != nil {
			return types.Null, err
		}
	}
	return v, to.Check(r.session.Style(), v)
}

// convertFields converts a row's fields by position. Any that it lacks are NULL.
func (r *Runner) convertFields(from *types.Record, fields []types.Field) (_ types.Value, err error) {
	values := make([]types.Value, len(fields))
	for i := range fields {
		value := typed{types.Null, types.Unknown}
		if i < len(from.Values) {
			value = typed{from.Values[i], from.Fields[i].Type}
		}
		values[i], err = r.convert(value, fieldType(fields[i]))
		if err != nil {
			return types.Null, err
		}
	}
	return types.NewRecord(&types.Record{Fields: fields, Values: values}), nil
}

// textOf prints a value that is not NULL.
func (r *Runner) textOf(value typed) string { return value.of.Text(r.session.Style(), value.Value) }
