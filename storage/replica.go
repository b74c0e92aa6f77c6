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
			deletePrefix(bytes.Clone(key[:len(key)-1]))
		}
	}
}

// Clear removes all that the store holds.
func (b Batch) Clear() { b.store.check(b.batch.DeleteRange(FirstKey, EndKey, nil)) }

// Replacement is a file that is to become all that a store holds. A replica installs a
// Raft snapshot through one.
type Replacement struct{ loader Loader }

// NewReplacement starts an empty Replacement. Discard must follow.
func (s *Store) NewReplacement() *Replacement {
	l := Loader{store: s}
	l.err = l.startFile()
	if l.err == nil {
		l.err = l.writer.DeleteRange(FirstKey, EndKey) // this does not delete the keys of its own file
	}
	return &Replacement{l}
}

// Add appends pairs, whose keys must ascend.
func (r *Replacement) Add(pairs Pairs) error {
	l := &r.loader
	for key, value := range pairs.All() {
		if l.err == nil {
			l.err = l.writer.Set(key, value)
		}
	}
	return l.err
}

// Seal makes the file durable.
func (r *Replacement) Seal() error {
	r.loader.endFile()
	return r.loader.err
}

// Install puts a sealed file in the store, at once and durably. Iterators and
// views that are open go on seeing what was there.
func (r *Replacement) Install() {
	s := r.loader.store
	defer pgerr.OnPanic(s.stopProcess)
	s.check(errors.Join(r.loader.err, s.db.Ingest(context.Background(), r.loader.paths)))
}

// Discard removes the file, unless it was installed.
func (r *Replacement) Discard() {
	r.loader.endFile()
	r.loader.removeFiles()
}
