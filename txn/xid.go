package txn

import (
	"encoding/binary"
	"sync"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
)

// XID is the id that pg_current_xact_id returns, and that rows show as xmin. It names a transaction for good, so that a
// client can ask later whether it committed. A transaction gets one when it is asked, or first writes a row.
//
// An XID is below a durable bound before anybody hears of it, so none is used twice.
// If it was asked, the transaction's commit writes a record in the batch that decides it. Once it has
// ended, that record alone gives the outcome, also after a crash or a failover.
type XID uint64

const (
	// firstXID follows the three that PostgreSQL reserves.
	firstXID XID = 3
	// xidBlock is how many are issued for each sync of the bound.
	xidBlock = 1 << 16
	// keptXIDs is how many of the latest have a known outcome, at least.
	keptXIDs = 1 << 27
)

// XIDStatus is an outcome, in PostgreSQL's words.
type XIDStatus string

// The outcomes.
const (
	XIDForgotten  XIDStatus = ""
	XIDInProgress XIDStatus = "in progress"
	XIDCommitted  XIDStatus = "committed"
	XIDAborted    XIDStatus = "aborted"
)

// xidAllocator issues XIDs, and knows which are running.
type xidAllocator struct {
	mu      sync.Mutex
	next    XID
	bound   XID              // saved on disk; next is never above it
	running map[XID]struct{} // prepared transactions included
}

// oldest returns the least XID whose commit record is kept. x.mu must be held.
func (x *xidAllocator) oldest() XID { return x.bound - min(x.bound, keptXIDs+xidBlock) }

func (id XID) recordName() string { return string(binary.BigEndian.AppendUint64(nil, uint64(id))) }

// commitRecord returns the record that says that the transaction committed at ts.
func (id XID) commitRecord(ts Timestamp) storage.Record {
	return storage.NumberRecord(storage.XIDRecord, id.recordName(), uint64(ts))
}

func (db *DB) recoverXIDs() error {
	bound, err := db.shard0.LoadNumber(storage.XIDBoundRecord, "")
	x := &db.xids
	x.bound = max(XID(bound), firstXID)
	x.next = x.bound
	x.running = map[XID]struct{}{}
	return err
}

// XID returns the transaction's XID, and gives it one if it has none.
func (t *Txn) XID() (XID, error) {
	if err := t.db.refuseOnStandby(); err != nil {
		return 0, err
	}
	if t.xid == 0 {
		t.xid = t.WriterID()
		t.db.xids.markRunning(t.xid)
	}
	return t.xid, nil
}

// WriterID is XID without the record of the outcome, which would cost a write on shard 0.
func (t *Txn) WriterID() XID {
	if t.writerID == 0 {
		t.writerID = t.db.xids.issue(t.db.shard0)
	}
	return t.writerID
}

// issue returns a new XID.
func (x *xidAllocator) issue(shard0 *storage.Store) XID {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.next == x.bound {
		x.bound += xidBlock
		b := shard0.NewBatch()
		b.Put(storage.NumberRecord(storage.XIDBoundRecord, "", uint64(x.bound)))
		if oldest := x.oldest(); oldest > 0 {
			b.DeleteRecords(storage.XIDRecord, "", oldest.recordName())
		}
		b.Sync()
	}
	id := x.next
	x.next++
	return id
}

// NeedsXID reports whether PostgreSQL would have given the transaction an id by now.
func (t *Txn) NeedsXID() bool { return t.xid != 0 || t.touched || len(t.relations) > 0 }

// markRunning is for the XID, if any, of a transaction that has been asked for it, or is being recovered as prepared.
func (x *xidAllocator) markRunning(id XID) {
	if id == 0 {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.running[id] = struct{}{}
}

// markEnded is for the XID, if any, of a transaction that has rolled back or whose commit is visible.
func (x *xidAllocator) markEnded(id XID) {
	if id == 0 {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	delete(x.running, id)
}

// XIDStatus says what became of a transaction. Committed and aborted are final.
func (db *DB) XIDStatus(id XID) (XIDStatus, error) {
	if err := db.refuseOnStandby(); err != nil {
		return XIDForgotten, err
	}
	x := &db.xids
	x.mu.Lock() // also keeps the record from being deleted
	defer x.mu.Unlock()
	_, running := x.running[id]
	switch {
	case running:
		return XIDInProgress, nil
	case id >= x.next:
		return XIDForgotten, pgerr.New(pgerr.InvalidParameterValue, "transaction ID %d is in the future", id)
	case id > 0 && id < firstXID:
		return XIDCommitted, nil
	case id == 0 || id < x.oldest():
		return XIDForgotten, nil
	}
	record, err := db.shard0.Load(storage.XIDRecord, id.recordName())
	if record != nil {
		return XIDCommitted, nil
	}
	return XIDAborted, storage.SQLError(err)
}
