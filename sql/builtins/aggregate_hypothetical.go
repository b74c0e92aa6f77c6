package builtins

import (
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// Hypothetical returns the hypothetical-set aggregate of a name, such as rank, or nil if there is none. The
// aggregate's arguments are the hypothetical row and then an input row. orders gives the direction of each column.
func Hypothetical(name string, orders []types.KeyOrder) *function.Func {
	result := map[string]*types.Type{
		"rank": types.Int8, "dense_rank": types.Int8, "percent_rank": types.Float8, "cume_dist": types.Float8,
	}[name]
	if result == nil {
		return nil
	}
	return &function.Func{Name: name, Result: result, OrderedSet: true, CalledOnNull: true,
		NewAggregate: func(c *function.Call) function.Aggregate {
			return &hypotheticalRank{name: name, call: c, orders: orders}
		}}
}

// hypotheticalRank counts the rows that sort before the hypothetical row. The rows arrive in order.
type hypotheticalRank struct {
	name   string
	call   *function.Call
	orders []types.KeyOrder

	rows         int64
	before       int64  // rows that sort before the hypothetical one
	groupsBefore int64  // distinct rows among those
	peers        int64  // rows that are equal to the hypothetical one
	last         string // the key of the latest row counted in before
}

func (r *hypotheticalRank) key(row []value) string {
	var key []byte
	for i, order := range r.orders {
		key = r.call.ArgTypes[i].AppendKey(key, row[i], order)
	}
	return string(key)
}

func (r *hypotheticalRank) Add(args []value) (int, error) {
	hypothetical := r.key(args)
	actual := r.key(args[len(r.orders):])
	r.rows++
	if actual == hypothetical {
		r.peers++
	} else if actual < hypothetical {
		r.before++
		if actual != r.last {
			r.groupsBefore++
			r.last = actual
		}
	}
	return 0, nil
}

func (r *hypotheticalRank) Result() (value, error) {
	switch r.name {
	case "rank":
		return types.NewInt(r.before + 1), nil
	case "dense_rank":
		return types.NewInt(r.groupsBefore + 1), nil
	case "percent_rank":
		return types.NewFloat(float64(r.before) / float64(max(r.rows, 1))), nil
	}
	return types.NewFloat(float64(r.before+r.peers+1) / float64(r.rows+1)), nil
}
