// Package session holds the state of one connection: its settings, transaction block, prepared
// statements, portals and plan cache. It runs the statements that act on that state, such as
// BEGIN, SET and FETCH, and hands all others to the executor.
//
// pgwire calls a [Session] once for each message: simple.go has Query, and extended.go has Parse,
// Bind, Execute and the rest. The session answers through a [Wire].
//
// A Session belongs to its connection's goroutine. Other goroutines reach only its activity.
package session

import (
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/admin"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/executor/counters"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/routine"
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
	// TuneSocket sets the options of the client's socket.
	TuneSocket(settings.TCP)
}

// Formats holds the protocol's format codes: none, one for all values, or one each.
type Formats []int16

const (
	textFormat   = 0
	binaryFormat = 1
)

// Binary reports whether value i is in binary format.
func (f Formats) Binary(i int) bool {
	return len(f) > 0 && f[min(i, len(f)-1)] == binaryFormat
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
	// backendType is admin.ClientBackend, or that of a worker's job.
	backendType string

	config      config
	tx          transaction
	statements  statementTable
	portals     portalTable
	cache       planCache
	channels    channels
	mysql       mysqlDialect
	activity    activity
	routines    *routine.Runner
	replication replication
	// remote is nil unless the client is at a gateway.
	remote *remoteSession
	// reader is nil unless the server is a cluster's reader.
	reader *readerSession
	polled readerPoll
	// advisoryLocks counts the session's own, each as often as it was taken.
	advisoryLocks int64
	random        seededRandom

	source  string   // the text that error offsets point into
	sending Layout   // of the rows that sendRow gets
	sendRow emitFunc // made once, as a closure costs an allocation

	memory, tempFiles quota.Account
	savepointMemory   quota.Claim
	// parseShare is the part of a query's parse tree that each of its statements accounts for.
	parseShare int64
}

type emitFunc = func(row []types.Value) error

// Key returns what a client needs to cancel this session's queries.
func (s *Session) Key() (pid int32, secret []byte) { return s.pid, s.secret }

// Interrupted returns the error that the current statement must end with, if any.
func (s *Session) Interrupted() error { return s.client.Interrupted() }

// Memory returns the account of the connection's memory.
func (s *Session) Memory() *quota.Account { return &s.memory }

// Terminate makes the session close soon. Any goroutine may call it.
func (s *Session) Terminate() { s.activity.terminate(errTerminated) }

// TerminateUnread ends a session whose client has stopped reading. Any goroutine may call it.
func (s *Session) TerminateUnread() { s.activity.terminate(errClientStalled) }

// Close rolls back and releases all that the session holds.
func (s *Session) Close() {
	defer s.manager.remove(s)
	defer s.client.Close()
	defer s.memory.Close()
	defer s.tempFiles.Close()
	defer s.cache.clear()
	s.activity.stopTimers()
	s.client.ClearInterrupt()
	s.rollback()
	s.replication.close()
	s.portals.closeWhere(func(*portal) bool { return true })
	s.conn.Close()
}

// Fail reports an error to the client and aborts the current transaction. It
// returns false if the connection must close.
func (s *Session) Fail(err error) bool {
	if s.reader != nil {
		return s.failAttempt(err)
	}
	if fatal := s.activity.endStatement(); fatal != nil {
		err = fatal
	}
	e := pgerr.From(err)
	if s.config.current.ExitOnError {
		e = new(*e)
		e.Severity = "FATAL"
	}
	isFatal := e.Severity == "FATAL"
	if e.Code == pgerr.InternalError {
		s.manager.log.Error("internal error", "pid", s.pid, "error", err)
	}
	if !s.tx.failed && (s.tx.txn != nil || !isFatal) {
		s.manager.counters.aborted(e.Code)
	}
	if e.Code == pgerr.DeadlockDetected {
		s.conn.Counts().Database[counters.Deadlocks].Add(1)
	}
	s.hideKeys(e)
	s.abort()
	s.report(e)
	return !isFatal
}

// hideKeys takes out of an error's detail the keys that the user may not read.
func (s *Session) hideKeys(e *pgerr.Error) {
	var replacements []string
	for key := e.Keys; key != nil; key = key.Next {
		if !s.conn.MayReadKey(key.Stored) {
			replacements = append(replacements, key.Phrase, key.Hidden)
		}
	}
	if replacements != nil {
		e.Detail = strings.NewReplacer(replacements...).Replace(e.Detail)
	}
}

// notice sends a notice or a warning, unless client_min_messages hides it.
func (s *Session) notice(e *pgerr.Error) {
	values := s.config.current
	if e.Severity == "NOTICE" && values.HideNotices || e.Severity == "WARNING" && values.HideWarnings ||
		e.Severity == "LOG" && !values.ShowLog || e.Severity == "DEBUG" && !values.ShowDebug {
		return
	}
	s.report(e)
}

func (s *Session) report(e *pgerr.Error) {
	position := 0
	if e.Offset > 0 && e.Offset <= len(s.source)+1 {
		position = utf8.RuneCountInString(s.source[:e.Offset-1]) + 1
	}
	s.wire.Report(e, position)
}

// Ready follows a Sync or a simple query. It sends what the client should know before
// its next request, and returns the transaction status for ReadyForQuery.
func (s *Session) Ready() byte {
	s.logIfSlow()
	s.memory.EndStatement()
	if len(s.source) > admin.MaxShownQuery { // nothing accounts for its memory any more
		s.source = ""
	}
	s.config.report()
	switch {
	case s.tx.failed:
		s.activity.idle(admin.IdleInAbortedTransaction, s.config.current)
		return 'E'
	case s.tx.block == explicitBlock || s.tx.block == pipelineBlock:
		s.activity.idle(admin.IdleInTransaction, s.config.current)
		return 'T'
	}
	s.activity.idle(admin.Idle, s.config.current)
	if s.manager.Draining() {
		s.Terminate()
	}
	s.channels.deliver()
	return 'I'
}

// Poll does what another goroutine woke the connection for between two
// requests. It returns an error if the connection must end.
func (s *Session) Poll() error {
	if fatal := s.activity.endStatement(); fatal != nil {
		return fatal
	}
	if s.activity.State == admin.Idle {
		s.channels.deliver()
	}
	return nil
}

// beginStatement starts the clock of a statement, and makes errors point into its text.
func (s *Session) beginStatement(text string) {
	s.activity.beginStatement(text, s.config.current)
	s.source = text
}

// claimParse claims the memory that a query's tree and plan will take, until the statement ends.
func (s *Session) claimParse(sql string) error { return s.memory.Take(parser.Footprint(sql)) }

func (s *Session) unlockAllAdvisory() {
	s.client.UnlockAllAdvisory()
	s.advisoryLocks = 0
}
