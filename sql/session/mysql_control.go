package session

import (
	"slices"

	"github.com/txdb/txdb/sql/mysql"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/failover"
	"github.com/txdb/txdb/sql/session/settings"
)

// beginStatement precedes every statement. One that uses a table starts a transaction too.
func (d *mysqlDialect) beginStatement(m *mysql.Lowered) error {
	s := d.s
	d.state.BeginStatement()
	if x := d.branch(); x != nil && x.ended && m.Transactional {
		return x.errState()
	}
	if !m.Transactional || m.Action == mysql.Define || s.tx.block == explicitBlock {
		return nil
	}
	if !s.config.current.Autocommit {
		s.tx.block = explicitBlock
	}
	return d.applyNextModes(nil)
}

// applyNextModes applies what SET TRANSACTION asked for, and then more.
func (d *mysqlDialect) applyNextModes(more []mysql.Setting) error {
	modes := slices.Concat(d.state.NextModes, more)
	d.state.NextModes = nil
	for _, mode := range modes {
		if err := d.s.config.set(mode.Name, mode.Value, false); err != nil {
			return err
		}
	}
	return nil
}

// commitImplicitly ends the open transaction, as MySQL does before BEGIN and DDL.
func (d *mysqlDialect) commitImplicitly() error {
	s := d.s
	if x := d.branch(); x != nil {
		return x.errState()
	}
	if err := s.refuseLostCommit(); err != nil {
		return err
	}
	if s.tx.failed {
		s.notice(pgerr.Warning(pgerr.InFailedSQLTransaction, "the previous transaction had failed, and was rolled back"))
		s.rollback()
	}
	return s.commit()
}

func (d *mysqlDialect) beginBlock(m *mysql.Lowered) error {
	s := d.s
	if err := d.commitImplicitly(); err != nil {
		return err
	}
	s.ensureTransaction()
	if err := d.applyNextModes(m.Settings); err != nil {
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
	_, err := d.runSteps(&mysql.Lowered{Steps: []string{"SELECT"}}, nil, nil) // any query takes the snapshot
	return err
}

// runControl runs a transaction control statement and returns its tag.
func (d *mysqlDialect) runControl(m *mysql.Lowered) (string, error) {
	s := d.s
	switch m.Action {
	case mysql.Begin:
		return m.Tag, d.beginBlock(m)
	case mysql.SetNextTransaction:
		if s.tx.block == explicitBlock {
			return m.Tag, d.applyNextModes(m.Settings)
		}
		for _, mode := range m.Settings {
			d.state.AddNextMode(mode)
		}
		return m.Tag, nil
	case mysql.Commit, mysql.Rollback:
		if x := d.branch(); x != nil {
			return m.Tag, x.errState()
		}
		s.tx.block = explicitBlock // MySQL gives no warning outside a block
		d.state.NextModes = nil
		return s.endBlock(m.Tag, m.Chain)
	case mysql.RollbackTo:
		return m.Tag, s.rollbackToSavepoint(m.Name)
	}
	return m.Tag, d.runXA(m)
}

// changeSettings runs SET, which in MySQL no rollback undoes. Turning autocommit on commits.
func (d *mysqlDialect) changeSettings(changes []mysql.Setting) error {
	config := &d.s.config
	for _, change := range changes {
		if isMode(settings.Lookup(change.Name)) {
			return pgerr.Unsupported("setting %s in MySQL's dialect", change.Name)
		}
		if err := config.checkPermission(change.Name); err != nil {
			return err
		}
		edit := config.setTo(change.Name, change.Value)
		if change.Reset {
			edit = config.setToInitial(change.Name)
		}
		hadAutocommit := config.current.Autocommit
		if err := config.changeIrrevocably(edit); err != nil {
			return err
		}
		if config.current.Autocommit && !hadAutocommit {
			if err := d.commitImplicitly(); err != nil {
				return err
			}
			d.s.ensureTransaction()
		}
	}
	return nil
}

// xaBranch is the transaction that XA START began. It lasts as long as its block.
type xaBranch struct {
	gid   string
	ended bool // by XA END
}

// branch returns the running XA transaction, or nil.
func (d *mysqlDialect) branch() *xaBranch {
	if d.s.tx.block != explicitBlock {
		d.xa = nil
	}
	return d.xa
}

func (x *xaBranch) errState() error {
	state := "ACTIVE"
	if x.ended {
		state = "IDLE"
	}
	return pgerr.New(pgerr.InvalidTransactionState, `the statement cannot run while XA transaction "%s" is in the %s state`, x.gid, state).
		WithHint("XA END ends its work. XA PREPARE, XA COMMIT ... ONE PHASE or XA ROLLBACK must follow.")
}

func (d *mysqlDialect) runXA(m *mysql.Lowered) error {
	s, x := d.s, d.branch()
	if s.tx.lost != failover.NotLost { // the branch went with the block
		if m.Action == mysql.XAEnd {
			return s.tx.reportLoss()
		}
		return s.refuseLostCommit()
	}
	switch {
	case x == nil && m.Action == mysql.XAStart:
		return d.startXA(m)
	case x == nil && (m.Action == mysql.XACommit || m.Action == mysql.XARollback):
		if s.tx.failed {
			return s.tx.errFailed()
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

func (d *mysqlDialect) startXA(m *mysql.Lowered) error {
	if err := d.s.tx.refuseInBlock(m.Tag); err != nil {
		return err
	}
	if slices.Contains(d.PreparedGIDs(), m.Name) {
		return pgerr.New(pgerr.DuplicateObject, `transaction identifier "%s" is already in use`, m.Name)
	}
	if err := d.beginBlock(m); err != nil {
		return err
	}
	d.xa = &xaBranch{gid: m.Name}
	return nil
}
