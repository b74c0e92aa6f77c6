package storage

import (
	"cmp"

	"github.com/cockroachdb/pebble/v2"
)

// Frozen is a store as it was at one moment. Until it is closed, what is deleted
// afterwards stays on disk.
type Frozen struct{ store Store }

// Freeze returns the store as it is now.
func (s *Store) Freeze() *Frozen { return &Frozen{Store{reader: s.db.NewSnapshot()}} }

// Range is Store.Range.
func (f *Frozen) Range(start, end []byte) (*pebble.Iterator, error) { return f.store.Range(start, end) }

// LoadAll is Store.LoadAll.
func (f *Frozen) LoadAll(kind Kind) ([]Record, error) { return f.store.LoadAll(kind) }

// Records visits the records of all kinds. The value is good only during the call.
func (f *Frozen) Records(visit func(Record) error) error {
	it, err := f.Range([]byte{0}, []byte{1})
	if err != nil {
		return err
	}
	for ok := it.First(); ok && err == nil; ok = it.Next() {
		key := it.Key()
		err = visit(Record{Kind(key[1]), string(key[2 : len(key)-1]), it.Value()})
	}
	return cmp.Or(it.Close(), err)
}

// Close must follow the closing of every iterator.
func (f *Frozen) Close() error { return f.store.reader.Close() }
