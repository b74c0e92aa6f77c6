package plan

import "github.com/txdb/txdb/sql/function"

// traits caches the properties of an expression that follow from its whole tree.
type traits struct {
	cols                           ColSet
	volatile, hasSubquery, mayFail bool
	size                           int // in nodes other than constants, counted up to just past maxPostponed
}

func (e *Expr) cachedTraits() *traits {
	if e.traits != nil {
		return e.traits
	}
	t := &traits{
		volatile:    e.Func != nil && e.Func.Volatility == function.Volatile,
		hasSubquery: e.Sub != nil,
		mayFail:     e.OperationMayFail(),
		size:        1,
	}
	for _, arg := range e.Args {
		if arg.Op == Const {
			continue
		}
		inner := arg.cachedTraits()
		t.cols = t.cols.Union(inner.cols)
		t.volatile = t.volatile || inner.volatile
		t.hasSubquery = t.hasSubquery || inner.hasSubquery
		t.mayFail = t.mayFail || inner.mayFail
		t.size = min(t.size+inner.size, maxPostponed+1)
	}
	switch {
	case e.Op == Column:
		t.cols = SetOf(e.Col)
	case e.Op == Let:
		t.cols = t.cols.Minus(SetOf(e.Col))
	case e.Sub != nil:
		t.cols = t.cols.Minus(SetOf(e.Sub.Cols...)).Union(Free(e.Sub.Plan))
		t.volatile = t.volatile || Volatile(e.Sub.Plan)
	}
	e.traits = t
	return t
}

// Cols returns the columns that e reads. A nil expression reads none.
func (e *Expr) Cols() ColSet {
	if e == nil {
		return nil
	}
	return e.cachedTraits().cols
}

// ColsOf returns the columns that any of the expressions read.
func ColsOf(exprs ...*Expr) ColSet {
	var cols ColSet
	for _, e := range exprs {
		cols = cols.Union(e.Cols())
	}
	return cols
}

// Volatile reports whether e may give another result, or have an effect, each time it runs.
func (e *Expr) Volatile() bool { return e != nil && e.cachedTraits().volatile }

// HasSubquery reports whether e contains a query.
func (e *Expr) HasSubquery() bool { return e != nil && e.cachedTraits().hasSubquery }
