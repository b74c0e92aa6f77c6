package settings

import "github.com/txdb/txdb/sql/pgerr"

// The errors with which each timeout ends a statement or a session. They are shared, so copy one before changing it.
var (
	ErrStatementTimeout         = pgerr.New(pgerr.QueryCanceled, "canceling statement due to statement timeout")
	ErrTransactionTimeout       = pgerr.Fatal(pgerr.TransactionTimeout, "terminating connection due to transaction timeout")
	ErrIdleSessionTimeout       = pgerr.Fatal(pgerr.IdleSessionTimeout, "terminating connection due to idle-session timeout")
	ErrIdleInTransactionTimeout = pgerr.Fatal(pgerr.IdleInTransactionSessionTimeout,
		"terminating connection due to idle-in-transaction timeout")
)
