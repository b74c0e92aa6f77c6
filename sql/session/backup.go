package session

import (
	"github.com/txdb/txdb/internal/backup"
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func init() {
	builtins.Register(&builtins.Func{Name: "txdb_backup", Result: types.Bytea, Volatility: builtins.Volatile,
		Rows: func(c *builtins.Call, _ []types.Value, emit func([]types.Value) error) error {
			return c.Env.(*Session).backUp(emit)
		}})
}

// backUp emits the pieces of a backup file.
func (s *Session) backUp(emit func([]types.Value) error) error {
	if !s.user().Super {
		return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to take a backup").
			WithDetail("Only roles with the SUPERUSER attribute may, as a backup holds every database and every password's verifier.")
	}
	image, err := s.manager.engine.Freeze()
	if err != nil {
		return err
	}
	defer func() { _ = image.Close() }() // it only unlinks Pebble's snapshots
	return backup.Write(image, s.db().Shards(), func(piece []byte) error {
		if err := s.Interrupted(); err != nil {
			return err
		}
		return emit([]types.Value{types.NewString(string(piece))})
	})
}
