// Package constraint enforces foreign keys and deferrable keys, which involve
// other rows than the one written, and runs AFTER triggers.
//
// Writes queue events, which run at the end of the statement or, if deferred,
// of the transaction. Those of foreign keys run as ordinary SQL. A deferrable
// check names its row, and is dropped if that has gone or changed meanwhile. A
// rollback to a savepoint cancels the events since, and makes those run since pending again.
package constraint

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// Query is a statement that a check runs.
type Query struct {
	SQL    string
	Types  []*types.Type
	Values []types.Value
	// Newest reads the newest committed rows instead of the transaction's snapshot.
	Newest bool
	// Role, unless zero, is the one that any stored code runs as.
	Role catalog.OID
}

// Conn is what checks need of the connection.
type Conn interface {
	Catalog() *catalog.Path
	Txn() *txn.Txn
	Budget() spill.Budget
	Style() *types.Style
	// Query runs a query and returns its rows, which must be few.
	Query(Query) ([][]types.Value, error)
	// CheckExclusion runs an event of that kind, for the given index of a table.
	CheckExclusion(e *table.Event, r *catalog.Relation, index catalog.OID) error
	// Restricted reports whether an operation is acting as an owner, and so must leave nothing behind in the session.
	Restricted() bool
	// Fire calls a trigger.
	Fire(table.Firing) ([]types.Value, error)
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

	conn                Conn
	immediate, deferred *spill.Buffer
	record, previous    []byte
	draining            bool
	triggers            *statementTriggers
	// deferredTriggers holds the tables that have had a firing deferred. runningDeferred is set while those run.
	deferredTriggers map[catalog.OID]bool
	runningDeferred  bool
	// undone lists the deferred events that were rolled back, in order and without overlap.
	undone []span
	done   progress
	found  foundParents
	probes probeCache
}

// progress says which deferred events have run: all below start, and each
// constraint's below its number. The map is never changed in place.
type progress struct {
	start int64
	below map[catalog.OID]int64
}

// span is the events from one number up to, and without, another.
type span struct{ from, to int64 }

// Mark is a state of the queue, between statements, that it can roll back to.
type Mark struct {
	modes  Modes
	events int64
	done   progress
}

// Mark returns the present state.
func (q *Queue) Mark() Mark {
	if q.deferred == nil {
		return Mark{modes: q.Modes}
	}
	return Mark{q.Modes, q.deferred.Len(), q.done}
}

// RollbackTo restores the modes at a mark, and cancels the events since. Later marks become invalid.
func (q *Queue) RollbackTo(m Mark) {
	q.Modes = m.modes
	q.done = m.done
	if end := q.Mark().events; end > m.events {
		for len(q.undone) > 0 && q.undone[len(q.undone)-1].from >= m.events {
			q.undone = q.undone[:len(q.undone)-1]
		}
		q.undone = append(q.undone, span{m.events, end})
	}
}

// Suspended holds the events of a statement while stored code runs others within it.
type Suspended struct {
	immediate *spill.Buffer
	draining  bool
	triggers  *statementTriggers
}

// Suspend sets the running statement's events aside, so that they wait for its own end.
func (q *Queue) Suspend() Suspended {
	suspended := Suspended{q.immediate, q.draining, q.triggers}
	q.Resume(Suspended{})
	return suspended
}

// Resume undoes Suspend.
func (q *Queue) Resume(s Suspended) {
	q.immediate = s.immediate
	q.draining = s.draining
	q.triggers = s.triggers
	q.previous = q.previous[:0]
	clear(q.found)
}

// NewQueue returns an empty queue.
func NewQueue(conn Conn) *Queue {
	return &Queue{conn: conn, deferredTriggers: map[catalog.OID]bool{}, found: foundParents{}}
}

// Add queues an event.
func (q *Queue) Add(e table.Event) error {
	if e.IsTrigger() {
		return q.addTrigger(e)
	}
	q.record = encode(q.record[:0], &e)
	if e.Kind == table.CheckParent && !q.draining && bytes.Equal(q.record, q.previous) {
		return nil
	}
	q.previous = append(q.previous[:0], q.record...)
	return q.push(&q.immediate, q.record)
}

func (q *Queue) push(list **spill.Buffer, record []byte) error {
	if *list == nil {
		*list = spill.NewBuffer(q.conn.Budget())
	}
	return (*list).Append(record)
}

func encode(record []byte, e *table.Event) []byte {
	for _, ref := range [...]txn.Ref{e.Row, e.Value} {
		record = binary.BigEndian.AppendUint16(record, uint16(ref.Place))
		record = binary.AppendUvarint(record, uint64(len(ref.Key)))
		record = append(record, ref.Key...)
	}
	for _, n := range [...]uint32{uint32(e.Kind), e.Table, e.Constraint} {
		record = types.AppendValue(record, types.NewInt(int64(n)))
	}
	for _, v := range e.Values {
		record = types.AppendValue(record, v)
	}
	return record
}

// decode also returns the part of the record that is the same for all rows with one key.
func decode(record []byte) (e table.Event, key []byte) {
	for _, ref := range [...]*txn.Ref{&e.Row, &e.Value} {
		length, n := binary.Uvarint(record[2:])
		rest := record[2+n:]
		ref.Place = txn.Place(binary.BigEndian.Uint16(record))
		ref.Key = rest[:length]
		record = rest[length:]
	}
	const usualValues = 6 // three that name the event, and a key
	values := make([]types.Value, 0, usualValues)
	for rest := record; len(rest) > 0; {
		var v types.Value
		v, rest = types.DecodeValue(rest)
		values = append(values, v)
	}
	e.Kind, e.Table, e.Constraint, e.Values = table.EventKind(values[0].Int()), uint32(values[1].Int()), uint32(values[2].Int()), values[3:]
	return e, record
}

// run runs a check, unless its constraint's last one found the same parent.
func (q *Queue) run(c *check, key []byte) error {
	if q.found.has(c.Constraint, key) {
		return nil
	}
	err := c.run()
	if c.foundParent {
		q.found.add(c.Constraint, key)
	} else {
		clear(q.found) // an action or a trigger may have removed a parent
	}
	return err
}

// EndStatement runs the statement's events, and those that they cause, or
// drops them if it failed with err. building says that DDL is making the index.
func (q *Queue) EndStatement(err error, building bool) error {
	if q.draining {
		return err
	}
	if q.immediate == nil {
		q.forgetTriggers()
		return err
	}
	q.draining = true
	clear(q.found)
	for i := int64(0); err == nil && i < q.immediate.Len(); i++ {
		var record []byte
		record, err = q.immediate.Get(i)
		if err != nil {
			break
		}
		event, key := decode(record)
		c := q.resolve(event, building)
		if c == nil {
			continue
		}
		c.batch = q.batchOf(event, i)
		if c.isSuperseded(i) {
			continue
		}
		if c.isDeferrable() && q.Modes.defers(c.constraint) && !building {
			if event.IsTrigger() {
				if q.conn.Restricted() {
					return pgerr.New(pgerr.InsufficientPrivilege, "cannot fire deferred trigger within security-restricted operation")
				}
				q.deferredTriggers[event.Table] = true
			}
			err = q.push(&q.deferred, record)
		} else {
			err = q.run(c, key)
		}
	}
	q.immediate.Close()
	q.immediate = nil
	q.previous = q.previous[:0]
	q.forgetTriggers()
	q.draining = false
	return err
}

// RunDeferred runs the deferred events that have not run: all, or those that Modes no longer defers.
func (q *Queue) RunDeferred(all bool) error {
	return q.runDeferred(func(c *catalog.Constraint) bool { return all || !q.Modes.defers(c) })
}

// RunDeferredOf runs one constraint's deferred events ahead of their time.
func (q *Queue) RunDeferredOf(constraint catalog.OID) error {
	return q.runDeferred(func(c *catalog.Constraint) bool { return c.OID == constraint })
}

func (q *Queue) runDeferred(due func(*catalog.Constraint) bool) error {
	if q.deferred == nil {
		return nil
	}
	if q.runningDeferred {
		return pgerr.Unsupported("running deferred constraints from a deferred trigger")
	}
	q.runningDeferred = true
	defer func() { q.runningDeferred = false }()
	// A trigger may defer more events.
	for end := int64(0); end < q.deferred.Len(); {
		end = q.deferred.Len()
		if err := q.runDeferredBelow(end, due); err != nil {
			return err
		}
	}
	return nil
}

func (q *Queue) runDeferredBelow(end int64, due func(*catalog.Constraint) bool) error {
	next := progress{start: end, below: map[catalog.OID]int64{}}
	maps.Copy(next.below, q.done.below)
	clear(q.found)
	err := q.eachPending(end, func(number int64, c *check, key []byte) error {
		if !due(c.constraint) {
			next.start = min(next.start, number)
			return nil
		}
		next.below[c.Constraint] = end
		return q.run(c, key)
	})
	if err == nil {
		q.done = next
	}
	return err
}

// eachPending visits the deferred events below a number that have neither run nor been rolled back.
func (q *Queue) eachPending(end int64, visit func(number int64, c *check, key []byte) error) error {
	undone := slices.Clone(q.undone)
	for i := q.done.start; i < end; i++ {
		for len(undone) > 0 && i >= undone[0].to {
			undone = undone[1:]
		}
		if len(undone) > 0 && i >= undone[0].from {
			continue
		}
		record, err := q.deferred.Get(i)
		if err != nil {
			return err
		}
		event, key := decode(record)
		if c := q.resolve(event, false); c != nil && i >= q.done.below[event.Constraint] {
			if err := visit(i, c, key); err != nil {
				return err
			}
		}
	}
	return nil
}

// EndTransaction forgets everything.
func (q *Queue) EndTransaction() {
	q.deferred.Close()
	q.deferred = nil
	q.Modes = nil
	q.undone = nil
	clear(q.deferredTriggers)
	q.done = progress{}
}

// resolve returns an event's check, or nil if its constraint has been dropped.
func (q *Queue) resolve(e table.Event, building bool) *check {
	cat := q.conn.Catalog()
	child := cat.Relation(e.Table)
	if child == nil {
		return nil
	}
	if t := child.Trigger(e.Constraint); t != nil {
		return &check{Event: e, conn: q.conn, constraint: &t.Constraint, child: side{cat, child, nil}}
	}
	for i := range child.Indexes {
		if ix := &child.Indexes[i]; ix.Constraint != nil && ix.Constraint.OID == e.Constraint {
			return &check{
				Event: e, conn: q.conn, constraint: ix.Constraint, index: ix, child: side{cat, child, ix.KeyColumns()}, building: building,
			}
		}
	}
	for i := range child.ForeignKeys {
		if fk := &child.ForeignKeys[i]; fk.OID == e.Constraint {
			c := newForeignKeyCheck(q.conn, child, fk)
			c.Event = e
			c.probes = &q.probes
			return c
		}
	}
	return nil
}
