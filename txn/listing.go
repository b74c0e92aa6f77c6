package txn

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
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
	shard.ForKeyShare: "ForKeyShareLock", shard.ForShare: "ForShareLock", shard.ForNoKeyUpdate: "ForNoKeyUpdateLock",
	shard.ForUpdate: "ForUpdateLock", shard.Write: "WriteLock", shard.Read: "ReadLock", shard.ReadToWrite: "ReadToWriteLock",
}

func (db *DB) describeLock(policy *lockmgr.Policy, key string, mode lockmgr.Mode) (l LockInfo) {
	exclusiveIf := func(exclusive bool) string {
		if exclusive {
			return Exclusive.String()
		}
		return Share.String()
	}
	switch policy {
	case locks.TablePolicy:
		l = LockInfo{Kind: TableLock, TableID: locks.TableOfKey(key), Mode: TableMode(mode).String()}
		l.Table = fmt.Sprint(l.TableID)
		if db.cfg.DescribeTable != nil {
			l.Table = cmp.Or(db.cfg.DescribeTable(l.TableID), l.Table)
		}
	case locks.AdvisoryPolicy:
		l = LockInfo{Kind: AdvisoryLock, Advisory: decodeAdvisoryKey(key), Mode: exclusiveIf(mode == locks.SessionExclusive || mode == locks.TxnExclusive)}
	case locks.TxnPolicy:
		l = LockInfo{Kind: TransactionLock, Txn: locks.TxnOfKey(key), Mode: exclusiveIf(mode == locks.TxnRunning)}
	default:
		l = LockInfo{Kind: RowLock, Key: []byte(key), Mode: rowModeNames[mode]}
		l.Table, l.KeyText = db.describeKey(key)
	}
	return l
}

func (db *DB) describeRange(start, end, mode string, pid int32) LockInfo {
	l := LockInfo{Kind: RowLock, PID: pid, Mode: mode, Granted: true, Key: []byte(start)}
	if end != "" {
		l.Kind, start = RangeLock, keyspace.RelationOf(start)
	}
	l.Table, l.KeyText = db.describeKey(start)
	return l
}

// Locks lists all locks and SSI read marks in memory.
func (db *DB) Locks() []LockInfo {
	var list []LockInfo
	add := func(policy *lockmgr.Policy, requests []lockmgr.Request) {
		slices.SortStableFunc(requests, func(a, b lockmgr.Request) int { return cmp.Compare(a.Key, b.Key) })
		for _, r := range requests {
			l := db.describeLock(policy, r.Key, r.Mode)
			l.PID, l.Granted = r.Owner.PID, r.Granted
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
		for _, f := range s.RangeLocks() {
			list = append(list, db.describeRange(f.Start, f.End, rowModeNames[f.Mode], pids[f.Txn]))
		}
	}
	for _, m := range db.ssi.ReadMarks() {
		list = append(list, db.describeRange(m.Start, m.End, "SIReadLock", m.PID))
	}
	return list
}

func (db *DB) allClients() []*Client {
	db.mu.Lock()
	defer db.mu.Unlock()
	return slices.SortedFunc(maps.Keys(db.clients), func(a, b *Client) int { return cmp.Compare(a.owner.PID, b.owner.PID) })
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
			list = append(list, WaitInfo{lock, e.Blocker.PID, e.Soft})
		}
	}
	return list
}

// ConflictInfo says that Reader read something without seeing Writer's write.
type ConflictInfo struct {
	Reader, Writer       uint64
	ReaderPID, WriterPID int32
	Table, KeyText       string
	Key                  []byte
}

// Conflicts lists the read/write conflicts of running serializable transactions.
func (db *DB) Conflicts() (list []ConflictInfo) {
	for _, c := range db.ssi.Conflicts() {
		table, key := db.describeKey(c.Key)
		list = append(list, ConflictInfo{c.Reader.Txn, c.Writer.Txn, c.Reader.PID, c.Writer.PID, table, key, []byte(c.Key)})
	}
	slices.SortFunc(list, func(a, b ConflictInfo) int {
		return cmp.Or(cmp.Compare(a.Reader, b.Reader), cmp.Compare(a.Writer, b.Writer))
	})
	return list
}

// TxnInfo is a running or prepared transaction.
type TxnInfo struct {
	ID       uint64
	PID      int32
	Level    Level
	ReadOnly bool
	Snapshot Timestamp // the oldest that it holds, or 0
	GID      string
	Prepared bool
}

// packOptions puts a transaction's level and its read-only flag in one word, which
// another goroutine can read atomically.
func packOptions(opts Options) uint32 {
	packed := uint32(opts.Level) << 1
	if opts.ReadOnly {
		packed |= 1
	}
	return packed
}

func unpackOptions(packed uint32) (level Level, readOnly bool) {
	return Level(packed >> 1), packed&1 != 0
}

// Transactions lists the transactions, ordered by process.
func (db *DB) Transactions() (list []TxnInfo) {
	gids := map[uint64]string{}
	for _, p := range db.Prepared() {
		gids[p.ID] = p.GID
	}
	for _, c := range db.allClients() {
		info := TxnInfo{ID: c.listedTxn.Load(), PID: c.owner.PID, Snapshot: c.pin.Oldest()}
		if info.ID == 0 {
			continue
		}
		info.Level, info.ReadOnly = unpackOptions(c.listedOptions.Load())
		info.GID, info.Prepared = gids[info.ID]
		list = append(list, info)
	}
	return list
}

// VersionInfo is a stored version. Entry.Version is 0 if it is spilled and not
// yet committed, and Entry.Value is nil if it leaves the key empty.
type VersionInfo struct {
	Entry
	Shard int
	Kind  string // insert, update, key update, move or delete
}

// Versions visits a store's versions shard by shard, each key's newest first.
func (db *DB) Versions(prefix []byte, visit func(VersionInfo) error) (err error) {
	for i, s := range db.shards {
		readErr := s.Versions.All(prefix, storage.PrefixEnd(prefix), func(key []byte, v mvcc.Version) bool {
			info := VersionInfo{Entry{Ref: Ref{v.Place(), bytes.Clone(key), v.Commit}}, i, v.Kind().String()}
			if v.Live() {
				info.Value = bytes.Clone(v.Value())
			}
			if v.Commit <= db.clock.Durable() {
				err = visit(info)
			}
			return err == nil
		})
		err = cmp.Or(err, storage.SQLError(readErr))
		if err != nil {
			return err
		}
	}
	return nil
}
