package session

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/sql/admin"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/txn"
)

var (
	// ErrCanceled ends a statement that its client or another session has canceled.
	ErrCanceled      = pgerr.New(pgerr.QueryCanceled, "canceling statement due to user request")
	errTerminated    = pgerr.Fatal(pgerr.AdminShutdown, "terminating connection due to administrator command")
	errClientLost    = pgerr.Fatal(pgerr.ConnectionFailure, "connection to client lost")
	errClientStalled = pgerr.Fatal(pgerr.ConnectionFailure, "terminating connection because the client stopped reading")
)

// activity is the part of a session that other goroutines see and interrupt.
// An interrupt is raised and cleared only under mu, so one that was meant for
// a statement cannot outlive the next ReadyForQuery.
type activity struct {
	client  *txn.Client
	wire    Wire
	waiting atomic.Bool // for a lock, or in pg_sleep
	// isRemote leaves idle_session_timeout to the client's gateway, which alone sees all its rounds.
	isRemote bool

	// inStatement spans Parse, Bind and Execute. Only the session uses it.
	inStatement bool
	spent       time.Duration // see Session.Discount; only the session uses it

	mu sync.Mutex
	// Only the session writes status, so it may read it without mu.
	status
	fatal                                       *pgerr.Error // why the connection must close
	statementTimer, transactionTimer, idleTimer timeoutTimer
}

// status is what pg_stat_activity shows. A reader reports the exported fields to the SQL leader.
type status struct {
	State                                     admin.State
	Query                                     string
	QueryStart, TransactionStart, StateChange time.Time

	databaseOID     uint32
	applicationName string
	// isLatest says, on a reader, that the client's latest round ran here.
	isLatest bool
	// clientCheck is the client_connection_check_interval of the running statement.
	clientCheck time.Duration
}

// timeoutTimer interrupts the session when a timeout expires.
type timeoutTimer struct {
	timer *time.Timer // nil unless it is running
}

func (a *timeoutTimer) stop() {
	if a.timer != nil {
		a.timer.Stop()
		a.timer = nil
	}
}

// startTimer restarts a timer, or stops it if the timeout is zero. a.mu must be held.
func (a *activity) startTimer(which *timeoutTimer, timeout time.Duration, cause *pgerr.Error) {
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
	if a.State == admin.Active {
		a.interrupt(ErrCanceled)
	}
}

func (a *activity) terminate(cause *pgerr.Error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.interrupt(cause)
}

func (a *activity) terminateIfIdle() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.State == admin.Idle {
		a.interrupt(errTerminated)
	}
}

func (a *activity) connected(databaseOID uint32) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.databaseOID = databaseOID
}

func (a *activity) setLatest(isLatest bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.isLatest = isLatest
}

func (a *activity) snapshot() status {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.status
}

// needsClient reports whether the session should end if its client has gone.
func (a *activity) needsClient() bool {
	now := a.snapshot()
	return a.waiting.Load() || now.State == admin.Active && now.clientCheck > 0 && time.Since(now.QueryStart) >= now.clientCheck
}

// beginStatement starts the clock of a statement, unless an earlier message of
// the same statement did.
func (a *activity) beginStatement(query string, values *settings.Values) {
	if a.inStatement && a.Query == query {
		return
	}
	now := time.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.inStatement = true
	a.State = admin.Active
	a.Query = query
	a.QueryStart = now
	a.clientCheck = values.ClientCheckInterval
	a.StateChange = now
	a.idleTimer.stop()
	timeout := values.StatementTimeout
	if timeout > 0 {
		timeout = max(timeout-a.spent, time.Nanosecond)
	}
	a.spent = 0
	a.startTimer(&a.statementTimer, timeout, settings.ErrStatementTimeout)
}

// nextStatement gives a later statement of the same query its own timeout.
func (a *activity) nextStatement(values *settings.Values) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.startTimer(&a.statementTimer, values.StatementTimeout, settings.ErrStatementTimeout)
}

// endStatement withdraws the statement's interrupt, and returns the error that
// ends the connection, if there is one.
func (a *activity) endStatement() *pgerr.Error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.clearStatement()
	return a.fatal
}

// endExecute ends a statement of the extended protocol. A cancel stays in force
// for the rest of the pipeline.
func (a *activity) endExecute() {
	a.inStatement = false
	if a.statementTimer.timer != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.statementTimer.stop()
	}
}

// clearStatement withdraws the timeout and any cancel. a.mu must be held.
func (a *activity) clearStatement() {
	a.inStatement = false
	a.statementTimer.stop()
	if a.fatal == nil && a.client.Interrupted() != nil {
		a.client.ClearInterrupt()
	}
}

func (a *activity) idle(state admin.State, values *settings.Values) {
	now := time.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.clearStatement()
	a.State = state
	a.StateChange = now
	a.applicationName = values.ApplicationName
	if len(a.Query) > admin.MaxShownQuery { // nothing accounts for its memory any more
		a.Query = strings.Clone(a.Query[:admin.MaxShownQuery])
	}
	if state != admin.Idle {
		a.startTimer(&a.idleTimer, values.IdleInTransactionTimeout, settings.ErrIdleInTransactionTimeout)
	} else if !a.isRemote {
		a.startTimer(&a.idleTimer, values.IdleSessionTimeout, settings.ErrIdleSessionTimeout)
	}
}

// timeTransaction records a transaction's start, or with zeros its end.
func (a *activity) timeTransaction(start time.Time, timeout time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.TransactionStart = start
	a.startTimer(&a.transactionTimer, timeout, settings.ErrTransactionTimeout)
}

func (a *activity) stopTimers() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.fatal = errClientLost // no interrupt may reach a client that is closing
	a.statementTimer.stop()
	a.transactionTimer.stop()
	a.idleTimer.stop()
}
