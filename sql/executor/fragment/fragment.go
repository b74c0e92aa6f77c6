// Package fragment is the part of a plan that can run on the node that holds a
// shard: a scan's filter, and partial aggregates. It is internal to txdb.
//
// A fragment needs no catalog and no session. It only saves work: where it cannot
// be made or fails to run, the rows travel and the ordinary operators decide.
package fragment

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// fragment is what travels, as JSON.
type fragment struct {
	Slots   int
	First   plan.Col
	Missing [][]byte // of each column, for rows that are older than it
	Needed  plan.ColSet
	Filter  []*expr
	// With Grouping, rows do not come back. A partial does for each group: the
	// values of Group, and then the count of rows and the value of each call.
	Grouping bool
	Group    []*expr
	Calls    []call
}

type call struct{ Call, Filter *expr }

type expr struct {
	Op     plan.Op
	Syntax plan.Syntax `json:",omitempty"`
	Typmod int32
	Type   uint32
	Col    plan.Col `json:",omitempty"`
	Value  []byte   `json:",omitempty"`
	Func   string   `json:",omitempty"`
	Args   []*expr  `json:",omitempty"`
}

// Grouping is an aggregation in terms of a scan's columns.
type Grouping struct {
	Group []*plan.Expr
	Calls []plan.AggregateCall
}

var errStays = errors.New("the expression cannot run on another node")

// Make encodes as much as can travel of a filter and a grouping, which may be nil.
// What does not depend on the row is computed now, from the frame.
func Make(frame *eval.Compiler, scan *plan.Scan, grouping *Grouping) []byte {
	t := scan.Table
	e := encoder{frame, t.AllCols().Minus(plan.SetOf(t.Ref)), t.Ref}
	f := fragment{Slots: len(frame.Slots), First: t.First, Needed: scan.Needed.Intersect(e.local)}
	for _, column := range t.Columns {
		f.Missing = append(f.Missing, column.Missing)
	}
	conditions := scan.Residual()
	if !slices.ContainsFunc(conditions, (*plan.Expr).Volatile) { // or skipping a row would skip its effects
		for _, condition := range conditions {
			if x, err := e.whole(condition); err == nil {
				f.Filter = append(f.Filter, x)
			}
		}
	}
	if grouping != nil && len(f.Filter) == len(conditions) {
		if grouped := f; e.group(&grouped, grouping) == nil {
			f = grouped
		}
	}
	encoded, _ := json.Marshal(f) // the types are plain data
	return encoded
}

type encoder struct {
	frame *eval.Compiler
	local plan.ColSet // the columns that the other node fills
	ref   plan.Col    // the row's identity, which it does not
}

func (e *encoder) stays(x *plan.Expr) bool {
	return x.Volatile() || x.HasSubquery() || x.Cols().Has(e.ref)
}

func (e *encoder) group(f *fragment, g *Grouping) error {
	for _, key := range g.Group {
		x, err := e.whole(key)
		if err != nil {
			return err
		}
		f.Group = append(f.Group, x)
	}
	for _, c := range g.Calls {
		_, merges := c.Call.Func.NewAggregate(e.frame.Site(c.Call)).(function.Mergeable)
		if !merges || c.Distinct || len(c.OrderBy) > 0 || e.stays(c.Call) {
			return errStays
		}
		encoded, err := e.node(c.Call)
		filter, filterErr := e.whole(c.Filter)
		if err != nil || filterErr != nil {
			return errStays
		}
		f.Calls = append(f.Calls, call{encoded, filter})
	}
	f.Grouping = true
	return nil
}

func (e *encoder) whole(x *plan.Expr) (*expr, error) {
	if x == nil {
		return nil, nil
	} else if e.stays(x) {
		return nil, errStays
	}
	return e.encode(x)
}

func (e *encoder) encode(x *plan.Expr) (*expr, error) {
	if x.Cols().Overlaps(e.local) {
		return e.node(x)
	}
	v, err := e.frame.Compile(x)()
	if err != nil || !isBuiltin(x.Type) {
		return nil, errStays
	}
	return &expr{Op: plan.Const, Typmod: x.Typmod, Type: x.Type.OID, Value: types.AppendValue(nil, v)}, nil
}

func isBuiltin(t *types.Type) bool {
	return types.ByOID(t.OID) == t && t != types.RecordType && t.Elem != types.RecordType
}

func (e *encoder) node(x *plan.Expr) (*expr, error) {
	encoded := &expr{Op: x.Op, Syntax: x.Syntax, Typmod: x.Typmod, Type: x.Type.OID, Col: x.Col}
	if x.Func != nil {
		encoded.Func = x.Func.Signature()
		if encoded.Func == "" || x.Func.Volatility != function.Immutable {
			return nil, errStays
		}
	}
	switch x.Op {
	case plan.Let:
		e.local = e.local.With(x.Col)
	case plan.Field:
		return nil, errStays
	}
	for _, arg := range x.Args {
		a, err := e.encode(arg)
		if err != nil {
			return nil, err
		}
		encoded.Args = append(encoded.Args, a)
	}
	if !isBuiltin(x.Type) {
		return nil, errStays
	}
	return encoded, nil
}

func (x *expr) decode(registry *function.Registry) (*plan.Expr, error) {
	e := &plan.Expr{Op: x.Op, Syntax: x.Syntax, Typmod: x.Typmod, Type: registry.TypeByOID(x.Type), Col: x.Col, Func: registry.BySignature(x.Func), Location: -1}
	if e.Type == nil || e.Func == nil && x.Func != "" {
		return nil, errors.New("this build lacks a type or a function")
	} else if x.Op == plan.Const {
		e.Value, _ = types.DecodeValue(x.Value)
	}
	var err error
	e.Args, err = decodeAll(registry, x.Args)
	return e, err
}

func decodeAll(registry *function.Registry, list []*expr) ([]*plan.Expr, error) {
	decoded := make([]*plan.Expr, len(list))
	for i, x := range list {
		var err error
		decoded[i], err = x.decode(registry)
		if err != nil {
			return nil, err
		}
	}
	return decoded, nil
}
