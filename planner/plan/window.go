package plan

import "slices"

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

// OnlyRanks reports whether all calls are of row_number, rank and dense_rank, which need no later row.
func (w *Window) OnlyRanks() bool {
	return !slices.ContainsFunc(w.Calls, func(call WindowCall) bool {
		f := call.Call.Func
		return !f.Window || f.Name != "row_number" && f.Name != "rank" && f.Name != "dense_rank"
	})
}
