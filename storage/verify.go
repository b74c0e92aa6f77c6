package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// Verify checks the checksum of every block in a directory's data files, and calls checked
// with each file's name and its damage, if any. Opening the stores checks their logs.
func Verify(ctx context.Context, path string, checked func(path string, damage error)) error {
	d, err := Open(Options{Path: path, FS: vfs.Default, CacheBytes: 32 << 20, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	for _, store := range d.Stores {
		err = store.Verify(ctx, checked)
		if err != nil {
			break
		}
	}
	return errors.Join(err, d.Close())
}

// Verify is the function Verify for one store that is open.
func (s *Store) Verify(ctx context.Context, checked func(path string, damage error)) error {
	levels, err := s.db.SSTables()
	if err != nil {
		return err
	}
	for _, tables := range levels {
		for _, table := range tables {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			path := s.dir.join(fmt.Sprintf("%s/%s.sst", s.name, table.BackingSSTNum))
			// A file that is gone was compacted meanwhile, which checked it.
			if err := s.verifyFile(ctx, path); !errors.Is(err, fs.ErrNotExist) {
				checked(path, err)
			}
		}
	}
	return nil
}

func (s *Store) verifyFile(ctx context.Context, path string) error {
	file, err := s.opts.FS.Open(path)
	if err != nil {
		return err
	}
	readable, err := sstable.NewSimpleReadable(file)
	if err != nil {
		return errors.Join(err, file.Close())
	}
	reader, err := sstable.NewReader(ctx, readable, s.opts.MakeReaderOptions())
	if err != nil {
		return errors.Join(err, readable.Close())
	}
	return errors.Join(reader.ValidateBlockChecksums(), reader.Close())
}
