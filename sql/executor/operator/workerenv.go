package operator

import (
	"time"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// workerEnv is what a worker's functions may ask of the session, as it was when the worker was made.
type workerEnv struct {
	style                          types.Style
	transactionTime, statementTime time.Time
	interrupted                    func() error
	memory                         *quota.Account // nil if the session's is
}

// newWorkerEnv gives the worker one of so many parts of the session's free memory.
func newWorkerEnv(session function.Env, parts int) *workerEnv {
	style := session.Style()
	env := &workerEnv{
		style:           types.Style{Settings: style.Settings, ExtraFloatDigits: style.ExtraFloatDigits, ByteaEscape: style.ByteaEscape},
		transactionTime: session.TransactionTime(), statementTime: session.StatementTime(), interrupted: session.Interrupted,
	}
	env.style.Now = env.TransactionTime
	if account := session.Memory(); account != nil {
		env.memory = &quota.Account{Pool: account.Pool, Limit: account.Room() / int64(parts)}
	}
	return env
}

func (e *workerEnv) Style() *types.Style        { return &e.style }
func (e *workerEnv) TransactionTime() time.Time { return e.transactionTime }
func (e *workerEnv) StatementTime() time.Time   { return e.statementTime }
func (e *workerEnv) Interrupted() error         { return e.interrupted() }
func (e *workerEnv) Memory() *quota.Account     { return e.memory }

func (e *workerEnv) close() {
	if e.memory != nil {
		e.memory.Close()
	}
}
