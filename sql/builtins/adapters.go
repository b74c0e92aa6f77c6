package builtins

import (
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
	"github.com/txdb/txdb/sql/types/geometry"
	"github.com/txdb/txdb/sql/types/json"
	"github.com/txdb/txdb/sql/types/numeric"
)

type (
	value    = types.Value
	number   = numeric.Number
	interval = datetime.Interval
	evalFunc = function.Eval
	emitFunc = function.Emit
	rowsFunc = function.Rows
)

var null = types.Null

// each repeats a signature once for each type name, with that name in place of every $.
func each(signature string, typeNames ...string) string {
	signatures := make([]string, len(typeNames))
	for i, name := range typeNames {
		signatures[i] = strings.ReplaceAll(signature, "$", name)
	}
	return strings.Join(signatures, ";")
}

// native lists the Go types that the adapters below convert to and from values.
type native interface {
	int64 | float64 | string | bool | number | interval | *types.Array | json.Binary | value |
		point | box | segment | line | path | polygon | circle
}

// conversions returns the functions that unwrap and wrap a T.
func conversions[T native]() (func(value) T, func(T) value) {
	var unwrap, wrap any
	switch any(*new(T)).(type) {
	case int64:
		unwrap = value.Int
		wrap = types.NewInt
	case float64:
		unwrap = value.Float
		wrap = types.NewFloat
	case string:
		unwrap = value.Str
		wrap = types.NewString
	case bool:
		unwrap = value.Bool
		wrap = types.NewBool
	case number:
		unwrap = value.Numeric
		wrap = types.NewNumeric
	case interval:
		unwrap = value.Interval
		wrap = types.NewInterval
	case *types.Array:
		unwrap = value.Array
		wrap = types.NewArray
	case json.Binary:
		unwrap = value.JSONB
		wrap = types.NewJSONB
	case point:
		unwrap, wrap = shapeConversions(geometry.DecodePoint)
	case box:
		unwrap, wrap = shapeConversions(geometry.DecodeBox)
	case segment:
		unwrap, wrap = shapeConversions(geometry.DecodeSegment)
	case line:
		unwrap, wrap = shapeConversions(geometry.DecodeLine)
	case path:
		unwrap, wrap = shapeConversions(geometry.DecodePath)
	case polygon:
		unwrap, wrap = shapeConversions(geometry.DecodePolygon)
	case circle:
		unwrap, wrap = shapeConversions(geometry.DecodeCircle)
	default:
		same := func(v value) value { return v }
		unwrap, wrap = same, same
	}
	return unwrap.(func(value) T), wrap.(func(T) value)
}

func shapeConversions[S geometry.Shape](decode func(string) S) (func(value) S, func(S) value) {
	return func(v value) S { return decode(v.Str()) }, types.NewShape[S]
}

// The adapters turn a plain Go function into an Eval. The digit is the number
// of arguments; a "try" function can fail, and a "with" function also gets the Call.

func pure1[A, R native](f func(A) R) evalFunc {
	unwrapA, _ := conversions[A]()
	_, wrap := conversions[R]()
	return func(_ *function.Call, args []value) (value, error) { return wrap(f(unwrapA(args[0]))), nil }
}

func pure2[A, B, R native](f func(A, B) R) evalFunc {
	return try2(func(a A, b B) (R, error) { return f(a, b), nil })
}

func try1[A, R native](f func(A) (R, error)) evalFunc {
	return with1(func(_ *function.Call, a A) (R, error) { return f(a) })
}

func try2[A, B, R native](f func(A, B) (R, error)) evalFunc {
	unwrapA, _ := conversions[A]()
	unwrapB, _ := conversions[B]()
	_, wrap := conversions[R]()
	return func(_ *function.Call, args []value) (value, error) {
		r, err := f(unwrapA(args[0]), unwrapB(args[1]))
		return wrap(r), err
	}
}

func try3[A, B, C, R native](f func(A, B, C) (R, error)) evalFunc {
	unwrapA, _ := conversions[A]()
	unwrapB, _ := conversions[B]()
	unwrapC, _ := conversions[C]()
	_, wrap := conversions[R]()
	return func(_ *function.Call, args []value) (value, error) {
		r, err := f(unwrapA(args[0]), unwrapB(args[1]), unwrapC(args[2]))
		return wrap(r), err
	}
}

func with1[A, R native](f func(*function.Call, A) (R, error)) evalFunc {
	unwrapA, _ := conversions[A]()
	_, wrap := conversions[R]()
	return func(c *function.Call, args []value) (value, error) {
		r, err := f(c, unwrapA(args[0]))
		return wrap(r), err
	}
}

func with2[A, B, R native](f func(*function.Call, A, B) (R, error)) evalFunc {
	unwrapA, _ := conversions[A]()
	unwrapB, _ := conversions[B]()
	_, wrap := conversions[R]()
	return func(c *function.Call, args []value) (value, error) {
		r, err := f(c, unwrapA(args[0]), unwrapB(args[1]))
		return wrap(r), err
	}
}

// commuted returns a binary function with its arguments swapped.
func commuted(f evalFunc) evalFunc {
	return func(c *function.Call, args []value) (value, error) { return f(c, []value{args[1], args[0]}) }
}

// identity returns its first argument.
func identity(_ *function.Call, args []value) (value, error) { return args[0], nil }

// emitEach returns a function that emits rows of one column.
func emitEach(emit emitFunc) func(value) error {
	row := make([]value, 1)
	return func(v value) error {
		row[0] = v
		return emit(row)
	}
}

// elementsAsRows turns a function that returns an array into one that returns a row for each element.
func elementsAsRows(f evalFunc) rowsFunc {
	return func(c *function.Call, args []value, emit emitFunc) error {
		array, err := f(c, args)
		if err != nil {
			return err
		}
		emitValue := emitEach(emit)
		for _, elem := range arrayOrEmpty(array).Elems {
			if err := emitValue(elem); err != nil {
				return err
			}
		}
		return nil
	}
}
