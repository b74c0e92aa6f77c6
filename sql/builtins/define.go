package builtins

import (
	"strings"

	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
	"github.com/txdb/txdb/sql/types/numeric"
)

type (
	value    = types.Value
	number   = numeric.Number
	interval = datetime.Interval
	evalFunc = func(c *Call, args []value) (value, error)
	emitFunc = func(row []value) error
	rowsFunc = func(c *Call, args []value, emit emitFunc) error
)

var null = types.Null

// declare adds what a signature describes, with the body of impl:
//
//	name|alias(type, name type=default, type...) result [stable|prints|volatile] [nullable] [localized|RULES]
//
// A localized function reads the locale of its Call. RULES is the name of the Rules that a function follows.
// "prints" is stable with PrintsArguments.
// A name made of symbols is an operator, and takes no aliases. Several
// signatures may be joined by semicolons.
func declare(signatures string, impl Func) {
	for signature := range strings.SplitSeq(signatures, ";") {
		names, rest, _ := strings.Cut(strings.TrimSpace(signature), "(")
		params, rest, _ := strings.Cut(rest, ")")
		f, words := impl, strings.Fields(rest)
		f.Result = namedType(words[0])
		for _, word := range words[1:] {
			switch word {
			case "stable":
				f.Volatility = Stable
			case "prints":
				f.Volatility, f.PrintsArguments = Stable, true
			case "volatile":
				f.Volatility = Volatile
			case "nullable":
				f.CalledOnNull = true
			case "localized":
				f.localized = true
			case string(UnicodeRules), string(NormalizationRules), string(TimeZoneRules):
				f.Follows = Rules(word)
			default:
				panic("unknown word in signature " + signature)
			}
		}
		for param := range strings.FieldsFuncSeq(params, func(r rune) bool { return r == ',' }) {
			f.addParam(strings.TrimSpace(param))
		}
		if !strings.ContainsAny(names, "abcdefghijklmnopqrstuvwxyz") {
			f.Name = names
			operators.add(&f)
			continue
		}
		for name := range strings.SplitSeq(names, "|") {
			named := f
			named.Name = name
			functions.add(&named)
		}
	}
}

func (f *Func) addParam(param string) {
	param, f.Variadic = strings.CutSuffix(param, "...")
	param, text, hasDefault := strings.Cut(param, "=")
	if name, rest, named := strings.Cut(param, " "); named {
		f.ArgNames, param = append(f.ArgNames, name), rest
	}
	t := namedType(param)
	f.Args = append(f.Args, t)
	if hasDefault {
		v, err := t.Parse(types.DefaultStyle(), strings.Trim(text, "'"))
		if err != nil {
			panic(err)
		}
		f.Defaults = append(f.Defaults, v)
	}
}

func namedType(name string) *types.Type {
	if elem, ok := strings.CutSuffix(name, "[]"); ok {
		return namedType(elem).Array
	}
	t := types.ByName(name)
	if t == nil {
		panic("unknown type in signature: " + name)
	}
	return t
}

// def declares a scalar function or an operator.
func def(signatures string, eval evalFunc) { declare(signatures, Func{Eval: eval}) }

// defRows declares a set-returning function.
func defRows(signatures string, rows rowsFunc, columns ...types.Field) {
	declare(signatures, Func{Rows: rows, Columns: columns})
}

// defAggregate declares an aggregate.
func defAggregate(signatures string, start func(c *Call) Aggregate) {
	declare(signatures, Func{NewAggregate: start})
}

// each repeats a signature with every type name in place of $.
func each(signature string, typeNames ...string) string {
	signatures := make([]string, len(typeNames))
	for i, name := range typeNames {
		signatures[i] = strings.ReplaceAll(signature, "$", name)
	}
	return strings.Join(signatures, ";")
}

// native lists the Go types that the adapters below convert to and from values.
type native interface {
	int64 | float64 | string | bool | number | interval | *types.Array | value
}

// conversions returns the functions that unwrap and wrap a T.
func conversions[T native]() (func(value) T, func(T) value) {
	var unwrap, wrap any
	switch any(*new(T)).(type) {
	case int64:
		unwrap, wrap = value.Int, types.NewInt
	case float64:
		unwrap, wrap = value.Float, types.NewFloat
	case string:
		unwrap, wrap = value.Str, types.NewString
	case bool:
		unwrap, wrap = value.Bool, types.NewBool
	case number:
		unwrap, wrap = value.Numeric, types.NewNumeric
	case interval:
		unwrap, wrap = value.Interval, types.NewInterval
	case *types.Array:
		unwrap, wrap = value.Array, types.NewArray
	default:
		same := func(v value) value { return v }
		unwrap, wrap = same, same
	}
	return unwrap.(func(value) T), wrap.(func(T) value)
}

// The adapters turn a plain Go function into an Eval. The digit is the number
// of arguments; a "try" function can fail, and a "with" function also gets the Call.

func pure1[A, R native](f func(A) R) evalFunc {
	a, _ := conversions[A]()
	_, wrap := conversions[R]()
	return func(_ *Call, args []value) (value, error) { return wrap(f(a(args[0]))), nil }
}

func pure2[A, B, R native](f func(A, B) R) evalFunc {
	return try2(func(a A, b B) (R, error) { return f(a, b), nil })
}

func try1[A, R native](f func(A) (R, error)) evalFunc {
	return with1(func(_ *Call, a A) (R, error) { return f(a) })
}

func try2[A, B, R native](f func(A, B) (R, error)) evalFunc {
	a, _ := conversions[A]()
	b, _ := conversions[B]()
	_, wrap := conversions[R]()
	return func(_ *Call, args []value) (value, error) {
		r, err := f(a(args[0]), b(args[1]))
		return wrap(r), err
	}
}

func try3[A, B, C, R native](f func(A, B, C) (R, error)) evalFunc {
	a, _ := conversions[A]()
	b, _ := conversions[B]()
	c, _ := conversions[C]()
	_, wrap := conversions[R]()
	return func(_ *Call, args []value) (value, error) {
		r, err := f(a(args[0]), b(args[1]), c(args[2]))
		return wrap(r), err
	}
}

func with1[A, R native](f func(*Call, A) (R, error)) evalFunc {
	a, _ := conversions[A]()
	_, wrap := conversions[R]()
	return func(c *Call, args []value) (value, error) {
		r, err := f(c, a(args[0]))
		return wrap(r), err
	}
}

func with2[A, B, R native](f func(*Call, A, B) (R, error)) evalFunc {
	a, _ := conversions[A]()
	b, _ := conversions[B]()
	_, wrap := conversions[R]()
	return func(c *Call, args []value) (value, error) {
		r, err := f(c, a(args[0]), b(args[1]))
		return wrap(r), err
	}
}

// swapped is the commutator of a binary function.
func swapped(f evalFunc) evalFunc {
	return func(c *Call, args []value) (value, error) { return f(c, []value{args[1], args[0]}) }
}

func identity(_ *Call, args []value) (value, error) { return args[0], nil }

// emitEach returns a function that emits rows of one column.
func emitEach(emit emitFunc) func(value) error {
	row := make([]value, 1)
	return func(v value) error {
		row[0] = v
		return emit(row)
	}
}

// text prints argument i.
func (c *Call) text(i int, v value) string { return c.ArgTypes[i].Text(c.Env.Style(), v) }
