package txn

import (
	"time"

	"github.com/txdb/txdb/lockmgr/interval"
	"github.com/txdb/txdb/txn/lease"
	"github.com/txdb/txdb/txn/ssi"
	"github.com/txdb/txdb/txn/xarecord"
)

// save returns all that the transaction must find again after a restart.
func (t *Txn) save(info PreparedInfo) *xarecord.Transaction {
	saved := &xarecord.Transaction{
		Gid:        []byte(info.GID),
		Id:         info.ID,
		PreparedAt: info.At.UnixNano(),
		Note:       info.Note,
		Level:      uint32(t.opts.Level),
		ReadOnly:   t.opts.ReadOnly,
		Deferrable: t.opts.Deferrable,
		Locks:      t.client.locks.Save(),
		Xid:        uint64(t.xid),
		Layout:     t.db.dir.Layout(),
		Captured:   t.capture.Save(t.db.feed, uint64(t.writerID)),
	}
	if !t.opts.AsOf.IsZero() {
		saved.AsOf = t.opts.AsOf.UnixNano()
	}
	for _, p := range t.parts {
		saved.Shards = append(saved.Shards, p.Save())
	}
	saved.Reservations = t.saveReservations()
	for _, r := range t.relations {
		relation := &xarecord.Relation{Prefix: r.prefix[:], Created: r.private, Dropped: r.dropped, Replaces: r.replaces, Writes: r.writes}
		saved.Relations = append(saved.Relations, relation)
	}
	for _, check := range t.leaseChecks.List {
		saved.Leases = append(saved.Leases, &xarecord.LeaseCheck{Name: []byte(check.Name), Token: check.Token})
	}
	if t.ssi != nil && !t.ssi.Safe() {
		marks := t.db.ssi.Marks(t.ssi)
		saved.Marks = &xarecord.Marks{Reads: saveRanges(marks.Reads), Writes: saveRanges(marks.Writes)}
	}
	if spill := t.state.Spill; spill != nil {
		saved.SpillId = uint64(spill.ID)
		for _, r := range spill.Undone() {
			saved.Undone = append(saved.Undone, &xarecord.SubtxnRange{First: r.First, Last: r.Last})
		}
	}
	return saved
}

// restore is the inverse of save. It gives the transaction a client of its own.
func (db *DB) restore(saved *xarecord.Transaction) (*Txn, error) {
	if err := saved.Reshard(db.dir); err != nil { // a cluster may have added or removed a shard since
		return nil, err
	}
	opts := Options{Level: Level(saved.Level), ReadOnly: saved.ReadOnly, Deferrable: saved.Deferrable}
	if saved.AsOf != 0 {
		opts.AsOf = time.Unix(0, saved.AsOf)
	}
	t := db.NewClient(preparedPID).Begin(opts)
	t.touched = true
	t.xid = XID(saved.Xid)
	db.xids.markRunning(t.xid)
	t.writerID = XID(saved.Captured.GetEntry().GetXid())
	t.capture.Restore(db.feed, saved.Captured)
	t.client.locks.Restore(saved.Locks)
	t.client.locks.LockTxn(t.ID())
	for i, p := range t.parts {
		p.Restore(saved.Shards[i])
	}
	if err := t.restoreReservations(saved.Reservations); err != nil {
		return nil, err
	}
	for _, r := range saved.Relations {
		use := relationUse{prefix: relationPrefix(r.Prefix), private: r.Created, dropped: r.Dropped, replaces: r.Replaces, writes: r.Writes}
		t.relations = append(t.relations, use)
	}
	for _, check := range saved.Leases {
		t.leaseChecks.List = append(t.leaseChecks.List, lease.Check{Name: string(check.Name), Token: check.Token})
	}
	if saved.Marks != nil {
		tracking := ssi.Options{Identity: ssi.Identity{Txn: t.ID()}, RowsOnly: t.method == oneSnapshotWithRowMarks}
		marks := &ssi.Marks{Reads: restoreRanges(saved.Marks.Reads), Writes: restoreRanges(saved.Marks.Writes)}
		t.ssi = db.ssi.Recover(tracking, marks)
	}
	t.state.Spill = saved.ResumeSpill(db.spills, t.ID())
	return t, db.leases.Hold(&t.leaseChecks)
}

func saveRanges(ranges []ssi.MarkedRange) (saved []*xarecord.KeyRange) {
	for _, r := range ranges {
		saved = append(saved, &xarecord.KeyRange{Start: []byte(r.Start), End: []byte(r.End), Commutes: r.Commutes})
	}
	return saved
}

func restoreRanges(saved []*xarecord.KeyRange) (ranges []ssi.MarkedRange) {
	for _, r := range saved {
		ranges = append(ranges, ssi.MarkedRange{Range: interval.Range{Start: string(r.Start), End: string(r.End)}, Commutes: r.Commutes})
	}
	return ranges
}

// recoverPrepared brings back the prepared transactions and heuristic outcomes at a start.
func (db *DB) recoverPrepared() error {
	if err := xarecord.Migrate(db.shard0); err != nil {
		return err
	}
	db.prepared.byGID = map[string]*preparedEntry{}
	transactions, err := xarecord.LoadTransactions(db.shard0)
	if err != nil {
		return err
	}
	for _, saved := range transactions {
		entry := &preparedEntry{memory: preparedMemory(saved)}
		db.shares.prepared.Add(entry.memory)
		entry.txn, err = db.restore(saved)
		if err != nil {
			return err
		}
		entry.PreparedInfo = PreparedInfo{GID: string(saved.Gid), ID: entry.txn.ID(), At: time.Unix(0, saved.PreparedAt), Note: saved.Note}
		db.prepared.byGID[entry.GID] = entry
	}
	heuristics, err := xarecord.LoadHeuristics(db.shard0)
	if err != nil {
		return err
	}
	for _, saved := range heuristics {
		h := &Heuristic{GID: string(saved.Gid), Committed: saved.Committed, At: time.Unix(0, saved.At)}
		db.prepared.byGID[h.GID] = &preparedEntry{heuristic: h}
	}
	return nil
}
