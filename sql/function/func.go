// Package function describes functions, operators and casts, and picks among their
// overloads by PostgreSQL's rules.
//
// A [Registry] holds those that are compiled in. Each family (sql/builtins, sql/syscat,
// sql/admin and others) adds its own to it, and sql/system lists the families.
// A call gets its session as an [Env].
package function

import (
	"github.com/txdb/txdb/sql/types"
)

// Volatility says for how long equal arguments give equal results.
type Volatility int

// The volatilities.
const (
	Immutable Volatility = iota // for ever
	Stable                      // within a statement
	Volatile
)

type (
	// Eval computes a scalar. It must not keep args.
	Eval = func(c *Call, args []types.Value) (types.Value, error)
	// Emit takes one row of a set. The row may be reused after it returns.
	Emit = func(row []types.Value) error
	// Rows computes a set.
	Rows = func(c *Call, args []types.Value, emit Emit) error
)

// Func is one overload of a function, operator or cast. Exactly one of Eval,
// Rows, NewAggregate and Window is set.
type Func struct {
	Name string
	// Extension names the extension that a function or an operator belongs to, if any.
	Extension string
	// Clauses is set on a function that the binder makes anew for each use of some syntax. With the name and the
	// types of the call, it decides what the function does.
	Clauses string
	// OID is set for a stored function, which no registry holds.
	OID uint32
	// Operator is the OID of the user's operator that it stands for, if any.
	Operator uint32
	Args     []*types.Type
	Result   *types.Type
	// ArgNames is nil, or names every parameter.
	ArgNames []string
	// Defaults stand in for the last parameters of an Eval or Rows function.
	Defaults []types.Value
	// Variadic lets the last parameter repeat, once or more.
	Variadic   bool
	Volatility Volatility
	// PrintsArguments marks a function that is Stable only because the text of some types is.
	PrintsArguments bool
	// Leakproof marks a stored function that is trusted to reveal nothing of its arguments but by its result.
	Leakproof bool
	// CalledOnNull is false for a strict function, which the caller skips when an argument is NULL.
	CalledOnNull bool
	// KeepsUnknown lets a parameter of type "any" see a domain, or that a literal has no type yet.
	// Otherwise it gets the base type, or text.
	KeepsUnknown bool
	// NullArrayIsEmpty makes a call with VARIADIC NULL pass no repeated arguments. Otherwise its result is NULL.
	NullArrayIsEmpty bool
	// TakesArray says that Eval takes the array of a call with VARIADIC as it is.
	TakesArray bool
	// Follows names the outside data, if any, that the result depends on.
	Follows Rules

	Comparison Comparison
	// Negator is the comparison of the same types that gives the opposite result.
	Negator *Func

	Eval Eval
	Rows Rows
	// Columns are the named output columns. With several, Result is record.
	Columns      []types.Field
	NewAggregate func(c *Call) Aggregate
	// OrderedSet marks a WITHIN GROUP aggregate. Its direct arguments come before
	// the sorted ones, and Add gets both, with the rows already in order.
	OrderedSet bool
	// Window marks a window function, which the executor computes.
	Window bool
	// Unchecked is the same function without its check of privileges. No query can name it.
	Unchecked *Func

	// estimateResult is set on a function whose result can be far larger than its arguments.
	estimateResult func(args []types.Value) int64
	collationUse   CollationUse
	isCast         bool
	inUnicode      *Func // of a localized function
	identity       identity
}

// As returns a function that computes what f does, under another name and signature. The optimizer knows nothing of it.
func (f *Func) As(name string, operator uint32, args []*types.Type, result *types.Type) *Func {
	alias := &Func{
		Name: name, Operator: operator, OID: f.OID, Args: args, Result: result, Columns: f.Columns, Eval: f.Eval,
		Volatility: f.Volatility, CalledOnNull: f.CalledOnNull, Follows: f.Follows, Leakproof: f.Leakproof,
		estimateResult: f.estimateResult, collationUse: f.CollationUse(),
	}
	if f.inUnicode != nil {
		alias.inUnicode = f.inUnicode.As(name, operator, args, result)
	}
	return alias
}

// Same reports whether two functions, which may be nil, are one. FindCast makes some casts anew each time.
func (f *Func) Same(other *Func) bool {
	switch {
	case f == other || f == nil || other == nil:
		return f == other
	case !f.isCast || !other.isCast:
		return f.Clauses != "" && f.Clauses == other.Clauses && f.Name == other.Name
	}
	return sameType(f.Args[0], other.Args[0]) && sameType(f.Result, other.Result)
}

// VolatilityFor returns the volatility of a call with arguments of the given types.
func (f *Func) VolatilityFor(args []*types.Type) Volatility {
	if f == ToDomain { // as in PostgreSQL, constraints are assumed never to change their minds
		return Immutable
	}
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

// Aggregate is the state of an aggregate for one group.
type Aggregate interface {
	// Add takes a row, and clones what it keeps.
	Add(args []types.Value) (grewBytes int, err error)
	// Result may be called between Adds.
	Result() (types.Value, error)
}

// Mergeable is an Aggregate whose result does not depend on how its rows are divided among states.
type Mergeable interface {
	// Partial returns the state as a count of rows and a value.
	Partial() (rows int64, v types.Value, err error)
	// Merge takes in another state's Partial, of at least one row.
	Merge(rows int64, v types.Value) (grewBytes int, err error)
}
