package session

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/txn"
)

// The states of a session, as pg_stat_activity words them.
const (
	stateActive        = "active"
	stateIdle          = "idle"
	stateInTransaction = "idle in transaction"
	stateFailed        = "idle in transaction (aborted)"
)

var (
	errCanceled           = pgerr.New(pgerr.QueryCanceled, "canceling statement due to user request")
	errStatementTimeout   = pgerr.New(pgerr.QueryCanceled, "canceling statement due to statement timeout")
	errTerminated         = fatal(pgerr.AdminShutdown, "terminating connection due to administrator command")
	errClientLost         = fatal(pgerr.ConnectionFailure, "connection to client lost")
	errTransactionTimeout = fatal(pgerr.TransactionTimeout, "terminating connection due to transaction timeout")
	errIdleInTransaction  = fatal(pgerr.IdleInTransactionSessionTimeout, "terminating connection due to idle-in-transaction timeout")
	errIdleSession        = fatal(pgerr.IdleSessionTimeout, "terminating connection due to idle-session timeout")
)

func fatal(code pgerr.Code, message string) *pgerr.Error {
	return &pgerr.Error{Severity: "FATAL", Code: code, Message: message}
}

// activity is the part of a session that other goroutines see and interrupt.
// An interrupt is raised and cleared only under mu, so one that was meant for
// a statement cannot outlive the round of requests that held it.
type activity struct {
	client  *txn.Client
	wire    Wire
	waiting atomic.Bool // for a lock, or in pg_sleep

	notified atomic.Bool // notifications are pending

	// inStatement is the session's own. It spans Parse, Bind and Execute.
	inStatement bool

	mu sync.Mutex
	// Only the session writes status, so it may read it without mu.
	status
	fatal                                       *pgerr.Error // why the connection must close
	statementAlarm, transactionAlarm, idleAlarm alarm
}

// status is what pg_stat_activity shows.
type status struct {
	databaseOID                               uint32
	state, query, applicationName             string
	queryStart, transactionStart, stateChange time.Time
}

// alarm interrupts the session when a timeout expires.
type alarm struct {
	timer *time.Timer // nil unless armed
}

func (a *alarm) stop() {
	if a.timer != nil {
		a.timer.Stop()
		a.timer = nil
	}
}

// arm restarts an alarm, or stops it if the timeout is zero. a.mu must be held.
func (a *activity) arm(which *alarm, timeout time.Duration, cause *pgerr.Error) {
	which.stop()
	if timeout == 0 {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(timeout, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if which.timer == timer {
			a.interrupt(cause)
		}
	})
	which.timer = timer
}

// interrupt needs a.mu held.
func (a *activity) interrupt(cause *pgerr.Error) {
	if a.fatal != nil {
		return
	}
	if cause.Severity == "FATAL" {
		a.fatal = cause
	}
	a.client.Interrupt(new(*cause))
	a.wire.Wake(a.fatal != nil)
}

func (a *activity) cancel() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.state == stateActive {
		a.interrupt(errCanceled)
	}
}

func (a *activity) terminate(cause *pgerr.Error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.interrupt(cause)
}

func (a *activity) connected(databaseOID uint32) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.databaseOID = databaseOID
}

func (a *activity) snapshot() status {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.status
}

// beginStatement starts the clock of a statement, unless an earlier message of
// the same statement did.
func (a *activity) beginStatement(query string, values *settings.Values) {
	if a.inStatement && a.query == query {
		return
	}
	now := time.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.inStatement = true
	a.state, a.query, a.queryStart, a.stateChange = stateActive, query, now, now
	a.idleAlarm.stop()
	a.arm(&a.statementAlarm, values.StatementTimeout, errStatementTimeout)
}

// nextStatement gives a later statement of the same query its own timeout.
func (a *activity) nextStatement(values *settings.Values) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.arm(&a.statementAlarm, values.StatementTimeout, errStatementTimeout)
}

// endStatement withdraws the statement's interrupt, and returns the error that
// ends the connection, if there is one.
func (a *activity) endStatement() *pgerr.Error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.settle()
	return a.fatal
}

// executed ends a statement of the extended protocol. A cancel stays in force
// for the rest of the pipeline.
func (a *activity) executed() {
	a.inStatement = false
	if a.statementAlarm.timer != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.statementAlarm.stop()
	}
}

// settle needs a.mu held.
func (a *activity) settle() {
	a.inStatement = false
	a.statementAlarm.stop()
	if a.fatal == nil && a.client.Interrupted() != nil {
		a.client.ClearInterrupt()
	}
}

func (a *activity) idle(state string, values *settings.Values) {
	now := time.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.settle()
	a.state, a.stateChange, a.applicationName = state, now, values.ApplicationName
	if len(a.query) > maxShownQuery { // nothing accounts for its memory any more
		a.query = strings.Clone(a.query[:maxShownQuery])
	}
	if state == stateIdle {
		a.arm(&a.idleAlarm, values.IdleSessionTimeout, errIdleSession)
	} else {
		a.arm(&a.idleAlarm, values.IdleInTransactionTimeout, errIdleInTransaction)
	}
}

// timeTransaction records a transaction's start, or with zeros its end.
func (a *activity) timeTransaction(start time.Time, timeout time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.transactionStart = start
	a.arm(&a.transactionAlarm, timeout, errTransactionTimeout)
}

func (a *activity) stopAlarms() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.fatal = errClientLost // no interrupt may reach a client that is closing
	a.statementAlarm.stop()
	a.transactionAlarm.stop()
	a.idleAlarm.stop()
}
