package session

import (
	"time"

	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/txn"
)

// block says what ends a transaction.
type block uint8

const (
	noBlock       block = iota // the end of its one statement, or Sync
	implicitBlock              // the end of a query of several statements
	pipelineBlock              // Sync, once a first statement has been executed
	explicitBlock              // COMMIT or ROLLBACK
)

// transaction is the state of the current transaction; zero when there is none.
//
// An error undoes work and frees locks at once: back to the newest savepoint,
// or else entirely. An explicit block then stays, failed, until the client
// rolls back, so it may have no txn.
type transaction struct {
	txn    *txn.Txn
	block  block
	failed bool
	lost   Loss
	start  time.Time
	modes
	before     mark // the session as the transaction found it
	savepoints []savepoint
	// controlPortal says that a named portal was made for a statement that may end the transaction.
	controlPortal bool
}

// modes are the characteristics of a transaction.
type modes struct {
	isolation            string
	readOnly, deferrable bool
	asOf                 time.Time
}

// mark is a point that the session's own state can be rolled back to.
type mark struct {
	values, lasting *settings.Values
	portals         int64
}

type savepoint struct {
	name     string
	work     executor.Savepoint
	readOnly bool
	held     int64 // the memory of this savepoint and of those before it
	mark
}

func (s *Session) mark() mark {
	return mark{values: s.values, lasting: s.lasting, portals: s.portalsNow}
}

// ensureTransaction begins a transaction unless one is open or has failed.
func (s *Session) ensureTransaction() {
	if s.tx.txn == nil && !s.tx.failed {
		s.begin(s.defaultModes())
	}
}

func (s *Session) defaultModes() modes {
	return modes{isolation: s.values.Isolation, readOnly: s.values.ReadOnly, deferrable: s.values.Deferrable}
}

func (s *Session) begin(m modes) {
	s.tx.modes, s.tx.start, s.tx.before = m, s.activity.queryStart, s.mark()
	s.tx.txn = s.client.Begin(s.options())
	s.conn.Begin(s.tx.txn)
	s.activity.timeTransaction(s.tx.start, s.values.TransactionTimeout)
}

// options says what the transaction's modes mean under the current settings.
func (s *Session) options() txn.Options {
	o := txn.Options{ReadOnly: s.tx.readOnly, Deferrable: s.tx.deferrable, AsOf: s.tx.asOf}
	switch v, name := s.values, s.tx.isolation; {
	case name == settings.Snapshot, name == settings.RepeatableRead && v.RepeatableRead == settings.BySnapshot:
		o.Level = txn.Snapshot
	case name == settings.Serializable:
		o.Level = txn.Serializable
	case name == settings.RepeatableRead && v.RepeatableRead == settings.ByLocking:
		o.Level = txn.LockingRepeatableRead
	case name == settings.RepeatableRead:
		o.Level = txn.RepeatableRead
	case name == settings.ReadUncommitted && v.DirtyReads:
		o.Level = txn.DirtyRead
	case name == settings.ReadCommitted && v.CursorStability:
		o.Level = txn.CursorStability
	}
	return o
}

// applyModes hands changed modes to the transaction.
func (s *Session) applyModes() {
	o := s.options()
	if s.tx.txn.Started() {
		o = s.tx.txn.Options()
		o.ReadOnly = s.tx.readOnly
	}
	s.tx.txn.SetOptions(o)
}

// commit ends the transaction. If it fails, the transaction has rolled back.
func (s *Session) commit() error {
	if s.tx.txn == nil {
		return nil
	}
	if err := s.beforeCommit(false); err != nil {
		s.rollback()
		return err
	}
	err := s.tx.txn.Commit()
	s.ended(err == nil)
	return err
}

func (s *Session) beforeCommit(preparing bool) error {
	if s.mirror != nil && s.mirror.dialectChanged && s.tx.block == explicitBlock {
		if err := s.login.Remote.Forewarn(); err != nil {
			return err
		}
	}
	for _, p := range s.portals {
		if !p.hold || p.serial <= s.tx.before.portals || p.failed {
			continue
		}
		if preparing {
			return pgerr.New(pgerr.FeatureNotSupported, "cannot PREPARE a transaction that has created a cursor WITH HOLD")
		}
		if err := p.rows.detach(s.conn); err != nil {
			return err
		}
	}
	s.closePortals(func(p *portal) bool { return !p.hold || p.failed })
	return s.conn.BeforeCommit(preparing)
}

func (s *Session) rollback() {
	if s.tx.txn != nil {
		s.closePortalsSince(s.tx.before)
		s.tx.txn.Rollback()
		s.ended(false)
	} else if s.tx.failed {
		s.closePortals(func(p *portal) bool { return !p.hold })
	}
	s.tx = transaction{}
}

// ended follows the end of the txn.
func (s *Session) ended(committed bool) {
	s.tx.txn = nil
	s.savepointMemory.Release()
	s.conn.End(committed)
	s.manager.counters.ended(committed)
	s.activity.timeTransaction(time.Time{}, 0)
	if !committed {
		s.closePortalsSince(s.tx.before)
		s.lasting = s.lasting.Restore(s.tx.before.lasting)
	}
	s.lasting = s.values.Restore(s.lasting)
	s.tx = transaction{}
	s.adopt(s.lasting)
}

// abort undoes what an error must undo.
func (s *Session) abort() {
	switch {
	case s.tx.failed:
	case s.tx.block != explicitBlock:
		s.rollback()
	case len(s.tx.savepoints) > 0:
		s.rollbackTo(len(s.tx.savepoints) - 1)
		s.tx.failed = true
	default:
		m := s.tx.modes // for ROLLBACK AND CHAIN
		s.rollback()
		s.tx = transaction{block: explicitBlock, failed: true, modes: m}
	}
}

// rollbackTo goes back to a savepoint, which stays.
func (s *Session) rollbackTo(i int) {
	point := s.tx.savepoints[i]
	s.closePortalsSince(point.mark)
	s.conn.RollbackTo(point.work)
	s.tx.savepoints = s.tx.savepoints[:i+1]
	s.tx.failed, s.tx.readOnly = false, point.readOnly
	s.lasting = s.lasting.Restore(point.lasting)
	s.adopt(s.values.Restore(point.values))
	s.applyModes()
}
