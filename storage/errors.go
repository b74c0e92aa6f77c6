package storage

import (
	"errors"
	"syscall"

	"github.com/cockroachdb/pebble/v2"

	"github.com/txdb/txdb/sql/pgerr"
)

// SQLError turns the failure of a read into the error that a client gets. It returns nil for nil.
func SQLError(err error) error {
	if err == nil {
		return nil
	}
	if sqlErr, ok := errors.AsType[*pgerr.Error](err); ok {
		return new(*sqlErr) // from a Backend; copied because the caller may add to it
	}
	switch {
	case pebble.IsCorruptionError(err):
		return pgerr.New(pgerr.DataCorrupted, "a file in the data directory is damaged").
			WithHint(`The server's log names it. Run "txdb check" on the stopped server, and restore from a backup.`)
	case errors.Is(err, syscall.ENOSPC):
		return pgerr.New(pgerr.DiskFull, "could not write to the data directory: %v", err)
	}
	return pgerr.New(pgerr.IOError, "could not access the data directory: %v", err)
}
