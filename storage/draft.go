package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// draftName is not one of a data directory's names, so no server starts on a
// directory that holds an unfinished draft.
const draftName = "restoring"

// Create makes a data directory at a path that is missing or empty, whole or not
// at all. fill is given a directory inside it to build the data in.
func Create(path string, fill func(draft string) error) (err error) {
	var missing []string // deepest first
	for dir := filepath.Clean(path); ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
			break
		}
		missing = append(missing, dir)
	}
	defer func() {
		for i := 0; err != nil && i < len(missing); i++ {
			_ = os.Remove(missing[i]) // it may never have been made
		}
	}()
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return e.Name() != "lost+found" }); i >= 0 {
		return fmt.Errorf("%q is not empty: it holds %q. Name a new directory, or empty this one", path, entries[i].Name())
	}
	draft := filepath.Join(path, draftName)
	if err := os.Mkdir(draft, 0o700); err != nil {
		return err
	}
	err = fill(draft)
	if err == nil {
		err = publish(draft, path)
	}
	return errors.Join(err, os.RemoveAll(draft))
}

// publish moves the manifest last, as it vouches for the shards.
func publish(draft, path string) (err error) {
	entries, err := os.ReadDir(draft)
	if err != nil {
		return err
	}
	var moved []string
	move := func(name string) error {
		moved = append(moved, filepath.Join(path, name))
		return os.Rename(filepath.Join(draft, name), filepath.Join(path, name))
	}
	defer func() {
		for i := len(moved) - 1; err != nil && i >= 0; i-- {
			_ = os.RemoveAll(moved[i]) // the first error matters more
		}
	}()
	for _, e := range entries {
		if e.IsDir() {
			if err := move(e.Name()); err != nil {
				return err
			}
		}
	}
	if err := errors.Join(os.Chmod(path, 0o700), syncDir(vfs.Default, path)); err != nil {
		return err
	}
	if err := move(manifestName); err != nil {
		return err
	}
	return syncNewDir(vfs.Default, path)
}
