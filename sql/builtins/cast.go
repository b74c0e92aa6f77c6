package builtins

import (
	"math"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/numeric"
)

// CastContext is how plainly a cast was asked for.
type CastContext int

// Each context allows the casts of those before it.
const (
	Implicit CastContext = iota
	Assignment
	Explicit
)

type cast struct {
	context CastContext
	fn      *Func // nil if the value stays as it is
}

var casts = map[[2]uint32]cast{}

// defCast declares the casts from each of some types to each of some others,
// keeping any declared before.
func defCast(sources, targets string, context CastContext, volatility Volatility, eval evalFunc) {
	for source := range strings.FieldsSeq(sources) {
		for target := range strings.FieldsSeq(targets) {
			from, to := namedType(source), namedType(target)
			if _, declared := casts[[2]uint32{from.OID, to.OID}]; !declared {
				casts[[2]uint32{from.OID, to.OID}] = cast{context, castFunc(from, to, volatility, eval)}
			}
		}
	}
}

func castFunc(from, to *types.Type, volatility Volatility, eval evalFunc) *Func {
	if eval == nil {
		return nil
	}
	return &Func{Name: to.Name, Args: []*types.Type{from}, Result: to, Volatility: volatility, Eval: eval}
}

func canCast(from, to *types.Type, context CastContext) bool {
	_, ok := FindCast(from, to, context)
	return ok
}

// DeclaredCast returns a cast that is listed, rather than derived from a general rule.
func DeclaredCast(from, to *types.Type) (fn *Func, context CastContext, ok bool) {
	c, ok := casts[[2]uint32{from.OID, to.OID}]
	return c.fn, c.context, ok
}

// FindCast returns the strict function that converts between two types, which
// is nil if the value stays as it is.
func FindCast(from, to *types.Type, context CastContext) (fn *Func, ok bool) {
	if sameType(from, to) {
		return nil, true
	}
	if c, ok := casts[[2]uint32{from.OID, to.OID}]; ok {
		return c.fn, c.context <= context
	}
	if from.Elem != nil && to.Elem != nil && sameType(to.Elem.Array, to) {
		elem, ok := FindCast(from.Elem, to.Elem, context)
		if !ok || elem == nil {
			return nil, ok
		}
		return castFunc(from, to, elem.Volatility, castElements(elem)), true
	}
	if from == types.Unknown || to.Category == types.CategoryString && context >= Assignment ||
		from.Category == types.CategoryString && context == Explicit {
		return castFunc(from, to, max(outputVolatility(from), textVolatility(to)), castThroughText), true
	}
	return nil, false
}

// textVolatility is Stable for a type whose text depends on settings or the catalog.
func textVolatility(t *types.Type) Volatility {
	if t.Elem != nil {
		return textVolatility(t.Elem)
	}
	if t.Category == types.CategoryDateTime || t.Category == types.CategoryEnum || t == types.Interval || t == types.RecordType || t.IsObjectID() {
		return Stable
	}
	return Immutable
}

// outputVolatility is textVolatility for printing alone. Reading a time of day may need the clock or the time zone.
func outputVolatility(t *types.Type) Volatility {
	if t == types.Time || t == types.Timetz {
		return Immutable
	}
	return textVolatility(t)
}

func castThroughText(c *Call, args []value) (value, error) {
	return c.Result.Parse(c.Env.Style(), c.text(0, args[0]))
}

func castElements(elem *Func) evalFunc {
	return func(c *Call, args []value) (value, error) {
		inner := &Call{Env: c.Env, ArgTypes: []*types.Type{c.ArgTypes[0].Elem}, Result: c.Result.Elem}
		arg := make([]value, 1)
		return args[0].Array().Map(func(v value) (value, error) {
			arg[0] = v
			return elem.Eval(inner, arg)
		})
	}
}

func init() {
	const ints, floats = "int2 int4 int8", "float4 float8"
	defCast("int2", "int4 int8", Implicit, Immutable, nil)
	defCast("int4", "int8", Implicit, Immutable, nil)
	defCast(ints, ints, Assignment, Immutable, func(c *Call, args []value) (value, error) { return fitInt(c.Result, args[0].Int()) })
	defCast(ints, "float8", Implicit, Immutable, pure1(func(n int64) float64 { return float64(n) }))
	defCast(ints, "float4", Implicit, Immutable, pure1(func(n int64) float64 { return float64(float32(n)) }))
	defCast(ints, "numeric", Implicit, Immutable, pure1(numeric.FromInt))
	defCast("float4", "float8", Implicit, Immutable, nil)
	defCast("float8", "float4", Assignment, Immutable, try1(narrowFloat))
	defCast(floats, ints, Assignment, Immutable, with1(floatToInt))
	defCast("float4", "numeric", Assignment, Immutable, pure1(func(f float64) number { return numeric.FromFloat(f, 6) }))
	defCast("float8", "numeric", Assignment, Immutable, pure1(func(f float64) number { return numeric.FromFloat(f, 15) }))
	defCast("numeric", ints, Assignment, Immutable, with1(numericToInt))
	defCast("numeric", floats, Implicit, Immutable, with1(numericToFloat))
	defCast("int4", "bool", Explicit, Immutable, pure1(func(n int64) bool { return n != 0 }))
	defCast("bool", "int4", Explicit, Immutable, nil)
	defCast("bool", "text varchar bpchar", Assignment, Immutable, pure1(strconv.FormatBool))
	defCast(ints, "bytea", Explicit, Immutable, sendBinary)
	defCast("bytea", ints, Explicit, Immutable, with1(bytesToInt))

	defCast("unknown text varchar", "text varchar bpchar", Implicit, Immutable, nil)
	defCast("name pg_node_tree", "text", Implicit, Immutable, nil)
	defCast("name", "varchar bpchar", Assignment, Immutable, nil)
	defCast("bpchar", "text varchar", Implicit, Immutable, pure1(trimPadding))
	defCast("bpchar", "name", Implicit, Immutable, with1(func(c *Call, s string) (value, error) { return types.Name.Parse(nil, trimPadding(s)) }))
	defCast("text varchar", "name", Implicit, Immutable, castThroughText)
	defCast("char", "text", Implicit, Immutable, castThroughText)
	defCast("text varchar bpchar", "char", Assignment, Immutable, castThroughText)
	defCast("char", "int4", Explicit, Immutable, pure1(func(n int64) int64 { return int64(int8(n)) }))
	defCast("int4", "char", Explicit, Immutable, with1(func(c *Call, n int64) (int64, error) {
		_, err := fitInt(c.Result, n)
		return n & 0xFF, err
	}))

	const regs = "regproc regprocedure regoper regoperator regclass regtype regnamespace regrole"
	asInt4 := pure1(func(n int64) int64 { return int64(int32(n)) })
	defCast("int2 int4", "oid "+regs, Implicit, Immutable, pure1(func(n int64) int64 { return int64(uint32(n)) }))
	defCast("int8", "oid "+regs, Implicit, Immutable, try1(func(n int64) (int64, error) {
		if n < 0 || n > math.MaxUint32 {
			return 0, pgerr.New(pgerr.NumericValueOutOfRange, "OID out of range")
		}
		return n, nil
	}))
	defCast("oid "+regs, "int4", Assignment, Immutable, asInt4)
	defCast("oid "+regs, "int8", Assignment, Immutable, nil)
	defCast("xid8", "xid", Explicit, Immutable, func(_ *Call, args []value) (value, error) {
		return types.NewInt(int64(uint32(args[0].XID8()))), nil
	})
	defCast("oid", regs, Implicit, Immutable, nil)
	defCast(regs, "oid", Implicit, Immutable, nil)
	defCast("regproc regprocedure", "regproc regprocedure", Implicit, Immutable, nil)
	defCast("regoper regoperator", "regoper regoperator", Implicit, Immutable, nil)
	defCast("text varchar", "regclass", Implicit, Stable, castThroughText)
}

func trimPadding(s string) string { return strings.TrimRight(s, " ") }

func sendBinary(c *Call, args []value) (value, error) {
	return types.NewString(string(c.ArgTypes[0].AppendBinary(c.Env.Style(), nil, args[0]))), nil
}

func errRange(t *types.Type) error {
	return pgerr.New(pgerr.NumericValueOutOfRange, "%s out of range", t)
}

// fitInt returns n if the integer type t holds it.
func fitInt(t *types.Type, n int64) (value, error) {
	if spare := 64 - 8*uint(t.Len); n<<spare>>spare != n {
		return null, errRange(t)
	}
	return types.NewInt(n), nil
}

func floatToInt(c *Call, f float64) (value, error) {
	f = math.RoundToEven(f)
	if f >= -(1<<63) && f < 1<<63 {
		return fitInt(c.Result, int64(f))
	}
	return null, errRange(c.Result)
}

func numericToInt(c *Call, x number) (value, error) {
	n, ok := x.Int64()
	switch {
	case ok:
		return fitInt(c.Result, n)
	case x.Form == numeric.NaN:
		return null, pgerr.New(pgerr.FeatureNotSupported, "cannot convert NaN to %s", c.Result)
	case x.IsInf():
		return null, pgerr.New(pgerr.FeatureNotSupported, "cannot convert infinity to %s", c.Result)
	}
	return null, errRange(c.Result)
}

func numericToFloat(c *Call, x number) (value, error) {
	if c.Result == types.Float8 && x.Big == nil && x.Scale < 300 {
		return types.NewFloat(x.Float64()), nil
	}
	return c.Result.Parse(nil, x.String())
}

func bytesToInt(c *Call, s string) (value, error) {
	padding := int(c.Result.Len) - len(s)
	if padding < 0 {
		return null, errRange(c.Result)
	}
	return c.Result.ParseBinary(nil, append(make([]byte, padding), s...))
}
