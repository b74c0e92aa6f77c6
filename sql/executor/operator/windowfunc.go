package operator

import (
	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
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
		return w.aggregate(call, w.framer(call.Frame, order))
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
		return w.neighbour(args, -1)
	case "lead":
		return w.neighbour(args, 1)
	default:
		return w.valueInFrame(args, w.framer(call.Frame, order), name == "last_value")
	}
}

// at evaluates f for row i.
func (w *partition) at(i int64, f eval.Func) (types.Value, error) {
	if err := w.load(i); err != nil {
		return types.Null, err
	}
	return f()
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
		size, larger := w.rows.Len()/buckets.Int(), w.rows.Len()%buckets.Int()
		if inLarger := larger * (size + 1); w.row >= inLarger {
			return types.NewInt(larger + (w.row-inLarger)/size + 1), nil
		}
		return types.NewInt(w.row/(size+1) + 1), nil
	}
}

func (w *partition) neighbour(args []eval.Func, direction int64) eval.Func {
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
		} else if len(args) > 2 {
			return w.at(w.row, args[2])
		}
		return types.Null, nil
	}
}

func (w *partition) valueInFrame(args []eval.Func, frame framer, last bool) eval.Func {
	return func() (_ types.Value, err error) {
		nth := types.NewInt(1)
		if len(args) > 1 {
			nth, err = w.at(w.row, args[1])
			if err != nil || nth.IsNull() {
				return types.Null, err
			} else if nth.Int() <= 0 {
				return types.Null, pgerr.New(pgerr.InvalidArgumentForNthValueFunction, "argument of nth_value must be greater than zero")
			}
		}
		pieces, err := frame()
		if err != nil || len(pieces) == 0 {
			return types.Null, err
		}
		if last {
			return w.at(pieces[len(pieces)-1].end-1, args[0])
		}
		skip := nth.Int() - 1
		for _, piece := range pieces {
			if piece.start+skip < piece.end {
				return w.at(piece.start+skip, args[0])
			}
			skip -= piece.end - piece.start
		}
		return types.Null, nil
	}
}

// aggregate keeps its state while the frame only grows, and otherwise starts again.
func (w *partition) aggregate(call plan.WindowCall, frame framer) eval.Func {
	c := w.p.aggregateCall(plan.AggregateCall{Call: call.Call, Filter: call.Filter})
	var state function.Aggregate
	var held int64
	var claim quota.Scratch
	var done rowRange
	var result types.Value
	return func() (types.Value, error) {
		pieces, err := frame()
		if err != nil {
			return types.Null, err
		}
		from := done.end
		if w.row == 0 || len(pieces) != 1 || pieces[0].start != done.start || pieces[0].end < done.end {
			state, from, held = call.Call.Func.NewAggregate(c.site), 0, 0
		} else if pieces[0] == done {
			return result, nil
		}
		done = (rowRange{start: -1})
		if len(pieces) == 1 {
			done = pieces[0]
		}
		for _, piece := range pieces {
			for i := max(piece.start, from); i < piece.end; i++ {
				if err := w.load(i); err != nil {
					return types.Null, err
				}
				args, ok, err := c.input()
				grown := 0
				if ok {
					grown, err = state.Add(args)
				}
				held += quota.Copies * int64(grown)
				if err == nil && grown > 0 {
					err = claim.Resize(w.p.memory, held)
				}
				if err != nil {
					return types.Null, err
				}
			}
		}
		result, err = state.Result()
		return result, err
	}
}
