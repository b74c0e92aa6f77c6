package operator

import (
	"encoding/binary"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/executor/hashagg"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/types"
)

// aggregator runs an Aggregate node, as a hash aggregation unless its input is sorted.
//
// Once its groups fill the budget, it adds no more. The rows of other groups go to a sorter, by key.
// After the groups in memory are emitted, it aggregates the sorted rows, a batch of groups at a time.
type aggregator struct {
	*plan.Aggregate
	p    *Program
	emit step
	sets []groupingSet
	// grouped encodes a group's keys and carried columns. input encodes all that a row contributes.
	grouped, input *rowCodec

	table    hashagg.Table
	budget   spill.Budget
	overflow *spill.Sorter // nil until the table is full
	key      []byte
	// parallel is nil unless the input can be aggregated on several cores.
	parallel *parallelAggregation

	// These serve a sorted input. batch is how many groups are held before they are emitted,
	// and arrived keeps the row that starts the next group meanwhile.
	groups  keyChange
	batch   int
	arrived *slotCopy
}

type groupingSet struct {
	keys *keyEncoder
	// absent lists the node's keys that the set lacks, which are NULL in its rows.
	absent []plan.Col
}

// sortedBatch is how many groups of sorted rows are held at once: few enough to stay in the processor's cache.
const sortedBatch = 256

func (p *Program) aggregate(n *plan.Aggregate, emit step) step {
	a := p.aggregator(n, emit)
	consume := a.consume
	switch {
	case n.Sorted:
		a.arrived = p.slotCopy(a.grouped.cols)
		consume = a.consumeSorted
	case a.hasOneGroup():
		consume = a.consumeUngrouped
	}
	if !n.Sorted {
		a.acceptPartials()
		a.parallel = p.parallelAggregation(a)
	}
	around := p.parallel
	p.parallel = a.parallel
	input := p.build(n.Input, consume)
	p.parallel = around
	return func() error { return a.run(input) }
}

func (p *Program) aggregator(n *plan.Aggregate, emit step) *aggregator {
	grouped := slices.Concat(n.Keys, n.Carried)
	a := &aggregator{Aggregate: n, p: p, emit: emit, grouped: p.rowCodec(grouped), table: hashagg.Table{Memory: p.memory}}
	reads := plan.SetOf(grouped...)
	for _, call := range n.Calls {
		a.table.Calls = append(a.table.Calls, hashagg.CompileCall(&p.Compiler, call))
		reads = reads.Union(plan.ColsOf(call.Call, call.Filter)).Union(plan.ColsOf(call.OrderBy...))
	}
	a.input = p.rowCodec(reads.Intersect(plan.Output(n.Input)).List())

	allKeys := plan.SetOf(n.Keys...)
	sets := n.Sets
	if sets == nil {
		sets = []plan.ColSet{allKeys}
	}
	for _, set := range sets {
		a.sets = append(a.sets, groupingSet{keys: p.groupKeyEncoder(set.List()), absent: allKeys.Minus(set).List()})
	}
	return a
}

// hasOneGroup reports whether there is no GROUP BY, so that no key is needed.
func (a *aggregator) hasOneGroup() bool { return len(a.Keys) == 0 && a.Sets == nil }

func (a *aggregator) run(input step) error {
	a.start()
	defer a.release()
	if a.parallel != nil {
		input = a.parallel.instead(input)
	}
	if err := input(); err != nil {
		return err
	}
	if err := a.flush(); err != nil || a.overflow == nil {
		return err
	}
	return a.aggregateOverflow()
}

const (
	// groupBytes estimates what a group takes for its key, and for each function.
	groupBytes = 100
	// cachedTableBytes is the size of a table that stays in the processor's cache.
	cachedTableBytes = 1 << 20
)

// groupsBytes estimates what all groups take.
func (a *aggregator) groupsBytes() float64 { return a.Rows * float64(groupBytes*(1+len(a.Calls))) }

// start empties the table, but for the groups that exist without any row.
func (a *aggregator) start() {
	a.overflow.Close()
	a.overflow = nil
	a.budget = a.p.hashBudget()
	if !a.Sorted && a.groupsBytes() > 4*float64(a.budget.Bytes) {
		// Most rows will be sorted in any case. A large table would only make each of them wait for memory first.
		a.budget.Bytes = min(a.budget.Bytes, cachedTableBytes)
	}
	a.table.Reset(a.p.conn.Budget())
	a.groups.reset()
	a.batch = 1
	a.addKeylessGroups()
}

func (a *aggregator) release() {
	a.table.Reset(spill.Budget{})
	a.overflow.Close()
	a.overflow = nil
}

// addKeylessGroups adds the group of each grouping set that has no keys. It exists even if there are no rows.
func (a *aggregator) addKeylessGroups() {
	if a.hasOneGroup() {
		a.table.Append(a.newGroup(0))
		return
	}
	for set := range a.sets {
		if len(a.sets[set].keys.keys) == 0 {
			a.table.Insert(a.keyFor(set), a.newGroup(set))
		}
	}
}

// keyFor returns the key of the row in the slots: the set's number in two bytes if there are Sets, and then the set's columns.
func (a *aggregator) keyFor(set int) []byte {
	a.key = a.key[:0]
	if a.Sets != nil {
		a.key = binary.BigEndian.AppendUint16(a.key, uint16(set))
	}
	a.key = a.sets[set].keys.appendTo(a.key)
	return a.key
}

// newGroup describes the group of the row in the slots.
func (a *aggregator) newGroup(set int) hashagg.Group {
	return hashagg.Group{Set: set, Values: a.grouped.save()}
}

// takesNewGroups reports whether the table has room. Once a row has gone
// to the overflow it never has, or a group could be partly in each.
func (a *aggregator) takesNewGroups() bool { return a.overflow == nil && !a.table.Exceeds(&a.budget) }

// consume adds the row in the slots to its group in each grouping set.
func (a *aggregator) consume() (err error) {
	for set := range a.sets {
		key := a.keyFor(set)
		group, found := a.table.Find(key)
		switch {
		case found:
			err = a.table.Accumulate(group)
		case a.takesNewGroups():
			group = a.table.Insert(key, a.newGroup(set))
			err = a.table.Accumulate(group)
		default:
			err = a.addToOverflow(key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *aggregator) consumeUngrouped() error { return a.table.Accumulate(0) }

// consumeSorted adds the row in the slots to the last group, or starts one. The first groups are emitted at once, for a LIMIT.
func (a *aggregator) consumeSorted() error {
	if !a.groups.differs(a.sets[0].keys.key()) {
		return a.table.Accumulate(len(a.table.Groups()) - 1)
	}
	if len(a.table.Groups()) >= a.batch || a.table.Exceeds(&a.budget) {
		a.arrived.save()
		if err := a.flush(); err != nil {
			return err
		}
		a.arrived.restore()
		a.batch = min(a.batch+1+a.batch/8, sortedBatch)
	}
	return a.table.Accumulate(a.table.Append(a.newGroup(0)))
}

func (a *aggregator) addToOverflow(key []byte) error {
	if a.overflow == nil {
		a.overflow = spill.NewSorter(a.p.conn.Budget())
	}
	return a.overflow.Add(key, a.input.save())
}

// aggregateOverflow needs no hashing, since the rows of each group arrive together.
func (a *aggregator) aggregateOverflow() error {
	var keys keyChange
	var group int
	err := a.overflow.Each(func(key, record []byte) error {
		startsGroup := keys.differs(key)
		if startsGroup && (len(a.table.Groups()) >= sortedBatch || a.table.Exceeds(&a.budget)) {
			if err := a.flush(); err != nil {
				return err
			}
		}
		a.input.restore(record)
		if startsGroup {
			set := 0
			if a.Sets != nil {
				set = int(binary.BigEndian.Uint16(key))
			}
			group = a.table.Append(a.newGroup(set))
		}
		return a.table.Accumulate(group)
	})
	if err != nil {
		return err
	}
	return a.flush()
}

// flush emits the groups in the table, and empties it.
func (a *aggregator) flush() (err error) {
	if err := a.table.Finish(); err != nil {
		return err
	}
	p := a.p
	for n, group := range a.table.Groups() {
		a.grouped.restore(group.Values)
		if a.SetNumber != 0 {
			p.setNull(a.sets[group.Set].absent)
			p.Slots[a.SetNumber] = types.NewInt(int64(group.Set + 1))
		}
		for i, state := range a.table.States(n) {
			p.Slots[a.Calls[i].Col], err = state.Result()
			if err != nil {
				return err
			}
		}
		if err := p.emitUnlessCanceled(a.emit); err != nil {
			return err
		}
	}
	a.budget = p.hashBudget()
	a.table.Reset(p.conn.Budget())
	return nil
}
