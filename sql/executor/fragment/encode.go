// Package fragment is the part of a plan that can run on the node that holds a shard: a scan's filter, and partial aggregates.
//
// The node that runs the statement calls Encode for each piece of a scan, and package txn sends the result. The other
// node runs it with Runner, and answers with the rows that pass or with partial aggregates, which go to MergePartials.
//
// A fragment needs no catalog and no session. It only saves work: where it cannot be made or fails
// to run, the rows are sent as they are, and the ordinary operators compute the result or the error.
package fragment

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// Grouping is an aggregation in terms of a scan's columns.
type Grouping struct {
	Group []*plan.Expr
	Calls []plan.AggregateCall
}

// Encode returns a Fragment with as much of a scan's filter as another node can run, and with the grouping, which may
// be nil, if that node can run all of both. Whatever does not depend on the row is computed now, by the compiler.
func Encode(compiler *eval.Compiler, scan *plan.Scan, grouping *Grouping) []byte {
	t := scan.Table
	e := encoder{compiler: compiler, remote: t.AllCols().Minus(plan.SetOf(t.Ref)), ref: t.Ref}
	f := &Fragment{Slots: int32(len(compiler.Slots)), FirstColumn: int32(t.First), NeededColumns: scan.Needed.Intersect(e.remote)}
	for _, column := range t.Columns {
		f.MissingValues = append(f.MissingValues, column.Missing)
	}
	conditions := scan.Residual()
	// Rejecting a row there would skip the effects that a volatile condition has here.
	if !slices.ContainsFunc(conditions, (*plan.Expr).Volatile) {
		for _, condition := range conditions {
			if encoded, ok := e.expr(condition); ok {
				f.Filter = append(f.Filter, encoded)
			}
		}
	}
	if grouping != nil && len(f.Filter) == len(conditions) {
		f.Aggregation = e.aggregation(grouping)
	}
	encoded, _ := proto.Marshal(f) // it fails only for invalid UTF-8 in a string, and signatures are valid
	return encoded
}

// encoder encodes expressions. Its methods report false for one that another node cannot run.
type encoder struct {
	compiler *eval.Compiler
	// remote holds the columns that the other node fills. ref, the row's identity, is not among them.
	remote plan.ColSet
	ref    plan.Col
}

// aggregation returns nil if another node cannot compute some key or call.
func (e *encoder) aggregation(g *Grouping) *Aggregation {
	encoded := &Aggregation{}
	for _, key := range g.Group {
		x, ok := e.expr(key)
		if !ok {
			return nil
		}
		encoded.Group = append(encoded.Group, x)
	}
	for _, c := range g.Calls {
		call, ok := e.aggregateCall(c)
		if !ok {
			return nil
		}
		encoded.Calls = append(encoded.Calls, call)
	}
	return encoded
}

func (e *encoder) aggregateCall(c plan.AggregateCall) (*AggregateCall, bool) {
	_, mergeable := c.Call.Func.NewAggregate(e.compiler.Site(c.Call)).(function.Mergeable)
	if !mergeable || c.Distinct || len(c.OrderBy) > 0 || e.mustRunHere(c.Call) {
		return nil, false
	}
	call, ok := e.operation(c.Call)
	if !ok || c.Filter == nil {
		return &AggregateCall{Call: call}, ok
	}
	filter, ok := e.expr(c.Filter)
	return &AggregateCall{Call: call, Filter: filter}, ok
}

func (e *encoder) mustRunHere(x *plan.Expr) bool {
	return x.Volatile() || x.HasSubquery() || x.Cols().Has(e.ref)
}

// expr encodes a whole expression.
func (e *encoder) expr(x *plan.Expr) (*Expr, bool) {
	if e.mustRunHere(x) {
		return nil, false
	}
	return e.operand(x)
}

// operand encodes a part of an expression, as a constant if it does not depend on the row.
func (e *encoder) operand(x *plan.Expr) (*Expr, bool) {
	if x.Cols().Overlaps(e.remote) {
		return e.operation(x)
	}
	v, err := e.compiler.Compile(x)()
	if err != nil || !isPortable(x.Type) {
		return nil, false
	}
	return &Expr{Op: uint32(plan.Const), Type: x.Type.OID, Typmod: x.Typmod, Value: types.AppendValue(nil, v)}, true
}

// mayNeedCatalog reports whether an argument may name a user's text search configuration or dictionary.
func mayNeedCatalog(x *plan.Expr) bool {
	return x.Type.NamesSearchObject() && (x.Op != plan.Const || x.Value.Int() >= int64(catalog.FirstUserOID))
}

// operation encodes x's own operation, and its operands.
func (e *encoder) operation(x *plan.Expr) (*Expr, bool) {
	if x.Op == plan.Field || x.Input != nil || !isPortable(x.Type) {
		return nil, false
	}
	encoded := &Expr{Op: uint32(x.Op), Syntax: uint32(x.Syntax), Type: x.Type.OID, Typmod: x.Typmod, Column: int32(x.Col)}
	if x.Func != nil {
		encoded.Function = x.Func.Signature()
		if encoded.Function == "" || x.Func.Volatility != function.Immutable {
			return nil, false
		}
		if slices.ContainsFunc(x.Args, mayNeedCatalog) {
			return nil, false
		}
	}
	if x.Op == plan.Let {
		e.remote = e.remote.With(x.Col)
	}
	for _, arg := range x.Args {
		operand, ok := e.operand(arg)
		if !ok {
			return nil, false
		}
		encoded.Args = append(encoded.Args, operand)
	}
	return encoded, true
}

// isPortable reports whether a type's OID is all that another node needs to know of it.
func isPortable(t *types.Type) bool {
	return types.ByOID(t.OID) == t && t != types.RecordType && t.Elem != types.RecordType
}
