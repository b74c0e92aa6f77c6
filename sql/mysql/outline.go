package mysql

import "github.com/pingcap/tidb/pkg/parser/ast"

// Outline tells how a statement affects the transaction block, without a session to lower it for.
// Only Action, Tag and Chain of the result count. A statement that merely runs inside a
// transaction is Plain. The result is nil if only Lower can tell.
func (stmt *Statement) Outline() *Lowered {
	if stmt.control != nil {
		if action := stmt.control.Action; action == Steps || action == xaRecover {
			return nil
		}
		return stmt.control
	}
	switch stmt.node.(type) {
	case *ast.SelectStmt, *ast.SetOprStmt, *ast.InsertStmt, *ast.UpdateStmt, *ast.DeleteStmt, *ast.DoStmt, *ast.ShowStmt,
		*ast.SavepointStmt, *ast.ReleaseSavepointStmt:
		return &Lowered{Action: Plain}
	}
	return nil
}

// EndsFailure reports whether a failed transaction accepts the statement.
func (stmt *Statement) EndsFailure() bool {
	return stmt.control != nil && stmt.control.Action >= Begin && stmt.control.Action != xaRecover
}
