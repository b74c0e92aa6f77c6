// Package mysql reads MySQL's dialect and lowers it to PostgreSQL's parse trees,
// so that both dialects share one binder. It is internal to txdb.
//
// A statement takes three steps:
//
//  1. [Parse] reads it with the TiDB parser. Transaction control is read by hand (control.go).
//  2. [Statement.Lower] writes it out as SQL in PostgreSQL's syntax, together with an
//     [Action] that tells the session how to run that SQL.
//  3. [Tree] parses the SQL with PostgreSQL's grammar.
//
// Lowering depends on the catalog and on user variables, so it is repeated for each
// execution. Syntax that it does not know is refused with 0A000. Where MySQL's meaning
// has no equivalent in PostgreSQL, the SQL calls a built-in function named mysql_*.
//
// The scripts in testdata show what statements lower to. docs/mysql.md describes the dialect for users.
package mysql

import (
	"cmp"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/types"
)

// Action says what the session must do to run a statement.
type Action int

// The actions. Their order matters to EndsFailure.
const (
	Plain              Action = iota // run SQL
	Steps                            // apply Settings, then run Steps and discard their rows
	Define                           // commit, then run Steps in a transaction of their own
	Prepare                          // keep Prepared under Name
	Deallocate                       // forget the prepared statement Name
	SetNextTransaction               // give the next transaction the modes in Settings
	Begin                            // start a transaction with the modes in Settings
	Commit
	Rollback
	RollbackTo // roll back to the savepoint Name
	XAStart    // for all XA actions, Name is the prepared transaction's name
	XAEnd
	XAPrepare
	XACommit
	XACommitOnePhase
	XARollback
	xaRecover // Lower turns it into a Plain query
)

// Setting is a change to one of txdb's settings.
type Setting struct {
	Name, Value string
	Reset       bool
}

// Lowered is a statement in txdb's terms. Pass its SQL and each of its Steps to Tree.
type Lowered struct {
	Action Action
	// SQL is the whole of a Plain statement. If it is set beside Steps, it is not run,
	// and serves only to infer the types of their parameters.
	SQL      string
	Steps    []string
	Settings []Setting
	// Tag is the command tag. If it is empty, the tag is that of the last step, and its
	// row count is the sum over all steps of the same kind.
	Tag      string
	Name     string
	Prepared *Statement

	Transactional bool // the statement starts a transaction when autocommit is off
	OneRow        bool // it is an error for a step to return several rows
	Chain         bool // AND CHAIN
	Snapshot      bool // WITH CONSISTENT SNAPSHOT
	hexData       bool // XA RECOVER CONVERT XID
}

// Variable is the value of a user variable. Its type is nil for NULL.
type Variable struct {
	Type *types.Type
	Text string
}

// Env is the session that a statement is lowered for.
type Env interface {
	Catalog() *catalog.Path
	Database() string
	Variable(name string) Variable
	// Prepared returns the statement that PREPARE has named, or nil.
	Prepared(name string) *Statement
	// PreparedGIDs names the database's prepared transactions.
	PreparedGIDs() []string
	// Width returns how many columns a lowered query has.
	Width(query string) (int, error)
}

// anyUniqueKey is a constraint name that stands for "any unique key" in ON CONFLICT DO UPDATE, which
// PostgreSQL's grammar cannot express. Tree removes it. It cannot clash with a user's name, since
// lowering folds those to lower case.
const anyUniqueKey = "ANY"

// Tree parses the SQL of a Lowered. Its locations do not refer to the user's text.
func Tree(sql string) (*pg.Node, error) {
	parsed, err := parser.Parse(sql)
	if err != nil {
		return nil, err
	}
	node := parsed[0].Stmt
	insert := cmp.Or(node.GetExplainStmt().GetQuery(), node).GetInsertStmt()
	if target := insert.GetOnConflictClause().GetInfer(); target.GetConname() == anyUniqueKey {
		target.Conname = ""
	}
	return node, nil
}
