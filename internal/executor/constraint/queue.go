// Package constraint enforces foreign keys and deferrable keys, which involve
// other rows than the one written.
//
// Writes queue events, which run at the end of the statement or, if deferred,
// of the transaction. Each runs as ordinary SQL. A rollback to a savepoint cancels
// the events since. Events name keys and not rows, so one that a later statement
// has made pointless still runs, against whichever rows then hold the key.
package constraint

import (
	"bytes"
	"maps"

	"github.com/txdb/txdb/internal/executor/spill"
	"github.com/txdb/txdb/internal/executor/table"
	"github.com/txdb/txdb/internal/sql/catalog"
	"github.com/txdb/txdb/internal/sql/types"
	"github.com/txdb/txdb/internal/txn"
)

// Query is a statement that a check runs.
type Query struct {
	SQL    string
	Types  []*types.Type
	Values []types.Value
	// Newest reads the newest committed rows instead of the transaction's snapshot.
	Newest bool
}

// Host is what checks need of the connection.
type Host interface {
	Catalog() *catalog.Path
	Txn() *txn.Txn
	Budget() spill.Budget
	Style() *types.Style
	// Ask runs a query and returns its rows, which must be few.
	Ask(Query) ([][]types.Value, error)
}

// Modes is what SET CONSTRAINTS has said: whether each constraint, or under
// key zero every other, is deferred. It is never changed in place.
type Modes map[catalog.OID]bool

// With returns the modes after a SET CONSTRAINTS. No OIDs means ALL.
func (m Modes) With(oids []catalog.OID, deferred bool) Modes {
	if len(oids) == 0 {
		return Modes{0: deferred}
	}
	next := Modes{}
	maps.Copy(next, m)
	for _, oid := range oids {
		next[oid] = deferred
	}
	return next
}

func (m Modes) defers(c *catalog.Constraint) bool {
	for _, oid := range []catalog.OID{c.OID, 0} {
		if deferred, set := m[oid]; set {
			return deferred && c.Deferrable
		}
	}
	return c.Deferred
}

// Queue holds one connection's events.
type Queue struct {
	Modes Modes

	host                Host
	immediate, deferred *spill.Buffer
	record, previous    []byte
	draining            bool
	// undone lists the deferred events that were rolled back, in order and without overlap.
	undone []span
}

// span is the events from one number up to, and without, another.
type span struct{ from, to int64 }

// Mark is a state of the queue, between statements, that it can roll back to.
type Mark struct {
	modes  Modes
	events int64
}

// Mark returns the present state.
func (q *Queue) Mark() Mark {
	if q.deferred == nil {
		return Mark{modes: q.Modes}
	}
	return Mark{q.Modes, q.deferred.Len()}
}

// RollbackTo restores the modes at a mark, and cancels the events since. Later marks become void.
func (q *Queue) RollbackTo(m Mark) {
	q.Modes = m.modes
	if end := q.Mark().events; end > m.events {
		for len(q.undone) > 0 && q.undone[len(q.undone)-1].from >= m.events {
			q.undone = q.undone[:len(q.undone)-1]
		}
		q.undone = append(q.undone, span{m.events, end})
	}
}

// NewQueue returns an empty queue.
func NewQueue(host Host) *Queue { return &Queue{host: host} }

// Add queues an event.
func (q *Queue) Add(e table.Event) error {
	q.record = q.record[:0]
	for _, n := range []uint32{uint32(e.Kind), e.Table, e.Constraint} {
		q.record = types.AppendValue(q.record, types.NewInt(int64(n)))
	}
	for _, v := range e.Values {
		q.record = types.AppendValue(q.record, v)
	}
	if e.Kind == table.CheckParent && !q.draining && bytes.Equal(q.record, q.previous) {
		return nil
	}
	q.previous = append(q.previous[:0], q.record...)
	return q.push(&q.immediate, q.record)
}

func (q *Queue) push(list **spill.Buffer, record []byte) error {
	if *list == nil {
		*list = spill.NewBuffer(q.host.Budget())
	}
	return (*list).Append(record)
}

func decode(record []byte) table.Event {
	var values []types.Value
	for len(record) > 0 {
		var v types.Value
		v, record = types.DecodeValue(record)
		values = append(values, v)
	}
	return table.Event{Kind: table.EventKind(values[0].Int()), Table: uint32(values[1].Int()), Constraint: uint32(values[2].Int()), Values: values[3:]}
}

// EndStatement runs the statement's events, and those that they cause, or
// drops them if it failed with err. building says that DDL is making the index.
func (q *Queue) EndStatement(err error, building bool) error {
	if q.immediate == nil || q.draining {
		return err
	}
	q.draining = true
	for i := int64(0); err == nil && i < q.immediate.Len(); i++ {
		var record []byte
		if record, err = q.immediate.Get(i); err != nil {
			break
		}
		if c := q.resolve(decode(record), building); c == nil {
			continue
		} else if c.canWait() && q.Modes.defers(c.constraint) && !building {
			err = q.push(&q.deferred, record)
		} else {
			err = c.run()
		}
	}
	q.immediate.Close()
	q.immediate, q.previous, q.draining = nil, q.previous[:0], false
	return err
}

// RunDeferred runs the deferred events: all, or those that Modes no longer defers.
func (q *Queue) RunDeferred(all bool) error {
	if q.deferred == nil {
		return nil
	}
	event, undone := int64(-1), q.undone
	return q.deferred.Each(func(record []byte) error {
		if event++; len(undone) > 0 && event == undone[0].to {
			undone = undone[1:]
		}
		if len(undone) > 0 && event >= undone[0].from {
			return nil
		}
		if c := q.resolve(decode(record), false); c != nil && (all || !q.Modes.defers(c.constraint)) {
			return c.run()
		}
		return nil
	})
}

// EndTransaction forgets everything.
func (q *Queue) EndTransaction() {
	q.deferred.Close()
	q.deferred, q.Modes, q.undone = nil, nil, nil
}

// resolve returns an event's check, or nil if its constraint has been dropped.
func (q *Queue) resolve(e table.Event, building bool) *check {
	cat := q.host.Catalog()
	child := cat.Relation(e.Table)
	if child == nil {
		return nil
	}
	for i := range child.Indexes {
		if ix := &child.Indexes[i]; ix.Constraint != nil && ix.Constraint.OID == e.Constraint {
			return &check{Event: e, host: q.host, constraint: ix.Constraint, index: ix, child: side{cat, child, ix.KeyColumns()}, building: building}
		}
	}
	for i := range child.ForeignKeys {
		if fk := &child.ForeignKeys[i]; fk.OID == e.Constraint {
			c := newForeignKeyCheck(q.host, child, fk)
			c.Event = e
			return c
		}
	}
	return nil
}
