package storage

import (
	"cmp"

	"github.com/txdb/txdb/storage/keyspace"
)

// Frozen is a store as it was at one moment. Until it is closed, what is deleted
// afterwards stays on disk. Its iterators must be closed before it is.
type Frozen struct {
	View
	store Store
}

// Freeze returns the store as it is now.
func (s *Store) Freeze() *Frozen {
	var view View
	if s.backend != nil {
		view = s.backend.Freeze()
	} else {
		view = pebbleView{s.db.NewSnapshot()}
	}
	return &Frozen{view, Store{source: view}}
}

// Store returns the frozen data as a Store, which can only be read.
func (f *Frozen) Store() *Store { return &f.store }

// Range is Store.Range.
func (f *Frozen) Range(start, end []byte) (Iterator, error) { return f.store.Range(start, end) }

// LoadAll is Store.LoadAll.
func (f *Frozen) LoadAll(kind Kind) ([]Record, error) { return f.store.LoadAll(kind) }

// Records visits the records of all kinds. The value is valid only during the call.
func (f *Frozen) Records(visit func(Record) error) error {
	it, err := f.Range([]byte{keyspace.Records}, []byte{keyspace.Records + 1})
	if err != nil {
		return err
	}
	for ok := it.First(); ok && err == nil; ok = it.Next() {
		err = visit(decodeRecord(it.Key(), it.Value()))
	}
	return cmp.Or(it.Close(), err)
}
