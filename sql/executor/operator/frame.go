package operator

import (
	"math"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/numeric"
)

// rowRange is the rows of a partition from start up to, but not including, end.
type rowRange struct{ start, end int64 }

// frameFunc returns the current row's frame, as the ranges that EXCLUDE leaves. None is empty.
type frameFunc func() ([]rowRange, error)

// edgeFunc returns the position of one end of the current row's frame. It may lie outside the partition.
type edgeFunc func() (int64, error)

// frameSide is an end of a frame. Its value is what to add to a row's or a peer group's
// position to get the edge, since a frame's end is the position after its last row.
type frameSide int64

const (
	frameStart frameSide = 0
	frameEnd   frameSide = 1
)

// String returns the word that error messages use.
func (s frameSide) String() string {
	if s == frameStart {
		return "starting"
	}
	return "ending"
}

func (w *partition) frame(f plan.Frame, order []plan.SortKey) frameFunc {
	start := w.edge(f.Mode, f.Start, order, frameStart)
	end := w.edge(f.Mode, f.End, order, frameEnd)
	var ranges []rowRange
	return func() ([]rowRange, error) {
		from, err := start()
		if err != nil {
			return nil, err
		}
		to, err := end()
		if err != nil {
			return nil, err
		}
		ranges = ranges[:0]
		add := func(start, end int64) {
			start = max(start, from, 0)
			end = min(end, to, w.rows.Len())
			if start < end {
				ranges = append(ranges, rowRange{start, end})
			}
		}
		excluded := rowRange{to, to}
		if f.ExcludePeers {
			excluded = rowRange{w.peers[w.group], w.peers[w.group+1]}
		} else if f.ExcludeCurrent {
			excluded = rowRange{w.row, w.row + 1}
		}
		add(from, excluded.start)
		if f.ExcludePeers && !f.ExcludeCurrent { // EXCLUDE TIES
			add(w.row, w.row+1)
		}
		add(excluded.end, to)
		return ranges, nil
	}
}

// edge compiles one end of a frame.
func (w *partition) edge(mode plan.FrameMode, e plan.FrameEdge, order []plan.SortKey, side frameSide) edgeFunc {
	if e.Unbounded {
		return func() (int64, error) { return int64(side) * w.rows.Len(), nil }
	}
	offset := w.offset(mode, e, side)
	if e.Shifted != nil {
		return w.rangeEdge(e, order[0].Order, side, offset)
	}
	return func() (int64, error) {
		v, err := offset()
		if err != nil {
			return 0, err
		}
		distance := min(v.Int(), w.rows.Len())
		if e.Preceding {
			distance = -distance
		}
		if mode == plan.FrameRows {
			return w.row + distance + int64(side), nil
		}
		// GROUPS counts peer groups, and so does CURRENT ROW in RANGE mode.
		group := int64(w.group) + distance + int64(side)
		return w.peers[min(max(group, 0), int64(len(w.peers)-1))], nil
	}
}

// offset compiles an edge's distance, which is computed and checked once for each partition. That of CURRENT ROW is zero.
func (w *partition) offset(mode plan.FrameMode, e plan.FrameEdge, side frameSide) eval.Func {
	v := types.NewInt(0)
	if e.Offset == nil {
		return func() (types.Value, error) { return v, nil }
	}
	compute := w.p.Compile(e.Offset)
	t := e.Offset.Type
	return func() (_ types.Value, err error) {
		if w.row > 0 {
			return v, nil
		}
		v, err = compute()
		if err != nil {
			return v, err
		}
		if v.IsNull() {
			return v, pgerr.New(pgerr.NullValueNotAllowed, "frame %s offset must not be null", side)
		}
		zero, err := t.Parse(w.p.Env.Style(), "0")
		switch {
		case err != nil || t.Compare(v, zero) >= 0 && !isNaN(t, v):
			return v, err
		case mode == plan.FrameRange:
			return v, pgerr.New(pgerr.InvalidPrecedingOrFollowingSize, "invalid preceding or following size in window function")
		}
		return v, pgerr.New(pgerr.InvalidPrecedingOrFollowingSize, "frame %s offset must not be negative", side)
	}
}

// rangeEdge compiles an edge such as RANGE 5 PRECEDING, which is found by the ordering
// value. Rows are computed in order, so within a partition the edge only moves forward.
func (w *partition) rangeEdge(e plan.FrameEdge, order types.KeyOrder, side frameSide, offset eval.Func) edgeFunc {
	key := w.p.Compile(e.Key)
	shifted := w.p.Compile(e.Shifted)
	t := e.Key.Type
	infinity := "inf" // in the direction of the shift
	if e.Preceding != order.Desc {
		infinity = "-inf"
	}
	var position int64
	return func() (int64, error) {
		if w.row == 0 {
			position = 0
		}
		if _, err := offset(); err != nil {
			return 0, err
		}
		limit, err := w.at(w.row, shifted)
		// A limit that overflows its type lies beyond every value.
		overflowed := pgerr.Is(err, pgerr.NumericValueOutOfRange) || pgerr.Is(err, pgerr.DatetimeFieldOverflow)
		if err != nil && !overflowed {
			return 0, err
		}
		if limit.IsNull() && !overflowed { // the frame of a row with a NULL key is its peers
			return w.peers[w.group+int(side)], nil
		}
		if own, _ := w.at(w.row, key); !overflowed && isNaN(t, limit) && !isNaN(t, own) {
			// An infinite distance back from an infinite value reaches the other infinity.
			limit, _ = t.Parse(w.p.Env.Style(), infinity)
		}
		for ; position < w.rows.Len(); position++ {
			v, err := w.at(position, key)
			if err != nil {
				return 0, err
			}
			var beforeEdge bool
			switch {
			case v.IsNull():
				beforeEdge = order.NullsFirst
			case overflowed:
				beforeEdge = !e.Preceding
			default:
				beforeEdge = isBeforeEdge(t.Compare(v, limit), order, side)
			}
			if !beforeEdge {
				break
			}
		}
		return position, nil
	}
}

// isBeforeEdge takes the comparison of a row's key with an edge's limit. A row at the limit is inside the frame.
func isBeforeEdge(comparison int, order types.KeyOrder, side frameSide) bool {
	if comparison == 0 {
		return side == frameEnd
	}
	return (comparison < 0) != order.Desc
}

func isNaN(t *types.Type, v types.Value) bool {
	return t == types.Numeric && v.Numeric().Form == numeric.NaN || t == types.Float8 && math.IsNaN(v.Float())
}
