package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn"
	"github.com/txdb/txdb/txn/image"
)

// Restored describes a new data directory.
type Restored struct {
	Header   // with the directory's number of shards
	Prepared []string
}

// Restore makes a data directory from a backup, with as many shards as the backup's
// server had if shards is 0. After an error the path is as it was before. progress
// is told how many bytes have been read.
func Restore(ctx context.Context, source io.Reader, path string, shards int, progress func(bytes int64)) (Restored, error) {
	var restored Restored
	r, err := newReader(source, func(offset int64) error {
		progress(offset)
		return ctx.Err()
	})
	if err != nil {
		return restored, err
	}
	restored.Header = r.Header
	restored.Shards = cmp.Or(shards, r.Shards)
	err = storage.Create(path, func(staging string) error {
		builder, err := image.NewBuilder(staging, restored.Shards, slog.Default())
		if err != nil {
			return err
		}
		err = load(r, builder)
		restored.Prepared = builder.Prepared
		return errors.Join(err, builder.Close(r.Snapshot))
	})
	return restored, err
}

func load(r *reader, builder *image.Builder) error {
	for {
		e, err := r.next()
		switch {
		case err == io.EOF:
			return nil
		case err != nil:
			return err
		case e.kind == versionEntry:
			err = builder.AddVersion(mvcc.Stored{Key: e.name, Stamp: txn.Timestamp(e.number), Value: e.value})
		case e.kind == recordEntry:
			err = builder.AddRecord(storage.Record{Kind: storage.Kind(e.number), Name: string(e.name), Value: e.value})
		default:
			err = fmt.Errorf("%w: it has an entry of kind %q", errMalformed, e.kind)
		}
		if err != nil {
			return err
		}
	}
}
