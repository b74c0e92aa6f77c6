package txn

import (
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/types/numeric"
	"github.com/txdb/txdb/txn/escrow"
	"github.com/txdb/txdb/txn/xarecord"
)

// checkReservations does all that could fail in applying the reservations.
func (t *Txn) checkReservations() error {
	if t.reserved == nil {
		return nil
	}
	for _, r := range t.reserved.Pending() {
		if err := t.part(r.Place).Versions.Disk().Outage(); err != nil {
			return err
		}
		err := r.Load(func() (escrow.Version, error) { return t.readNewest(r.Place, []byte(r.Key)) })
		if err != nil {
			return err
		}
	}
	return nil
}

// applyReservations adds to the commit one update of each reserved row, on top of its newest version. Other commits
// of those rows wait until endReservations, which comes before the sync, and so they share syncs with this one.
func (t *Txn) applyReservations() {
	reserved := t.reserved
	if reserved == nil {
		return
	}
	db := t.db
	t.WriterID() // which may have to sync
	if len(db.shards) > 1 {
		db.clock.AwaitDurable(t.seen) // the commit has to, and nobody waits behind it yet
	}
	rows := reserved.Pending()
	reserved.writes = make([]mvcc.Write, len(rows))
	for i, r := range rows {
		r.BeginCommit()
		reserved.committing = rows[:i+1]
		if newest := r.Newest(); !newest.InOneLog {
			t.seen = max(t.seen, newest.Commit)
		}
		reserved.writes[i] = mvcc.Write{Key: []byte(r.Key), Change: reservedChange(r.Place, t.applyReserved(r))}
		t.part(r.Place).AddToCommit(&reserved.writes[i])
	}
}

// applyReserved returns a row's newest version with the transaction's reservations added, and gives the change feed that
// update. It cannot fail, as a prepared transaction must commit. Nobody else may be committing the row.
func (t *Txn) applyReserved(r *escrow.Row) (updated []byte) {
	rows := t.db.cfg.Reservable
	key, old := []byte(r.Key), r.Newest().Value
	updated = rows.Add(t, key, old, r.Sum())
	if !rows.IsLogged(key) || !t.Captures() {
		return updated
	}
	t.capture.Add(rows.AsUpdate(key, old, updated))
	if t.capture.IsFull() && t.db.shard0.Outage() == nil {
		t.capture.Flush()
	}
	return updated
}

// settleReservations follows the writing of a commit's versions, and precedes the release of any row lock.
func (t *Txn) settleReservations(ts Timestamp) {
	reserved := t.reserved
	if reserved == nil {
		return
	}
	for i, r := range reserved.committing {
		r.Committed(escrow.Version{Value: reserved.writes[i].Change.Value(), Commit: ts, InOneLog: len(t.commit.Parts) == 1})
	}
	t.endReservations()
}

// endReservations gives back all escrow, and lets other commits of the rows go on.
func (t *Txn) endReservations() {
	reserved := t.reserved
	if reserved == nil {
		return
	}
	for _, r := range reserved.committing {
		r.EndCommit()
	}
	reserved.RollbackTo(0)
	reserved.memory.Release()
	t.reserved = nil
}

// saveReservations returns what a prepared transaction has yet to add. It has no savepoints, nor a connection to count against.
func (t *Txn) saveReservations() (saved []*xarecord.Reservation) {
	if t.reserved == nil {
		return nil
	}
	t.reserved.ForgetSavepoints()
	t.reserved.memory.Release()
	for _, r := range t.reserved.Pending() {
		row := &xarecord.Reservation{Key: []byte(r.Key), Place: int32(r.Place), RowBytes: uint64(len(r.Newest().Value))}
		for _, a := range r.Sum() {
			row.Amounts = append(row.Amounts, &xarecord.Amount{Column: uint32(a.Column), Value: a.Value.String()})
		}
		saved = append(saved, row)
	}
	return saved
}

// restoreReservations is the inverse of saveReservations.
func (t *Txn) restoreReservations(saved []*xarecord.Reservation) error {
	for _, row := range saved {
		var sum escrow.Delta
		for _, a := range row.Amounts {
			value, err := numeric.Parse(a.Value)
			if err != nil {
				return err
			}
			sum = append(sum, escrow.Amount{Column: int(a.Column), Value: value})
		}
		t.startReserving().Restore(row.Key, Place(row.Place), sum)
	}
	return nil
}
