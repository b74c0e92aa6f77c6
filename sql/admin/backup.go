package admin

import (
	"github.com/txdb/txdb/internal/backup"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func registerBackup(reg registrar) { reg.set("txdb_backup() bytea", backUp) }

// backUp emits the pieces of a backup file.
func backUp(c caller, _ []types.Value, emit function.Emit) error {
	if !c.user().Super {
		return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to take a backup").
			WithDetail("Only roles with the SUPERUSER attribute may, as a backup holds every database and every password's verifier.")
	}
	image, err := c.engine().Freeze()
	if err != nil {
		return err
	}
	defer func() { _ = image.Close() }() // it only unlinks Pebble's snapshots
	return backup.Write(image, c.db().Shards(), func(piece []byte) error {
		if err := c.Interrupted(); err != nil {
			return err
		}
		return emit([]types.Value{types.NewString(string(piece))})
	})
}
