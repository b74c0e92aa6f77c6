package mysql

import (
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/txdb/txdb/sql/pgerr"
)

func (l *lowerer) prepare(n *ast.PrepareStmt) *Lowered {
	text := n.SQLText
	if n.SQLVar != nil {
		text = l.env.Variable(strings.ToLower(n.SQLVar.Name)).Text
	}
	stmt, rest, err := Parse(text)
	pgerr.Check(err)
	if stmt == nil || !IsBlank(rest) {
		fail(pgerr.SyntaxError, "PREPARE takes exactly one statement")
	}
	switch stmt.node.(type) {
	case *ast.PrepareStmt, *ast.ExecuteStmt, *ast.DeallocateStmt, *ast.ExplainStmt:
		unsupported("preparing this statement")
	}
	return &Lowered{Action: Prepare, Tag: "PREPARE", Name: strings.ToLower(n.Name), Prepared: stmt}
}

// prepared returns the statement that PREPARE gave a name, or raises an error.
func (l *lowerer) prepared(name string) *Statement {
	stmt := l.env.Prepared(strings.ToLower(name))
	if stmt == nil {
		fail(pgerr.InvalidSQLStatementName, `prepared statement "%s" does not exist`, name)
	}
	return stmt
}

// execute lowers the prepared statement, with the variables' values in place of its question marks.
func (l *lowerer) execute(n *ast.ExecuteStmt) *Lowered {
	stmt := l.prepared(n.Name)
	if len(n.UsingVars) != len(stmt.paramOffsets) {
		fail(pgerr.SyntaxError, `wrong number of parameters for prepared statement "%s"`, n.Name)
	}
	arguments := mapped(n.UsingVars, l.value)
	// The caller changes the result, which must therefore not be the shared stmt.control.
	lowered := *stmt.lower(l.env, arguments)
	return &lowered
}
