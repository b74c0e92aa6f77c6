package twopc

import (
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

// Entry is a vote, a prepare record or a decision.
type Entry struct {
	Kind        storage.Kind
	Txn         uint64
	Shard       int
	Coordinator int
	Commit      mvcc.Timestamp // 0 in a prepare record
	Writes      []*mvcc.Write  // of a prepare record, and without their changes of a vote
	Shards      ShardSet       // of a vote: all that the commit wrote
}

const numberLen = 8

// recordName returns the name of a commit's votes, given its timestamp, or of its
// prepare records and its decision, given its transaction.
func recordName(number uint64) string { return string(binary.BigEndian.AppendUint64(nil, number)) }

// The value of a vote is the transaction(8) and the shards(8), and then for each write:
//
//	key length(uvarint) key
const voteHeaderLen = 2 * numberLen

func appendVote(dst []byte, txn uint64, shards ShardSet, writes []*mvcc.Write) []byte {
	dst = binary.BigEndian.AppendUint64(dst, txn)
	dst = binary.BigEndian.AppendUint64(dst, uint64(shards))
	for _, w := range writes {
		dst = binary.AppendUvarint(dst, uint64(len(w.Key)))
		dst = append(dst, w.Key...)
	}
	return dst
}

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

// decodeEntry decodes a record that was found on the given shard.
func decodeEntry(shard int, r storage.Record) (Entry, error) {
	e := Entry{Kind: r.Kind, Shard: shard}
	whole := false
	if len(r.Name) == numberLen {
		number := binary.BigEndian.Uint64([]byte(r.Name))
		switch r.Kind {
		case storage.VoteRecord:
			whole = e.decodeVote(mvcc.Timestamp(number), r.Value)
		case storage.PrepareRecord:
			whole = e.decodePrepare(number, r.Value)
		default:
			whole = e.decodeDecision(number, r.Value)
		}
	}
	if !whole {
		return e, fmt.Errorf("the commit record %x of kind %q on shard %d is damaged", r.Name, r.Kind, shard)
	}
	return e, nil
}

func (e *Entry) decodeVote(commit mvcc.Timestamp, value []byte) (whole bool) {
	if len(value) < voteHeaderLen {
		return false
	}
	e.Commit = commit
	e.Txn = binary.BigEndian.Uint64(value)
	e.Shards = ShardSet(binary.BigEndian.Uint64(value[numberLen:]))
	e.Coordinator = bits.TrailingZeros64(uint64(e.Shards))
	for rest := value[voteHeaderLen:]; len(rest) > 0; {
		keyLen, start := binary.Uvarint(rest)
		if start <= 0 || keyLen > uint64(len(rest)-start) {
			return false
		}
		end := start + int(keyLen)
		e.Writes = append(e.Writes, &mvcc.Write{Key: rest[start:end]})
		rest = rest[end:]
	}
	return e.Shards.Has(e.Shard)
}

func (e *Entry) decodePrepare(txn uint64, value []byte) (whole bool) {
	if len(value) == 0 {
		return false
	}
	e.Txn = txn
	e.Coordinator = int(value[0])
	rest := value[1:]
	for len(rest) >= writeHeaderLen {
		keyEnd := writeHeaderLen + int(binary.BigEndian.Uint32(rest))
		end := keyEnd + int(binary.BigEndian.Uint32(rest[4:]))
		if end > len(rest) {
			return false
		}
		e.Writes = append(e.Writes, &mvcc.Write{Key: rest[writeHeaderLen:keyEnd], Change: rest[keyEnd:end]})
		rest = rest[end:]
	}
	return len(rest) == 0
}

func (e *Entry) decodeDecision(txn uint64, value []byte) (whole bool) {
	if len(value) != numberLen {
		return false
	}
	e.Txn = txn
	e.Coordinator = e.Shard
	e.Commit = mvcc.Timestamp(binary.BigEndian.Uint64(value))
	return true
}
