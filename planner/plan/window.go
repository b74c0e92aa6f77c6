package plan

import (
	"slices"
	"strings"
)

// FrameMode is the unit of a window frame.
type FrameMode uint8

// The units of a frame.
const (
	FrameRange FrameMode = iota
	FrameRows
	FrameGroups
)

// FrameEdge is the start or the end of a frame. With neither Unbounded nor
// Offset it is the current row.
type FrameEdge struct {
	Unbounded bool
	Preceding bool
	Offset    *Expr
	// In RANGE mode with an Offset, Key is a row's ordering value, and Shifted is that value plus or minus Offset.
	Key, Shifted *Expr
}

// Frame says which rows of the partition a window function sees.
type Frame struct {
	Mode                         FrameMode
	Start, End                   FrameEdge
	ExcludeCurrent, ExcludePeers bool
}

// WindowCall is one window function of a query.
type WindowCall struct {
	Col    Col
	Call   *Expr
	Filter *Expr
	Frame  Frame
}

// Window computes functions over an input sorted by Partition and then Order.
type Window struct {
	Properties
	Input     Node
	Partition []Col
	Order     []SortKey
	Calls     []WindowCall
	Keep      []Col // the columns to store while a partition is computed
}

// OnlyRanks reports whether all calls are of row_number, rank and dense_rank, which need no other row.
func (w *Window) OnlyRanks() bool {
	return !slices.ContainsFunc(w.Calls, func(call WindowCall) bool { return !isRank(call) })
}

func isRank(call WindowCall) bool {
	f := call.Call.Func
	return f.Window && (f.Name == "row_number" || f.Name == "rank" || f.Name == "dense_rank")
}

// LooksAhead reports whether some call may need a row beyond the current one's peers.
func (w *Window) LooksAhead() bool {
	return slices.ContainsFunc(w.Calls, func(call WindowCall) bool {
		f, args, end := call.Call.Func, call.Call.Args, call.Frame.End
		switch {
		case !f.Window || strings.HasSuffix(f.Name, "_value"):
			following := func(e FrameEdge) bool { return e.Offset != nil && !e.Preceding }
			return end.Unbounded || following(end) || following(call.Frame.Start)
		case f.Name == "lag":
			return len(args) > 1 && (args[1].Op != Const || args[1].Value.Int() < 0)
		}
		return !isRank(call)
	})
}
