package hashagg

import (
	"bytes"
	"encoding/binary"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// Call is one aggregate function, compiled to read its arguments from the slots of an eval.Compiler.
type Call struct {
	plan.AggregateCall
	args, order *eval.List
	filter      eval.Test // nil without FILTER
	site        *function.Call

	// With DISTINCT or ORDER BY, the inputs of all groups first go to sorted, by group and then by value.
	sorted     *spill.Sorter
	key, value []byte
}

// CompileCall compiles an aggregate function's arguments, ORDER BY and FILTER.
func CompileCall(compiler *eval.Compiler, call plan.AggregateCall) *Call {
	c := &Call{
		AggregateCall: call,
		args:          compiler.List(call.Call.Args),
		order:         compiler.List(call.OrderBy),
		site:          compiler.Site(call.Call),
	}
	if call.Filter != nil {
		c.filter = compiler.Test(call.Filter)
	}
	return c
}

// NewState returns the function's state before any input.
func (c *Call) NewState() function.Aggregate { return c.Call.Func.NewAggregate(c.site) }

// Input returns the arguments for the row in the slots. ok is false if the function
// skips the row, because of FILTER or because it is strict and an argument is NULL.
func (c *Call) Input() (args []types.Value, ok bool, err error) {
	if c.filter != nil {
		if ok, err := c.filter(); !ok || err != nil {
			return nil, false, err
		}
	}
	args, anyNull, err := c.args.Get()
	return args, err == nil && (!anyNull || c.Call.Func.CalledOnNull), err
}

func (c *Call) needsSort() bool { return c.Distinct || len(c.OrderBy) > 0 }

// addToSorter stores the arguments under a key made of the group, the values of ORDER BY and, for DISTINCT, the arguments.
func (c *Call) addToSorter(group int, args []types.Value) error {
	order, _, err := c.order.Get()
	if err != nil {
		return err
	}
	c.key = binary.BigEndian.AppendUint32(c.key[:0], uint32(group))
	for i, v := range order {
		c.key = c.OrderBy[i].Type.AppendKey(c.key, v, c.Orders[i])
	}
	c.value = c.value[:0]
	for i, v := range args {
		c.value = types.AppendValue(c.value, v)
		if c.Distinct {
			c.key = c.Call.Args[i].Type.AppendKey(c.key, v, c.ArgOrders[i])
		}
	}
	return c.sorted.Add(c.key, c.value)
}

// eachSorted visits the stored inputs in order, without the duplicates that DISTINCT removes.
func (c *Call) eachSorted(visit func(group int, args []types.Value) error) error {
	args := make([]types.Value, len(c.Call.Args))
	var previous []byte // no key is empty
	return c.sorted.Each(func(key, record []byte) error {
		if c.Distinct && bytes.Equal(key, previous) {
			return nil
		}
		previous = key
		for i := range args {
			args[i], record = types.DecodeValue(record)
		}
		return visit(int(binary.BigEndian.Uint32(key)), args)
	})
}
