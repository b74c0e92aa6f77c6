package mysql

import (
	"cmp"
	"fmt"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Action says what the session must do to run a statement.
type Action int

// The actions.
const (
	Plain              Action = iota // run SQL
	Steps                            // apply Settings, then run Steps and drop their rows
	Define                           // commit, then run Steps in a transaction of their own
	Prepare                          // keep Prepared as Name
	Deallocate                       // forget Name
	SetNextTransaction               // to the modes in Settings
	Begin                            // with the modes in Settings
	Commit
	Rollback
	RollbackTo // the savepoint Name
	XAStart    // Name is the gid, here and below
	XAEnd
	XAPrepare
	XACommit
	XACommitOnePhase
	XARollback
	xaRecover // never leaves this package
)

// EndsFailure reports whether a failed transaction accepts the statement.
func (stmt *Statement) EndsFailure() bool {
	return stmt.control != nil && stmt.control.Action >= Begin && stmt.control.Action != xaRecover
}

// Setting is a change to one of txdb's settings.
type Setting struct {
	Name, Value string
	Reset       bool
}

// Lowered is a statement in txdb's terms. Its SQL is read by Tree.
type Lowered struct {
	Action Action
	// SQL is the whole of a Plain statement. With Steps it is not run, but if it
	// is set, it gives the types of their parameters.
	SQL      string
	Steps    []string
	Settings []Setting
	// Tag is the command tag. If it is empty, the last step gives it, with the rows
	// of all steps of that kind.
	Tag      string
	Name     string
	Prepared *Statement

	Transactional bool // it starts a transaction when autocommit is off
	OneRow        bool // a step may not return more
	Chain         bool // AND CHAIN
	Snapshot      bool // WITH CONSISTENT SNAPSHOT
	hexData       bool // CONVERT XID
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

// anyUniqueKey stands for the conflict target that PostgreSQL's grammar cannot
// express. Lowering folds every other name to lower case.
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

// maxWritten bounds the text that lowering builds, counted at every level of the
// tree. Substituting aliases and repeating arguments could otherwise be exponential.
const maxWritten = 256 << 20

// lowerer writes one statement in PostgreSQL's syntax.
type lowerer struct {
	*Statement
	env       Env
	arguments []string // of EXECUTE; nil if question marks are parameters

	// column, if set, may replace a reference to a column. Subqueries do not inherit it.
	column   func(*ast.ColumnName) (string, bool)
	inUpsert bool // within ON DUPLICATE KEY UPDATE
	storing  bool // within a column's new value

	aggregates    int // seen so far in the current query
	volatile      bool
	transactional bool
	read, written map[string]bool // user variables
	depth, bytes  int
}

// Lower translates the statement for the session as it is now.
func (stmt *Statement) Lower(env Env) (_ *Lowered, err error) {
	defer pgerr.Catch(&err)
	return stmt.lower(env, nil), nil
}

func (stmt *Statement) lower(env Env, arguments []string) *Lowered {
	l := &lowerer{Statement: stmt, env: env, arguments: arguments, read: map[string]bool{}, written: map[string]bool{}}
	if stmt.control != nil {
		if stmt.control.Action == xaRecover {
			return &Lowered{SQL: l.xaRecover(stmt.control.hexData)}
		}
		return stmt.control
	}
	out := l.statement(stmt.node)
	for name := range l.written {
		refuse(l.read[name], "reading and assigning a variable in one query")
	}
	if out.Action == Steps && len(out.Steps) == 1 && strings.HasPrefix(out.Steps[0], "SELECT") {
		out.SQL = out.Steps[0]
	}
	out.Transactional = out.Transactional || l.transactional
	return out
}

func (l *lowerer) statement(node ast.StmtNode) *Lowered {
	if len(l.into) > 0 {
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
		return &Lowered{Action: Steps, Transactional: true, Steps: []string{"SAVEPOINT " + name(n.Name)}}
	case *ast.ReleaseSavepointStmt:
		return &Lowered{Action: Steps, Steps: []string{"RELEASE " + name(n.Name)}}
	case *ast.PrepareStmt:
		return l.prepare(n)
	case *ast.ExecuteStmt:
		return l.execute(n)
	case *ast.DeallocateStmt:
		l.prepared(n.Name)
		return &Lowered{Action: Deallocate, Tag: "DEALLOCATE", Name: strings.ToLower(n.Name)}
	case *ast.UnlockTablesStmt: // none can be locked
		return &Lowered{Action: Steps, Tag: "UNLOCK TABLES"}
	case *ast.LockTablesStmt:
		pgerr.Raise(pgerr.Unsupported("LOCK TABLES").
			WithHint("Locks end with their transaction. Use SELECT ... FOR UPDATE, or LOCK TABLE in PostgreSQL's dialect."))
	}
	return l.define(node)
}

func (l *lowerer) selectInto(node ast.StmtNode) *Lowered {
	query := l.query(node)
	columns := l.numbered(query, len(l.into))
	assignments := make([]string, len(columns))
	for i, variable := range l.into {
		assignments[i] = fmt.Sprintf("mysql_assign(%s, %s)", literal(variable), columns[i])
	}
	return &Lowered{
		Action: Steps, OneRow: true,
		Steps: []string{fmt.Sprintf("SELECT %s FROM (%s) q (%s)", commas(assignments), query, commas(columns))},
	}
}

// numbered returns names for the columns of a query, which must have so many.
func (l *lowerer) numbered(query string, width int) []string {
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
	if _, describes := n.Stmt.(*ast.ShowStmt); describes {
		return l.statement(n.Stmt)
	}
	refuse(!oneOf(n.Format, "", "row", "traditional", "tree"), "EXPLAIN FORMAT = "+n.Format)
	out := l.statement(n.Stmt)
	refuse(out.Action != Plain, "EXPLAIN of this statement")
	return &Lowered{SQL: "EXPLAIN " + when(n.Analyze, "ANALYZE ") + out.SQL}
}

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

func (l *lowerer) prepared(name string) *Statement {
	stmt := l.env.Prepared(strings.ToLower(name))
	if stmt == nil {
		fail(pgerr.InvalidSQLStatementName, `prepared statement "%s" does not exist`, name)
	}
	return stmt
}

func (l *lowerer) execute(n *ast.ExecuteStmt) *Lowered {
	stmt := l.prepared(n.Name)
	if len(n.UsingVars) != len(stmt.markers) {
		fail(pgerr.SyntaxError, `wrong number of parameters for prepared statement "%s"`, n.Name)
	}
	return new(*stmt.lower(l.env, mapped(n.UsingVars, l.value)))
}

// schema maps one of MySQL's databases to a schema. The name of the
// connection's own database stands for public.
func (l *lowerer) schema(database string) string {
	database = strings.ToLower(database)
	if database == strings.ToLower(l.env.Database()) && l.env.Catalog().FindSchema(database) == 0 {
		return "public"
	}
	return database
}

func (l *lowerer) tableName(n *ast.TableName) string {
	refuse(len(n.PartitionNames) > 0, "PARTITION")
	refuse(n.TableSample != nil, "TABLESAMPLE")
	refuse(n.AsOf != nil, "AS OF TIMESTAMP")
	l.transactional = true
	return when(n.Schema.L != "", name(l.schema(n.Schema.L))+".") + name(n.Name.L)
}

// lookup returns nil if there is no such relation.
func (l *lowerer) lookup(n *ast.TableName) *catalog.Relation {
	path := l.env.Catalog()
	return path.Relation(path.Lookup(catalog.RelationNames, l.schema(n.Schema.L), truncated(n.Name.L, maxName)))
}

func (l *lowerer) relation(n *ast.TableName) *catalog.Relation {
	r := l.lookup(n)
	if r == nil {
		pgerr.Raise(catalog.UndefinedRelation(n.Schema.L, n.Name.L))
	}
	return r
}

// maxName is the longest name, in bytes.
const maxName = 63

func truncated(text string, bytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), bytes)], "")
}

// name quotes a name from the user's text, in which case does not count.
func name(text string) string { return quoted(strings.ToLower(text)) }

// quoted quotes a name from the catalog.
func quoted(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func commas(items []string) string { return strings.Join(items, ", ") }

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// clause returns nothing if there are no items.
func clause(keyword string, items ...string) string {
	text := commas(items)
	return when(text != "", " "+keyword+" "+text)
}

func mapped[T any](items []T, f func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = f(item)
	}
	return texts
}

func oneOf(text string, choices ...string) bool {
	for _, choice := range choices {
		if strings.EqualFold(text, choice) {
			return true
		}
	}
	return false
}
