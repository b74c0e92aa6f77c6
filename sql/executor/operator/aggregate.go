package operator

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// aggregator is a hash aggregation. Once its groups fill the budget, the rows
// of other groups are sorted by key and aggregated afterwards, a batch of
// groups at a time.
type aggregator struct {
	*plan.Aggregate
	p     *Program
	emit  step
	calls []*aggregateCall
	sets  []groupingSet
	// identity saves a group's keys and carried columns, and row all that a row contributes.
	identity, row *saver

	index    map[string]int
	groups   []group
	states   []function.Aggregate // len(calls) for each group
	budget   spill.Budget
	held     int64
	claim    quota.Claim
	overflow *spill.Sorter
	resident keyFilter // of index, which gains no keys once there is an overflow
	key      []byte
}

type groupingSet struct {
	keyer  *keyer
	absent []plan.Col
}

type group struct {
	set      int
	identity []byte
}

// groupOverhead and stateOverhead estimate the fixed sizes of a group and of one aggregate's state.
const (
	groupOverhead = 96
	stateOverhead = 64
)

// sortedBatch is how many groups of sorted rows are held at once: few enough to stay in the processor's cache.
const sortedBatch = 256

// aggregateCall feeds one function. With DISTINCT or ORDER BY its inputs are
// sorted first, all groups' in one sorter.
type aggregateCall struct {
	plan.AggregateCall
	args, order *eval.List
	filter      eval.Test
	site        *function.Call
	sorted      *spill.Sorter
	key, value  []byte
}

func (p *Program) aggregateCall(call plan.AggregateCall) *aggregateCall {
	c := &aggregateCall{AggregateCall: call, args: p.List(call.Call.Args), order: p.List(call.OrderBy), site: p.Site(call.Call)}
	if call.Filter != nil {
		c.filter = p.Test(call.Filter)
	}
	return c
}

// input returns the arguments for the present row, or ok false if the function skips it.
func (c *aggregateCall) input() (args []types.Value, ok bool, err error) {
	if c.filter != nil {
		if ok, err := c.filter(); !ok || err != nil {
			return nil, false, err
		}
	}
	args, anyNull, err := c.args.Get()
	return args, err == nil && (!anyNull || c.Call.Func.CalledOnNull), err
}

func (c *aggregateCall) hold(group int, args []types.Value) error {
	order, _, err := c.order.Get()
	if err != nil {
		return err
	}
	c.key, c.value = binary.BigEndian.AppendUint32(c.key[:0], uint32(group)), c.value[:0]
	for i, v := range order {
		c.key = c.OrderBy[i].Type.AppendKey(c.key, v, c.Orders[i])
	}
	for i, v := range args {
		c.value = types.AppendValue(c.value, v)
		if c.Distinct {
			c.key = c.Call.Args[i].Type.AppendKey(c.key, v, types.KeyOrder{})
		}
	}
	return c.sorted.Add(c.key, c.value)
}

func (p *Program) aggregate(n *plan.Aggregate, emit step) step {
	identity := slices.Concat(n.Keys, n.Carried)
	a := &aggregator{Aggregate: n, p: p, emit: emit, identity: p.saver(identity)}
	reads := plan.SetOf(identity...)
	for _, call := range n.Calls {
		a.calls = append(a.calls, p.aggregateCall(call))
		reads = reads.Union(plan.ColsOf(call.Call, call.Filter)).Union(plan.ColsOf(call.OrderBy...))
	}
	a.row = p.saver(reads.Intersect(plan.Output(n.Input)).List())
	sets := n.Sets
	if sets == nil {
		sets = []plan.ColSet{plan.SetOf(n.Keys...)}
	}
	for _, set := range sets {
		a.sets = append(a.sets, groupingSet{p.groupKeyer(set.List()), plan.SetOf(n.Keys...).Minus(set).List()})
	}
	consume := a.consume
	if len(n.Keys) == 0 && n.Sets == nil {
		consume = func() error { return a.accumulate(0) }
	}
	a.acceptPartials()
	input := p.build(n.Input, consume)
	return func() error { return a.run(input) }
}

func (a *aggregator) run(input step) error {
	a.reset()
	defer a.release()
	for set := range a.sets {
		if len(a.sets[set].keyer.keys) == 0 { // such a set has its group even with no rows
			a.addGroup(set, a.keyFor(set))
		}
	}
	if err := then(input, a.flush)(); err != nil || a.overflow == nil {
		return err
	}
	var last boundary
	err := a.overflow.Each(func(key, record []byte) error {
		fresh := last.crossed(key)
		if fresh && (len(a.groups) >= sortedBatch || a.full()) {
			if err := a.flush(); err != nil {
				return err
			}
		}
		a.row.restore(record)
		if fresh {
			a.addGroup(int(binary.BigEndian.Uint16(key)), nil)
		}
		return a.accumulate(len(a.groups) - 1)
	})
	if err != nil {
		return err
	}
	return a.flush()
}

func (a *aggregator) reset() {
	a.index, a.groups, a.states, a.budget, a.held = nil, nil, nil, a.p.hashBudget(), 0
	a.claim.Release()
	for _, c := range a.calls {
		c.sorted.Close()
		if c.Distinct || len(c.OrderBy) > 0 {
			c.sorted = spill.NewSorter(a.p.host.Budget())
		}
	}
}

func (a *aggregator) release() {
	a.reset()
	a.overflow.Close()
	a.overflow, a.resident = nil, keyFilter{}
}

func (a *aggregator) keyFor(set int) []byte {
	a.key = a.sets[set].keyer.appendTo(binary.BigEndian.AppendUint16(a.key[:0], uint16(set)))
	return a.key
}

func (a *aggregator) addGroup(set int, key []byte) int {
	g := group{set, bytes.Clone(a.identity.save())}
	if key != nil && len(a.Keys)+len(a.Sets) > 0 {
		if a.index == nil {
			a.index = map[string]int{}
		}
		a.index[string(key)] = len(a.groups)
	}
	a.groups = append(a.groups, g)
	for _, c := range a.calls {
		a.states = append(a.states, c.Call.Func.NewAggregate(c.site))
	}
	a.held += int64(len(key) + len(g.identity) + groupOverhead + stateOverhead*len(a.calls))
	return len(a.groups) - 1
}

func (a *aggregator) consume() (err error) {
	for set := 0; set < len(a.sets) && err == nil; set++ {
		key := a.keyFor(set)
		if g, known := a.find(key); known {
			err = a.accumulate(g)
		} else if a.overflow == nil && !a.full() {
			err = a.accumulate(a.addGroup(set, key))
		} else {
			if a.overflow == nil {
				a.overflow, a.resident = spill.NewSorter(a.p.host.Budget()), newKeyFilter(a.index)
			}
			err = a.overflow.Add(key, a.row.save())
		}
	}
	return err
}

func (a *aggregator) find(key []byte) (group int, known bool) {
	if a.overflow == nil || a.resident.mayHave(key) {
		group, known = a.index[string(key)]
	}
	return group, known
}

// full reports whether new groups must wait.
func (a *aggregator) full() bool { return a.budget.Exceeded(&a.claim, a.held) }

// add feeds a state, which cannot spill.
func (a *aggregator) add(state function.Aggregate, args []types.Value) error {
	grown, err := state.Add(args)
	if grown == 0 || err != nil {
		return err
	}
	a.held += quota.Copies * int64(grown)
	return a.claim.Cover(a.p.memory, a.held)
}

func (a *aggregator) accumulate(group int) error {
	for i, c := range a.calls {
		args, ok, err := c.input()
		if ok && c.sorted != nil {
			err = c.hold(group, args)
		} else if ok {
			err = a.add(a.states[group*len(a.calls)+i], args)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addHeld feeds call i the inputs that it held back, now in order.
func (a *aggregator) addHeld(i int) error {
	c := a.calls[i]
	var last boundary
	args := make([]types.Value, len(c.Call.Args))
	return c.sorted.Each(func(key, record []byte) error {
		if c.Distinct && !last.crossed(key) {
			return nil
		}
		for k := range args {
			args[k], record = types.DecodeValue(record)
		}
		return a.add(a.states[int(binary.BigEndian.Uint32(key))*len(a.calls)+i], args)
	})
}

// flush emits the groups in memory and forgets them.
func (a *aggregator) flush() (err error) {
	for i, c := range a.calls {
		if c.sorted != nil {
			if err := a.addHeld(i); err != nil {
				return err
			}
		}
	}
	for n, g := range a.groups {
		a.identity.restore(g.identity)
		if a.SetNumber != 0 {
			a.p.setNull(a.sets[g.set].absent)
			a.p.Slots[a.SetNumber] = types.NewInt(int64(g.set + 1))
		}
		for i, c := range a.calls {
			a.p.Slots[c.Col], err = a.states[n*len(a.calls)+i].Result()
			if err != nil {
				return err
			}
		}
		if err := a.p.produce(nil, nil, a.emit); err != nil {
			return err
		}
	}
	a.reset()
	return nil
}
