package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"

	"github.com/txdb/txdb/sql/pgerr"
)

// Loader adds sorted versions to a store as whole files, bypassing its log.
// A replicated store takes them as a series of batches. The first error sticks
// and is returned by Finish.
type Loader struct {
	store  *Store
	format sstable.TableFormat // the store's own, unless set
	writer *sstable.Writer
	paths  []string
	key    []byte
	err    error
	// For a Backend: the batch being filled, and the one being written.
	filling, writing Batch
}

// loadBatchBytes is the size of the batches that a Backend is loaded with.
const loadBatchBytes = 512 << 10

// loadCategory marks the files of a Loader.
const loadCategory = "txdb-load"

// NewLoader returns a Loader, on which Finish must be called.
func (s *Store) NewLoader() *Loader { return &Loader{store: s, err: s.Outage()} }

// Add appends a version. Keys must ascend, and the stamps of one key descend.
func (l *Loader) Add(key []byte, stamp uint64, value []byte) {
	if l.store.backend != nil {
		l.addToBatch(key, stamp, value)
		return
	}
	if l.err == nil && l.writer == nil {
		l.err = l.startFile()
	}
	if l.err == nil {
		l.key = AppendVersioned(l.key[:0], key, stamp)
		l.err = l.writer.Set(l.key, value)
	}
}

func (l *Loader) addToBatch(key []byte, stamp uint64, value []byte) {
	if l.err != nil {
		return
	}
	if l.filling.batch == nil {
		l.filling = l.store.NewBatch()
	}
	l.filling.SetVersion(key, stamp, value)
	if l.filling.Size() >= loadBatchBytes {
		l.nextBatch()
	}
}

// nextBatch starts to write the batch that was being filled, once the one before is written.
func (l *Loader) nextBatch() {
	l.writing.AwaitReadable()
	l.writing = l.filling
	l.filling = Batch{}
	if l.writing.batch != nil {
		l.writing.StartSync()
	}
}

func (l *Loader) startFile() error {
	s := l.store
	number := s.loadedFiles.Add(1)
	path := s.opts.FS.PathJoin(s.dir.TempPath(), fmt.Sprintf("load-%s-%d.sst", s.name, number))
	f, err := s.opts.FS.Create(path, loadCategory)
	if err != nil {
		return err
	}
	l.paths = append(l.paths, path)
	format := cmp.Or(l.format, s.db.TableFormat())
	l.writer = sstable.NewWriter(objstorageprovider.NewFileWritable(f), s.opts.MakeWriterOptions(0, format))
	return nil
}

// Once a Loader has made maxSmallFiles files, it ends no file that is below smallFileBytes.
const (
	maxSmallFiles  = 16
	smallFileBytes = 1 << 20
)

// EndTable follows the last version of a table or index. It starts a new file, unless there
// are many small ones already. A file that overlaps no other data needs no compaction.
func (l *Loader) EndTable() {
	if l.writer != nil && (len(l.paths) < maxSmallFiles || l.writer.Raw().EstimatedSize() >= smallFileBytes) {
		l.endFile()
	}
}

// endFile ends the current file.
func (l *Loader) endFile() {
	if l.writer != nil {
		l.err = errors.Join(l.err, l.writer.Close())
		l.writer = nil
	}
}

// Finish makes the versions readable and durable.
func (l *Loader) Finish() error {
	if l.store.backend != nil {
		l.nextBatch()
		l.writing.AwaitReadable()
		return l.err
	}
	defer pgerr.OnPanic(l.store.stopProcess)
	l.endFile()
	if l.err == nil && len(l.paths) > 0 {
		l.err = l.store.db.Ingest(context.Background(), l.paths)
	}
	if l.err != nil {
		l.removeFiles()
	}
	return l.err
}

func (l *Loader) removeFiles() {
	for _, path := range l.paths {
		_ = l.store.opts.FS.Remove(path) // the next start removes what is left
	}
}
