package storage

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// storeFS returns the file system that the stores and the journal write through.
func (d *Dir) storeFS() vfs.FS {
	fs := orderedFS{d.opts.FS}
	if !d.OnDisk() {
		return fs
	}
	return guardedFS{paddedFS{fs}, d}
}

// orderedFS closes a gap in Pebble, which creates a new MANIFEST and then the
// marker that names it with no sync of the directory in between. A file system
// may keep only the marker through a power cut, and the store would not open.
type orderedFS struct{ vfs.FS }

func (fs orderedFS) Unwrap() vfs.FS { return fs.FS }

func (fs orderedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if strings.HasPrefix(fs.PathBase(name), "marker.manifest.") {
		if err := syncDir(fs.FS, fs.PathDir(name)); err != nil {
			return nil, err
		}
	}
	return fs.FS.Create(name, category)
}

func syncDir(fs vfs.FS, path string) error {
	dir, err := fs.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// syncNewDir syncs a directory and, since the directory may be new, its parent. A parent
// that we may not read is passed over: we cannot have made the directory there.
func syncNewDir(fs vfs.FS, path string) error {
	if err := syncDir(fs, fs.PathJoin(path, "..")); err != nil && !errors.Is(err, os.ErrPermission) {
		return err
	}
	return syncDir(fs, path)
}

// Pebble's names for the writers of a file.
const (
	flushCategory      = "pebble-memtable-flush"
	compactionCategory = "pebble-compaction"
)

// guardedFS makes background work wait after a failure, which Pebble would retry
// at once, and keeps compactions and loads from taking the last of the disk.
type guardedFS struct {
	vfs.FS
	dir *Dir
}

func (fs guardedFS) Unwrap() vfs.FS { return fs.FS }

func (fs guardedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if category == flushCategory || category == compactionCategory {
		lastFailure := time.Unix(0, fs.dir.usage.failedAt.Load())
		time.Sleep(failurePause - time.Since(lastFailure))
	}
	f, err := fs.FS.Create(name, category)
	if err == nil && (category == compactionCategory || category == loadCategory) {
		f = &guardedFile{File: f, dir: fs.dir}
	}
	return f, err
}

const (
	// failurePause is the wait between a failed flush or compaction and the next.
	failurePause = time.Second
	// spaceCheckBytes is how much a guardedFile takes between two looks at the disk.
	spaceCheckBytes = 1 << 20
)

// guardedFile refuses writes once space is Critical.
type guardedFile struct {
	vfs.File
	dir       *Dir
	unchecked int // bytes written since the last look at the disk
}

func (f *guardedFile) Write(data []byte) (int, error) {
	f.unchecked += len(data)
	if f.unchecked >= spaceCheckBytes {
		f.unchecked = 0
		if free, reserve := f.dir.room(); free < reserve/criticalOfReserve {
			return 0, syscall.ENOSPC
		}
	}
	return f.File.Write(data)
}
