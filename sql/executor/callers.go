package executor

import (
	"cmp"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// This file serves the functions and system views that keep versioned keys of their own.

// StatementView returns a view that sees what the running statement does. The caller closes it.
func (c *Conn) StatementView() (*txn.View, error) {
	if c.running == nil {
		return c.txn.Statement()
	}
	return c.running.view.Again(), nil
}

// OnEnd calls f once the transaction has committed, rolled back or been prepared.
func (c *Conn) OnEnd(f func()) {
	c.onEnd = append(c.onEnd, func() error {
		f()
		return nil
	})
}

// CheckForLater returns why the user could not run a planned statement in another session, or nil.
func (s *Statement) CheckForLater() error {
	for _, l := range s.bound.Locks {
		if l.Relation.Temporary {
			return pgerr.New(pgerr.FeatureNotSupported, `temporary table "%s" cannot be used in another session`, l.Relation.Name)
		}
	}
	return cmp.Or(s.planErr, s.denied)
}
