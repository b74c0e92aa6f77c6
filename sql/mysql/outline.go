package mysql

import "github.com/pingcap/tidb/pkg/parser/ast"

// Outline returns a statement's Action, Tag and Chain as far as a transaction
// depends on them: whatever merely runs inside one is Plain. It returns nil if
// only lowering can tell.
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
