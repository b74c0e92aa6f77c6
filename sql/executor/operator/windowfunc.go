package operator

import (
	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/hashagg"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// function compiles a window function, to be called for each row in turn.
func (w *partition) function(call plan.WindowCall, order []plan.SortKey) eval.Func {
	integer := func(f func() int64) eval.Func {
		return func() (types.Value, error) { return types.NewInt(f()), nil }
	}
	ratio := func(f func() (part, whole int64)) eval.Func {
		return func() (types.Value, error) {
			part, whole := f()
			return types.NewFloat(float64(part) / float64(max(whole, 1))), nil
		}
	}
	if !call.Call.Func.Window {
		return w.aggregate(call, w.frame(call.Frame, order))
	}
	args := make([]eval.Func, len(call.Call.Args))
	for i, arg := range call.Call.Args {
		args[i] = w.p.Compile(arg)
	}
	switch name := call.Call.Func.Name; name {
	case "row_number":
		return integer(func() int64 { return w.row + 1 })
	case "rank":
		return integer(func() int64 { return w.peers[w.group] + 1 })
	case "dense_rank":
		return integer(func() int64 { return int64(w.group) + 1 })
	case "percent_rank":
		return ratio(func() (int64, int64) { return w.peers[w.group], w.rows.Len() - 1 })
	case "cume_dist":
		return ratio(func() (int64, int64) { return w.peers[w.group+1], w.rows.Len() })
	case "ntile":
		return w.ntile(args[0])
	case "lag":
		return w.leadOrLag(args, -1)
	case "lead":
		return w.leadOrLag(args, 1)
	default: // first_value, last_value and nth_value
		return w.valueInFrame(args, w.frame(call.Frame, order), name == "last_value")
	}
}

func (w *partition) ntile(count eval.Func) eval.Func {
	var buckets types.Value
	return func() (_ types.Value, err error) {
		if w.row == 0 {
			buckets, err = w.at(0, count)
		}
		if err != nil || buckets.IsNull() {
			return types.Null, err
		}
		if buckets.Int() <= 0 {
			return types.Null, pgerr.New(pgerr.InvalidArgumentForNtileFunction, "argument of ntile must be greater than zero")
		}
		// The first few buckets take one row more.
		size := w.rows.Len() / buckets.Int()
		larger := w.rows.Len() % buckets.Int()
		if inLarger := larger * (size + 1); w.row >= inLarger {
			return types.NewInt(larger + (w.row-inLarger)/size + 1), nil
		}
		return types.NewInt(w.row/(size+1) + 1), nil
	}
}

// leadOrLag takes the arguments value, offset and default. direction is 1 for lead and -1 for lag.
func (w *partition) leadOrLag(args []eval.Func, direction int64) eval.Func {
	return func() (_ types.Value, err error) {
		distance := types.NewInt(1)
		if len(args) > 1 {
			distance, err = w.at(w.row, args[1])
			if err != nil || distance.IsNull() {
				return types.Null, err
			}
		}
		if i := w.row + direction*distance.Int(); i >= 0 && i < w.rows.Len() {
			return w.at(i, args[0])
		}
		if len(args) > 2 {
			return w.at(w.row, args[2])
		}
		return types.Null, nil
	}
}

// valueInFrame computes args[0] for the frame's last row, or for the row that args[1] counts to, by default the first.
func (w *partition) valueInFrame(args []eval.Func, frame frameFunc, last bool) eval.Func {
	return func() (_ types.Value, err error) {
		nth := types.NewInt(1)
		if len(args) > 1 {
			nth, err = w.at(w.row, args[1])
			if err != nil || nth.IsNull() {
				return types.Null, err
			}
			if nth.Int() <= 0 {
				return types.Null, pgerr.New(pgerr.InvalidArgumentForNthValueFunction, "argument of nth_value must be greater than zero")
			}
		}
		ranges, err := frame()
		if err != nil || len(ranges) == 0 {
			return types.Null, err
		}
		if last {
			return w.at(ranges[len(ranges)-1].end-1, args[0])
		}
		skip := nth.Int() - 1
		for _, r := range ranges {
			if r.start+skip < r.end {
				return w.at(r.start+skip, args[0])
			}
			skip -= r.end - r.start
		}
		return types.Null, nil
	}
}

// aggregate compiles an aggregate function over a frame. While the frame only grows
// at its end, the function keeps its state and adds the new rows. Otherwise it starts again.
func (w *partition) aggregate(windowCall plan.WindowCall, frame frameFunc) eval.Func {
	call := hashagg.CompileCall(&w.p.Compiler, plan.AggregateCall{Call: windowCall.Call, Filter: windowCall.Filter})
	var state function.Aggregate
	var held int64
	var claim quota.Scratch
	add := func(row int64) error {
		if err := w.load(row); err != nil {
			return err
		}
		args, ok, err := call.Input()
		if !ok {
			return err
		}
		grown, err := state.Add(args)
		held += quota.Copies * int64(grown)
		if err != nil || grown <= 0 {
			return err
		}
		return claim.Resize(w.p.memory, held)
	}
	var added rowRange // the rows in state; its start is -1 if they are not one range
	var result types.Value
	return func() (types.Value, error) {
		ranges, err := frame()
		if err != nil {
			return types.Null, err
		}
		extends := w.row > 0 && len(ranges) == 1 && ranges[0].start == added.start && ranges[0].end >= added.end
		if extends && ranges[0] == added {
			return result, nil
		}
		from := added.end
		if !extends {
			state = call.NewState()
			held = 0
			from = 0
		}
		added = rowRange{start: -1}
		if len(ranges) == 1 {
			added = ranges[0]
		}
		for _, r := range ranges {
			for row := max(r.start, from); row < r.end; row++ {
				if err := add(row); err != nil {
					return types.Null, err
				}
			}
		}
		result, err = state.Result()
		return result, err
	}
}
