package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/txdb/txdb/internal/backup"
	"github.com/txdb/txdb/internal/progress"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn"
)

// standardStream is the path that means standard input or output.
const standardStream = "-"

func backupCommand() *cobra.Command {
	var dsn, path string
	cmd := &cobra.Command{
		Use:   "backup --to FILE",
		Short: "Save one consistent state of a running server",
		Long: "Save all databases, roles, sequences, leases and prepared transactions as of one moment, while writes go on.\n" +
			"It needs a superuser.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return takeBackup(cmd.Context(), dsn, path) },
	}
	cmd.Flags().StringVar(&dsn, "dsn", "postgres://postgres@127.0.0.1:5433/postgres", "connection string of the server")
	cmd.Flags().StringVar(&path, "to", "", "`file` to write, or - for standard output")
	return cmd
}

func takeBackup(ctx context.Context, dsn, path string) (err error) {
	if path == "" {
		return errors.New("name the file to write with --to")
	}
	toTerminal := path == standardStream && progress.Width(os.Stdout) > 0
	if toTerminal {
		return errors.New("a backup is not text: redirect standard output, or name a file")
	}
	var header backup.Header
	var size int64
	status := progress.New(os.Stderr)
	showProgress := func(bytes int64) {
		size = bytes
		status.Update("Backing up: %s", formatSize(bytes))
	}
	write := func(out io.Writer) (err error) {
		header, err = backup.Take(ctx, dsn, out, showProgress)
		return err
	}
	if path == standardStream {
		err = write(os.Stdout)
	} else {
		err = backup.Replace(path, write)
	}
	status.Clear()
	if err != nil {
		return interrupted(ctx, err)
	}
	fmt.Fprintf(os.Stderr, "Saved the state of %s to %s (%s).\n", snapshotTime(header), path, formatSize(size))
	return nil
}

func restoreCommand() *cobra.Command {
	var path, dir string
	var shards int
	cmd := &cobra.Command{Use: "restore --from FILE --data DIR", Short: "Make a data directory from a backup", Args: cobra.NoArgs}
	cmd.Flags().StringVar(&path, "from", "", "backup `file`, or - for standard input")
	cmd.Flags().StringVar(&dir, "data", "", "data `directory` to make; it must be missing or empty")
	cmd.Flags().IntVar(&shards, "shards", 0, "number of shards (default as many as the backup's server had)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if path == "" || dir == "" {
			return errors.New("name the backup with --from and the new data directory with --data")
		}
		if cmd.Flags().Changed("shards") && (shards < 1 || shards > storage.MaxShards) {
			return fmt.Errorf("--shards must be from 1 to %d", storage.MaxShards)
		}
		return restoreBackup(cmd.Context(), path, dir, shards)
	}
	return cmd
}

func restoreBackup(ctx context.Context, path, dir string, shards int) (err error) {
	source := os.Stdin
	if path != standardStream {
		source, err = os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = source.Close() }() // it was only read
	}
	ofTotal := ""
	if info, err := source.Stat(); err == nil && info.Mode().IsRegular() {
		ofTotal = " of " + formatSize(info.Size())
	}
	status := progress.New(os.Stderr)
	showProgress := func(bytes int64) { status.Update("Restoring: %s%s", formatSize(bytes), ofTotal) }
	restored, err := backup.Restore(ctx, source, dir, shards, showProgress)
	status.Clear()
	if err != nil {
		return fmt.Errorf("nothing was restored from %s: %w", path, interrupted(ctx, err))
	}
	fmt.Fprintf(os.Stderr, "Restored the state of %s to %s, on %d shard(s).\n", snapshotTime(restored.Header), dir, restored.Shards)
	if n := len(restored.Prepared); n > 0 {
		fmt.Fprintf(os.Stderr, "It has %d prepared transaction(s), which keep their locks until they are ended. "+
			"See pg_prepared_xacts.\n", n)
	}
	return nil
}

// interrupted hides the errors that Ctrl-C causes.
func interrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

func snapshotTime(h backup.Header) string {
	return txn.TimeOf(h.Snapshot).UTC().Format(time.DateTime + " MST")
}

func formatSize(bytes int64) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%.1f kB", float64(bytes)/(1<<10))
	}
	return fmt.Sprintf("%.1f MB", float64(bytes)/(1<<20))
}
