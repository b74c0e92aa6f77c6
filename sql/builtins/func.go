// Package builtins holds the tables of functions, operators and casts, and
// picks among their overloads by PostgreSQL's rules. It is internal to txdb.
//
// The tables are filled from init functions and never change afterwards, so
// every look-up is safe from any goroutine.
package builtins

import (
	"slices"
	"time"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/types"
)

// Env is the session that a call runs in.
type Env interface {
	Style() *types.Style
	TransactionTime() time.Time
	StatementTime() time.Time
	// Interrupted returns an error once the statement should stop.
	Interrupted() error
}

// Call is one call site. It is never shared between goroutines.
type Call struct {
	Env      Env
	ArgTypes []*types.Type
	Result   *types.Type
	// Cache belongs to the function, for instance for a compiled pattern.
	Cache any

	memory quota.Scratch
	locale locale.Locale // of a localized function
}

// Volatility says for how long equal arguments give equal results.
type Volatility int

// The volatilities.
const (
	Immutable Volatility = iota // for ever
	Stable                      // within a statement
	Volatile
)

// Comparison marks an operator that agrees with Compare and AppendKey of its
// left type for both operands, so that indexes and hash joins can serve it.
type Comparison int

// The comparisons.
const (
	NotComparison Comparison = iota
	Eq
	Ne
	Lt
	Le
	Gt
	Ge
)

// Func is one overload of a function, operator or cast. Exactly one of Eval,
// Rows, NewAggregate and Window is set.
type Func struct {
	Name   string
	Args   []*types.Type
	Result *types.Type
	// ArgNames is nil, or names every parameter.
	ArgNames []string
	// Defaults stand in for the last parameters of an Eval or Rows function.
	Defaults []types.Value
	// Variadic lets the last parameter repeat, once or more.
	Variadic   bool
	Volatility Volatility
	// PrintsArguments marks a function that is Stable only because the text of some types is.
	PrintsArguments bool
	// CalledOnNull is false for a strict function, which the caller skips when
	// an argument is NULL.
	CalledOnNull bool
	Comparison   Comparison

	// Eval computes a scalar. It must not keep the slice.
	Eval func(c *Call, args []types.Value) (types.Value, error)
	// Rows computes a set. The row may be reused after emit returns.
	Rows func(c *Call, args []types.Value, emit func(row []types.Value) error) error
	// Columns are the named output columns. With several, Result is record.
	Columns      []types.Field
	NewAggregate func(c *Call) Aggregate
	// OrderedSet marks a WITHIN GROUP aggregate. Its direct arguments come before
	// the sorted ones, and Add gets both, with the rows already in order.
	OrderedSet bool
	// Unchecked is the same function without its check of privileges. No query can name it.
	Unchecked *Func
	// Window marks a window function, which the executor computes.
	Window bool
	// Follows names the outside data, if any, that the result depends on.
	Follows Rules

	localized bool
	inUnicode *Func // of a localized function
}

// VolatilityFor returns the volatility of a call with arguments of the given types.
func (f *Func) VolatilityFor(args []*types.Type) Volatility {
	if !f.PrintsArguments {
		return f.Volatility
	}
	volatility := Immutable
	for _, t := range args {
		if t.Elem != nil { // PostgreSQL does not look at an array's elements here
			return Stable
		}
		volatility = max(volatility, outputVolatility(t))
	}
	return volatility
}

// Aggregate is the state of one group.
type Aggregate interface {
	// Add takes a row, and clones what it keeps.
	Add(args []types.Value) (grewBytes int, err error)
	// Result may be called between Adds.
	Result() (types.Value, error)
}

// table is a set of overloads by name.
type table struct {
	all    []*Func
	byName map[string][]*Func
}

var functions, operators = &table{byName: map[string][]*Func{}}, &table{byName: map[string][]*Func{}}

func (t *table) add(f *Func) {
	if f.Localized() {
		f.localize()
	}
	t.all = append(t.all, f)
	t.byName[f.Name] = append(t.byName[f.Name], f)
	for omitted := 1; omitted <= len(f.Defaults); omitted++ {
		short, defaults := *f, f.Defaults[len(f.Defaults)-omitted:]
		short.Args, short.ArgNames, short.Defaults = f.Args[:len(f.Args)-omitted], nil, nil
		if f.Rows != nil {
			short.Rows = func(c *Call, args []value, emit emitFunc) error {
				return f.Rows(c, slices.Concat(args, defaults), emit)
			}
		} else {
			short.Eval = func(c *Call, args []value) (value, error) { return f.Eval(c, slices.Concat(args, defaults)) }
		}
		if f.Localized() {
			short.localize()
		}
		t.byName[f.Name] = append(t.byName[f.Name], &short)
	}
}

// Register adds functions. It may be called only from an init function.
func Register(fns ...*Func) {
	for _, f := range fns {
		functions.add(f)
	}
}

// Functions returns every function. The slice must not be modified.
func Functions() []*Func { return functions.all }

// Operators returns every operator. The slice must not be modified.
func Operators() []*Func { return operators.all }

// Overloads returns the functions of one name. The slice must not be modified.
func Overloads(name string) []*Func { return functions.byName[name] }
