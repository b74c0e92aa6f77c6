package function

import (
	"time"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Env is what any function may ask of its caller.
//
// A family of functions that needs more declares that as an interface of its own,
// such as admin.Session, and gets it from [Require]. A session offers all of them.
type Env interface {
	// Style returns the settings that say how values are read and printed.
	Style() *types.Style
	TransactionTime() time.Time
	StatementTime() time.Time
	// Interrupted returns an error once the statement should stop.
	Interrupted() error
	// Memory returns the account that the work is charged to, or nil if it is not counted.
	Memory() *quota.Account
}

// Require returns the caller as the interface I. It fails where there is no session,
// as in a scan that another node has sent, or in a check of a data directory.
func Require[I any](env Env) (I, error) {
	offered, ok := env.(I)
	if !ok {
		return offered, pgerr.New(pgerr.FeatureNotSupported, "this function can be called only in a session")
	}
	return offered, nil
}

// Clock is an Env that must know when the time of day is read.
type Clock interface{ WallTime() time.Time }

// WallTime returns the time of day.
func WallTime(env Env) time.Time {
	if clock, ok := env.(Clock); ok {
		return clock.WallTime()
	}
	return time.Now()
}

// Call is one call site. It is never shared between goroutines.
type Call struct {
	Env      Env
	ArgTypes []*types.Type
	Result   *types.Type
	// Cache belongs to the function, for instance for a compiled pattern.
	Cache any
	// Locale is set for a localized function.
	Locale locale.Locale
	// Collation is that of the arguments, as in plan.Expr.Input.
	Collation *locale.Collation

	memory quota.Scratch
}

// Text prints v, a value of argument i's type.
func (c *Call) Text(i int, v types.Value) string { return c.ArgTypes[i].Text(c.Env.Style(), v) }
