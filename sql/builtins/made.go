package builtins

import (
	"slices"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// The functions of this file are made for one call, whose meaning depends on
// more than the types of its arguments.

// SpreadRecords returns a function that gives the fields of fn's records as columns.
func SpreadRecords(fn *Func, fields []types.Field) *Func {
	spread := *fn
	spread.Eval, spread.Columns, spread.CalledOnNull = nil, fields, fn.CalledOnNull || fn.Rows == nil
	spread.Rows = func(c *Call, args []value, emit emitFunc) error {
		emitFields := func(row []value) error {
			if row[0].IsNull() {
				return emit(make([]value, len(fields)))
			}
			record := row[0].Record()
			if err := checkFields(record, fields); err != nil {
				return err
			}
			return emit(record.Values)
		}
		if fn.Rows != nil {
			return fn.Rows(c, args, emitFields)
		} else if !fn.CalledOnNull && slices.ContainsFunc(args, value.IsNull) {
			return emitFields([]value{null})
		}
		v, err := fn.Eval(c, args)
		if err != nil {
			return err
		}
		return emitFields([]value{v})
	}
	return &spread
}

// checkFields checks that a record's values can be read as the given fields.
func checkFields(record *types.Record, fields []types.Field) error {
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

// SameRecord returns its argument. It stands for a call where FROM has another expression of a record.
var SameRecord = &Func{Args: []*types.Type{types.RecordType}, Result: types.RecordType, Eval: identity}

// OverArray returns a variadic scalar function as one whose last argument is an array of the repeated ones.
func OverArray(fn *Func) *Func {
	over := *fn
	over.Variadic, over.CalledOnNull = false, true
	over.Eval = func(c *Call, args []value) (value, error) {
		last := len(args) - 1
		all := slices.Clone(args[:last])
		if !args[last].IsNull() {
			all = append(all, args[last].Array().Elems...)
		} else if fn.Name != "format" { // which takes NULL for no arguments
			return null, nil
		}
		if !fn.CalledOnNull && slices.ContainsFunc(all, value.IsNull) {
			return null, nil
		}
		each := slices.Repeat([]*types.Type{c.ArgTypes[last].Elem}, len(all)-last)
		site := &Call{Env: c.Env, Result: c.Result, ArgTypes: slices.Concat(c.ArgTypes[:last], each), memory: c.memory}
		v, err := fn.Metered(site)(site, all)
		c.memory = site.memory
		return v, err
	}
	return &over
}

// Hypothetical returns rank or one of its relatives as an aggregate, or nil for
// another name. Its arguments are an imagined row and then a real one, in the given orders.
func Hypothetical(name string, orders []types.KeyOrder) *Func {
	result := map[string]*types.Type{"rank": types.Int8, "dense_rank": types.Int8, "percent_rank": types.Float8, "cume_dist": types.Float8}[name]
	if result == nil {
		return nil
	}
	return &Func{Name: name, Result: result, OrderedSet: true, CalledOnNull: true, NewAggregate: func(c *Call) Aggregate {
		return &ranking{name: name, call: c, orders: orders}
	}}
}

type ranking struct {
	name   string
	call   *Call
	orders []types.KeyOrder
	// How many rows sort before the imagined one, how many different ones, and how many beside it.
	rows, before, groupsBefore, peers int64
	last                              string
}

func (r *ranking) key(row []value) string {
	var key []byte
	for i, order := range r.orders {
		key = r.call.ArgTypes[i].AppendKey(key, row[i], order)
	}
	return string(key)
}

func (r *ranking) Add(args []value) (int, error) {
	imagined, actual := r.key(args), r.key(args[len(r.orders):])
	r.rows++
	if actual == imagined {
		r.peers++
	} else if actual < imagined {
		r.before++
		if actual != r.last {
			r.groupsBefore, r.last = r.groupsBefore+1, actual
		}
	}
	return 0, nil
}

func (r *ranking) Result() (value, error) {
	switch r.name {
	case "rank":
		return types.NewInt(r.before + 1), nil
	case "dense_rank":
		return types.NewInt(r.groupsBefore + 1), nil
	case "percent_rank":
		return types.NewFloat(float64(r.before) / float64(max(r.rows, 1))), nil
	}
	return types.NewFloat(float64(r.before+r.peers+1) / float64(r.rows+1)), nil
}

// ClockPart drops an interval's months and days, which a RANGE frame over times of day ignores.
var ClockPart = &Func{
	Name: "clock_part", Args: []*types.Type{types.Interval}, Result: types.Interval,
	Eval: pure1(func(iv interval) interval { return interval{Micros: iv.Micros} }),
}
