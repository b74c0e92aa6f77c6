package txn

import (
	"encoding/binary"
	"sync"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
)

// XID names a transaction for good, so that a client can ask later whether it
// committed. Only a transaction that is asked for one gets one.
//
// An XID is below a durable bound before anybody hears of it, so none is used twice.
// Its commit writes a record in the batch that decides it. So once it no longer
// runs here, the record alone gives the outcome, also after a crash or a failover.
type XID uint64

const (
	// firstXID follows the three that PostgreSQL reserves.
	firstXID XID = 3
	// xidBlock is how many are issued for each sync of the bound.
	xidBlock = 1 << 14
	// keptXIDs is how many of the latest have a known outcome, at least.
	keptXIDs = 1 << 22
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

type xids struct {
	mu          sync.Mutex
	next, bound XID
	running     map[XID]struct{} // prepared transactions included
}

// oldest returns the least XID whose record is kept. x.mu must be held.
func (x *xids) oldest() XID { return x.bound - min(x.bound, keptXIDs+xidBlock) }

func (id XID) recordName() string { return string(binary.BigEndian.AppendUint64(nil, uint64(id))) }

func (id XID) commitRecord(ts Timestamp) storage.Record {
	return storage.NumberRecord(storage.XIDRecord, id.recordName(), uint64(ts))
}

// isLaterCommit reports whether r is the commitRecord of a commit after the given time.
func isLaterCommit(r storage.Record, at Timestamp) bool {
	return r.Kind == storage.XIDRecord && Timestamp(binary.BigEndian.Uint64(r.Value)) > at
}

func (db *DB) recoverXIDs() error {
	bound, err := db.home.LoadNumber(storage.XIDBoundRecord, "")
	x := &db.xids
	x.bound = max(XID(bound), firstXID)
	x.next = x.bound
	x.running = map[XID]struct{}{}
	return err
}

// XID returns the transaction's XID, and gives it one if it has none.
func (t *Txn) XID() (XID, error) {
	db, x := t.db, &t.db.xids
	if err := db.needPresent(); t.xid != 0 || err != nil {
		return t.xid, err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.next == x.bound {
		x.bound += xidBlock
		b := db.home.NewBatch()
		b.Put(storage.NumberRecord(storage.XIDBoundRecord, "", uint64(x.bound)))
		if oldest := x.oldest(); oldest > 0 {
			b.DeleteRecords(storage.XIDRecord, "", oldest.recordName())
		}
		b.Sync()
	}
	t.xid = x.next
	x.next++
	x.running[t.xid] = struct{}{}
	return t.xid, nil
}

// NeedsXID reports whether PostgreSQL would have given the transaction an id by now.
func (t *Txn) NeedsXID() bool { return t.xid != 0 || t.touched || len(t.stores) > 0 }

// setRunning must not clear an XID before its commit is visible.
func (x *xids) setRunning(id XID, running bool) {
	if id == 0 {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if running {
		x.running[id] = struct{}{}
	} else {
		delete(x.running, id)
	}
}

// XIDStatus says what became of a transaction. Committed and aborted are final.
func (db *DB) XIDStatus(id XID) (XIDStatus, error) {
	if err := db.needPresent(); err != nil {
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
	record, err := db.home.Load(storage.XIDRecord, id.recordName())
	if record != nil {
		return XIDCommitted, nil
	}
	return XIDAborted, storageError(err)
}
