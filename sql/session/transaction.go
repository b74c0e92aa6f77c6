package session

import (
	"time"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/failover"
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

// transaction is the state of the current transaction. It is zero when there is none.
//
// An error undoes work and frees locks at once: back to the newest savepoint,
// or else entirely. An explicit block then stays, failed, until the client
// rolls back, so it may have no txn.
type transaction struct {
	txn    *txn.Txn
	block  block
	failed bool
	lost   failover.Loss
	start  time.Time
	modes
	before     sessionMark // the session as the transaction found it
	savepoints []savepoint
	// controlPortal says that a named portal was made for a statement that may end the transaction.
	controlPortal bool
}

// sessionMark is a point that the session's own state can be rolled back to.
type sessionMark struct {
	config savedConfig
	// lastPortal is the serial of the newest portal made by then.
	lastPortal int64
}

func (s *Session) mark() sessionMark {
	return sessionMark{config: s.config.save(), lastPortal: s.portals.lastSerial}
}

// ensureTransaction begins a transaction unless one is open or has failed.
func (s *Session) ensureTransaction() {
	if s.tx.txn == nil && !s.tx.failed {
		s.begin(defaultModes(s.config.current))
	}
}

func (s *Session) begin(m modes) { s.beginAt(s.activity.QueryStart, m) }

func (s *Session) beginAt(start time.Time, m modes) {
	s.tx.modes = m
	s.tx.start = start
	s.tx.before = s.mark()
	s.tx.txn = s.client.Begin(m.options(s.config.current))
	s.conn.Begin(s.tx.txn)
	s.activity.timeTransaction(s.tx.start, s.config.current.TransactionTimeout)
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
	s.afterEnd(err == nil)
	return err
}

// beforeCommit does what must precede COMMIT or PREPARE TRANSACTION, and can still fail.
func (s *Session) beforeCommit(preparing bool) error {
	// First, since a deferred trigger may open cursors.
	if err := s.conn.RunDeferred(); err != nil {
		return err
	}
	for _, p := range s.portals.named {
		if !p.hold || p.serial <= s.tx.before.lastPortal || p.failed {
			continue
		}
		if preparing {
			return pgerr.New(pgerr.FeatureNotSupported, "cannot PREPARE a transaction that has created a cursor WITH HOLD")
		}
		if err := s.portals.materialize(p); err != nil {
			return err
		}
	}
	s.portals.closeWhere(func(p *portal) bool { return !p.hold || p.failed })
	if err := s.conn.BeforeCommit(preparing); err != nil {
		return err
	}
	return s.remote.beforeCommit() // last, since all of the above may write
}

func (s *Session) rollback() {
	if s.tx.txn != nil {
		s.portals.closeSince(s.tx.before)
		s.tx.txn.Rollback()
		s.afterEnd(false)
	} else if s.tx.failed {
		s.portals.closeWhere(func(p *portal) bool { return !p.hold })
	}
	s.tx = transaction{}
}

// afterEnd follows the commit, prepare or rollback of the txn.
func (s *Session) afterEnd(committed bool) {
	before := s.tx.before
	s.tx.txn = nil
	s.savepointMemory.Release()
	s.conn.End()
	s.conn.PublishCounts(committed, s.tx.start)
	s.manager.counters.ended(committed)
	s.random.endTransaction(committed)
	s.activity.timeTransaction(time.Time{}, 0)
	if !committed {
		s.portals.closeSince(before)
	}
	s.tx = transaction{}
	s.config.endTransaction(committed, before.config)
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

// errFailed refuses a statement in a failed transaction.
func (tx *transaction) errFailed() error {
	if tx.lost == failover.LostUntold {
		return tx.reportLoss()
	}
	return pgerr.New(pgerr.InFailedSQLTransaction, "current transaction is aborted, commands ignored until end of transaction block")
}

// reportLoss returns the error for a block that was lost in a failover, and notes that the client has had it.
func (tx *transaction) reportLoss() error {
	tx.lost = failover.LostTold
	return failover.ErrLost()
}

// refuseLostCommit ends a lost block with an error, since a client may take the tag ROLLBACK for success.
func (s *Session) refuseLostCommit() error {
	if s.tx.lost == failover.NotLost {
		return nil
	}
	s.rollback()
	return failover.ErrLost()
}

// refuseInBlock is for a command that needs a transaction to itself.
func (tx *transaction) refuseInBlock(command string) error {
	if tx.block != noBlock {
		return pgerr.New(pgerr.ActiveSQLTransaction, "%s cannot run inside a transaction block", command)
	}
	return nil
}
