package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"

	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// Verify checks the checksum of every block in a directory's tables, and passes
// on each file's name with its error, if any. Opening the stores checks their logs.
func Verify(ctx context.Context, path string, checked func(path string, damage error)) error {
	d, err := Open(Options{Path: path, FS: vfs.Default, CacheBytes: 32 << 20, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	for i := 0; i < len(d.Stores) && err == nil; i++ {
		err = d.Stores[i].verify(ctx, checked)
	}
	return errors.Join(err, d.Close())
}

func (s *Store) verify(ctx context.Context, checked func(path string, damage error)) error {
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

// IsDataDirectory reports whether a server has been started on path.
func IsDataDirectory(path string) bool {
	_, err := os.Stat(filepath.Join(path, manifestName))
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
}
