package session

import (
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
)

const maxGIDBytes = 199

// prepareTransaction runs PREPARE TRANSACTION. It returns the tag ROLLBACK if there was nothing to prepare.
func (s *Session) prepareTransaction(gid string) (tag string, err error) {
	if err := s.refuseLostCommit(); err != nil {
		return "", err
	}
	if s.tx.block != explicitBlock {
		s.notice(warningNoTransaction())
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
	err = s.tx.txn.Prepare(gid, s.conn.PreparedNote())
	s.afterEnd(err == nil)
	return "PREPARE TRANSACTION", err
}

// finishPrepared runs COMMIT PREPARED or ROLLBACK PREPARED.
func (s *Session) finishPrepared(command, gid string, commit bool) error {
	if err := s.tx.refuseInBlock(command); err != nil {
		return err
	}
	db, user := s.manager.engine.DB(), s.conn.Catalog().User
	for _, p := range db.Prepared() {
		if p.GID != gid {
			continue
		}
		database, owner := executor.ReadPreparedNote(p.Note)
		if owner != user.OID && !user.Super {
			return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to finish prepared transaction").
				WithHint("Must be superuser or the user that prepared the transaction.")
		}
		if database != s.conn.Database() {
			return pgerr.New(pgerr.FeatureNotSupported, "prepared transaction belongs to another database").
				WithHint("Connect to the database where the transaction was prepared to finish it.")
		}
	}
	return db.FinishPrepared(gid, commit)
}
