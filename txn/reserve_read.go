package txn

import "github.com/txdb/txdb/mvcc"

// IgnoringReservations returns a View of the same statement, for reads that use nothing which a reservation changes.
// Their marks and range locks conflict with no reservation. It needs no Close, and is valid as long as v is.
func (v *View) IgnoringReservations() *View {
	if v.txn.ssi == nil && v.method != rangeLocks {
		return v
	}
	ignoring := *v
	ignoring.visiting = nil
	ignoring.ignoresReservations = true
	return &ignoring
}

// MarkRefusal makes a reservation that has failed count, for SSI, as a read of its row. If that
// conflicts, the client still gets the reservation's error, and the next read, write or commit fails.
func (v *View) MarkRefusal(key []byte) {
	t := v.txn
	if !t.ssiTracks(key) {
		return
	}
	if err := v.markRead(singleKey(key), true); err != nil {
		t.db.ssi.Doom(t.ssi)
	}
}

// withReservations returns a version of a key as the View sees it, with what earlier statements have reserved there.
// The transaction's own write, whose commit is 0, has that in it already.
func (v *View) withReservations(key []byte, change mvcc.Change, commit Timestamp) mvcc.Change {
	if v.txn.reserved == nil || commit == 0 {
		return change
	}
	return v.addReserved(key, change)
}

func (v *View) addReserved(key []byte, change mvcc.Change) mvcc.Change {
	t := v.txn
	r := t.reserved.Find(key)
	if r == nil || !change.Live() {
		return change
	}
	sum, isVisible := r.SumBefore(v.statement)
	if !isVisible {
		return change
	}
	return reservedChange(r.Place, t.db.cfg.Reservable.Add(t, key, change.Value(), sum))
}

// reservedChange returns the version that reservations make of a row.
func reservedChange(place Place, value []byte) mvcc.Change {
	c := mvcc.Content{Kind: mvcc.Updated, Place: place, Live: true, Reserved: true, Value: value}
	return c.Append(make([]byte, 0, c.MaxSize()))
}

// includeReservations is withReservations for a batch of a scan.
func (v *View) includeReservations(rows []mvcc.Row) {
	if v.txn.reserved == nil {
		return
	}
	for i := range rows {
		row := &rows[i]
		row.Change = v.withReservations(row.Key, row.Change, row.Commit)
	}
}

// checkReservedRow is checkOwnRow for reservations. isDecided is false unless the View lacks one of those in the row.
func (v *View) checkReservedRow(key []byte) (_ Outcome, isDecided bool) {
	r := v.txn.findReserved(key)
	switch {
	case r == nil || r.Written() || r.Statement() < v.statement:
		return Unchanged, false
	case r.Statement() == v.statement:
		return SelfModified, true
	}
	return ModifiedLater, true
}
