package storage

// The journal lets the stores of a directory share their syncs. A batch goes to its store
// without a sync, and a copy goes to the journal, which is synced in place of the store's log.
//
// Each store numbers its batches, and every batch sets a JournalRecord to its number. A
// crash leaves a prefix of a store's batches in the store, and another in the journal.
// Recovery applies what the store lacks. So a store behaves as if its own log were synced.
// The journal promises no more than that: any store may be ahead of it, so it gives batches
// of different stores neither an order nor atomicity.
//
// The journal takes turns between two files, in the format of Pebble's logs. Invariant: a
// file is reused or removed only after the stores have synced all batches that it holds.

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/record"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/txdb/txdb/sql/pgerr"
)

const (
	// The journal goes on to its next file at maxJournalBytes, or at a part of a small disk's reserve.
	maxJournalBytes   = 8 << 20
	journalOfReserve  = 32
	journalNameFormat = "journal-%06d.log"

	// An entry is shard(1) number(8) batch. One without a batch says that the store has
	// reached that number. Each file starts with such entries, so that recovery notices
	// if a store has lost batches that the journal no longer holds.
	entryHeaderLen = 9
	// maxReusedEntryBytes bounds the buffer that is kept for the next entry.
	maxReusedEntryBytes = 256 << 10
)

type journal struct {
	dir       *Dir
	fileBytes int64
	syncSlots chan struct{} // bounds the syncs that wait in a record.LogWriter, as it requires
	full      chan struct{} // asks for the next file; closed to stop
	stopped   chan struct{}

	// These belong to the goroutine that changes files.
	file     uint64 // the number of the current one
	hasSpare bool   // the one before it exists

	mu        sync.Mutex // is taken after Store.order
	writer    *record.LogWriter
	isFull    bool     // the next file has been asked for
	lastBatch []uint64 // by shard
	entry     []byte
}

// journalSync is a sync of the journal that has been asked for.
type journalSync struct {
	done sync.WaitGroup
	err  error
}

func (s *journalSync) await() error {
	s.done.Wait()
	return s.err
}

// startJournal makes the stores write through a new journal, whose first file has the given number.
func (d *Dir) startJournal(file uint64) error {
	if err := loadLastBatches(d.Stores); err != nil {
		return err
	}
	j := &journal{
		dir:       d,
		fileBytes: cmp.Or(d.opts.journalBytes, d.journalFileBytes()),
		syncSlots: make(chan struct{}, record.SyncConcurrency-1),
		full:      make(chan struct{}, 1),
		stopped:   make(chan struct{}),
		file:      file,
	}
	for _, s := range d.Stores {
		j.lastBatch = append(j.lastBatch, s.lastBatch)
	}
	f, err := j.createFile(file)
	if err != nil {
		return fmt.Errorf("cannot start the journal of data directory %q: %w", d.opts.Path, err)
	}
	j.startWriting(f)
	for shard, s := range d.Stores {
		s.journal = j
		s.shard = shard
	}
	d.journal = j
	go j.changeFiles()
	return nil
}

// journalFileBytes keeps both files well within the room that the logs have on a full disk.
func (d *Dir) journalFileBytes() int64 {
	_, reserve := d.room()
	return cmp.Or(min(int64(reserve/journalOfReserve), maxJournalBytes), maxJournalBytes)
}

func (d *Dir) journalPath(file uint64) string { return d.join(fmt.Sprintf(journalNameFormat, file)) }

// createFile reuses the spare file if there is one, so that a sync need not allocate blocks.
func (j *journal) createFile(file uint64) (f vfs.File, err error) {
	d := j.dir
	if j.hasSpare {
		f, err = d.storeFS().ReuseForWrite(d.journalPath(file-2), d.journalPath(file), logCategory)
	} else {
		f, err = d.storeFS().Create(d.journalPath(file), logCategory)
	}
	if err != nil {
		return nil, err
	}
	if err := syncDir(d.opts.FS, d.opts.Path); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return vfs.NewSyncingFile(f, vfs.SyncingFileOptions{}), nil // its Sync leaves out the metadata
}

// startWriting makes f the current file. j.mu must be held, once the journal is in use.
func (j *journal) startWriting(f vfs.File) {
	config := record.LogWriterConfig{
		QueueSemChan: j.syncSlots,
		// These offsets let recovery tell damage from a write that was cut short. The
		// writer advances them only if it has a histogram.
		WriteWALSyncOffsets: func() bool { return true },
		WALFsyncLatency:     prometheus.NewHistogram(prometheus.HistogramOpts{}),
	}
	j.writer = newLogWriter(record.NewLogWriter, f, j.file, config)
	j.isFull = false
	for shard := range j.lastBatch {
		j.appendEntry(shard, nil, nil)
	}
}

// newLogWriter calls record.NewLogWriter, whose type of file number cannot be named outside Pebble.
func newLogWriter[N ~uint64](
	construct func(io.Writer, N, record.LogWriterConfig) *record.LogWriter, w io.Writer, file uint64, config record.LogWriterConfig,
) *record.LogWriter {
	return construct(w, N(file), config)
}

// write applies a batch to its store and closes it. If sync is not nil, it starts a sync
// of this batch and of all that were written before it, to any store.
func (j *journal) write(b Batch, sync *journalSync) {
	s := b.store
	defer pgerr.OnPanic(s.stopProcess)
	if sync != nil {
		sync.done.Add(1)
		j.syncSlots <- struct{}{}
	}
	s.order.Lock()
	defer s.order.Unlock()
	var changes []byte
	if !b.batch.Empty() {
		s.lastBatch++
		var number [8]byte
		binary.BigEndian.PutUint64(number[:], s.lastBatch)
		b.Put(Record{Kind: JournalRecord, Value: number[:]})
		changes = b.batch.Repr() // first, because Apply takes it from a large batch
		// The store comes first, so that a sync of its log covers all that the journal has.
		s.check(s.db.Apply(b.batch, pebble.NoSync))
	}
	if changes != nil || sync != nil {
		j.add(s, changes, sync)
	}
	s.check(b.batch.Close())
}

// add appends the store's latest batch. s.order must be held.
func (j *journal) add(s *Store, changes []byte, sync *journalSync) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lastBatch[s.shard] = s.lastBatch
	size := j.appendEntry(s.shard, changes, sync)
	if size >= j.fileBytes && !j.isFull {
		j.isFull = true
		j.full <- struct{}{}
	}
}

// appendEntry returns the size of the file so far. j.mu must be held.
func (j *journal) appendEntry(shard int, changes []byte, sync *journalSync) (size int64) {
	entry := append(j.entry[:0], byte(shard))
	entry = binary.BigEndian.AppendUint64(entry, j.lastBatch[shard])
	entry = append(entry, changes...)
	var err error
	if sync == nil {
		size, err = j.writer.WriteRecord(entry)
	} else {
		size, err = j.writer.SyncRecord(entry, &sync.done, &sync.err)
	}
	j.check(err)
	if cap(entry) <= maxReusedEntryBytes {
		j.entry = entry
	}
	return size
}

// changeFiles goes on to the next file whenever one is full. Commits wait only for the
// last sync of the full one.
func (j *journal) changeFiles() {
	defer close(j.stopped)
	for range j.full {
		f, err := j.createFile(j.file + 1)
		j.check(err)
		j.switchTo(f)
		for _, s := range j.dir.Stores {
			s.syncLog() // before the full file is reused
		}
		j.hasSpare = true
	}
}

func (j *journal) switchTo(f vfs.File) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.check(j.writer.Close()) // syncs, so that no later entry is durable without the earlier ones
	j.file++
	j.startWriting(f)
}

// check stops the process if a write has failed.
func (j *journal) check(err error) {
	if err != nil {
		j.dir.opts.Fatal(fmt.Errorf("storage failed: journal: %w", err))
	}
}

// close must follow the last write, and precede the closing of the stores.
func (j *journal) close() error {
	close(j.full)
	<-j.stopped
	return j.writer.Close()
}
