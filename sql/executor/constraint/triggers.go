package constraint

import (
	"slices"
	"sort"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/types"
)

// statementTriggers is what the queue knows of the triggers of one statement, with the cascades that it causes.
type statementTriggers struct {
	// tables holds those that have firings in the queue.
	tables map[catalog.OID]bool
	// batches holds those of each table and command, in order.
	batches map[tableCommand][]*batch
}

type tableCommand struct {
	table   catalog.OID
	command int64
}

func commandOf(e table.Event) tableCommand { return tableCommand{e.Table, e.Values[0].Int()} }

// batch is the writes of one command to one table that count as one statement, however many cascades make them.
// Each statement trigger fires once for it: a BEFORE trigger at the first write, and an AFTER trigger after the last.
type batch struct {
	table.Transition
	// first is the number of its first event.
	first int64
	// last holds, for each statement trigger that has been reached, the number of its last event.
	last map[catalog.OID]int64
	// closed says that a trigger has seen the transition tables, so that further writes begin another batch.
	closed bool
}

// openBatch returns the batch that a new event belongs to.
func (q *Queue) openBatch(e table.Event) *batch {
	if q.triggers == nil {
		q.triggers = &statementTriggers{map[catalog.OID]bool{}, map[tableCommand][]*batch{}}
	}
	batches := q.triggers.batches[commandOf(e)]
	if n := len(batches); n > 0 && !batches[n-1].closed {
		return batches[n-1]
	}
	b := &batch{last: map[catalog.OID]int64{}}
	b.Old = spill.NewBuffer(q.conn.Budget())
	b.New = spill.NewBuffer(q.conn.Budget())
	if q.immediate != nil {
		b.first = q.immediate.Len()
	}
	q.triggers.batches[commandOf(e)] = append(batches, b)
	return b
}

// batchOf returns the batch of the immediate event with a number, or nil if that is no firing.
func (q *Queue) batchOf(e table.Event, number int64) *batch {
	if !e.IsTrigger() {
		return nil
	}
	batches := q.triggers.batches[commandOf(e)]
	return batches[sort.Search(len(batches), func(i int) bool { return batches[i].first > number })-1]
}

// forgetTriggers frees the statement's transition tables.
func (q *Queue) forgetTriggers() {
	if q.triggers == nil {
		return
	}
	for _, batches := range q.triggers.batches {
		for _, b := range batches {
			b.Old.Close()
			b.New.Close()
		}
	}
	q.triggers = nil
}

// addTrigger queues a firing or, for a BEFORE STATEMENT trigger, makes it now. It also takes the rows of transition tables.
func (q *Queue) addTrigger(e table.Event) error {
	b := q.openBatch(e)
	switch e.Kind {
	case table.OldRow:
		return q.appendRow(b.Old, e.Values[1:])
	case table.NewRow:
		return q.appendRow(b.New, e.Values[1:])
	case table.BeforeStatement:
		if _, reached := b.last[e.Constraint]; reached {
			return nil
		}
		b.last[e.Constraint] = 0
		_, err := q.conn.Fire(e.Firing(q.conn.Catalog().Relation(e.Table)))
		return err
	}
	q.triggers.tables[e.Table] = true
	q.record = encode(q.record[:0], &e)
	if err := q.push(&q.immediate, q.record); err != nil {
		return err
	}
	if e.Kind == table.AfterStatement {
		b.last[e.Constraint] = q.immediate.Len() - 1
	}
	return nil
}

func (q *Queue) appendRow(rows *spill.Buffer, row []types.Value) error {
	q.record = q.record[:0]
	for _, v := range row {
		q.record = types.AppendValue(q.record, v)
	}
	return rows.Append(q.record)
}

// isSuperseded reports whether the immediate event with a number is that of a statement trigger which was queued again.
func (c *check) isSuperseded(number int64) bool {
	return c.Kind == table.AfterStatement && c.batch.last[c.Constraint] != number
}

// fire runs a queued trigger, on a copy of the values, since it may add to the queue that they lie in.
func (c *check) fire() error {
	c.Values = slices.Clone(c.Values)
	for i, v := range c.Values {
		c.Values[i] = v.Clone()
	}
	firing := c.Firing(c.child.Relation)
	if firing.Trigger.HasTransitionTables() {
		firing.Transition = &c.batch.Transition
		c.batch.closed = true
	}
	_, err := c.conn.Fire(firing)
	return err
}

// HasFiringsOf reports whether the statement has queued a trigger of a table.
func (s Suspended) HasFiringsOf(table catalog.OID) bool {
	return s.triggers != nil && s.triggers.tables[table]
}

// HasDeferredFiringsOf reports whether a deferred trigger of a table has yet to run.
func (q *Queue) HasDeferredFiringsOf(relation catalog.OID) (found bool, err error) {
	if !q.deferredTriggers[relation] {
		return false, nil
	}
	err = q.eachPending(q.deferred.Len(), func(_ int64, c *check, _ []byte) error {
		found = found || c.IsTrigger() && c.Table == relation
		return nil
	})
	return found, err
}
