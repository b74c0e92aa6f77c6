package fragment

import (
	"errors"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

var errUnknown = errors.New("this build lacks a type or a function")

func decodeExpr(registry *function.Registry, x *Expr) (*plan.Expr, error) {
	e := &plan.Expr{
		Op:       plan.Op(x.Op),
		Syntax:   plan.Syntax(x.Syntax),
		Type:     registry.TypeByOID(x.Type),
		Typmod:   x.Typmod,
		Col:      plan.Col(x.Column),
		Func:     registry.BySignature(x.Function),
		Location: -1,
	}
	if e.Type == nil || e.Func == nil && x.Function != "" {
		return nil, errUnknown
	}
	if e.Op == plan.Const {
		e.Value, _ = types.DecodeValue(x.Value)
	}
	var err error
	e.Args, err = decodeExprs(registry, x.Args)
	return e, err
}

func decodeExprs(registry *function.Registry, list []*Expr) (decoded []*plan.Expr, err error) {
	decoded = make([]*plan.Expr, len(list))
	for i, x := range list {
		decoded[i], err = decodeExpr(registry, x)
		if err != nil {
			return nil, err
		}
	}
	return decoded, nil
}

func decodeCall(registry *function.Registry, c *AggregateCall) (call plan.AggregateCall, err error) {
	call.Call, err = decodeExpr(registry, c.Call)
	if err != nil || c.Filter == nil {
		return call, err
	}
	call.Filter, err = decodeExpr(registry, c.Filter)
	return call, err
}

// decodeTable returns as much of the scanned table as decoding its rows needs.
func decodeTable(f *Fragment) *plan.Table {
	t := &plan.Table{Relation: &catalog.Relation{}, First: plan.Col(f.FirstColumn)}
	for _, missing := range f.MissingValues {
		var column catalog.Column
		if len(missing) > 0 {
			column.Missing = missing
		}
		t.Columns = append(t.Columns, column)
	}
	return t
}
