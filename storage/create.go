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

// stagingName is the subdirectory that Create builds the data in. Open does not know the
// name, so no server starts on a directory whose restore was interrupted.
const stagingName = "restoring"

// Create makes a data directory at a path that is missing or empty, whole or not
// at all. fill is given a directory inside it to build the data in.
func Create(path string, fill func(staging string) error) error {
	missing := missingDirs(path)
	err := createThroughStaging(path, fill)
	if err != nil {
		for _, dir := range missing {
			_ = os.Remove(dir) // it may never have been made
		}
	}
	return err
}

// missingDirs returns path and its parents as far as they do not exist, deepest first.
func missingDirs(path string) (missing []string) {
	for dir := filepath.Clean(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missing = append(missing, dir)
	}
	return missing
}

// RequireEmpty returns the error that Create gives for a path that holds something.
func RequireEmpty(path string) error {
	entries, err := os.ReadDir(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, e := range entries {
		if e.Name() != "lost+found" {
			return fmt.Errorf("%q is not empty: it holds %q. Name a new directory, or empty this one", path, e.Name())
		}
	}
	return err
}

func createThroughStaging(path string, fill func(staging string) error) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	if err := RequireEmpty(path); err != nil {
		return err
	}
	staging := filepath.Join(path, stagingName)
	if err := os.Mkdir(staging, 0o700); err != nil {
		return err
	}
	err := fill(staging)
	if err == nil {
		err = moveIntoPlace(staging, path)
	}
	return errors.Join(err, os.RemoveAll(staging))
}

// moveIntoPlace moves the manifest last, so that a directory with a manifest has all its
// shards. After an error it removes what it has moved.
func moveIntoPlace(staging, path string) (err error) {
	entries, err := os.ReadDir(staging)
	if err != nil {
		return err
	}
	var moved []string
	move := func(name string) error {
		moved = append(moved, filepath.Join(path, name))
		return os.Rename(filepath.Join(staging, name), filepath.Join(path, name))
	}
	defer func() {
		if err == nil {
			return
		}
		for _, target := range slices.Backward(moved) {
			_ = os.RemoveAll(target) // the first error matters more
		}
	}()
	for _, e := range entries {
		if !e.IsDir() {
			continue
		}
		if err := move(e.Name()); err != nil {
			return err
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
