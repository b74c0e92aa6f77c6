package session

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

const maxGIDBytes = 199

// readNote reads what is kept with a prepared transaction: the name of its
// database, then a NUL and its owner's OID. Without those, the owner is the superuser.
func readNote(note []byte) (database string, owner catalog.OID) {
	database, digits, _ := strings.Cut(string(note), "\x00")
	if oid, err := strconv.ParseUint(digits, 10, 32); err == nil {
		return database, catalog.OID(oid)
	}
	return database, catalog.Superuser
}

// prepareTransaction returns the tag ROLLBACK if there was nothing to prepare.
func (s *Session) prepareTransaction(gid string) (tag string, err error) {
	if err := s.refuseLostCommit(); err != nil {
		return "", err
	}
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
	err = s.tx.txn.Prepare(gid, fmt.Appendf(nil, "%s\x00%d", s.conn.Database(), s.user().OID))
	s.ended(err == nil)
	return "PREPARE TRANSACTION", err
}

func (s *Session) finishPrepared(command, gid string, commit bool) error {
	if err := s.refuseInBlock(command); err != nil {
		return err
	}
	for _, p := range s.db().Prepared() {
		switch database, owner := readNote(p.Note); {
		case p.GID != gid:
		case owner != s.user().OID && !s.user().Super:
			return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to finish prepared transaction").
				WithHint("Must be superuser or the user that prepared the transaction.")
		case database != s.conn.Database():
			return pgerr.New(pgerr.FeatureNotSupported, "prepared transaction belongs to another database").
				WithHint("Connect to the database where the transaction was prepared to finish it.")
		}
	}
	return s.db().FinishPrepared(gid, commit)
}

func resolvePrepared(s *Session, args []types.Value) (types.Value, error) {
	if err := s.requireSuperuser("txdb_xa_resolve"); err != nil {
		return types.Null, err
	}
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
			if err := s.requireSuperuser("txdb_xa_forget"); err != nil {
				return types.Null, err
			}
			return void, s.db().ForgetHeuristic(args[0].Str())
		}),
	)
	view("pg_prepared_xacts", "transaction xid, gid text, prepared timestamptz, owner name, database name", func(s *Session, add addRow) {
		for _, p := range s.db().Prepared() {
			database, owner := readNote(p.Note)
			add(uint32(p.ID), p.GID, p.At, s.roleName(owner), database)
		}
	})
	registerView(catalog.SystemTable{Name: "txdb_xa_log", View: true, Private: true}, "kind text, shard int4, transaction int8, gid text, time timestamptz, detail text", func(s *Session, add addRow) error {
		records, err := s.db().CommitLog()
		for _, r := range records {
			add(r.Kind, r.Shard, when(r.Txn != 0, r.Txn), when(r.GID != "", r.GID), r.At, r.Detail)
		}
		return err
	})
}
