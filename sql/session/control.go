package session

import (
	"slices"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/settings"
)

// maxSavepoints bounds the savepoints that exist at once.
const maxSavepoints = 1_000_000

// endsFailure reports whether a failed transaction accepts the statement.
func endsFailure(node *pg.Node) bool {
	switch node.GetTransactionStmt().GetKind() {
	case pg.TransactionStmtKind_TRANS_STMT_COMMIT, pg.TransactionStmtKind_TRANS_STMT_PREPARE,
		pg.TransactionStmtKind_TRANS_STMT_ROLLBACK, pg.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
		return true
	}
	return node == nil
}

// control runs a transaction control statement and returns its tag.
func (s *Session) control(stmt *pg.TransactionStmt) (string, error) {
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
		return "SAVEPOINT", s.savepoint(stmt.SavepointName)
	case pg.TransactionStmtKind_TRANS_STMT_RELEASE:
		i, err := s.findSavepoint("RELEASE SAVEPOINT", stmt.SavepointName)
		if err == nil {
			s.tx.readOnly, s.tx.savepoints = s.tx.savepoints[i].readOnly, s.tx.savepoints[:i]
			s.applyModes()
		}
		return "RELEASE", err
	case pg.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
		i, err := s.findSavepoint("ROLLBACK TO SAVEPOINT", stmt.SavepointName)
		if err == nil {
			s.rollbackTo(i)
		}
		return "ROLLBACK", err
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
		s.Notice(pgerr.Warning(pgerr.ActiveSQLTransaction, "there is already a transaction in progress"))
	}
	if err := s.setModes(modes); err != nil {
		return err
	}
	s.tx.block = explicitBlock
	return nil
}

func (s *Session) endBlock(command string, chain bool) (tag string, err error) {
	if s.tx.block != explicitBlock {
		if chain {
			return "", errNeedsBlock(command + " AND CHAIN")
		}
		s.warnNoTransaction()
	}
	switch {
	case s.tx.lost == NotLost:
	case command == "COMMIT":
		return "", s.refuseLostCommit()
	case chain: // its modes are not known
		return "", pgerr.New(pgerr.InvalidTransactionState, "cannot chain a transaction to one that was lost").WithHint("Use ROLLBACK, and begin again.")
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

func (s *Session) warnNoTransaction() {
	s.Notice(pgerr.Warning(pgerr.NoActiveSQLTransaction, "there is no transaction in progress"))
}

func errNeedsBlock(command string) *pgerr.Error {
	return pgerr.New(pgerr.NoActiveSQLTransaction, "%s can only be used in transaction blocks", command)
}

func (s *Session) warnOutsideBlock(command string) {
	if s.tx.block == noBlock {
		warning := errNeedsBlock(command)
		warning.Severity = "WARNING"
		s.Notice(warning)
	}
}

func (s *Session) refuseInBlock(command string) error {
	if s.tx.block != noBlock {
		return pgerr.New(pgerr.ActiveSQLTransaction, "%s cannot run inside a transaction block", command)
	}
	return nil
}

func (s *Session) savepoint(name string) error {
	if s.tx.block != explicitBlock {
		return errNeedsBlock("SAVEPOINT")
	}
	if len(s.tx.savepoints) >= maxSavepoints {
		return pgerr.New(pgerr.ProgramLimitExceeded, "a transaction may have at most %d savepoints at once", maxSavepoints)
	}
	previous := savepoint{mark: s.tx.before}
	if n := len(s.tx.savepoints); n > 0 {
		previous = s.tx.savepoints[n-1]
	}
	held := previous.held + savepointBytes
	if s.values != previous.values {
		held += s.values.Footprint()
	}
	if err := s.savepointMemory.Resize(&s.memory, held); err != nil {
		return err
	}
	s.tx.savepoints = append(s.tx.savepoints, savepoint{name: name, held: held, work: s.conn.Savepoint(), readOnly: s.tx.readOnly, mark: s.mark()})
	return nil
}

func (s *Session) findSavepoint(command, name string) (int, error) {
	if s.tx.block != explicitBlock {
		return 0, errNeedsBlock(command)
	} else if s.tx.lost != NotLost {
		return 0, s.tellLoss()
	}
	for i, point := range slices.Backward(s.tx.savepoints) {
		if point.name == name {
			return i, nil
		}
	}
	return 0, pgerr.New(pgerr.InvalidSavepointSpecification, `savepoint "%s" does not exist`, name)
}

// modeSetting returns a mode of BEGIN or SET TRANSACTION as a setting.
func modeSetting(mode *pg.Node) (name, text string) {
	def := mode.GetDefElem()
	if arg := def.Arg.GetAConst(); arg.GetSval() != nil {
		return def.Defname, arg.GetSval().Sval
	}
	return def.Defname, strconv.Itoa(int(def.Arg.GetAConst().GetIval().GetIval()))
}

func (s *Session) setModes(modes []*pg.Node) error {
	for _, mode := range modes {
		var err error
		if name, text := modeSetting(mode); name == parser.AsOfOption {
			err = s.setAsOf(text)
		} else {
			err = s.setMode(settings.Lookup(name), text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isMode(setting *settings.Setting) bool {
	return setting == settings.TransactionIsolation || setting == settings.TransactionReadOnly || setting == settings.TransactionDeferrable
}

func (m *modes) show(setting *settings.Setting) string {
	switch {
	case setting == settings.TransactionIsolation:
		return m.isolation
	case setting == settings.TransactionReadOnly && m.readOnly, setting == settings.TransactionDeferrable && m.deferrable:
		return "on"
	}
	return "off"
}

func (s *Session) setMode(setting *settings.Setting, text string) error {
	text, err := setting.Canonical(text)
	if err != nil {
		return err
	}
	// What to say if the change comes too late, or under a savepoint.
	var late, nested string
	m := s.tx.modes
	switch setting {
	case settings.TransactionIsolation:
		if text != m.isolation {
			late, nested = "SET TRANSACTION ISOLATION LEVEL must be called before any query", "SET TRANSACTION ISOLATION LEVEL must not be called in a subtransaction"
		}
		m.isolation = text
	case settings.TransactionReadOnly:
		if m.readOnly && text == "off" {
			late, nested = "transaction read-write mode must be set before any query", "cannot set transaction read-write mode inside a read-only transaction"
		}
		m.readOnly = text == "on"
	default:
		late, nested = "SET TRANSACTION [NOT] DEFERRABLE must be called before any query", "SET TRANSACTION [NOT] DEFERRABLE cannot be called within a subtransaction"
		m.deferrable = text == "on"
	}
	switch {
	case !m.asOf.IsZero() && (!m.readOnly || m.isolation != s.tx.isolation && m.isolation != settings.Snapshot):
		return pgerr.New(pgerr.FeatureNotSupported, "a transaction AS OF SYSTEM TIME is always READ ONLY and at level SNAPSHOT")
	case late != "" && s.tx.txn.Started():
		return pgerr.New(pgerr.ActiveSQLTransaction, "%s", late)
	case nested != "" && len(s.tx.savepoints) > 0:
		return pgerr.New(pgerr.ActiveSQLTransaction, "%s", nested)
	}
	s.tx.modes = m
	s.applyModes()
	return nil
}
