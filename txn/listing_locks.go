package txn

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/lockmgr/interval"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn/locks"
	"github.com/txdb/txdb/txn/shard"
)

// LockKind is what a lock is on, under its name in pg_locks.
type LockKind string

// The kinds of lock.
const (
	TableLock       LockKind = "relation"
	RowLock         LockKind = "tuple"
	RangeLock       LockKind = "range"
	AdvisoryLock    LockKind = "advisory"
	TransactionLock LockKind = "transactionid"
)

// LockInfo is a lock that is held or awaited, or an SSI read mark.
type LockInfo struct {
	Kind    LockKind
	PID     int32 // 0 for a prepared transaction
	Mode    string
	Granted bool

	TableID  uint32      // of a TableLock
	Table    string      // of a TableLock, RowLock or RangeLock
	Key      []byte      // of a RowLock, or the start of a RangeLock
	KeyText  string      // of a RowLock
	Advisory AdvisoryKey // of an AdvisoryLock
	Txn      uint64      // that a TransactionLock is on
}

// Object describes what is locked.
func (l LockInfo) Object() string {
	switch l.Kind {
	case TableLock:
		return `relation "` + l.Table + `"`
	case AdvisoryLock:
		if l.Advisory.Pair {
			return fmt.Sprintf("advisory lock (%d, %d)", int32(l.Advisory.Key>>32), int32(l.Advisory.Key))
		}
		return fmt.Sprintf("advisory lock %d", l.Advisory.Key)
	case TransactionLock:
		return fmt.Sprintf("transaction %d", l.Txn)
	}
	return keyPhrase(l.Table, l.KeyText)
}

var rowModeNames = [...]string{
	shard.ForKeyShare:    "ForKeyShareLock",
	shard.ForShare:       "ForShareLock",
	shard.ForNoKeyUpdate: "ForNoKeyUpdateLock",
	shard.ForUpdate:      "ForUpdateLock",
	shard.Write:          "WriteLock",
	shard.Read:           "ReadLock",
	shard.ReadToWrite:    "ReadToWriteLock",
	shard.Reserve:        "ReserveLock",
	shard.ReadAround:     "ReadAroundLock",
}

// describeLock fills in all but PID and Granted. The policy tells the kind of lock.
func (db *DB) describeLock(policy *lockmgr.Policy, key string, mode lockmgr.Mode) LockInfo {
	switch policy {
	case locks.TablePolicy:
		id := locks.TableOfKey(key)
		return LockInfo{Kind: TableLock, TableID: id, Table: db.describeTable(id), Mode: TableMode(mode).String()}
	case locks.AdvisoryPolicy:
		exclusive := mode == locks.SessionExclusive || mode == locks.TxnExclusive
		return LockInfo{Kind: AdvisoryLock, Advisory: decodeAdvisoryKey(key), Mode: exclusiveOrShare(exclusive)}
	case locks.TxnPolicy:
		return LockInfo{Kind: TransactionLock, Txn: locks.TxnOfKey(key), Mode: exclusiveOrShare(mode == locks.TxnRunning)}
	}
	table, keyText := db.describeKey(key)
	return LockInfo{Kind: RowLock, Key: []byte(key), Table: table, KeyText: keyText, Mode: rowModeNames[mode]}
}

func exclusiveOrShare(exclusive bool) string {
	if exclusive {
		return Exclusive.String()
	}
	return Share.String()
}

// describeTable returns a table's name, or its id if the name is not known.
func (db *DB) describeTable(id uint32) string {
	var name string
	if db.cfg.DescribeTable != nil {
		name = db.cfg.DescribeTable(id)
	}
	return cmp.Or(name, fmt.Sprint(id))
}

// describeRange describes a range lock or a read mark. One on a single key is shown as a row lock.
func (db *DB) describeRange(r interval.Range, mode string, pid int32) LockInfo {
	l := LockInfo{Kind: RowLock, PID: pid, Mode: mode, Granted: true, Key: []byte(r.Start)}
	described := r.Start
	if !r.IsSingleKey() {
		l.Kind = RangeLock
		described = keyspace.RelationOf(r.Start)
	}
	l.Table, l.KeyText = db.describeKey(described)
	return l
}

// Locks lists all locks and SSI read marks in memory.
func (db *DB) Locks() []LockInfo {
	var list []LockInfo
	add := func(policy *lockmgr.Policy, requests []lockmgr.Request) {
		slices.SortStableFunc(requests, func(a, b lockmgr.Request) int { return cmp.Compare(a.Key, b.Key) })
		for _, r := range requests {
			l := db.describeLock(policy, r.Key, r.Mode)
			l.PID = r.Owner.PID
			l.Granted = r.Granted
			list = append(list, l)
		}
	}
	for _, policy := range []*lockmgr.Policy{locks.TablePolicy, locks.AdvisoryPolicy, locks.TxnPolicy} {
		add(policy, db.locks.Requests(policy))
	}
	pids := map[uint64]int32{}
	for _, t := range db.Transactions() {
		pids[t.ID] = t.PID
	}
	for _, s := range db.shards {
		add(shard.Policy, s.Locks.Requests())
		for _, l := range s.RangeLocks() {
			list = append(list, db.describeRange(l.Range, rowModeNames[l.Mode], pids[l.Txn]))
		}
	}
	for _, m := range db.ssi.ReadMarks() {
		list = append(list, db.describeRange(m.Range, "SIReadLock", m.PID))
	}
	return list
}

// BlockedBy returns the processes that pid waits for, whether for a lock or for
// a safe snapshot. A prepared transaction appears as 0.
func (db *DB) BlockedBy(pid int32) []int32 {
	var pids []int32
	for _, c := range db.allClients() {
		if c.owner.PID != pid {
			continue
		}
		for _, e := range db.locks.Graph.Edges(c.owner) {
			pids = append(pids, e.Blocker.PID)
		}
		if tx := c.deferrable.Load(); tx != nil {
			writers, _ := db.ssi.Safety(tx)
			for _, writer := range writers {
				pids = append(pids, writer.PID)
			}
		}
	}
	slices.Sort(pids)
	return slices.Compact(pids)
}

// WaitInfo is an edge of the waits-for graph.
type WaitInfo struct {
	Lock    LockInfo // what Lock.PID waits for
	Blocker int32
	Queued  bool // the blocker is merely ahead in the queue
}

// Waits lists the waits-for graph.
func (db *DB) Waits() (list []WaitInfo) {
	for _, c := range db.allClients() {
		for _, e := range db.locks.Graph.Edges(c.owner) {
			lock := db.describeLock(e.Policy, e.Key, e.Mode)
			lock.PID = c.owner.PID
			list = append(list, WaitInfo{Lock: lock, Blocker: e.Blocker.PID, Queued: e.Soft})
		}
	}
	return list
}
