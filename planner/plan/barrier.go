package plan

import (
	"github.com/txdb/txdb/sql/function"
)

// Barrier produces the rows of Input for which Condition, if set, is true. Nothing above it may learn of the others, or of
// any row that Input leaves out. It stands for a table's policies, or for a view with security_barrier.
// The optimizer decides what may move below it, and returns no node for it.
type Barrier struct {
	Properties
	Input     Node
	Condition *Expr
}

// OperationIsLeakproof reports whether e's own operation reveals nothing of its arguments but by its result.
func (e *Expr) OperationIsLeakproof() bool {
	switch {
	case e.Sub != nil || e.Func != nil && e.Func.Volatility == function.Volatile:
		return false
	case e.Func != nil && (e.Func.OID != 0 || e.Func.Operator != 0):
		return e.Func.Leakproof
	}
	return !e.OperationMayFail()
}
