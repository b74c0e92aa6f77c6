package twopc

import (
	"encoding/binary"
	"fmt"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

// Entry is a prepare record or a decision.
type Entry struct {
	Txn         uint64
	Shard       int
	Coordinator int
	Commit      mvcc.Timestamp // of a decision; 0 in a prepare record
	Writes      []*mvcc.Write  // of a prepare record
}

// IsDecision reports whether the entry is a decision rather than a prepare record.
func (e *Entry) IsDecision() bool { return e.Commit != 0 }

// Recover settles every commit that was under way, and leaves the log empty. A
// crash during recovery is harmless.
func Recover(stores []*storage.Store) (*Coordinator, error) {
	c := &Coordinator{stores: stores}
	entries, err := c.Log()
	if err != nil || len(entries) == 0 {
		return c, err
	}
	commits := map[uint64]mvcc.Timestamp{}
	for _, e := range entries {
		if e.Commit != 0 {
			commits[e.Txn] = e.Commit
			c.decided = append(c.decided, decision{e.Txn, e.Shard})
		}
	}
	for _, e := range entries {
		if e.Commit != 0 {
			continue
		}
		part := Part{Shard: e.Shard}
		if commits[e.Txn] != 0 {
			part.Writes = e.Writes
		}
		c.applying(e.Txn, part, commits[e.Txn]).Write()
	}
	c.Forget()
	c.syncAll() // before transaction ids are used again
	return c, nil
}

// Log returns the prepare records and decisions in the stores.
func (c *Coordinator) Log() ([]Entry, error) {
	var entries []Entry
	for shard, store := range c.stores {
		for _, kind := range []storage.Kind{storage.PrepareRecord, storage.DecisionRecord} {
			records, err := store.LoadAll(kind)
			if err != nil {
				return nil, err
			}
			for _, r := range records {
				e := Entry{Txn: binary.BigEndian.Uint64([]byte(r.Name)), Shard: shard, Coordinator: shard}
				if kind == storage.DecisionRecord {
					e.Commit = mvcc.Timestamp(binary.BigEndian.Uint64(r.Value))
				} else if !e.decodePrepare(r.Value) {
					return nil, fmt.Errorf("the prepare record of transaction %d on shard %d is damaged", e.Txn, shard)
				}
				entries = append(entries, e)
			}
		}
	}
	return entries, nil
}

func recordName(txn uint64) string { return string(binary.BigEndian.AppendUint64(nil, txn)) }

func prepareRecord(txn uint64, value []byte) storage.Record {
	return storage.Record{Kind: storage.PrepareRecord, Name: recordName(txn), Value: value}
}

// A prepare record is the coordinator's shard in one byte, and then for each
// write: key length(4) change length(4) key change.
func encodePrepare(coordinator int, writes []*mvcc.Write) []byte {
	size := 1
	for _, w := range writes {
		size += 8 + len(w.Key) + len(w.Change)
	}
	value := append(make([]byte, 0, size), byte(coordinator))
	for _, w := range writes {
		value = binary.BigEndian.AppendUint32(value, uint32(len(w.Key)))
		value = binary.BigEndian.AppendUint32(value, uint32(len(w.Change)))
		value = append(append(value, w.Key...), w.Change...)
	}
	return value
}

func (e *Entry) decodePrepare(value []byte) bool {
	e.Coordinator, value = int(value[0]), value[1:]
	for len(value) >= 8 {
		keyEnd := 8 + int(binary.BigEndian.Uint32(value))
		end := keyEnd + int(binary.BigEndian.Uint32(value[4:]))
		if end > len(value) {
			return false
		}
		e.Writes = append(e.Writes, &mvcc.Write{Key: value[8:keyEnd], Change: value[keyEnd:end]})
		value = value[end:]
	}
	return len(value) == 0
}
