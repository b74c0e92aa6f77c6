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

// recordName returns the name of a transaction's prepare records and of its decision.
func recordName(txn uint64) string { return string(binary.BigEndian.AppendUint64(nil, txn)) }

// The value of a decision is the commit timestamp. That of a prepare record is the
// coordinator's shard in one byte, and then for each write:
//
//	key length(4) change length(4) key change
const writeHeaderLen = 8

func prepareRecord(txn uint64, coordinator int, writes []*mvcc.Write) storage.Record {
	size := 1
	for _, w := range writes {
		size += writeHeaderLen + len(w.Key) + len(w.Change)
	}
	value := make([]byte, 0, size)
	value = append(value, byte(coordinator))
	for _, w := range writes {
		value = binary.BigEndian.AppendUint32(value, uint32(len(w.Key)))
		value = binary.BigEndian.AppendUint32(value, uint32(len(w.Change)))
		value = append(value, w.Key...)
		value = append(value, w.Change...)
	}
	return storage.Record{Kind: storage.PrepareRecord, Name: recordName(txn), Value: value}
}

// decodeEntry decodes a prepare record or a decision that was found on the given shard.
func decodeEntry(shard int, r storage.Record) (Entry, error) {
	e := Entry{Txn: binary.BigEndian.Uint64([]byte(r.Name)), Shard: shard}
	if r.Kind == storage.DecisionRecord {
		e.Coordinator = shard
		e.Commit = mvcc.Timestamp(binary.BigEndian.Uint64(r.Value))
		return e, nil
	}
	e.Coordinator = int(r.Value[0])
	rest := r.Value[1:]
	for len(rest) >= writeHeaderLen {
		keyEnd := writeHeaderLen + int(binary.BigEndian.Uint32(rest))
		end := keyEnd + int(binary.BigEndian.Uint32(rest[4:]))
		if end > len(rest) {
			break
		}
		e.Writes = append(e.Writes, &mvcc.Write{Key: rest[writeHeaderLen:keyEnd], Change: rest[keyEnd:end]})
		rest = rest[end:]
	}
	if len(rest) > 0 {
		return e, fmt.Errorf("the prepare record of transaction %d on shard %d is damaged", e.Txn, shard)
	}
	return e, nil
}
