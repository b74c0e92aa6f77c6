// Package hashagg is the hash table of an aggregation: its groups, and the states of their aggregate functions.
//
// It serves both the Aggregate operator and the fragments that compute partial aggregates on other nodes. For
// each input row, the caller encodes the group's key, calls Find or else Insert, and then Accumulate. At the
// end it calls Finish, and reads Groups and States. The caller decides what happens when the table is too large.
package hashagg

import (
	"bytes"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// groupOverhead and stateOverhead estimate the fixed sizes of a group and of one function's state.
const (
	groupOverhead = 96
	stateOverhead = 64
)

// Table holds groups, which are numbered from 0 in the order of their insertion.
type Table struct {
	Calls []*Call
	// Memory is charged as states grow. They cannot spill, so a refusal is an error.
	Memory *quota.Account

	index  map[string]int
	groups []Group
	states []function.Aggregate // len(Calls) for each group
	// present is a Bloom filter of the keys in index, once Freeze has set frozen.
	present bloomFilter
	frozen  bool
	held    int64
	claim   quota.Claim
}

// Group is what a result row needs besides the states.
type Group struct {
	// Set is the number of its grouping set.
	Set int
	// Values holds the grouped columns of its first row, each encoded by types.AppendValue.
	// The key does not give them back: 1.0 and 1.00 have the same key.
	Values []byte
}

// Reset empties the table and frees what it holds. A table that has a call with
// DISTINCT or ORDER BY must be reset before its first use, to get the budget for sorting.
func (t *Table) Reset(sortBudget spill.Budget) {
	t.claim.Release()
	*t = Table{Calls: t.Calls, Memory: t.Memory}
	for _, c := range t.Calls {
		if c.needsSort() {
			c.sorted.Close()
			c.sorted = spill.NewSorter(sortBudget)
		}
	}
}

// Groups returns the groups so far.
func (t *Table) Groups() []Group { return t.groups }

// States returns a group's state of each call.
func (t *Table) States(group int) []function.Aggregate {
	return t.states[group*len(t.Calls):][:len(t.Calls)]
}

// Bytes estimates the memory that the groups take.
func (t *Table) Bytes() int64 { return t.held }

// Exceeds reports whether the table has outgrown a budget.
func (t *Table) Exceeds(budget *spill.Budget) bool { return budget.Exceeded(&t.claim, t.held) }

// Find returns the group that was inserted with a key.
func (t *Table) Find(key []byte) (group int, found bool) {
	if t.frozen && !t.present.mayHave(key) {
		return 0, false
	}
	group, found = t.index[string(key)]
	return group, found
}

// Insert adds a group that Find will find by its key. It copies the key and the group's values.
func (t *Table) Insert(key []byte, g Group) int {
	if t.index == nil {
		t.index = map[string]int{}
	}
	t.index[string(key)] = len(t.groups)
	t.held += int64(len(key))
	return t.Append(g)
}

// Append adds a group without a key, for a caller that knows each row's group in another way.
func (t *Table) Append(g Group) int {
	g.Values = bytes.Clone(g.Values)
	t.groups = append(t.groups, g)
	for _, c := range t.Calls {
		t.states = append(t.states, c.NewState())
	}
	t.held += int64(len(g.Values) + groupOverhead + stateOverhead*len(t.Calls))
	return len(t.groups) - 1
}

// Freeze promises that no key is inserted until Reset. That lets Find reject absent keys faster.
func (t *Table) Freeze() {
	t.present = newBloomFilter(t.index)
	t.frozen = true
}

// Accumulate adds the row in the slots to a group.
func (t *Table) Accumulate(group int) error {
	for i, c := range t.Calls {
		args, ok, err := c.Input()
		switch {
		case ok && c.sorted != nil:
			err = c.addToSorter(group, args)
		case ok:
			err = t.add(t.states[group*len(t.Calls)+i], args)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) add(state function.Aggregate, args []types.Value) error {
	grown, err := state.Add(args)
	if grown == 0 || err != nil {
		return err
	}
	return t.Grow(grown)
}

// Grow accounts for states that have grown by so many bytes.
func (t *Table) Grow(bytes int) error {
	t.held += quota.Copies * int64(bytes)
	return t.claim.Cover(t.Memory, t.held)
}

// Finish gives the calls with DISTINCT or ORDER BY their inputs. It must come between the last row and reading the states.
func (t *Table) Finish() error {
	for i, c := range t.Calls {
		if c.sorted == nil {
			continue
		}
		err := c.eachSorted(func(group int, args []types.Value) error { return t.add(t.States(group)[i], args) })
		if err != nil {
			return err
		}
	}
	return nil
}
