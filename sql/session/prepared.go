package session

import (
	"cmp"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// statementTable holds a session's prepared statements, whether Parse or PREPARE made them.
type statementTable struct {
	s      *Session
	byName map[string]*statement // the unnamed one is under ""
}

func errNoStatement(name string) error {
	if name == "" {
		return pgerr.New(pgerr.InvalidSQLStatementName, "unnamed prepared statement does not exist")
	}
	return pgerr.New(pgerr.InvalidSQLStatementName, `prepared statement "%s" does not exist`, name)
}

// find returns a statement that is ready to run.
func (t *statementTable) find(name []byte) (*statement, error) {
	stmt := t.byName[string(name)]
	switch {
	case stmt == nil:
		return nil, errNoStatement(string(name))
	case stmt.resumed != nil:
		return t.s.remote.analyse(string(name), stmt)
	}
	return stmt, nil
}

// add names a statement, which takes over the memory that its preparation has claimed.
func (t *statementTable) add(name string, stmt *statement) error {
	s := t.s
	if t.byName[name] != nil {
		return pgerr.New(pgerr.DuplicatePreparedStatement, `prepared statement "%s" already exists`, name)
	}
	named := len(t.byName)
	if t.byName[""] != nil {
		named--
	}
	if err := t.checkRoom(named); err != nil {
		return err
	}
	if err := s.memory.Take(statementBytes + s.parseShare + int64(len(name))); err != nil {
		return err
	}
	s.memory.Keep(&stmt.memory)
	stmt.prepared = s.activity.QueryStart
	t.byName[name] = stmt
	s.remote.statementChanged(name)
	return nil
}

// checkRoom refuses another prepared statement if there are too many already.
func (t *statementTable) checkRoom(count int) error {
	if limit := t.s.config.current.MaxPreparedStatements; count >= limit {
		return pgerr.New(pgerr.ProgramLimitExceeded, "a connection may have at most %d prepared statements", limit)
	}
	return nil
}

// drop forgets a statement, if it exists.
func (t *statementTable) drop(name string) {
	if stmt := t.byName[name]; stmt != nil {
		stmt.memory.Release()
		delete(t.byName, name)
		t.s.remote.statementChanged(name)
	}
}

func (t *statementTable) dropNamed() {
	for name := range t.byName {
		if name != "" {
			t.drop(name)
		}
	}
}

func (t *statementTable) invalidatePlans() {
	for _, stmt := range t.byName {
		if stmt.plan != nil {
			stmt.plan.Invalidate()
		}
	}
}

// revalidate fails if a statement's result no longer has the columns that it was prepared with.
func (t *statementTable) revalidate(stmt *statement) error {
	if n := stmt.node.GetExecuteStmt(); n != nil {
		t.s.source = "" // any offset points into the text of PREPARE
		target, err := t.find([]byte(n.Name))
		if err != nil {
			return err
		}
		stmt = target
	}
	if stmt.runBySession {
		return nil
	}
	return stmt.plan.Revalidate()
}

func (t *statementTable) runPrepare(command *statement, n *pg.PrepareStmt) error {
	params := make([]*types.Type, len(n.Argtypes))
	for i, name := range n.Argtypes {
		declared, err := t.s.conn.ResolveType(name.GetTypeName())
		if err != nil {
			return err
		}
		if declared != types.Unknown {
			params[i] = declared
		}
	}
	stmt, err := t.s.prepare(command.text, n.Query, params)
	if err != nil {
		return err
	}
	if err := t.s.conn.TakeSnapshot(); err != nil { // as PostgreSQL does to analyse it
		return err
	}
	stmt.fromSQL = true
	stmt.ownText = command.ownText
	return t.add(n.Name, stmt)
}

// wrappedQuery returns the query of an EXPLAIN or a CREATE TABLE AS, or nil.
func wrappedQuery(node *pg.Node) *pg.Node {
	return cmp.Or(node.GetExplainStmt().GetQuery(), node.GetCreateTableAsStmt().GetQuery())
}

func wrappedExecute(node *pg.Node) *pg.ExecuteStmt { return wrappedQuery(node).GetExecuteStmt() }

// runExecute runs a prepared statement or, if there is a wrapper, the wrapper with that statement as its query.
func (t *statementTable) runExecute(n *pg.ExecuteStmt, wrapper *pg.Node, emit emitFunc) (tag executor.Tag, err error) {
	s := t.s
	stmt, err := t.find([]byte(n.Name))
	switch {
	case err != nil:
		s.source = "" // any offset points into the text of PREPARE
		return tag, err
	case stmt.runBySession:
		return tag, pgerr.Unsupported("EXECUTE of a statement that acts on the session")
	case len(n.Params) != len(stmt.params) && len(stmt.params) > 0:
		return tag, pgerr.New(pgerr.SyntaxError, `wrong number of parameters for prepared statement "%s"`, n.Name).
			WithDetail("Expected %d parameters but got %d.", len(stmt.params), len(n.Params))
	}
	params := make([]types.Value, len(stmt.params))
	for i, paramType := range stmt.params {
		params[i], err = s.conn.Evaluate(n.Params[i], paramType)
		if err != nil {
			return tag, err
		}
	}
	s.source = "" // from here on, offsets point into the text of PREPARE
	if wrapper != nil {
		wrapper = proto.CloneOf(wrapper)
		wrappedQuery(wrapper).Node = stmt.node.Node
		stmt, err = s.prepare(stmt.text, wrapper, stmt.params)
		if err != nil {
			return tag, err
		}
	}
	run, err := s.start(stmt, params)
	if err != nil {
		return tag, err
	}
	defer run.Close()
	return s.finish(run, emit)
}

// runDeallocate takes an empty name for ALL.
func (t *statementTable) runDeallocate(name string) (string, error) {
	if name == "" {
		t.dropNamed()
		return "DEALLOCATE ALL", nil
	}
	if t.byName[name] == nil {
		return "", errNoStatement(name)
	}
	t.drop(name)
	return "DEALLOCATE", nil
}
