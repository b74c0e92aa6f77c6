package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/txdb/txdb/internal/cluster/salvage"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn/image"
)

// Rescued describes a data directory that was made from what is left of a cluster.
type Rescued struct {
	salvage.Report
	Prepared []string
	// Damage has a sentence for each file or replica of the survivors that cannot be read.
	Damage []string
}

// Rescue makes a data directory from the directories of stopped nodes, which it does not change.
// latest is as for salvage.Combine. After an error the path is as it was before, and only
// Damage is set. progress is told how many bytes have been written.
func Rescue(ctx context.Context, survivors []string, path string, latest bool, progress func(bytes int64)) (rescued Rescued, err error) {
	if err := checkRescuePath(survivors, path); err != nil {
		return rescued, err
	}
	var nodes []*salvage.Node
	defer func() {
		for _, n := range nodes {
			_ = n.Close() // it only deletes a temporary copy, and cannot undo the result
		}
	}()
	for _, survivor := range survivors {
		n, err := salvage.OpenNode(ctx, survivor)
		if err != nil {
			return rescued, err
		}
		nodes = append(nodes, n)
		rescued.Damage = append(rescued.Damage, n.Damage...)
	}
	db, err := salvage.Combine(ctx, nodes, latest)
	if err != nil {
		return rescued, err
	}
	if db.Shards[0].From == "" {
		return rescued, errors.New("no directory has a readable replica of shard 0, without whose catalog no row can be read")
	}
	restored, err := copyDatabase(ctx, db, path, progress)
	if err != nil {
		return rescued, err
	}
	rescued.Report = db.Report
	rescued.Prepared = restored.Prepared
	return rescued, nil
}

// checkRescuePath refuses a path that holds something, or that lies in a survivor.
func checkRescuePath(survivors []string, path string) error {
	for _, survivor := range survivors {
		inside, err := filepath.Rel(resolve(survivor), resolve(path))
		if err == nil && filepath.IsLocal(inside) {
			return fmt.Errorf("%q is in %q, which must stay as it is. Name a directory elsewhere", path, survivor)
		}
	}
	return storage.RequireEmpty(path)
}

// resolve returns an absolute path without symbolic links, as far as the path exists.
func resolve(path string) string {
	path, _ = filepath.Abs(path) // without a working directory, opening it fails too
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

// copyDatabase restores a backup while it is being written.
func copyDatabase(ctx context.Context, db *salvage.Database, path string, progress func(bytes int64)) (Restored, error) {
	var stores []*storage.Frozen
	for _, store := range db.Dir.Stores {
		stores = append(stores, store.Freeze())
	}
	im, err := image.New(db.At, stores)
	if err != nil {
		return Restored{}, err
	}
	source, sink := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		err := Write(im, len(stores), func(piece []byte) error {
			_, err := sink.Write(piece)
			return err
		})
		sink.CloseWithError(errors.Join(err, im.Close()))
	}()
	restored, err := Restore(ctx, source, path, 0, progress)
	source.CloseWithError(err)
	<-written
	return restored, err
}
