package storage

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"github.com/txdb/txdb/storage/keyspace"
)

// Kind is a family of records: the unversioned bookkeeping that a store keeps
// under keys starting with keyspace.Records. The values are part of the format.
type Kind byte

// The kinds of record.
const (
	ClockRecord     Kind = 'c' // a bound on the timestamps issued
	CounterRecord   Kind = 'n' // a sequence or other counter
	DecisionRecord  Kind = 'd' // a commit decided for several shards
	DropRecord      Kind = 'r' // a table or index whose data is to be removed
	GarbageRecord   Kind = 'g' // how far old versions have been collected
	HeuristicRecord Kind = 'h' // an outcome forced by an operator
	JournalRecord   Kind = 'j' // the number of the store's latest batch in the journal
	LeaseRecord     Kind = 'l' // the latest grant of a lease
	PrepareRecord   Kind = 'p' // a participant's writes, until the decision
	RowIDRecord     Kind = 'i' // a bound on the hidden row ids issued
	SettledRecord   Kind = 'w' // a time up to which commits are durable on all their shards
	SlotRecord      Kind = 'q' // a replication slot
	SpillRecord     Kind = 's' // the commit of a transaction that spilled
	StatsRecord     Kind = 'v' // what the planner knows of a table's values
	StreamRecord    Kind = 'k' // says that the change feed has chunks of a large transaction
	VoteRecord      Kind = 'o' // says that a shard has its part of a commit in one round
	XARecord        Kind = 'x' // a transaction prepared by a client
	XIDRecord       Kind = 't' // the commit of a transaction whose id a client asked for
	XIDBoundRecord  Kind = 'u' // a bound on those ids

	ReplicaRecord Kind = 'a' // how far a replica has applied its group's log
	RaftLogRecord Kind = 'e' // part of a Raft log
	NodeRecord    Kind = 'm' // a node's identity, or the cluster's topology
)

// Record is a change to one record. A nil Value deletes it.
type Record struct {
	Kind  Kind
	Name  string
	Value []byte
}

// Deletion returns the change that deletes a record.
func Deletion(kind Kind, name string) Record { return Record{Kind: kind, Name: name} }

// recordKey returns a record's Pebble key, which is bare: it has no stamp.
func recordKey(kind Kind, name string) []byte {
	return appendRecordKey(make([]byte, 0, len(name)+recordKeyOverhead), kind, name)
}

// recordKeyOverhead is by how much a record's key is longer than its name.
const recordKeyOverhead = 3

func appendRecordKey(dst []byte, kind Kind, name string) []byte {
	dst = append(dst, keyspace.Records, byte(kind))
	dst = append(dst, name...)
	return append(dst, 0)
}

// decodeRecord is the inverse of recordKey.
func decodeRecord(key, value []byte) Record {
	return Record{Kind: Kind(key[1]), Name: string(key[2 : len(key)-1]), Value: value}
}

// Put adds changes of records to the batch.
func (b Batch) Put(records ...Record) {
	for _, r := range records {
		if r.Value == nil {
			b.store.check(b.batch.Delete(recordKey(r.Kind, r.Name), nil))
			continue
		}
		op := b.batch.SetDeferred(len(r.Name)+recordKeyOverhead, len(r.Value))
		appendRecordKey(op.Key[:0], r.Kind, r.Name)
		copy(op.Value, r.Value)
		b.store.check(op.Finish())
	}
}

// DeleteRecordSetOnce removes a record whose name is never used for another. As with
// DeleteVersion, the deletion vanishes with it.
func (b Batch) DeleteRecordSetOnce(kind Kind, name string) {
	op := b.batch.SingleDeleteDeferred(len(name) + recordKeyOverhead)
	appendRecordKey(op.Key[:0], kind, name)
	b.store.check(op.Finish())
}

// Save changes records durably.
func (s *Store) Save(records ...Record) {
	b := s.NewBatch()
	b.Put(records...)
	b.Sync()
}

// Load returns a record's value, or nil if there is none.
func (s *Store) Load(kind Kind, name string) ([]byte, error) {
	if s.db == nil { // a Backend or a frozen store can only iterate
		records, err := s.LoadRange(kind, name, name+"\x00")
		if len(records) == 0 {
			return nil, err
		}
		return records[0].Value, err
	}
	value, closer, err := s.db.Get(recordKey(kind, name))
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	value = append([]byte{}, value...) // not nil, even if it is empty
	return value, closer.Close()
}

// Records is where records can be read from: a Store or a Frozen.
type Records interface {
	LoadAll(Kind) ([]Record, error)
}

// LoadAll returns the records of one kind, ordered by name.
func (s *Store) LoadAll(kind Kind) ([]Record, error) {
	return s.loadBetween(recordKey(kind, ""), recordKey(kind+1, ""))
}

// LoadRange is LoadAll for the names in [from, to).
func (s *Store) LoadRange(kind Kind, from, to string) ([]Record, error) {
	return s.loadBetween(recordKey(kind, from), recordKey(kind, to))
}

// DeleteRecords removes the records with names in [from, to).
func (b Batch) DeleteRecords(kind Kind, from, to string) {
	b.store.check(b.batch.DeleteRange(recordKey(kind, from), recordKey(kind, to), nil))
}

func (s *Store) loadBetween(lower, upper []byte) ([]Record, error) {
	it, err := s.source.Iterate(lower, upper)
	if err != nil {
		return nil, err
	}
	var records []Record
	for ok := it.First(); ok; ok = it.Next() {
		value := append([]byte{}, it.Value()...)
		records = append(records, decodeRecord(it.Key(), value))
	}
	return records, it.Close()
}

// NumberRecord returns a record that holds a number.
func NumberRecord(kind Kind, name string, n uint64) Record {
	return Record{kind, name, binary.BigEndian.AppendUint64(nil, n)}
}

// LoadNumber returns the number in a NumberRecord, or 0 if there is none.
func (s *Store) LoadNumber(kind Kind, name string) (uint64, error) {
	value, err := s.Load(kind, name)
	if value == nil {
		return 0, err
	}
	if len(value) != 8 {
		return 0, fmt.Errorf("the record %q of kind %q is damaged: it is not a number", name, kind)
	}
	return binary.BigEndian.Uint64(value), err
}
