// Package hashagg is the hash table of an aggregation: its groups, and the states of their aggregate functions.
//
// It serves both the Aggregate operator and the fragments that compute partial aggregates on other nodes. For
// each input row, the caller encodes the group's key, calls Find or else Insert, and then Accumulate. At the
// end it calls Finish, and reads Groups and States. The caller decides what happens when the table is too large.
package hashagg

import (
	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// groupOverhead and stateOverhead estimate the fixed sizes of a group and of one function's state.
const (
	groupOverhead = 48
	stateOverhead = 64
)

// maxReusedGroups bounds the room that a table keeps when it is emptied.
const maxReusedGroups = 512

// Table holds groups, which are numbered from 0 in the order of their insertion.
type Table struct {
	Calls []*Call
	// Memory is charged as states grow. They cannot spill, so a refusal is an error.
	Memory *quota.Account

	index  spill.Keys
	values spill.Arena
	groups []Group
	states []function.Aggregate // len(Calls) for each group
	held   int64
	claim  quota.Claim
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
	groups, states := t.groups, t.states
	*t = Table{Calls: t.Calls, Memory: t.Memory}
	if cap(groups) <= maxReusedGroups {
		clear(groups)
		clear(states)
		t.groups, t.states = groups[:0], states[:0]
	}
	for _, c := range t.Calls {
		if c.needsSort() {
			c.sorted.Close()
			c.sorted = spill.NewSorter(sortBudget)
			c.seen.reset(sortBudget)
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
func (t *Table) Find(key []byte) (group int, found bool) { return t.index.Find(key) }

// Insert adds a group that Find will find by its key. It copies the key and the group's values.
func (t *Table) Insert(key []byte, g Group) int {
	before := t.index.Bytes()
	t.index.Put(key, len(t.groups))
	t.held += t.index.Bytes() - before
	return t.Append(g)
}

// Append adds a group without a key, for a caller that knows each row's group in another way.
func (t *Table) Append(g Group) int {
	g.Values = t.values.Join(g.Values, nil)
	t.groups = append(t.groups, g)
	for _, c := range t.Calls {
		t.states = append(t.states, c.NewState())
	}
	t.held += int64(len(g.Values) + groupOverhead + stateOverhead*len(t.Calls))
	return len(t.groups) - 1
}

// Accumulate adds the row in the slots to a group.
func (t *Table) Accumulate(group int) error {
	for i, c := range t.Calls {
		args, ok, err := c.Input()
		switch {
		case ok && c.sorted != nil:
			err = t.addUnsorted(c, group, t.states[group*len(t.Calls)+i], args)
		case ok:
			err = t.add(t.states[group*len(t.Calls)+i], args)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addUnsorted takes an input of a call with DISTINCT or ORDER BY. A value that is known to repeat is dropped.
// One that is known to be new goes straight to a state that does not mind the order. The others are sorted first.
func (t *Table) addUnsorted(c *Call, group int, state function.Aggregate, args []types.Value) error {
	if err := c.encodeKey(group, args); err != nil {
		return err
	}
	if c.Distinct {
		repeated, remembered := c.seen.add(c.key)
		if repeated {
			return nil
		}
		if _, inAnyOrder := state.(function.Mergeable); inAnyOrder && remembered {
			return t.add(state, args)
		}
	}
	return c.addToSorter(args)
}

func (t *Table) add(state function.Aggregate, args []types.Value) error {
	grown, err := state.Add(args)
	if grown == 0 || err != nil {
		return err
	}
	return t.Grow(grown)
}

// Merge adds to a group the states that another table has for it. All must be function.Mergeable.
func (t *Table) Merge(group int, others []function.Aggregate) error {
	for i, state := range t.States(group) {
		rows, partial, err := others[i].(function.Mergeable).Partial()
		grown := 0
		if rows > 0 && err == nil {
			grown, err = state.(function.Mergeable).Merge(rows, partial)
		}
		if err != nil {
			return err
		}
		if err := t.Grow(grown); err != nil {
			return err
		}
	}
	return nil
}

// AddRows counts some rows in a group whose calls are all count(*).
func (t *Table) AddRows(group, rows int) error {
	for _, state := range t.States(group) {
		if _, err := state.(function.Mergeable).Merge(int64(rows), types.Null); err != nil {
			return err
		}
	}
	return nil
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
