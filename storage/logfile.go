package storage

import (
	"errors"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// logCategory is Pebble's name for the writer of a log.
const logCategory = "pebble-wal"

const (
	// paddingBytes is how far a log is filled ahead at once.
	paddingBytes = 256 << 10
	// smallSyncBytes is the most that a sync may cover and still pad. Bulk writes would only be made twice.
	smallSyncBytes = 16 << 10
)

var padding [paddingBytes]byte

// paddedFS keeps zeros written ahead of the end of each log. A commit then overwrites blocks that the file already
// has, and its sync need not write the file's size and extents as well. Recovery reads zeros as the end of the log.
type paddedFS struct{ vfs.FS }

func (fs paddedFS) Unwrap() vfs.FS { return fs.FS }

func (fs paddedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := fs.FS.Create(name, category)
	if err != nil || category != logCategory {
		return f, err
	}
	return &paddedLog{File: f}, nil
}

func (fs paddedFS) ReuseForWrite(oldName, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := fs.FS.ReuseForWrite(oldName, name, category)
	if err != nil || category != logCategory {
		return f, err
	}
	info, err := f.Stat()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &paddedLog{File: f, size: info.Size()}, nil
}

// paddedLog is written and synced by one goroutine at a time.
type paddedLog struct {
	vfs.File
	// synced and written are offsets in the log. size is that of the file, whose rest is padding or an older log.
	synced, written, size int64
}

func (f *paddedLog) Write(data []byte) (int, error) {
	n, err := f.File.Write(data)
	f.written += int64(n)
	return n, err
}

func (f *paddedLog) SyncData() error {
	if f.written > f.size && f.written-f.synced <= smallSyncBytes {
		// Padding only saves time, so the commit stands if there is no room for it.
		n, _ := f.WriteAt(padding[:], f.written)
		f.size = f.written + int64(n)
	}
	f.synced = f.written
	return f.File.SyncData()
}
