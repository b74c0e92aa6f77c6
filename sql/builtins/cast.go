package builtins

import (
	"math"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/numeric"
)

func registerCasts(r *function.Registry) {
	// Where two lines name the same pair of types, the first one applies.
	const ints = "int2 int4 int8"
	const floats = "float4 float8"
	r.Cast("int2", "int4 int8", function.Implicit, function.Immutable, nil)
	r.Cast("int4", "int8", function.Implicit, function.Immutable, nil)
	r.Cast(ints, ints, function.Assignment, function.Immutable, narrowInt)
	r.Cast(ints, "float8", function.Implicit, function.Immutable, pure1(func(n int64) float64 { return float64(n) }))
	r.Cast(ints, "float4", function.Implicit, function.Immutable, pure1(func(n int64) float64 { return float64(float32(n)) }))
	r.Cast(ints, "numeric", function.Implicit, function.Immutable, pure1(numeric.FromInt))
	r.Cast("float4", "float8", function.Implicit, function.Immutable, nil)
	r.Cast("float8", "float4", function.Assignment, function.Immutable, try1(narrowFloat))
	r.Cast(floats, ints, function.Assignment, function.Immutable, with1(floatToInt))
	r.Cast("float4", "numeric", function.Assignment, function.Immutable, floatToNumeric(float4Digits))
	r.Cast("float8", "numeric", function.Assignment, function.Immutable, floatToNumeric(float8Digits))
	r.Cast("numeric", ints, function.Assignment, function.Immutable, with1(numericToInt))
	r.Cast("numeric", floats, function.Implicit, function.Immutable, with1(numericToFloat))
	r.Cast("int4", "bool", function.Explicit, function.Immutable, pure1(func(n int64) bool { return n != 0 }))
	r.Cast("bool", "int4", function.Explicit, function.Immutable, nil)
	r.Cast("bool", "text varchar bpchar", function.Assignment, function.Immutable, pure1(strconv.FormatBool))
	r.Cast(ints, "bytea", function.Explicit, function.Immutable, sendBinary)
	r.Cast("bytea", ints, function.Explicit, function.Immutable, with1(bytesToInt))

	r.Cast("unknown text varchar", "text varchar bpchar", function.Implicit, function.Immutable, nil)
	r.Cast("name pg_node_tree", "text", function.Implicit, function.Immutable, nil)
	r.Cast("name", "varchar bpchar", function.Assignment, function.Immutable, nil)
	r.Cast("bpchar", "text varchar", function.Implicit, function.Immutable, pure1(trimPadding))
	r.Cast("bpchar", "name", function.Implicit, function.Immutable, with1(bpcharToName))
	r.Cast("text varchar", "name", function.Implicit, function.Immutable, function.CastThroughText)
	r.Cast("char", "text", function.Implicit, function.Immutable, function.CastThroughText)
	r.Cast("text varchar bpchar", "char", function.Assignment, function.Immutable, function.CastThroughText)
	r.Cast("char", "int4", function.Explicit, function.Immutable, pure1(func(n int64) int64 { return int64(int8(n)) }))
	r.Cast("int4", "char", function.Explicit, function.Immutable, with1(intToChar))

	const regs = "regproc regprocedure regoper regoperator regclass regtype regnamespace regrole regconfig regdictionary regcollation"
	asInt4 := pure1(func(n int64) int64 { return int64(int32(n)) })
	r.Cast("int2 int4", "oid "+regs, function.Implicit, function.Immutable, pure1(func(n int64) int64 { return int64(uint32(n)) }))
	r.Cast("int8", "oid "+regs, function.Implicit, function.Immutable, try1(bigintToOID))
	r.Cast("oid "+regs, "int4", function.Assignment, function.Immutable, asInt4)
	r.Cast("oid "+regs, "int8", function.Assignment, function.Immutable, nil)
	r.Cast("xid8", "xid", function.Explicit, function.Immutable, xid8ToXID)
	r.Cast("oid", regs, function.Implicit, function.Immutable, nil)
	r.Cast(regs, "oid", function.Implicit, function.Immutable, nil)
	r.Cast("regproc regprocedure", "regproc regprocedure", function.Implicit, function.Immutable, nil)
	r.Cast("regoper regoperator", "regoper regoperator", function.Implicit, function.Immutable, nil)
	r.Cast("text varchar", "regclass", function.Implicit, function.Stable, function.CastThroughText)
}

func narrowInt(c *function.Call, args []value) (value, error) {
	return fitInt(c.Result, args[0].Int())
}

// fitInt returns n as a value of the integer type t, or an error if it is out of range.
func fitInt(t *types.Type, n int64) (value, error) {
	unusedBits := 64 - 8*uint(t.Len)
	if n<<unusedBits>>unusedBits != n {
		return null, errRange(t)
	}
	return types.NewInt(n), nil
}

func floatToInt(c *function.Call, f float64) (value, error) {
	f = math.RoundToEven(f)
	if f >= -(1<<63) && f < 1<<63 {
		return fitInt(c.Result, int64(f))
	}
	return null, errRange(c.Result)
}

func floatToNumeric(digits int) evalFunc {
	return pure1(func(f float64) number { return numeric.FromFloat(f, digits) })
}

// The significant decimal digits of each float type.
const (
	float4Digits = 6
	float8Digits = 15
)

func numericToInt(c *function.Call, x number) (value, error) {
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

func numericToFloat(c *function.Call, x number) (value, error) {
	if c.Result == types.Float8 && x.Big == nil && x.Scale < 300 {
		return types.NewFloat(x.Float64()), nil
	}
	return c.Result.Parse(nil, x.String())
}

// sendBinary returns the argument in the protocol's binary form.
func sendBinary(c *function.Call, args []value) (value, error) {
	return types.NewString(string(c.ArgTypes[0].AppendBinary(c.Env.Style(), nil, args[0]))), nil
}

// bytesToInt reads a big-endian integer, padded with zero bytes on the left.
func bytesToInt(c *function.Call, s string) (value, error) {
	padding := int(c.Result.Len) - len(s)
	if padding < 0 {
		return null, errRange(c.Result)
	}
	return c.Result.ParseBinary(nil, append(make([]byte, padding), s...))
}

// trimPadding removes the trailing spaces of a bpchar.
func trimPadding(s string) string { return strings.TrimRight(s, " ") }

func bpcharToName(_ *function.Call, s string) (value, error) {
	return types.Name.Parse(nil, trimPadding(s))
}

func intToChar(c *function.Call, n int64) (int64, error) {
	_, err := fitInt(c.Result, n)
	return n & 0xFF, err
}

func bigintToOID(n int64) (int64, error) {
	if n < 0 || n > math.MaxUint32 {
		return 0, pgerr.New(pgerr.NumericValueOutOfRange, "OID out of range")
	}
	return n, nil
}

func xid8ToXID(_ *function.Call, args []value) (value, error) {
	return types.NewInt(int64(uint32(args[0].XID8()))), nil
}
