// Package saga runs the compensations of work that spans several transactions.
//
// A saga is stored like a table's rows: in versioned keys, written by the caller's transaction. So savepoints, PREPARE
// TRANSACTION, recovery, replication and backups need to know nothing of it. Two rules give all of its guarantees:
//
//   - Whatever changes a saga locks its row first, as an UPDATE would. That orders the steps, and decides every race.
//   - A compensation runs in the transaction that removes it. So it takes effect once, however often it is tried.
//
// functions.go has what clients call, launcher.go finds the sagas that are due, and worker.go runs one compensation.
package saga

import (
	"encoding/binary"
	"encoding/json"
	"time"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn"
)

// A database's sagas are one relation, whose id is the database's OID. All keys of a saga are in the slot of its name.
// These bytes follow the relation's prefix. They, and the JSON of the values, are part of the data format.
const (
	rowKeys  = 's' // name → saga
	stepKeys = 'c' // name, NUL, number (4) → compensation
	dueKeys  = 'd' // role (4), time in microseconds (8), name → nothing; an index on saga.Role and saga.Due
)

// state is the column of that name in txdb_sagas. Only a running saga takes steps or can finish.
type state string

const (
	running state = "running"
	aborted state = "aborted"
	expired state = "expired"
)

// saga is a saga's row. It is deleted when the saga finishes, or has nothing left to undo.
type saga struct {
	Owner    catalog.OID `json:"owner"`
	State    state       `json:"state"`
	Began    time.Time   `json:"began"`
	Deadline time.Time   `json:"deadline"`
	// Steps counts the compensations, which are numbered from 1. Role is that of the last, or zero.
	Steps int         `json:"steps"`
	Role  catalog.OID `json:"role"`
	// Due is when the last compensation is to be tried: at the deadline, at once, or after a failure's pause.
	Due     time.Time `json:"due"`
	Failure failure   `json:"failure,omitzero"`

	name string
	// ref is the version that was read, and dueKey its entry in the index.
	ref    txn.Ref
	dueKey []byte
}

// failure tells how the attempts at a saga's last compensation have ended.
type failure struct {
	Attempts int    `json:"attempts"`
	Code     string `json:"code"`
	Message  string `json:"message"`
}

// compensation is the statement that undoes a step, with what its meaning depends on.
type compensation struct {
	Role     catalog.OID   `json:"role"`
	SQL      string        `json:"sql"`
	Types    []catalog.OID `json:"types,omitempty"`
	Values   [][]byte      `json:"values,omitempty"` // in their stored form
	Settings [][2]string   `json:"settings"`
}

// stateAt allows for a deadline that has passed and that no worker has yet acted on.
func (s *saga) stateAt(now time.Time) state {
	if s.State == running && !now.Before(s.Deadline) {
		return expired
	}
	return s.State
}

// store reads and writes one database's sagas in a transaction. Like any View, it does not see its own writes.
type store struct {
	txn      *txn.Txn
	view     *txn.View
	database catalog.OID
}

func placeOf(name string) txn.Place { return txn.SlotOf([]byte(name)) }

func (st store) prefix(kind byte) []byte {
	return append(keyspace.AppendRelationPrefix(nil, st.database), kind)
}

func (st store) rowKey(name string) []byte { return append(st.prefix(rowKeys), name...) }

func (st store) stepKey(name string, number int) []byte {
	return binary.BigEndian.AppendUint32(append(st.prefix(stepKeys), name+"\x00"...), uint32(number))
}

func (st store) duePrefix(role catalog.OID) []byte {
	return binary.BigEndian.AppendUint32(st.prefix(dueKeys), role)
}

func (st store) dueKey(s *saga) []byte {
	return append(binary.BigEndian.AppendUint64(st.duePrefix(s.Role), uint64(s.Due.UnixMicro())), s.name...)
}

// dueEntry is a key of the index.
type dueEntry struct {
	role catalog.OID
	due  time.Time
	name string
}

func decodeDueKey(key []byte) dueEntry {
	key = key[keyspace.RelationPrefixLen+1:]
	return dueEntry{binary.BigEndian.Uint32(key), time.UnixMicro(int64(binary.BigEndian.Uint64(key[4:]))), string(key[12:])}
}

func (st store) decode(row txn.Entry) (*saga, error) {
	s := &saga{name: string(row.Key[keyspace.RelationPrefixLen+1:]), ref: row.Ref}
	err := json.Unmarshal(row.Value, s)
	s.dueKey = st.dueKey(s)
	return s, err
}

// each visits the sagas in the order of their names.
func (st store) each(visit func(*saga) error) error {
	prefix := st.prefix(rowKeys)
	return st.view.Scan(txn.Span{Place: txn.Everywhere, Start: prefix, End: storage.PrefixEnd(prefix)}, func(row txn.Entry) error {
		s, err := st.decode(row)
		if err != nil {
			return err
		}
		return visit(s)
	})
}

// find reads a saga in order to lock it. It returns nil if there is none.
func (st store) find(name string) (*saga, error) {
	row, found, err := st.view.Get(placeOf(name), st.rowKey(name), true)
	if !found {
		return nil, err
	}
	return st.decode(row)
}

// lock returns the newest version of a saga that was found, or nil if it has ended or was skipped.
func (st store) lock(s *saga, wait txn.WaitPolicy) (*saga, error) {
	newer, outcome, err := st.view.LockRow(s.ref, txn.ForUpdate, wait)
	switch {
	case err != nil:
		return nil, err
	case outcome == txn.Unchanged:
		return s, nil
	case outcome == txn.Changed:
		return st.decode(newer)
	}
	return nil, nil
}

// lockIfUnchanged locks a saga that an earlier transaction has read. It returns nil if anybody has changed or locked it since.
func (st store) lockIfUnchanged(seen *saga) (*saga, error) {
	s, err := st.find(seen.name)
	if s != nil && err == nil {
		s, err = st.lock(s, txn.SkipLocked)
	}
	if s == nil || err != nil || s.ref.Version != seen.ref.Version {
		return nil, err
	}
	return s, nil
}

func (st store) insert(s *saga) (duplicate bool, err error) {
	value, err := json.Marshal(s)
	if err != nil {
		return false, err
	}
	duplicate, err = st.view.Insert(placeOf(s.name), st.rowKey(s.name), value)
	if duplicate || err != nil {
		return duplicate, err
	}
	return false, st.putDueKey(s)
}

func (st store) putDueKey(s *saga) error {
	return st.view.Put(placeOf(s.name), st.dueKey(s), []byte{1})
}

// save stores the changes to a locked saga, which ends if it is to be undone and has nothing left to undo.
func (st store) save(s *saga) error {
	if s.State != running && s.Steps == 0 {
		return st.remove(s)
	}
	value, err := json.Marshal(s)
	if err != nil {
		return err
	}
	if err := st.view.Update(s.ref, value, false); err != nil || string(s.dueKey) == string(st.dueKey(s)) {
		return err
	}
	if err := st.view.Remove(s.ref.Place, s.dueKey); err != nil {
		return err
	}
	return st.putDueKey(s)
}

// remove deletes a locked saga with its compensations.
func (st store) remove(s *saga) error {
	for number := 1; number <= s.Steps; number++ {
		if err := st.view.Remove(s.ref.Place, st.stepKey(s.name, number)); err != nil {
			return err
		}
	}
	if err := st.view.Remove(s.ref.Place, s.dueKey); err != nil {
		return err
	}
	return st.view.Delete(s.ref)
}

// last reads the last compensation of a saga that has one.
func (st store) last(s *saga) (*compensation, error) {
	row, _, err := st.view.Get(s.ref.Place, st.stepKey(s.name, s.Steps), false)
	if err != nil {
		return nil, err
	}
	c := &compensation{}
	return c, json.Unmarshal(row.Value, c)
}

// push adds a compensation to a locked saga, and saves that.
func (st store) push(s *saga, c *compensation) error {
	value, err := json.Marshal(c)
	if err != nil {
		return err
	}
	s.Steps++
	s.Role = c.Role
	if err := st.view.Put(s.ref.Place, st.stepKey(s.name, s.Steps), value); err != nil {
		return err
	}
	return st.save(s)
}

// pop removes the last compensation, if any, of a locked saga that is being undone. It makes the one before due, and saves that.
func (st store) pop(s *saga) error {
	if s.Steps > 0 {
		if err := st.view.Remove(s.ref.Place, st.stepKey(s.name, s.Steps)); err != nil {
			return err
		}
		s.Steps--
	}
	if s.Steps > 0 {
		newest := store{st.txn, st.txn.Newest(), st.database} // the lock may have come with a version past the snapshot
		defer newest.view.Close()
		earlier, err := newest.last(s)
		if err != nil {
			return err
		}
		s.Role = earlier.Role
	}
	s.Due = time.Now()
	s.Failure = failure{}
	return st.save(s)
}
