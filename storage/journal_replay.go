package storage

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/record"
)

// journalFiles returns the numbers of the journal's files, in order. A clean stop leaves none.
func (d *Dir) journalFiles() (files []uint64, err error) {
	names, err := d.opts.FS.List(d.opts.Path)
	for _, name := range names {
		var file uint64
		_, scanErr := fmt.Sscanf(name, "journal-%d.log", &file)
		if scanErr == nil && name == fmt.Sprintf(journalNameFormat, file) {
			files = append(files, file)
		}
	}
	slices.Sort(files)
	return files, err
}

// replayJournal gives the stores, by shard, the batches that a crash took from them, and
// removes the journal. It returns the number for the next file. A crash in it is harmless.
func (d *Dir) replayJournal(stores []*Store) (nextFile uint64, err error) {
	files, err := d.journalFiles()
	if err != nil || len(files) == 0 {
		return 1, err
	}
	if err := loadLastBatches(stores); err != nil {
		return 0, err
	}
	for _, file := range files {
		if err := d.replayFile(file, stores); err != nil {
			return 0, fmt.Errorf("cannot recover from %q: %w", d.journalPath(file), err)
		}
	}
	for _, s := range stores {
		s.syncLog() // before the journal goes
	}
	return slices.Max(files) + 1, d.removeJournal()
}

func loadLastBatches(stores []*Store) (err error) {
	for _, s := range stores {
		s.lastBatch, err = s.LoadNumber(JournalRecord, "")
		if err != nil {
			return fmt.Errorf("%s is damaged or cannot be read: %w", s.name, err)
		}
	}
	return nil
}

func (d *Dir) replayFile(file uint64, stores []*Store) (err error) {
	f, err := d.opts.FS.Open(d.journalPath(file))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	reader := newLogReader(record.NewReader, f, file)
	for {
		entry, err := readEntry(reader)
		// The reader gives other errors if a later entry shows that the bad part had been synced.
		if errors.Is(err, io.EOF) || errors.Is(err, record.ErrUnexpectedEOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := replayEntry(entry, stores); err != nil {
			return err
		}
	}
}

// newLogReader is newLogWriter's counterpart.
func newLogReader[N ~uint64](construct func(io.Reader, N) *record.Reader, r io.Reader, file uint64) *record.Reader {
	return construct(r, N(file))
}

func readEntry(reader *record.Reader) ([]byte, error) {
	entry, err := reader.Next()
	if err != nil {
		return nil, err
	}
	return io.ReadAll(entry)
}

func replayEntry(entry []byte, stores []*Store) error {
	if len(entry) < entryHeaderLen || int(entry[0]) >= len(stores) {
		return errors.New("an entry is damaged")
	}
	s := stores[entry[0]]
	number := binary.BigEndian.Uint64(entry[1:])
	changes := entry[entryHeaderLen:]
	switch {
	case number <= s.lastBatch:
		return nil
	case number > s.lastBatch+1 || len(changes) == 0:
		return fmt.Errorf("a log is damaged: batch %d of %s was synced, but is missing", s.lastBatch+1, s.name)
	}
	b := s.db.NewBatch()
	if err := b.SetRepr(changes); err != nil {
		return err
	}
	s.lastBatch = number
	return errors.Join(s.db.Apply(b, pebble.NoSync), b.Close())
}

// removeJournal needs no sync: a file that comes back holds only what the stores have.
func (d *Dir) removeJournal() error {
	files, err := d.journalFiles()
	for _, file := range files {
		err = errors.Join(err, d.opts.FS.Remove(d.journalPath(file)))
	}
	return err
}
