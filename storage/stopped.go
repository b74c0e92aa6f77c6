package storage

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const stoppedCacheBytes = 64 << 20

// StoppedNode is the directory of a node that is not running. Its stores can be written, but
// they are a temporary copy, and the directory itself never changes.
type StoppedNode struct {
	*NodeDir
	path string
	lock io.Closer
}

// IsNodeDirectory reports whether path is the data directory of a cluster's node.
func IsNodeDirectory(path string) bool {
	d := &Dir{opts: Options{Path: path, FS: vfs.Default}}
	m, _ := d.readManifest() // whoever opens it gets the error
	return m.Cluster != 0
}

// OpenStoppedNode refuses a directory that is in use, and keeps servers out of it until Close.
func OpenStoppedNode(path string) (*StoppedNode, error) {
	original := &Dir{opts: Options{Path: path, FS: vfs.Default}}
	m, err := original.readManifest()
	switch {
	case !IsDataDirectory(path):
		return nil, fmt.Errorf("%q is not a txdb data directory", path)
	case err != nil:
		return nil, err
	case m.Cluster == 0:
		return nil, fmt.Errorf("data directory %q belongs to one process, not to a node of a cluster", path)
	}
	lock, err := lockForReading(path)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "txdb-node-")
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	n := &StoppedNode{path: path, lock: lock}
	uncopied := copyStores(path, scratch)
	err = vfs.Copy(vfs.Default, filepath.Join(path, manifestName), filepath.Join(scratch, manifestName))
	if err == nil {
		n.NodeDir, err = OpenNode(Options{
			Path: scratch, FS: vfs.Default, CacheBytes: stoppedCacheBytes, Logger: slog.New(slog.DiscardHandler), isScratch: true,
			Fatal: func(err error) {
				slog.Error("cannot go on", "directory", path, "error", errors.Join(err, os.RemoveAll(scratch)))
				os.Exit(1)
			},
		})
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(scratch), lock.Close())
	}
	n.uncopied = uncopied
	return n, nil
}

// lockForReading conflicts with a server's lock, but needs no write access. A copy of a directory may lack the file.
func lockForReading(path string) (io.Closer, error) {
	f, err := os.Open(filepath.Join(path, lockName))
	if errors.Is(err, fs.ErrNotExist) {
		return io.NopCloser(nil), nil
	}
	if err != nil {
		return nil, err
	}
	if err := syscall.FcntlFlock(f.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_RDLCK}); err != nil {
		return nil, errors.Join(fmt.Errorf("data directory %q is in use by a server: %w", path, err), f.Close())
	}
	return f, nil
}

// copyStores copies those that there are, and returns the errors by folder. One that fails does not keep the others from being read.
func copyStores(from, to string) (failures map[string]error) {
	folders := []string{LogsFolder, MembersFolder}
	for shard := range MaxShards {
		folders = append(folders, ShardFolder(shard))
	}
	failures = map[string]error{}
	for _, folder := range folders {
		source := filepath.Join(from, folder)
		if _, err := os.Stat(source); !errors.Is(err, fs.ErrNotExist) {
			failures[folder] = copyStore(source, filepath.Join(to, folder))
		}
	}
	return failures
}

// copyStore makes symbolic links to the files of data, which Pebble never changes, and copies the rest.
func copyStore(from, to string) error {
	from, err := filepath.Abs(from)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	if err := os.Mkdir(to, 0o700); err != nil {
		return err
	}
	for _, e := range entries {
		source, target := filepath.Join(from, e.Name()), filepath.Join(to, e.Name())
		switch {
		case e.IsDir() || e.Name() == lockName:
		case filepath.Ext(e.Name()) == ".sst":
			err = os.Symlink(source, target)
		default:
			err = vfs.Copy(vfs.Default, source, target)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// EmptyStore returns a temporary store that holds nothing.
func (n *StoppedNode) EmptyStore(name string) (*Store, error) {
	return n.store("empty-"+name, storeOptions{mayCreate: true})
}

// Describe returns the first line of an error, with the directory's own path in place of the copy's.
func (n *StoppedNode) Describe(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return strings.ReplaceAll(line, n.dir.opts.Path, filepath.Clean(n.path))
}

// Close deletes the copy, and unlocks the directory.
func (n *StoppedNode) Close() error {
	return errors.Join(n.NodeDir.Close(), os.RemoveAll(n.dir.opts.Path), n.lock.Close())
}
