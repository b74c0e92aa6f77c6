package operator

import (
	"math"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/numeric"
)

// rowRange is the rows of a partition from start up to end.
type rowRange struct{ start, end int64 }

// framer returns the present row's frame, as the pieces that EXCLUDE leaves, none empty.
type framer func() ([]rowRange, error)

func (w *partition) framer(f plan.Frame, order []plan.SortKey) framer {
	start, end := w.edge(f.Mode, f.Start, order, 0), w.edge(f.Mode, f.End, order, 1)
	var pieces []rowRange
	return func() ([]rowRange, error) {
		from, err := start()
		if err != nil {
			return nil, err
		}
		to, err := end()
		pieces = pieces[:0]
		add := func(start, end int64) {
			start, end = max(start, from, 0), min(end, to, w.rows.Len())
			if start < end {
				pieces = append(pieces, rowRange{start, end})
			}
		}
		gap := rowRange{to, to}
		if f.ExcludePeers {
			gap = rowRange{w.peers[w.group], w.peers[w.group+1]}
		} else if f.ExcludeCurrent {
			gap = rowRange{w.row, w.row + 1}
		}
		add(from, gap.start)
		if f.ExcludePeers && !f.ExcludeCurrent {
			add(w.row, w.row+1)
		}
		add(gap.end, to)
		return pieces, err
	}
}

// edge compiles one end of a frame: side 0 gives its first row, and side 1 the row after its last.
func (w *partition) edge(mode plan.FrameMode, e plan.FrameEdge, order []plan.SortKey, side int64) func() (int64, error) {
	if e.Unbounded {
		return func() (int64, error) { return side * w.rows.Len(), nil }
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
			return w.row + distance + side, nil
		}
		return w.peers[min(max(int64(w.group)+distance+side, 0), int64(len(w.peers)-1))], nil
	}
}

// offset returns a function that computes and checks an edge's distance, once for each partition.
func (w *partition) offset(mode plan.FrameMode, e plan.FrameEdge, side int64) func() (types.Value, error) {
	v := types.NewInt(0)
	if e.Offset == nil {
		return func() (types.Value, error) { return v, nil }
	}
	compute, t, which := w.p.Compile(e.Offset), e.Offset.Type, [...]string{"starting", "ending"}[side]
	return func() (_ types.Value, err error) {
		if w.row > 0 {
			return v, nil
		}
		v, err = compute()
		if err != nil {
			return v, err
		} else if v.IsNull() {
			return v, pgerr.New(pgerr.NullValueNotAllowed, "frame %s offset must not be null", which)
		}
		zero, err := t.Parse(w.p.Env.Style(), "0")
		switch {
		case err != nil || t.Compare(v, zero) >= 0 && !isNaN(t, v):
			return v, err
		case mode == plan.FrameRange:
			return v, pgerr.New(pgerr.InvalidPrecedingOrFollowingSize, "invalid preceding or following size in window function")
		}
		return v, pgerr.New(pgerr.InvalidPrecedingOrFollowingSize, "frame %s offset must not be negative", which)
	}
}

// rangeEdge finds an edge by the ordering value. The edge only moves forward.
func (w *partition) rangeEdge(e plan.FrameEdge, order types.KeyOrder, side int64, offset func() (types.Value, error)) func() (int64, error) {
	key, shifted := w.p.Compile(e.Key), w.p.Compile(e.Shifted)
	var position int64
	return func() (int64, error) {
		if w.row == 0 {
			position = 0
		}
		if _, err := offset(); err != nil {
			return 0, err
		}
		limit, err := w.at(w.row, shifted)
		beyondAll := pgerr.Is(err, pgerr.NumericValueOutOfRange) || pgerr.Is(err, pgerr.DatetimeFieldOverflow)
		if err != nil && !beyondAll {
			return 0, err
		} else if limit.IsNull() && !beyondAll {
			return w.peers[w.group+int(side)], nil
		}
		if own, _ := w.at(w.row, key); !beyondAll && isNaN(e.Key.Type, limit) && !isNaN(e.Key.Type, own) {
			// An infinite distance back from an infinite value reaches the other infinity.
			limit, _ = e.Key.Type.Parse(w.p.Env.Style(), map[bool]string{true: "-inf", false: "inf"}[e.Preceding != order.Desc])
		}
		for ; position < w.rows.Len(); position++ {
			v, err := w.at(position, key)
			if err != nil {
				return 0, err
			}
			passed := order.NullsFirst
			if !v.IsNull() && beyondAll {
				passed = !e.Preceding
			} else if !v.IsNull() {
				c := e.Key.Type.Compare(v, limit)
				passed = c != 0 && c < 0 != order.Desc || c == 0 && side == 1
			}
			if !passed {
				break
			}
		}
		return position, nil
	}
}

func isNaN(t *types.Type, v types.Value) bool {
	return t == types.Numeric && v.Numeric().Form == numeric.NaN || t == types.Float8 && math.IsNaN(v.Float())
}
