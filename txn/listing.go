package txn

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

// allClients returns the clients, ordered by process.
func (db *DB) allClients() []*Client {
	db.mu.Lock()
	defer db.mu.Unlock()
	return slices.SortedFunc(maps.Keys(db.clients), func(a, b *Client) int { return cmp.Compare(a.owner.PID, b.owner.PID) })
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
		info := ConflictInfo{Reader: c.Reader.Txn, ReaderPID: c.Reader.PID, Writer: c.Writer.Txn, WriterPID: c.Writer.PID}
		info.Key = []byte(c.Key)
		info.Table, info.KeyText = db.describeKey(c.Key)
		list = append(list, info)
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

// Versions visits a relation's versions shard by shard, each key's newest first.
func (db *DB) Versions(prefix []byte, visit func(VersionInfo) error) error {
	for i, s := range db.shards {
		var visitErr error
		readErr := s.Versions.All(prefix, storage.PrefixEnd(prefix), func(key []byte, v mvcc.Version) bool {
			if v.Commit > db.clock.Durable() {
				return true // no client may see it yet
			}
			info := VersionInfo{Shard: i, Kind: v.Kind().String()}
			info.Ref = Ref{Place: v.Place(), Key: bytes.Clone(key), Version: v.Commit}
			if v.Live() {
				info.Value = bytes.Clone(v.Value())
			}
			visitErr = visit(info)
			return visitErr == nil
		})
		if err := cmp.Or(visitErr, storage.SQLError(readErr)); err != nil {
			return err
		}
	}
	return nil
}
