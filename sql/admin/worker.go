package admin

import (
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/types"
)

// Job is work that the server does in the background, in a session without a client.
//
// Jobs run only on an engine that can write, and end with it. Nothing of them is stored, so
// whoever has work left must launch them again when the next engine starts.
type Job struct {
	// Name identifies the job among all of the server's, and in the log.
	Name string
	// BackendType is what pg_stat_activity shows.
	BackendType    string
	Database, Role catalog.OID
	// Settings are names and values. They apply over the server's defaults, without its timeouts.
	Settings [][2]string
	// Run ends the job by returning nil. After an error, as from a termination, it is called again
	// a little later with a new session, unless the database or the role has been dropped.
	Run func(Worker) error
}

// Worker is the session in which a Job runs.
type Worker interface {
	Session
	// Context ends when the worker is terminated. Its cause is the error to return.
	Context() context.Context
	Log() *slog.Logger
	// Transact runs work in a transaction of its own, which commits unless work fails.
	// pg_stat_activity shows what as its query.
	Transact(what string, work func() error) error
	// Query plans and runs one statement in the transaction of Transact, and returns its rows.
	Query(sql string, paramTypes []*types.Type, params ...types.Value) ([][]types.Value, error)
	// CopyFrom is Query for a COPY FROM STDIN.
	CopyFrom(sql string, data io.Reader) error
	// RunAs runs work as a role, which it cannot leave, and undoes what it sets. Unlike ActAs it is cheap and keeps plans valid.
	RunAs(role catalog.OID, work func() error) error
	// Terminate may be called by any goroutine.
	Terminate()
	// Wait returns after the timeout, or once the job has been launched again, which may have happened
	// at any time since the last Wait. It fails if the worker is terminated.
	Wait(timeout time.Duration) error
	// RunOnce runs another job of the same database, once, and returns its error. The end of ctx terminates
	// that job's session. Unlike the other methods, it may be called from any goroutine.
	RunOnce(ctx context.Context, job Job) error
}
