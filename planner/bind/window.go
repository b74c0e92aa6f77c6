package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// window is a partitioning and an order, with the calls that share them.
type window struct {
	partition, order []*plan.Expr
	orders           []types.KeyOrder
	calls            []plan.WindowCall
}

// firstWindowIn returns a column among cols that holds the result of one of this level's window functions, or zero.
func (s *scope) firstWindowIn(cols plan.ColSet) plan.Col {
	for _, w := range s.windows {
		for _, call := range w.calls {
			if cols.Has(call.Col) {
				return call.Col
			}
		}
	}
	return 0
}

// declareWindows adds the definitions of a WINDOW clause. They are bound when a call uses them.
func (s *scope) declareWindows(clause []*pg.Node) {
	for _, node := range clause {
		def := node.GetWindowDef()
		if slices.ContainsFunc(s.windowDefs, func(other *pg.WindowDef) bool { return other.Name == def.Name }) {
			fail(def.Location, pgerr.WindowingError, `window "%s" is already defined`, def.Name)
		}
		s.windowDefs = append(s.windowDefs, def)
	}
}

// checkWindowCall refuses a call with OVER that is malformed or misplaced.
func (b *binder) checkWindowCall(s *scope, n *pg.FuncCall, e *plan.Expr) {
	switch {
	case e.Op != plan.Call || e.Func.NewAggregate == nil && !e.Func.Window:
		name := b.builtinName(n.Funcname, n.Location)
		fail(n.Location, pgerr.WrongObjectType, "OVER specified, but %s is not a window function nor an aggregate function", name)
	case e.Func.OrderedSet:
		fail(n.Location, pgerr.FeatureNotSupported, "OVER is not supported for ordered-set aggregate %s", e.Func.Name)
	case n.AggDistinct:
		fail(n.Location, pgerr.FeatureNotSupported, "DISTINCT is not implemented for window functions")
	case len(n.AggOrder) > 0:
		fail(n.Location, pgerr.FeatureNotSupported, "aggregate ORDER BY is not implemented for window functions")
	case n.AggFilter != nil && e.Func.Window:
		fail(n.Location, pgerr.FeatureNotSupported, "FILTER is not implemented for non-aggregate window functions")
	case len(e.Args) == 0 && !n.AggStar && !e.Func.Window:
		fail(n.Location, pgerr.WrongObjectType, "%s(*) must be used to call a parameterless aggregate function", e.Func.Name)
	case s.firstWindowIn(e.Cols()) != 0:
		fail(s.locations[s.firstWindowIn(e.Cols())], pgerr.WindowingError, "window function calls cannot be nested")
	case slices.ContainsFunc(s.sets, func(c plan.SetCall) bool { return e.Cols().Has(c.Cols[0]) }):
		refuseSet(n.Location, "window function calls cannot contain set-returning function calls")
	case !s.allows(allowWindows):
		fail(n.Location, pgerr.WindowingError, "window functions are not allowed in %s", s.clause.name)
	}
}

// windowCall adds the resolved call e to its window, and returns a reference to its result. Equal windows and equal calls are shared.
func (b *binder) windowCall(s *scope, n *pg.FuncCall, e *plan.Expr) *plan.Expr {
	b.checkWindowCall(s, n, e)
	def := n.Over
	if def.Name != "" {
		def = s.namedWindow(def.Name, def.Location, len(s.windowDefs))
	}
	w := b.windowOf(s, def)
	call := plan.WindowCall{Call: e, Filter: b.condition(s, n.AggFilter, "FILTER", allowNone), Frame: b.frame(s, def, w)}
	if i := slices.IndexFunc(s.windows, w.equal); i < 0 {
		s.windows = append(s.windows, w)
	} else {
		w = s.windows[i]
	}
	for _, other := range w.calls {
		if plan.Equal(other.Call, e) && plan.Equal(other.Filter, call.Filter) && sameFrame(other.Frame, call.Frame) {
			return b.resultRef(s, other.Col, n.Location)
		}
	}
	call.Col = b.columnFor(e.Func.Name, e)
	w.calls = append(w.calls, call)
	return b.resultRef(s, call.Col, n.Location)
}

func (w *window) equal(other *window) bool {
	return slices.EqualFunc(other.partition, w.partition, sameKey) &&
		slices.EqualFunc(other.order, w.order, plan.Equal) && slices.Equal(other.orders, w.orders)
}

// namedWindow finds a window among the first few of the WINDOW clause.
func (s *scope) namedWindow(name string, location int32, visible int) *pg.WindowDef {
	i := slices.IndexFunc(s.windowDefs[:visible], func(def *pg.WindowDef) bool { return def.Name == name })
	if i < 0 {
		fail(location, pgerr.UndefinedObject, `window "%s" does not exist`, name)
	}
	return s.windowDefs[i]
}

// windowOf binds a window's PARTITION BY and ORDER BY, with those of the window that it refers to.
func (b *binder) windowOf(s *scope, def *pg.WindowDef) *window {
	defer s.enter("window definitions", allowAggregates|allowSubqueries)()
	w := &window{}
	if def.Refname != "" {
		visible := slices.Index(s.windowDefs, def)
		if visible < 0 {
			visible = len(s.windowDefs)
		}
		base := s.namedWindow(def.Refname, def.Location, visible)
		w = b.windowOf(s, base)
		switch {
		case len(def.PartitionClause) > 0:
			fail(def.Location, pgerr.WindowingError, `cannot override PARTITION BY clause of window "%s"`, def.Refname)
		case len(def.OrderClause) > 0 && len(w.order) > 0:
			fail(def.Location, pgerr.WindowingError, `cannot override ORDER BY clause of window "%s"`, def.Refname)
		case base.FrameOptions&frameNonDefault != 0:
			fail(def.Location, pgerr.WindowingError, `cannot copy window "%s" because it has a frame clause`, def.Refname)
		}
	}
	for _, node := range def.PartitionClause {
		e := b.resolveUnknown(b.expr(s, node))
		b.requireEquality(e)
		w.partition = append(w.partition, e)
	}
	for _, node := range def.OrderClause {
		e := b.resolveUnknown(b.expr(s, node.GetSortBy().Node))
		requireOrder(e)
		w.order = append(w.order, e)
		w.orders = append(w.orders, b.sortOrder(node.GetSortBy(), e))
	}
	return w
}

// rewrite applies f to each expression that the window reads from its input.
func (w *window) rewrite(f func(*plan.Expr) *plan.Expr) {
	for _, list := range [][]*plan.Expr{w.partition, w.order} {
		for i, e := range list {
			list[i] = f(e)
		}
	}
	for i, call := range w.calls {
		w.calls[i].Call = call.Call.MapArgs(f)
		w.calls[i].Filter = f(call.Filter)
	}
}

// buildWindows sorts for each window in turn and computes its calls.
func (b *binder) buildWindows(s *scope, node plan.Node) plan.Node {
	// As in PostgreSQL, the first window's order is the one that the rows end in.
	for _, w := range slices.Backward(s.windows) {
		p := projection{b: b, input: node}
		out := &plan.Window{}
		var keys []plan.SortKey
		for _, e := range w.partition {
			col := p.add("", e)
			out.Partition = append(out.Partition, col)
			keys = append(keys, plan.SortKey{Col: col, Order: types.KeyOrder{Collator: b.sortCollator(e)}})
		}
		for i, e := range w.order {
			out.Order = append(out.Order, plan.SortKey{Col: p.add("", e), Order: w.orders[i]})
		}
		for _, call := range w.calls {
			for _, edge := range []*plan.FrameEdge{&call.Frame.Start, &call.Frame.End} {
				if call.Frame.Mode == plan.FrameRange && edge.Offset != nil {
					edge.Key, edge.Shifted = b.shifted(out.Order[0], edge)
				}
			}
			out.Calls = append(out.Calls, call)
		}
		out.Input = p.node()
		keys = append(keys, out.Order...)
		if len(keys) > 0 {
			out.Input = &plan.Sort{Input: out.Input, Keys: keys}
		}
		node = out
	}
	return node
}
