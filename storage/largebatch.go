package storage

// Pebble copies a value that goes through its log and a flush four times, and holds all the
// copies at once. A batch that is written as files and ingested takes two.

import (
	"context"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/batchrepr"
	"github.com/cockroachdb/pebble/v2/sstable"

	"github.com/txdb/txdb/sql/pgerr"
)

// largeValueBytes is the size of a value that is worth files of its own.
const largeValueBytes = 8 << 20

// change is one of a batch's. The value of a range's deletion is its end.
type change struct {
	kind       pebble.InternalKeyKind
	key, value []byte
}

func (c change) isLarge() bool  { return len(c.value) >= largeValueBytes }
func (c change) isRecord() bool { return Compare(c.key, FirstVersion) < 0 }

// WriteLarge is Write for a replica's batch, and takes less memory if that has a large value.
func (b Batch) WriteLarge() {
	if b.Size() < largeValueBytes || !b.ingest() {
		b.Write()
	}
}

// ingest writes the batch as files. It reports false, and has changed nothing, if that is of no use or cannot be done.
func (b Batch) ingest() bool {
	points, deleted, ok := decodeChanges(b.batch.Repr())
	if !ok || !slices.ContainsFunc(points, change.isLarge) {
		return false
	}
	slices.SortFunc(points, func(a, b change) int { return Compare(a.key, b.key) })
	if orderMatters(points, deleted) {
		return false
	}
	s := b.store
	// A block of this format is built in place, and one of the latest by a further copy.
	l := &Loader{store: s, format: sstable.TableFormatPebblev4}
	l.addChanges(points, deleted)
	if l.err != nil { // as on a nearly full disk, which keeps its room for the log
		l.removeFiles()
		return false
	}
	s.Sync() // the files are durable at once, and a crash must not keep them without the batches before
	defer pgerr.OnPanic(s.stopProcess)
	s.check(errors.Join(s.db.Ingest(context.Background(), l.paths), b.batch.Close()))
	return true
}

// decodeChanges returns a batch's changes of single keys, and the range of records that it deletes, if any.
// ok is false if it has anything else.
func decodeChanges(encoded []byte) (points []change, deleted *change, ok bool) {
	for reader := batchrepr.Read(encoded); len(reader) > 0; {
		kind, key, value, _, err := reader.Next()
		c := change{kind, key, value}
		switch {
		case err != nil:
			return nil, nil, false
		case kind == pebble.InternalKeyKindSet || kind == pebble.InternalKeyKindDelete || kind == pebble.InternalKeyKindSingleDelete:
			points = append(points, c)
		case kind == pebble.InternalKeyKindRangeDelete && deleted == nil && Compare(value, FirstVersion) < 0:
			deleted = &c
		default:
			return nil, nil, false
		}
	}
	return points, deleted, true
}

// orderMatters reports whether two changes touch one key. Ingested changes take effect all at once.
func orderMatters(sorted []change, deleted *change) bool {
	for i, c := range sorted {
		isRepeated := i > 0 && Compare(sorted[i-1].key, c.key) == 0
		if isRepeated || deleted != nil && Compare(deleted.key, c.key) <= 0 && Compare(c.key, deleted.value) < 0 {
			return true
		}
	}
	return false
}

// addChanges writes one file for the records, and one for each large version. So a later
// compaction of its neighbours need not rewrite it.
func (l *Loader) addChanges(points []change, deleted *change) {
	if deleted != nil {
		l.add(*deleted)
	}
	for i, c := range points {
		if !c.isRecord() && (i == 0 || points[i-1].isRecord() || points[i-1].isLarge() || c.isLarge()) {
			l.endFile()
		}
		l.add(c)
	}
	l.endFile()
}

func (l *Loader) add(c change) {
	if l.err == nil && l.writer == nil {
		l.err = l.startFile()
	}
	switch {
	case l.err != nil:
	case c.kind == pebble.InternalKeyKindSet:
		l.err = l.writer.Set(c.key, c.value)
	case c.kind == pebble.InternalKeyKindRangeDelete:
		l.err = l.writer.DeleteRange(c.key, c.value)
	default:
		l.err = l.writer.Delete(c.key) // which does all that a single deletion does
	}
}
