// Package session holds the state of one connection: its settings, transaction
// block, prepared statements, portals and plan cache. It runs the statements
// that act on that state and hands all others to the executor. It is internal
// to txdb.
//
// A Session belongs to its connection's goroutine. Other goroutines reach only
// what its activity holds, under that mutex.
package session

import (
	"io"
	"time"
	"unicode/utf8"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// Wire is how a session answers its client.
type Wire interface {
	RowDescription(Layout)
	DataRow(layout Layout, style *types.Style, row []types.Value) error
	CommandComplete(executor.Tag)
	EmptyQuery()
	// Report sends an error or a notice. Its position counts characters from 1.
	Report(e *pgerr.Error, position int)
	ParameterStatus(name, value string)
	Notification(pid int32, channel, payload string)
	CopyIn(binary bool, columns int) (io.Reader, error)
	// FinishCopy drains what a COPY FROM that has succeeded left unread.
	FinishCopy() error
	CopyOut(binary bool, columns int) (io.WriteCloser, error)
	// Wake makes a connection that waits for input call Poll. If closing, it
	// also stops waiting for a client that does not read. Any goroutine may call it.
	Wake(closing bool)
	// Disconnected reports whether the client has gone. Any goroutine may call it.
	Disconnected() bool
}

// Formats holds the protocol's format codes: none, one for all values, or one each.
type Formats []int16

// Binary reports whether value i is in binary format.
func (f Formats) Binary(i int) bool {
	return len(f) > 0 && f[min(i, len(f)-1)] == 1
}

// Layout is the shape of a result.
type Layout struct {
	ReturnsRows bool
	Columns     []executor.Column
	Formats     Formats
}

// Session is one connection's state.
type Session struct {
	manager *Manager
	wire    Wire
	login   Login
	pid     int32
	secret  []byte
	started time.Time
	client  *txn.Client
	conn    *executor.Conn

	values   *settings.Values // in force
	lasting  *settings.Values // what a commit keeps: the same without SET LOCAL
	initial  *settings.Values // what RESET goes back to
	reported *settings.Values // what the client was last told
	// reportedElsewhere is what another server told it, until reported is set.
	reportedElsewhere map[string]string

	tx transaction

	statements map[string]*statement
	portals    map[string]*portal // the named ones
	unnamed    portal
	portalsNow int64 // portals made so far
	cache      planCache
	mysql      mysqlState

	mirror *mirror // nil unless the client is at a gateway
	past   bool    // the server is a read-only image
	// roleUnconfirmed says that only such an image has allowed a change of role.
	roleUnconfirmed bool
	// These spare most sessions the search for pins.
	advisoryLocks      int64 // the session's own, each as often as it was taken
	mayListen, mayHold bool

	source  string                    // the text that error offsets point into
	sending Layout                    // of the rows that sendRow gets
	sendRow func([]types.Value) error // made once, as a closure costs an allocation

	memory, tempFiles quota.Account
	savepointMemory   quota.Claim
	// share is the part of a query's parse that each of its statements accounts for.
	share int64

	activity activity
}

// maxNamed bounds a connection's portals.
const maxNamed = 50_000

// Key returns what a client needs to cancel this session's queries.
func (s *Session) Key() (pid int32, secret []byte) { return s.pid, s.secret }

// Close rolls back and releases all that the session holds.
func (s *Session) Close() {
	defer s.manager.remove(s)
	defer s.client.Close()
	defer s.memory.Close()
	defer s.tempFiles.Close()
	defer s.cache.clear()
	s.activity.stopAlarms()
	s.client.ClearInterrupt()
	s.rollback()
	s.closePortals(func(*portal) bool { return true })
	s.conn.Close()
}

// Fail reports an error to the client and aborts the current transaction. It
// returns false if the connection must close.
func (s *Session) Fail(err error) bool {
	if fatal := s.activity.endStatement(); fatal != nil {
		err = fatal
	}
	e := pgerr.From(err)
	if e.Code == pgerr.InternalError {
		s.manager.log.Error("internal error", "pid", s.pid, "error", err)
	}
	if !s.tx.failed && (s.tx.txn != nil || e.Severity != "FATAL") {
		s.manager.counters.aborted(e.Code)
	}
	s.hideKeys(e)
	s.abort()
	s.wire.Report(e, s.position(e))
	return e.Severity != "FATAL"
}

func (s *Session) position(e *pgerr.Error) int {
	if e.Offset == 0 || e.Offset > len(s.source)+1 {
		return 0
	}
	return utf8.RuneCountInString(s.source[:e.Offset-1]) + 1
}

// Ready ends a round of requests. It sends what the client should know before
// the next, and returns the transaction status for ReadyForQuery.
func (s *Session) Ready() byte {
	s.logIfSlow()
	s.memory.EndStatement()
	if len(s.source) > maxShownQuery {
		s.source = ""
	}
	s.reportSettings()
	switch {
	case s.tx.failed:
		s.activity.idle(stateFailed, s.values)
		return 'E'
	case s.tx.block == explicitBlock || s.tx.block == pipelineBlock:
		s.activity.idle(stateInTransaction, s.values)
		return 'T'
	}
	s.activity.idle(stateIdle, s.values)
	if s.manager.Draining() {
		s.Terminate()
	}
	s.deliverNotifications()
	return 'I'
}

// Poll does what another goroutine woke the connection for between two
// requests. It returns an error if the connection must end.
func (s *Session) Poll() error {
	if fatal := s.activity.endStatement(); fatal != nil {
		return fatal
	}
	if s.activity.state == stateIdle {
		s.deliverNotifications()
	}
	return nil
}

// The methods below make a Session the executor's Host.

// Style returns the formats in which values are read and written.
func (s *Session) Style() *types.Style { return s.values.Style }

// TransactionTime returns when the current transaction began.
func (s *Session) TransactionTime() time.Time { return s.tx.start }

// StatementTime returns when the current request arrived.
func (s *Session) StatementTime() time.Time { return s.activity.queryStart }

// Interrupted returns the error that the current statement must end with, if any.
func (s *Session) Interrupted() error { return s.client.Interrupted() }

// Settings returns the settings that plans depend on.
func (s *Session) Settings() *executor.Settings { return s.values.Planner }

// Executor returns the session's connection to the executor.
func (s *Session) Executor() *executor.Conn { return s.conn }

// InTransactionBlock reports whether other statements share the transaction.
func (s *Session) InTransactionBlock() bool { return s.tx.block != noBlock }

// Notice sends a notice or a warning, unless client_min_messages hides it.
func (s *Session) Notice(e *pgerr.Error) {
	if e.Severity == "NOTICE" && s.values.HideNotices || e.Severity == "WARNING" && s.values.HideWarnings {
		return
	}
	s.wire.Report(e, s.position(e))
}

// CopyIn starts receiving COPY data.
func (s *Session) CopyIn(binary bool, columns int) (io.Reader, error) {
	return s.wire.CopyIn(binary, columns)
}

// CopyOut starts sending COPY data.
func (s *Session) CopyOut(binary bool, columns int) (io.WriteCloser, error) {
	return s.wire.CopyOut(binary, columns)
}
