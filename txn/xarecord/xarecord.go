// Package xarecord is the stored form of prepared transactions and heuristic outcomes.
// It is internal to txdb.
//
// Each is one record on shard 0, named by the transaction's identifier. Its value is
// the byte protobufMarker and a message of xarecord.proto. Data formats 1 and 2 used
// another encoding, which Migrate and Upgrade convert.
package xarecord

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
)

// protobufMarker starts every value. No value of an earlier format starts with it.
const protobufMarker = 0x00

// Record returns the record that prepares the transaction.
func (t *Transaction) Record() (storage.Record, error) { return encode(storage.XARecord, t.Gid, t) }

// Record returns the record of the outcome.
func (h *Heuristic) Record() (storage.Record, error) {
	return encode(storage.HeuristicRecord, h.Gid, h)
}

func encode(kind storage.Kind, gid []byte, message proto.Message) (storage.Record, error) {
	value, err := proto.MarshalOptions{}.MarshalAppend([]byte{protobufMarker}, message)
	return storage.Record{Kind: kind, Name: string(gid), Value: value}, err
}

func isCurrent(r storage.Record) bool { return len(r.Value) > 0 && r.Value[0] == protobufMarker }

func decode(r storage.Record, message proto.Message) error {
	if !isCurrent(r) {
		return errDamaged(r, errors.New("its encoding is unknown"))
	}
	if err := proto.Unmarshal(r.Value[1:], message); err != nil {
		return errDamaged(r, err)
	}
	return nil
}

func errDamaged(r storage.Record, cause error) error {
	return fmt.Errorf("the record of prepared transaction %q is damaged: %w", r.Name, cause)
}

// DecodeTransaction decodes a record of kind storage.XARecord.
func DecodeTransaction(r storage.Record) (*Transaction, error) {
	t := &Transaction{}
	if err := decode(r, t); err != nil {
		return nil, err
	}
	for _, relation := range t.Relations {
		if len(relation.Prefix) != keyspace.RelationPrefixLen {
			return nil, errDamaged(r, fmt.Errorf("%x is not the prefix of a relation", relation.Prefix))
		}
	}
	return t, nil
}

func decodeHeuristic(r storage.Record) (*Heuristic, error) {
	h := &Heuristic{}
	return h, decode(r, h)
}

// LoadTransactions returns the prepared transactions, ordered by identifier.
func LoadTransactions(shard0 storage.Records) ([]*Transaction, error) {
	return loadAll(shard0, storage.XARecord, DecodeTransaction)
}

// LoadHeuristics returns the heuristic outcomes, ordered by identifier.
func LoadHeuristics(shard0 storage.Records) ([]*Heuristic, error) {
	return loadAll(shard0, storage.HeuristicRecord, decodeHeuristic)
}

func loadAll[T any](shard0 storage.Records, kind storage.Kind, decode func(storage.Record) (T, error)) ([]T, error) {
	records, err := shard0.LoadAll(kind)
	if err != nil {
		return nil, err
	}
	messages := make([]T, len(records))
	for i, r := range records {
		messages[i], err = decode(r)
		if err != nil {
			return nil, err
		}
	}
	return messages, nil
}

// ResumeSpill registers the transaction's spill as running, under its new number txn.
// It returns nil if the transaction has not spilled.
func (t *Transaction) ResumeSpill(spills *mvcc.Spills, txn uint64) *mvcc.Spill {
	if t.SpillId == 0 {
		return nil
	}
	spill := spills.Start(mvcc.Timestamp(t.SpillId), txn)
	for _, r := range t.Undone {
		spill.Undo(mvcc.SubtxnRange{First: r.First, Last: r.Last})
	}
	return spill
}
