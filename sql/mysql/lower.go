package mysql

import (
	"fmt"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/txdb/txdb/sql/pgerr"
)

// maxWritten bounds the bytes of SQL that lowering builds, summed over every level of the tree.
// Substituting aliases and repeating arguments could otherwise take exponential space.
const maxWritten = 256 << 20

// lowerer writes one statement in PostgreSQL's syntax. Most of its methods take a node
// of the TiDB parser's tree and return SQL. They report errors with pgerr.Raise.
type lowerer struct {
	*Statement
	env       Env
	arguments []string // the SQL of EXECUTE's arguments; nil if question marks stay parameters

	// These fields say where in the statement the lowerer is.

	// replaceColumn, if set, may give SQL to use for a column reference. Subqueries do not inherit it.
	replaceColumn func(*ast.ColumnName) (sql string, replaced bool)
	inUpsert      bool // within ON DUPLICATE KEY UPDATE
	inStoredValue bool // within a value that is written to a column
	depth         int  // of the recursion

	// These fields record what has been lowered so far.

	aggregates        int  // the aggregate calls in the current query
	volatile          bool // a volatile call was seen; a caller that wants to know clears it first
	transactional     bool // a table was named
	readVariables     map[string]bool
	assignedVariables map[string]bool
	bytesWritten      int // see maxWritten
}

// Lower translates the statement for the session as it is now.
func (stmt *Statement) Lower(env Env) (_ *Lowered, err error) {
	defer pgerr.Catch(&err)
	return stmt.lower(env, nil), nil
}

func (stmt *Statement) lower(env Env, arguments []string) *Lowered {
	l := &lowerer{
		Statement: stmt, env: env, arguments: arguments,
		readVariables: map[string]bool{}, assignedVariables: map[string]bool{},
	}
	if stmt.control != nil {
		if stmt.control.Action == xaRecover {
			return &Lowered{SQL: l.xaRecover(stmt.control.hexData)}
		}
		return stmt.control
	}
	out := l.statement(stmt.node)
	for name := range l.assignedVariables {
		refuseIf(l.readVariables[name], "reading and assigning a variable in one query")
	}
	if out.Action == Steps && len(out.Steps) == 1 && strings.HasPrefix(out.Steps[0], "SELECT") {
		out.SQL = out.Steps[0] // for the types of its parameters
	}
	out.Transactional = out.Transactional || l.transactional
	return out
}

func (l *lowerer) statement(node ast.StmtNode) *Lowered {
	if len(l.intoVariables) > 0 {
		return l.selectInto(node)
	}
	switch n := node.(type) {
	case *ast.SelectStmt, *ast.SetOprStmt:
		return &Lowered{SQL: l.query(n)}
	case *ast.InsertStmt:
		return l.insert(n)
	case *ast.UpdateStmt:
		return &Lowered{SQL: l.update(n)}
	case *ast.DeleteStmt:
		return &Lowered{SQL: l.delete(n)}
	case *ast.DoStmt:
		return &Lowered{Action: Steps, Tag: "DO", Steps: []string{"SELECT " + commas(mapped(n.Exprs, l.value))}}
	case *ast.SetStmt:
		return l.set(n)
	case *ast.UseStmt:
		return l.use(n.DBName)
	case *ast.ShowStmt:
		return &Lowered{SQL: l.show(n)}
	case *ast.ExplainStmt:
		return l.explain(n)
	case *ast.SavepointStmt:
		return &Lowered{Action: Steps, Transactional: true, Steps: []string{"SAVEPOINT " + ident(n.Name)}}
	case *ast.ReleaseSavepointStmt:
		return &Lowered{Action: Steps, Steps: []string{"RELEASE " + ident(n.Name)}}
	case *ast.PrepareStmt:
		return l.prepare(n)
	case *ast.ExecuteStmt:
		return l.execute(n)
	case *ast.DeallocateStmt:
		l.prepared(n.Name) // checks that it exists
		return &Lowered{Action: Deallocate, Tag: "DEALLOCATE", Name: strings.ToLower(n.Name)}
	case *ast.UnlockTablesStmt: // does nothing, since LOCK TABLES is refused
		return &Lowered{Action: Steps, Tag: "UNLOCK TABLES"}
	case *ast.LockTablesStmt:
		pgerr.Raise(pgerr.Unsupported("LOCK TABLES").
			WithHint("Locks end with their transaction. Use SELECT ... FOR UPDATE, or LOCK TABLE in PostgreSQL's dialect."))
	}
	return l.define(node)
}

// selectInto lowers SELECT ... INTO @a, @b to a query that assigns its columns to the variables.
func (l *lowerer) selectInto(node ast.StmtNode) *Lowered {
	query := l.query(node)
	columns := l.numberedColumns(query, len(l.intoVariables))
	assignments := make([]string, len(columns))
	for i, variable := range l.intoVariables {
		assignments[i] = fmt.Sprintf("mysql_assign(%s, %s)", literal(variable), columns[i])
	}
	return &Lowered{
		Action: Steps, OneRow: true,
		Steps: []string{fmt.Sprintf("SELECT %s FROM (%s) q (%s)", commas(assignments), query, commas(columns))},
	}
}

// numberedColumns checks that a query has width columns, and returns the names c1, c2, ... for them.
func (l *lowerer) numberedColumns(query string, width int) []string {
	have, err := l.env.Width(query)
	pgerr.Check(err)
	if have != width {
		fail(pgerr.SyntaxError, "the query has %d columns, but %d are needed", have, width)
	}
	names := make([]string, width)
	for i := range names {
		names[i] = fmt.Sprintf("c%d", i+1)
	}
	return names
}

func (l *lowerer) explain(n *ast.ExplainStmt) *Lowered {
	if _, isDescribe := n.Stmt.(*ast.ShowStmt); isDescribe { // DESCRIBE t parses as EXPLAIN SHOW COLUMNS
		return l.statement(n.Stmt)
	}
	refuseIf(!oneOf(n.Format, "", "row", "traditional", "tree"), "EXPLAIN FORMAT = "+n.Format)
	out := l.statement(n.Stmt)
	refuseIf(out.Action != Plain, "EXPLAIN of this statement")
	return &Lowered{SQL: "EXPLAIN " + when(n.Analyze, "ANALYZE ") + out.SQL}
}

// enter enforces the limits on depth and size. A recursive method starts with
// defer l.enter(&sql)(), where sql is its named result.
func (l *lowerer) enter(sql *string) func() {
	l.depth++
	if l.depth > maxBrackets {
		pgerr.Raise(tooDeep())
	}
	return func() {
		l.depth--
		l.bytesWritten += len(*sql)
		if l.bytesWritten > maxWritten && *sql != "" { // empty while an earlier error unwinds
			pgerr.Raise(tooLarge())
		}
	}
}
