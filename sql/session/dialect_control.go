package session

import (
	"slices"

	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/mysql"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/settings"
)

// xaBranch is the transaction that XA START began. It lasts as long as its block.
type xaBranch struct {
	gid   string
	ended bool
}

func (s *Session) branch() *xaBranch {
	if s.tx.block != explicitBlock {
		s.mysql.xa = nil
	}
	return s.mysql.xa
}

func (x *xaBranch) errState() error {
	state := "ACTIVE"
	if x.ended {
		state = "IDLE"
	}
	return pgerr.New(pgerr.InvalidTransactionState, `the statement cannot run while XA transaction "%s" is in the %s state`, x.gid, state).
		WithHint("XA END ends its work. XA PREPARE, XA COMMIT ... ONE PHASE or XA ROLLBACK must follow.")
}

// beforeMySQL starts a statement. One that uses a table starts a transaction too.
func (s *Session) beforeMySQL(m *mysql.Lowered) error {
	s.mysql.nextStatement()
	if x := s.branch(); x != nil && x.ended && m.Transactional {
		return x.errState()
	}
	if !m.Transactional || m.Action == mysql.Define || s.tx.block == explicitBlock {
		return nil
	}
	if !s.values.Autocommit {
		s.tx.block = explicitBlock
	}
	return s.takeNextModes(nil)
}

// takeNextModes applies what SET TRANSACTION asked for, and then more.
func (s *Session) takeNextModes(more []mysql.Setting) error {
	modes := slices.Concat(s.mysql.next, more)
	s.mysql.next = nil
	for _, mode := range modes {
		if err := s.set(mode.Name, mode.Value, false); err != nil {
			return err
		}
	}
	return nil
}

// commitImplicitly ends the open transaction, as MySQL does before BEGIN and DDL.
func (s *Session) commitImplicitly() error {
	if x := s.branch(); x != nil {
		return x.errState()
	}
	if err := s.refuseLostCommit(); err != nil {
		return err
	}
	if s.tx.failed {
		s.Notice(pgerr.Warning(pgerr.InFailedSQLTransaction, "the previous transaction had failed, and was rolled back"))
		s.rollback()
	}
	return s.commit()
}

func (s *Session) beginMySQL(m *mysql.Lowered) error {
	if err := s.commitImplicitly(); err != nil {
		return err
	}
	s.ensureTransaction()
	if err := s.takeNextModes(m.Settings); err != nil {
		return err
	}
	s.tx.block = explicitBlock
	if !m.Snapshot {
		return nil
	}
	if s.tx.isolation != settings.Serializable {
		if err := s.setMode(settings.TransactionIsolation, settings.Snapshot); err != nil {
			return err
		}
	}
	_, err := s.runSteps(&mysql.Lowered{Steps: []string{"SELECT"}}, nil, nil) // any query takes the snapshot
	return err
}

func (s *Session) controlMySQL(m *mysql.Lowered) (tag executor.Tag, err error) {
	tag.Command = m.Tag
	switch m.Action {
	case mysql.Begin:
		err = s.beginMySQL(m)
	case mysql.SetNextTransaction:
		if s.tx.block == explicitBlock {
			err = s.takeNextModes(m.Settings)
		} else {
			for _, mode := range m.Settings {
				s.mysql.next = append(slices.DeleteFunc(s.mysql.next, func(old mysql.Setting) bool { return old.Name == mode.Name }), mode)
			}
		}
	case mysql.Commit, mysql.Rollback:
		if x := s.branch(); x != nil {
			return tag, x.errState()
		}
		s.tx.block, s.mysql.next = explicitBlock, nil // MySQL gives no warning outside a block
		tag.Command, err = s.endBlock(m.Tag, m.Chain)
	case mysql.RollbackTo:
		var i int
		i, err = s.findSavepoint("ROLLBACK TO SAVEPOINT", m.Name)
		if err == nil {
			s.rollbackTo(i)
		}
	default:
		err = s.controlXA(m)
	}
	return tag, err
}

func (s *Session) controlXA(m *mysql.Lowered) error {
	x := s.branch()
	switch {
	case s.tx.lost != NotLost && m.Action == mysql.XAEnd:
		return s.tellLoss()
	case s.tx.lost != NotLost: // the branch went with the block
		return s.refuseLostCommit()
	case x == nil && m.Action == mysql.XAStart:
		return s.startXA(m)
	case x == nil && (m.Action == mysql.XACommit || m.Action == mysql.XARollback):
		if s.tx.failed {
			return s.errFailed()
		}
		return s.finishPrepared(m.Tag, m.Name, m.Action == mysql.XACommit)
	case x == nil || x.gid != m.Name && m.Action != mysql.XAStart:
		return pgerr.New(pgerr.UndefinedObject, `XA transaction "%s" is not running on this connection`, m.Name)
	case m.Action == mysql.XAEnd && !x.ended:
		x.ended = true
		return nil
	case m.Action == mysql.XARollback && (x.ended || s.tx.failed):
		s.rollback()
		return nil
	case !x.ended || m.Action != mysql.XAPrepare && m.Action != mysql.XACommitOnePhase:
		return x.errState()
	case s.tx.failed:
		s.rollback()
		return pgerr.New(pgerr.TransactionRollback, `XA transaction "%s" had failed, and was rolled back`, m.Name)
	case m.Action == mysql.XAPrepare:
		_, err := s.prepareTransaction(m.Name)
		return err
	}
	return s.commit()
}

func (s *Session) startXA(m *mysql.Lowered) error {
	if err := s.refuseInBlock(m.Tag); err != nil {
		return err
	}
	if slices.Contains(mysqlEnv{s}.PreparedGIDs(), m.Name) {
		return pgerr.New(pgerr.DuplicateObject, `transaction identifier "%s" is already in use`, m.Name)
	}
	err := s.beginMySQL(m)
	if err == nil {
		s.mysql.xa = &xaBranch{gid: m.Name}
	}
	return err
}

// setForGood changes settings so that no rollback undoes it. Turning autocommit on commits.
func (s *Session) setForGood(changes []mysql.Setting) error {
	for _, change := range changes {
		if isMode(settings.Lookup(change.Name)) {
			return pgerr.Unsupported("setting %s in MySQL's dialect", change.Name)
		}
		if err := s.maySet(change.Name); err != nil {
			return err
		}
		edit := s.assignment(change.Name, change.Value)
		if change.Reset {
			edit = s.restoration(change.Name)
		}
		wasOff := !s.values.Autocommit
		if err := s.change(false, edit); err != nil {
			return err
		}
		marks := []*mark{&s.tx.before}
		for i := range s.tx.savepoints {
			marks = append(marks, &s.tx.savepoints[i].mark)
		}
		for _, m := range marks {
			for _, values := range []**settings.Values{&m.values, &m.lasting} {
				edited, err := edit(*values)
				if err != nil {
					return err
				}
				*values = edited
			}
		}
		if wasOff && s.values.Autocommit {
			if err := s.commitImplicitly(); err != nil {
				return err
			}
			s.ensureTransaction()
		}
	}
	return nil
}
