package storage

import (
	"bytes"
	"context"
	"errors"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/batchrepr"

	"github.com/txdb/txdb/sql/pgerr"
)

// Merge adds the changes of a batch that was encoded for Backend.Submit. That is how a
// replica applies them.
func (b Batch) Merge(changes []byte) {
	if reports := decodeGarbage(changes); reports != nil {
		b.store.reclaimer.add(reports...)
		return
	}
	var other pebble.Batch
	b.store.check(other.SetRepr(changes))
	b.store.check(b.batch.Apply(&other, nil))
}

// BatchOf returns a batch that starts with the changes of an encoded one, and takes the slice over.
func (s *Store) BatchOf(changes []byte) Batch {
	b := s.NewBatch()
	s.check(b.batch.SetRepr(changes))
	return b
}

// VisitRange is LoadRange for records that need not fit in memory. A value is valid only during the call.
func (s *Store) VisitRange(kind Kind, from, to string, visit func(Record)) error {
	it, err := s.source.Iterate(recordKey(kind, from), recordKey(kind, to))
	if err != nil {
		return err
	}
	for ok := it.First(); ok; ok = it.Next() {
		visit(decodeRecord(it.Key(), it.Value()))
	}
	return it.Close()
}

// Replay visits what an encoded batch sets, and the prefixes that it deletes.
func (s *Store) Replay(changes []byte, set func(key, value []byte), deletePrefix func(prefix []byte)) {
	reader := batchrepr.Read(changes)
	for {
		kind, key, value, ok, err := reader.Next()
		s.check(err)
		switch {
		case !ok:
			return
		case kind == pebble.InternalKeyKindSet:
			set(key, value)
		case kind == pebble.InternalKeyKindRangeDelete && Compare(key, FirstVersion) >= 0:
			if start, end := key[:len(key)-1], value[:len(value)-1]; bytes.Equal(end, PrefixEnd(start)) {
				deletePrefix(bytes.Clone(start))
			}
		}
	}
}

// IsEmpty reports whether the store holds nothing.
func (s *Store) IsEmpty() (bool, error) {
	it, err := s.source.Iterate(FirstKey, EndKey)
	if err != nil {
		return false, err
	}
	found := it.First()
	return !found, it.Close()
}

// Clear removes all that the store holds.
func (b Batch) Clear() { b.store.check(b.batch.DeleteRange(FirstKey, EndKey, nil)) }

// replacementFileBytes is about the size of a Replacement's files. A file's index and
// filter are in memory until it ends.
const replacementFileBytes = 32 << 20

// Replacement is a set of files that are to become all that a store holds. A replica
// installs a Raft snapshot through one.
//
// The files divide all keys among them, and each deletes its range. That does not delete
// the keys of the file itself.
type Replacement struct {
	loader    Loader
	fileBytes int
	start     []byte // of the current file's range
	bytes     int    // in that file
	last      []byte // the latest key, without its stamp
}

// NewReplacement starts an empty Replacement. Discard must follow.
func (s *Store) NewReplacement() *Replacement {
	r := &Replacement{loader: Loader{store: s}, fileBytes: replacementFileBytes, start: FirstKey}
	r.loader.err = r.loader.startFile()
	return r
}

// Add appends a pair. The keys must ascend.
func (r *Replacement) Add(key, value []byte) error {
	l := &r.loader
	bare := key[:keyLen(key)]
	if r.bytes >= r.fileBytes && !bytes.Equal(bare, r.last) {
		r.endFile(bytes.Clone(bare))
		if l.err == nil {
			l.err = l.startFile()
		}
	}
	if l.err == nil {
		l.err = l.writer.Set(key, value)
	}
	r.bytes += len(key) + len(value)
	r.last = append(r.last[:0], bare...)
	return l.err
}

// endFile ends the current file, and its range at the given key.
func (r *Replacement) endFile(end []byte) {
	l := &r.loader
	if l.err == nil {
		l.err = l.writer.DeleteRange(r.start, end)
	}
	l.endFile()
	r.start = end
	r.bytes = 0
}

// Seal makes the files durable.
func (r *Replacement) Seal() error {
	r.endFile(EndKey)
	return r.loader.err
}

// Install puts the sealed files in the store, at once and durably. Iterators and
// views that are open go on seeing what was there.
func (r *Replacement) Install() {
	s := r.loader.store
	defer pgerr.OnPanic(s.stopProcess)
	s.check(errors.Join(r.loader.err, s.db.Ingest(context.Background(), r.loader.paths)))
}

// Discard removes the files, unless they were installed.
func (r *Replacement) Discard() {
	r.loader.endFile()
	r.loader.removeFiles()
}
