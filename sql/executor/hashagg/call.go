package hashagg

import (
	"bytes"
	"encoding/binary"

	"github.com/txdb/txdb/internal/quota"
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
	seen       seenKeys // of DISTINCT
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

// encodeKey sets key to the group, the values of ORDER BY and, for DISTINCT, the arguments.
func (c *Call) encodeKey(group int, args []types.Value) error {
	order, _, err := c.order.Get()
	if err != nil {
		return err
	}
	c.key = binary.BigEndian.AppendUint32(c.key[:0], uint32(group))
	for i, v := range order {
		c.key = c.OrderBy[i].Type.AppendKey(c.key, v, c.Orders[i])
	}
	for i := 0; c.Distinct && i < len(args); i++ {
		c.key = c.Call.Args[i].Type.AppendKey(c.key, args[i], c.ArgOrders[i])
	}
	return nil
}

// addToSorter stores the arguments under key.
func (c *Call) addToSorter(args []types.Value) error {
	c.value = c.value[:0]
	for _, v := range args {
		c.value = types.AppendValue(c.value, v)
	}
	return c.sorted.Add(c.key, c.value)
}

// seenKeys remembers keys until its budget is spent, and from then on no more.
type seenKeys struct {
	keys   spill.Keys
	budget spill.Budget
	claim  quota.Claim
	full   bool
}

func (s *seenKeys) reset(budget spill.Budget) {
	s.claim.Release()
	*s = seenKeys{budget: budget}
}

// add reports whether a key was remembered before, and whether it is now.
func (s *seenKeys) add(key []byte) (repeated, remembered bool) {
	if s.full {
		_, repeated = s.keys.Find(key)
		return repeated, repeated
	}
	_, added := s.keys.Put(key, 0)
	s.full = added && s.budget.Exceeded(&s.claim, s.keys.Bytes())
	return !added, true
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
