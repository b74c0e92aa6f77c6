package txn

import (
	"slices"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn/escrow"
	"github.com/txdb/txdb/txn/feed"
	"github.com/txdb/txdb/txn/shard"
)

// A reservation adds to a row at commit, and leaves no intent until then:
//
//	View.LockRowToWrite(row, ForReservation)   shared with other reservers, and keeps writers out
//	View.Reserve                               has the addition admitted by package escrow
//	View.withReservations                      reserve_read.go: the transaction's later reads include it
//	Txn.applyReservations                      reserve_commit.go: the commit adds it to the newest version
//
// A transaction that goes on to write the row has read its reservations with it. They are
// then part of that write, and the commit adds nothing.

// MaxReservationBytes bounds the memory of one transaction's reservations, which cannot spill.
const MaxReservationBytes = 32 << 20

// ReservableRows knows the values of the rows that take reservations. It must not wait for a transaction.
type ReservableRows interface {
	// Add returns a row with delta added, as written by t.
	Add(t *Txn, key, row []byte, delta escrow.Delta) []byte
	// Difference returns what reservations have added to one version of a row to make another.
	Difference(key, older, newer []byte) escrow.Delta
	// IsLogged reports whether the changes of a row go to the change feed.
	IsLogged(key []byte) bool
	// AsUpdate returns, for the change feed, the ordinary update that reservations have made of such a row.
	AsUpdate(key, old, updated []byte) feed.Change
}

// Admission refuses a reservation unless a committed row may have anything in the range added. It must not wait for a transaction.
type Admission func(row []byte, outcomes escrow.Range) error

// reservations is what a transaction has once it reserves.
type reservations struct {
	*escrow.Holder
	memory quota.Claim
	// committing holds the rows that the commit has begun, and writes their new versions.
	committing []*escrow.Row
	writes     []mvcc.Write
}

func (t *Txn) startReserving() *reservations {
	if t.reserved == nil {
		t.reserved = &reservations{Holder: t.db.ledger.NewHolder()}
	}
	return t.reserved
}

// findReserved returns the transaction's reservations in a row, or nil.
func (t *Txn) findReserved(key []byte) *escrow.Row {
	if t.reserved == nil {
		return nil
	}
	return t.reserved.Find(key)
}

// position returns where in the transaction the View writes.
func (v *View) position() escrow.Position {
	return escrow.Position{Statement: min(v.statement, v.txn.statements), Subtxn: v.txn.state.Subtxn}
}

// Reserve adds delta, at commit, to a committed row that is locked ForReservation.
func (v *View) Reserve(row Ref, delta escrow.Delta, admit Admission) error {
	t := v.txn
	defer pgerr.OnPanic(t.db.stopProcess)
	if err := t.prepareToReserve(row); err != nil {
		return err
	}
	var newest escrow.Version
	var outcomes escrow.Range
	err := t.reserved.Reserve(escrow.Request{
		Key: row.Key, Place: row.Place, Delta: delta, At: v.position(),
		Load: func() (escrow.Version, error) { return t.readNewest(row.Place, row.Key) },
		Admit: func(version escrow.Version, r escrow.Range) error {
			newest = version
			outcomes = r
			return admit(version.Value, r)
		},
	})
	v.observe(newest.Commit)
	if err != nil {
		return err
	}
	t.reserved.Compact(t.reserved.Find(row.Key), t.hasOpenView)
	t.useRelation(row.Key).recordWrite(row.Key, &mvcc.Content{Kind: mvcc.Updated, Live: true})
	if v.method != oneSnapshotWithRangeMarks || newest.Commit <= v.snapshot {
		return nil
	}
	return v.followLaterCommits(row, newest, outcomes, admit)
}

// prepareToReserve does what any write does before it leaves its intent.
func (t *Txn) prepareToReserve(row Ref) error {
	p := t.part(row.Place)
	if err := t.db.checkWritable(p, row.Key); err != nil {
		return err
	}
	if err := t.limitReservations(); err != nil {
		return err
	}
	if t.db.cfg.Reservable.IsLogged(row.Key) {
		t.Captures() // decides it now, so that a new slot waits for this transaction
	}
	if t.db.cfg.LockingSerializable {
		// The commit waits for nobody, so those who read under range locks are kept out from now on.
		if err := t.lockRange(p, singleKey(row.Key), shard.Reserve); err != nil {
			return err
		}
	}
	if t.ssi == nil {
		return nil
	}
	return t.db.ssiError(t.db.ssi.Reserve(t.ssi, singleKey(row.Key), t.state.Subtxn, row.Version))
}

func (t *Txn) limitReservations() error {
	r := t.startReserving()
	if r.Bytes() >= MaxReservationBytes {
		return pgerr.New(pgerr.ProgramLimitExceeded, "too many reservations in one transaction").
			WithDetail("The reservations of a transaction can take %d MB, with their rows.", MaxReservationBytes>>20).
			WithHint("An UPDATE that reads the column in its WHERE is an ordinary write, and has no such limit.")
	}
	return r.memory.Cover(t.client.memory, int64(r.Bytes()))
}

// readNewest reads a row that the transaction has locked and has not written.
func (t *Txn) readNewest(place Place, key []byte) (escrow.Version, error) {
	row, err := t.part(place).Get(key, &mvcc.Reader{At: latest})
	if err != nil {
		return escrow.Version{}, storage.SQLError(err)
	}
	if !row.Change.Live() {
		return escrow.Version{}, pgerr.New(pgerr.DataCorrupted, "a row with a reservation is missing")
	}
	return escrow.Version{Value: row.Change.Value(), Commit: row.Commit}, nil
}

// hasOpenView reports whether any statement in a range of numbers may yet read.
func (t *Txn) hasOpenView(first, last uint32) bool {
	return slices.ContainsFunc(t.views, func(v *View) bool { return first <= v.statement && v.statement <= last })
}

// followLaterCommits keeps an admission serializable. A serial order may put the transaction before any
// of the reservations that were committed after its snapshot. If it would not be admitted in every such
// order, it depends on them, and SSI must know.
func (v *View) followLaterCommits(row Ref, newest escrow.Version, outcomes escrow.Range, admit Admission) error {
	t := v.txn
	var newer []byte
	err := t.part(row.Place).Versions.Since(row.Key, v.snapshot, func(version mvcc.Version) {
		if version.Commit == 0 || version.Commit > newest.Commit {
			return
		}
		if newer != nil {
			undone := t.db.cfg.Reservable.Difference(row.Key, newer, version.Value())
			outcomes = outcomes.Plus(escrow.Range{}.Including(undone))
		}
		newer = version.Value()
	})
	if err != nil {
		return storage.SQLError(err)
	}
	if admit(newest.Value, outcomes) == nil {
		return nil
	}
	return t.db.ssiError(t.db.ssi.FollowConcurrent(t.ssi))
}

// absorbReservations is called once the transaction has written a key, with any reservations of its own in the new value.
func (v *View) absorbReservations(key []byte) {
	t := v.txn
	r := t.findReserved(key)
	if r == nil || r.Written() {
		return
	}
	t.applyReserved(r)
	t.reserved.NoteWritten(r, v.position())
}

// WriteReservations turns the transaction's reservations in a relation into ordinary writes, for which it waits.
// That must precede a change of the relation's definition, since a commit knows only the committed one.
func (t *Txn) WriteReservations(prefix []byte) error {
	if t.reserved == nil {
		return nil
	}
	v, err := t.Statement()
	if err != nil {
		return err
	}
	defer v.Close()
	for _, r := range t.reserved.Pending() {
		if r.Key[:len(prefix)] != string(prefix) {
			continue
		}
		row, _, err := v.LockRowToWrite(Ref{Place: r.Place, Key: []byte(r.Key)}, ForNoKeyUpdate)
		if err == nil {
			err = v.Update(row.Ref, row.Value, false)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// undoReservations must precede the release of their row locks.
func (t *Txn) undoReservations(subtxn uint32) {
	if t.reserved != nil {
		t.reserved.RollbackTo(subtxn)
	}
}
