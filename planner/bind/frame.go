package bind

import (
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

// frame binds the frame clause of w's definition.
func (b *binder) frame(s *scope, def *pg.WindowDef, w *window) plan.Frame {
	options, name := def.FrameOptions, "RANGE"
	f := plan.Frame{
		Start:          plan.FrameEdge{Unbounded: options&startUnboundedPreceding != 0, Preceding: options&startOffsetPreceding != 0},
		End:            plan.FrameEdge{Unbounded: options&endUnboundedFollowing != 0, Preceding: options&endOffsetPreceding != 0},
		ExcludeCurrent: options&(excludeCurrentRow|excludeGroup) != 0,
		ExcludePeers:   options&(excludeTies|excludeGroup) != 0,
	}
	if options&frameRows != 0 {
		f.Mode = plan.FrameRows
		name = "ROWS"
	} else if options&frameGroups != 0 {
		f.Mode = plan.FrameGroups
		name = "GROUPS"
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

func sameFrame(a, b plan.Frame) bool {
	sameOffsets := plan.Equal(a.Start.Offset, b.Start.Offset) && plan.Equal(a.End.Offset, b.End.Offset)
	a.Start.Offset = b.Start.Offset
	a.End.Offset = b.End.Offset
	return sameOffsets && a == b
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
		pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported,
			"RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s and offset type %s", key, offset.Type).
			WithHint("Cast the offset value to an appropriate type.").At(offset.Location))
	}
	if key == types.Time || key == types.Timetz {
		return b.applyExactly(builtins.ClockPart, []*plan.Expr{converted}, offset.Location)
	}
	return converted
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
		zone := b.operator("/", b.extract("timezone", key), integer(1e12), noLocation)
		key = b.operator("-", b.extract("epoch", key), zone, noLocation)
		offset = b.extract("epoch", offset)
	}
	shifted = b.operator(name, key, offset, noLocation)
	return b.coerce(key, shifted.Type), shifted
}

func (b *binder) extract(field string, from *plan.Expr) *plan.Expr {
	return b.call("extract", noLocation, plan.Constant(types.Text, types.NewString(field)), from)
}
