package session

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/failover"
)

// runsInFailedBlock reports whether a failed transaction accepts the statement. Nil is the empty query.
func runsInFailedBlock(node *pg.Node) bool {
	switch node.GetTransactionStmt().GetKind() {
	case pg.TransactionStmtKind_TRANS_STMT_COMMIT, pg.TransactionStmtKind_TRANS_STMT_PREPARE,
		pg.TransactionStmtKind_TRANS_STMT_ROLLBACK, pg.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
		return true
	}
	return node == nil
}

// runControl runs a transaction control statement and returns its tag.
func (s *Session) runControl(stmt *pg.TransactionStmt) (string, error) {
	switch stmt.Kind {
	case pg.TransactionStmtKind_TRANS_STMT_BEGIN:
		return "BEGIN", s.beginBlock(stmt.Options)
	case pg.TransactionStmtKind_TRANS_STMT_START:
		return "START TRANSACTION", s.beginBlock(stmt.Options)
	case pg.TransactionStmtKind_TRANS_STMT_COMMIT:
		return s.endBlock("COMMIT", stmt.Chain)
	case pg.TransactionStmtKind_TRANS_STMT_ROLLBACK:
		return s.endBlock("ROLLBACK", stmt.Chain)
	case pg.TransactionStmtKind_TRANS_STMT_SAVEPOINT:
		return "SAVEPOINT", s.addSavepoint(stmt.SavepointName)
	case pg.TransactionStmtKind_TRANS_STMT_RELEASE:
		return "RELEASE", s.releaseSavepoint(stmt.SavepointName)
	case pg.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
		return "ROLLBACK", s.rollbackToSavepoint(stmt.SavepointName)
	case pg.TransactionStmtKind_TRANS_STMT_PREPARE:
		return s.prepareTransaction(stmt.Gid)
	case pg.TransactionStmtKind_TRANS_STMT_COMMIT_PREPARED:
		return "COMMIT PREPARED", s.finishPrepared("COMMIT PREPARED", stmt.Gid, true)
	default:
		return "ROLLBACK PREPARED", s.finishPrepared("ROLLBACK PREPARED", stmt.Gid, false)
	}
}

func (s *Session) beginBlock(modes []*pg.Node) error {
	if s.tx.block == explicitBlock {
		s.notice(pgerr.Warning(pgerr.ActiveSQLTransaction, "there is already a transaction in progress"))
	}
	if err := s.setModes(modes); err != nil {
		return err
	}
	s.tx.block = explicitBlock
	return nil
}

// endBlock runs COMMIT or ROLLBACK. The tag of a COMMIT in a failed block is ROLLBACK.
func (s *Session) endBlock(command string, chain bool) (tag string, err error) {
	if s.tx.block != explicitBlock {
		if chain {
			return "", errNeedsBlock(command + " AND CHAIN")
		}
		s.notice(warningNoTransaction())
	}
	if s.tx.lost != failover.NotLost {
		if command == "COMMIT" {
			return "", s.refuseLostCommit()
		}
		if chain { // its modes are not known
			return "", pgerr.New(pgerr.InvalidTransactionState, "cannot chain a transaction to one that was lost").
				WithHint("Use ROLLBACK, and begin again.")
		}
	}
	m := s.tx.modes
	if command == "COMMIT" && !s.tx.failed {
		err = s.commit()
	} else {
		command = "ROLLBACK"
		s.rollback()
	}
	if chain && err == nil {
		s.begin(m)
		s.tx.block = explicitBlock
	}
	return command, err
}

func warningNoTransaction() *pgerr.Error {
	return pgerr.Warning(pgerr.NoActiveSQLTransaction, "there is no transaction in progress")
}

func errNeedsBlock(command string) *pgerr.Error {
	return pgerr.New(pgerr.NoActiveSQLTransaction, "%s can only be used in transaction blocks", command)
}

// inBlock reports whether more statements may follow in the transaction, as they do in stored code.
func (s *Session) inBlock() bool { return s.tx.block != noBlock || s.conn.Nested() }

func (s *Session) warnOutsideBlock(command string) {
	if !s.inBlock() {
		warning := errNeedsBlock(command)
		warning.Severity = "WARNING"
		s.notice(warning)
	}
}
