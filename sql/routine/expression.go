package routine

import (
	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/plpgsql"
	"github.com/txdb/txdb/sql/types"
)

// scalar is an expression that reads no table, and so needs neither a plan nor a snapshot.
type scalar struct {
	// path is the catalog that it was bound under. expr is nil if the expression needs a plan after all.
	path  *catalog.Path
	expr  *plan.Expr
	slots int
	// idle is compiled code that is not running. A recursive call finds none, and compiles its own.
	idle *scalarCode
	// appended is the element that expr adds to an array, once appendedBy has found that it does.
	appended *scalar
	// mayShare says that its value may share the elements of an array that it reads.
	mayShare bool
	// isSmall says that its type has a fixed size, so that no value of it counts against memory.
	isSmall bool
	// fitsTarget says that it is the value of an assignment, and needs no conversion.
	fitsTarget bool
}

func newScalar(e *plan.Expr, slots int) *scalar {
	t := e.Type.Underlying()
	return &scalar{expr: e, slots: slots, mayShare: t.Elem != nil || t.IsRow(), isSmall: t.Len > 0}
}

type scalarCode struct {
	params  []types.Value
	compute eval.Func
}

// scalarOf returns a query as a scalar, or nil if it needs a plan.
func (f *frame) scalarOf(q *query) *scalar {
	if path := f.conn.Catalog(); q.scalar == nil || q.scalar.path != path {
		q.scalar = &scalar{path: path}
		if target := bind.LoneTarget(q.Node); target != nil {
			ctx := f.conn.Context()
			ctx.Variables = &q.binding
			// After an error the query is planned, which either succeeds or reports it.
			if e, columns, err := bind.Scalar(ctx, target); err == nil && e.Find(needsSnapshot) == nil {
				q.scalar = newScalar(e, len(columns.Info))
				q.scalar.path = path
			}
		}
	}
	if q.scalar.expr == nil {
		return nil
	}
	return q.scalar
}

// needsSnapshot matches a call of a stable routine, which must read what was there when the expression began.
func needsSnapshot(e *plan.Expr) bool {
	return e.Func != nil && e.Func.OID != 0 && e.Func.Volatility == function.Stable
}

func (f *frame) compute(q *query, s *scalar) (typed, error) {
	code := s.idle
	s.idle = nil
	if code == nil {
		compiler := eval.Compiler{Env: f.session, Slots: make([]types.Value, s.slots), Params: make([]types.Value, len(q.slots))}
		code = &scalarCode{compiler.Params, compiler.Compile(s.expr)}
	}
	for param := range code.params {
		code.params[param] = f.values[q.slots[param]]
	}
	v, err := code.compute()
	if f.claims != nil { // idle code must not keep a large value
		clear(code.params)
	}
	s.idle = code
	if s.mayShare {
		f.share(q)
	}
	return typed{v, s.expr.Type}, err
}

// evaluate computes an expression.
func (f *frame) evaluate(expression *plpgsql.Query) (typed, error) {
	q := f.queryOf(expression)
	if s := f.scalarOf(q); s != nil {
		return f.compute(q, s)
	}
	first, rows, err := f.firstRow(func(into *sink) error { return f.runQuery(q, into) }, 2)
	switch {
	case err != nil:
		return typed{}, err
	case len(first.Fields) != 1:
		return typed{}, pgerr.New(pgerr.SyntaxError, "query returned %d columns", len(first.Fields))
	case rows > 1:
		return typed{}, pgerr.New(pgerr.CardinalityViolation, "query returned more than one row")
	}
	return typed{first.Values[0], first.Fields[0].Type}, nil
}

// evaluateAs computes an expression and converts it.
func (f *frame) evaluateAs(expression *plpgsql.Query, t *types.Type) (types.Value, error) {
	value, err := f.evaluate(expression)
	if err != nil {
		return types.Null, err
	}
	return f.convert(value, plainType(t))
}

// test computes a condition. One that is absent holds, and one that is NULL does not.
func (f *frame) test(condition *plpgsql.Query) (bool, error) {
	if condition == nil {
		return true, nil
	}
	v, err := f.evaluateAs(condition, types.Bool)
	return err == nil && !v.IsNull() && v.Bool(), err
}

// required computes an expression that must not be NULL. ifNull is the message if it is.
func (f *frame) required(expression *plpgsql.Query, t *types.Type, ifNull string) (types.Value, error) {
	v, err := f.evaluateAs(expression, t)
	if err == nil && v.IsNull() {
		return v, pgerr.New(pgerr.NullValueNotAllowed, "%s", ifNull)
	}
	return v, err
}
