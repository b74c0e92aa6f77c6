package session

import (
	"strings"

	"github.com/txdb/txdb/internal/pgerr"
	"github.com/txdb/txdb/internal/sql/builtins"
	"github.com/txdb/txdb/internal/sql/catalog"
	"github.com/txdb/txdb/internal/sql/types"
)

const maxGIDBytes = 199

// prepareTransaction returns the tag ROLLBACK if there was nothing to prepare.
// The note kept with a prepared transaction is the name of its database.
func (s *Session) prepareTransaction(gid string) (tag string, err error) {
	if s.tx.block != explicitBlock {
		s.warnNoTransaction()
	}
	if s.tx.block == noBlock || s.tx.failed {
		s.rollback()
		return "ROLLBACK", nil
	}
	if len(gid) > maxGIDBytes {
		err = pgerr.New(pgerr.InvalidParameterValue, `transaction identifier "%s" is too long`, gid)
	} else {
		err = s.beforeCommit(true)
	}
	if err != nil {
		s.rollback()
		return "", err
	}
	err = s.tx.txn.Prepare(gid, []byte(s.conn.Database()))
	s.ended(err == nil)
	return "PREPARE TRANSACTION", err
}

func (s *Session) finishPrepared(command, gid string, commit bool) error {
	if err := s.refuseInBlock(command); err != nil {
		return err
	}
	for _, p := range s.db().Prepared() {
		if p.GID == gid && string(p.Note) != s.conn.Database() {
			return pgerr.New(pgerr.FeatureNotSupported, "prepared transaction belongs to another database").
				WithHint("Connect to the database where the transaction was prepared to finish it.")
		}
	}
	return s.db().FinishPrepared(gid, commit)
}

func resolvePrepared(s *Session, args []types.Value) (types.Value, error) {
	outcome := strings.ToLower(args[1].Str())
	if outcome != "commit" && outcome != "rollback" {
		return types.Null, pgerr.New(pgerr.InvalidParameterValue, `invalid outcome "%s"`, args[1].Str()).WithHint("Use 'commit' or 'rollback'.")
	}
	return void, s.db().ResolvePrepared(args[0].Clone().Str(), outcome == "commit")
}

func init() {
	builtins.Register(
		function("txdb_xa_resolve", params(types.Text, types.Text), types.Void, resolvePrepared),
		function("txdb_xa_forget", params(types.Text), types.Void, func(s *Session, args []types.Value) (types.Value, error) {
			return void, s.db().ForgetHeuristic(args[0].Str())
		}),
	)
	view("pg_prepared_xacts", "transaction xid, gid text, prepared timestamptz, owner name, database name", func(s *Session, add addRow) {
		for _, p := range s.db().Prepared() {
			add(uint32(p.ID), p.GID, p.At, catalog.SuperuserName, string(p.Note))
		}
	})
	fallibleView("txdb_xa_log", "kind text, shard int4, transaction int8, gid text, time timestamptz, detail text", func(s *Session, add addRow) error {
		records, err := s.db().CommitLog()
		for _, r := range records {
			add(r.Kind, r.Shard, when(r.Txn != 0, r.Txn), when(r.GID != "", r.GID), r.At, r.Detail)
		}
		return err
	})
}
