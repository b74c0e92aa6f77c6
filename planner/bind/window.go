package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// The bits of the parser's WindowDef.FrameOptions.
const (
	frameNonDefault = 1 << iota
	frameRange
	frameRows
	frameGroups
	_
	startUnboundedPreceding
	_
	_
	endUnboundedFollowing
	_
	_
	startOffsetPreceding
	endOffsetPreceding
	_
	_
	excludeCurrentRow
	excludeGroup
	excludeTies
)

// window is a partitioning and an order, with the calls that share them.
type window struct {
	partition, order []*plan.Expr
	orders           []types.KeyOrder
	calls            []plan.WindowCall
}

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

func (b *binder) windowCall(s *scope, n *pg.FuncCall, e *plan.Expr) *plan.Expr {
	switch {
	case e.Op != plan.Call || e.Func.NewAggregate == nil && !e.Func.Window:
		fail(n.Location, pgerr.WrongObjectType, "OVER specified, but %s is not a window function nor an aggregate function", b.builtinName(n.Funcname, n.Location))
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
		fail(s.located[s.firstWindowIn(e.Cols())], pgerr.WindowingError, "window function calls cannot be nested")
	case slices.ContainsFunc(s.sets, func(c plan.SetCall) bool { return e.Cols().Has(c.Cols[0]) }):
		refuseSet(n.Location, "window function calls cannot contain set-returning function calls")
	case s.clause.allowed&allowWindows == 0:
		fail(n.Location, pgerr.WindowingError, "window functions are not allowed in %s", s.clause.name)
	}
	def := n.Over
	if def.Name != "" {
		def = s.namedWindow(def.Name, def.Location, len(s.windowDefs))
	}
	w := b.windowOf(s, def)
	call := plan.WindowCall{Call: e, Filter: b.condition(s, n.AggFilter, "FILTER", 0), Frame: b.frame(s, def, w)}
	i := slices.IndexFunc(s.windows, func(other *window) bool {
		return slices.EqualFunc(other.partition, w.partition, plan.Equal) && slices.EqualFunc(other.order, w.order, plan.Equal) &&
			slices.Equal(other.orders, w.orders)
	})
	if i < 0 {
		s.windows = append(s.windows, w)
	} else {
		w = s.windows[i]
	}
	for _, other := range w.calls {
		if plan.Equal(other.Call, e) && plan.Equal(other.Filter, call.Filter) && sameFrame(other.Frame, call.Frame) {
			return b.computedAt(s, other.Col, n.Location)
		}
	}
	call.Col = b.columnFor(e.Func.Name, e)
	w.calls = append(w.calls, call)
	return b.computedAt(s, call.Col, n.Location)
}

func sameFrame(a, b plan.Frame) bool {
	sameOffsets := plan.Equal(a.Start.Offset, b.Start.Offset) && plan.Equal(a.End.Offset, b.End.Offset)
	a.Start.Offset, a.End.Offset = b.Start.Offset, b.End.Offset
	return sameOffsets && a == b
}

// namedWindow finds a window among the first few of the WINDOW clause.
func (s *scope) namedWindow(name string, location int32, visible int) *pg.WindowDef {
	i := slices.IndexFunc(s.windowDefs[:visible], func(def *pg.WindowDef) bool { return def.Name == name })
	if i < 0 {
		fail(location, pgerr.UndefinedObject, `window "%s" does not exist`, name)
	}
	return s.windowDefs[i]
}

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
		e := b.known(b.expr(s, node))
		requireEquality(e)
		w.partition = append(w.partition, e)
	}
	for _, node := range def.OrderClause {
		e := b.known(b.expr(s, node.GetSortBy().Node))
		requireOrder(e)
		w.order, w.orders = append(w.order, e), append(w.orders, b.sortOrder(node.GetSortBy()))
	}
	return w
}

func (b *binder) frame(s *scope, def *pg.WindowDef, w *window) plan.Frame {
	options, name := def.FrameOptions, "RANGE"
	f := plan.Frame{
		Start:          plan.FrameEdge{Unbounded: options&startUnboundedPreceding != 0, Preceding: options&startOffsetPreceding != 0},
		End:            plan.FrameEdge{Unbounded: options&endUnboundedFollowing != 0, Preceding: options&endOffsetPreceding != 0},
		ExcludeCurrent: options&(excludeCurrentRow|excludeGroup) != 0,
		ExcludePeers:   options&(excludeTies|excludeGroup) != 0,
	}
	if options&frameRows != 0 {
		f.Mode, name = plan.FrameRows, "ROWS"
	} else if options&frameGroups != 0 {
		f.Mode, name = plan.FrameGroups, "GROUPS"
		if len(w.order) == 0 {
			fail(def.Location, pgerr.WindowingError, "GROUPS mode requires an ORDER BY clause")
		}
	}
	defer s.enter("window "+name, allowSubqueries)()
	bindOffset := func(edge *plan.FrameEdge, node *pg.Node) {
		if node == nil {
			return
		}
		offset := b.expr(s, node)
		b.requireNoVariables(s, offset, name)
		if f.Mode != plan.FrameRange {
			edge.Offset = b.argumentOf(name, offset, types.Int8)
			return
		}
		if len(w.order) != 1 {
			fail(def.Location, pgerr.WindowingError, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column")
		}
		edge.Offset = b.rangeOffset(w.order[0].Type, offset)
	}
	bindOffset(&f.Start, def.StartOffset)
	bindOffset(&f.End, def.EndOffset)
	return f
}

func (b *binder) requireNoVariables(s *scope, e *plan.Expr, construct string) {
	for col := range e.Cols().All() {
		if b.owner[col] == s {
			fail(e.Location, pgerr.InvalidColumnReference, "argument of %s must not contain variables", construct)
		}
	}
}

// rangeOffset converts the distance of a RANGE frame to suit the ordering column.
func (b *binder) rangeOffset(key *types.Type, offset *plan.Expr) *plan.Expr {
	var to *types.Type
	switch key {
	case types.Int2, types.Int4, types.Int8:
		to = types.Int8
	case types.Float4, types.Float8:
		to = types.Float8
	case types.Numeric:
		to = key
	case types.Date, types.Time, types.Timetz, types.Timestamp, types.Timestamptz, types.Interval:
		to = types.Interval
	default:
		fail(offset.Location, pgerr.FeatureNotSupported, "RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s", key)
	}
	converted := b.tryCoerce(offset, to, function.Implicit)
	if converted == nil {
		pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, "RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s and offset type %s", key, offset.Type).
			WithHint("Cast the offset value to an appropriate type.").At(offset.Location))
	}
	if key == types.Time || key == types.Timetz {
		return b.applyExactly(builtins.ClockPart, []*plan.Expr{converted}, offset.Location)
	}
	return converted
}

// rewrite applies f to each expression that the window reads from its input.
func (w *window) rewrite(f func(*plan.Expr) *plan.Expr) {
	for _, list := range [][]*plan.Expr{w.partition, w.order} {
		for i, e := range list {
			list[i] = f(e)
		}
	}
	for i, call := range w.calls {
		w.calls[i].Call, w.calls[i].Filter = call.Call.MapArgs(f), f(call.Filter)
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
			out.Partition, keys = append(out.Partition, col), append(keys, plan.SortKey{Col: col})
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

// shifted returns the ordering value, and that value moved to a RANGE frame's edge, in one type.
func (b *binder) shifted(order plan.SortKey, edge *plan.FrameEdge) (key, shifted *plan.Expr) {
	name := "+"
	if edge.Preceding != order.Order.Desc {
		name = "-"
	}
	key = b.columns.Ref(order.Col)
	offset := edge.Offset
	switch key.Type { // a time would wrap round at midnight
	case types.Time:
		key = b.coerce(key, types.Interval)
	case types.Timetz:
		// In seconds. The zone breaks ties, so it is scaled to less than a microsecond.
		zone := b.operator("/", b.extract("timezone", key), integer(1e12), -1)
		key, offset = b.operator("-", b.extract("epoch", key), zone, -1), b.extract("epoch", offset)
	}
	shifted = b.operator(name, key, offset, -1)
	return b.coerce(key, shifted.Type), shifted
}

func (b *binder) extract(field string, from *plan.Expr) *plan.Expr {
	return b.call("extract", -1, plan.Constant(types.Text, types.NewString(field)), from)
}
