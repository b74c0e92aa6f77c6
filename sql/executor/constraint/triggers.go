package constraint

import (
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/table"
)

// statementTriggers is what the queue knows of the triggers of one statement, with the cascades that it causes.
type statementTriggers struct {
	// tables holds those that have firings in the queue.
	tables map[catalog.OID]bool
	// last holds, for each statement trigger that has been reached, the number of its last event. Each
	// fires once, however many cascades write its table: a BEFORE trigger at the first, and an AFTER trigger after the last.
	last map[statementTrigger]int64
}

type statementTrigger struct {
	trigger catalog.OID
	event   int64
}

func statementTriggerOf(e table.Event) statementTrigger {
	return statementTrigger{e.Constraint, e.Values[0].Int()}
}

// addTrigger queues a firing or, for a BEFORE STATEMENT trigger, makes it now.
func (q *Queue) addTrigger(e table.Event) error {
	if q.triggers == nil {
		q.triggers = &statementTriggers{map[catalog.OID]bool{}, map[statementTrigger]int64{}}
	}
	_, reached := q.triggers.last[statementTriggerOf(e)]
	if e.Kind == table.BeforeStatement {
		q.triggers.last[statementTriggerOf(e)] = 0
		if reached {
			return nil
		}
		_, err := q.conn.Fire(e.Firing(q.conn.Catalog().Relation(e.Table)))
		return err
	}
	q.triggers.tables[e.Table] = true
	q.record = encode(q.record[:0], &e)
	if err := q.push(&q.immediate, q.record); err != nil {
		return err
	}
	if e.Kind == table.AfterStatement {
		q.triggers.last[statementTriggerOf(e)] = q.immediate.Len() - 1
	}
	return nil
}

// isSuperseded reports whether the immediate event with a number is that of a statement trigger which was queued again.
func (q *Queue) isSuperseded(e table.Event, number int64) bool {
	return e.Kind == table.AfterStatement && q.triggers.last[statementTriggerOf(e)] != number
}

// fire runs a queued trigger, on a copy of the values, since it may add to the queue that they lie in.
func (c *check) fire() error {
	c.Values = slices.Clone(c.Values)
	for i, v := range c.Values {
		c.Values[i] = v.Clone()
	}
	_, err := c.conn.Fire(c.Firing(c.child.Relation))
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
