package session

import (
	"cmp"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

type emitFunc = func(row []types.Value) error

// statement is a statement that is ready to run.
type statement struct {
	text   string   // of the whole query that it came in
	node   *pg.Node // nil for an empty query
	params []*types.Type
	// plan is the executor's form of the statement, or of a DECLARE's query.
	plan *executor.Statement
	// own marks the statements that the session runs itself.
	own bool
	// mysql is set if it was written in that dialect.
	mysql *lowered
	// alone is the part of text that is a PREPARE, if there are other statements in it.
	alone string
	// dormant is set until a statement from another server is analysed here. It has no node or plan so far.
	dormant *dormant

	memory quota.Claim

	// Set on named statements only.
	prepared time.Time
	fromSQL  bool
}

// prepare analyses a statement. Nil entries of params are inferred.
func (s *Session) prepare(text string, node *pg.Node, params []*types.Type) (*statement, error) {
	if err := s.admit(node); err != nil {
		return nil, err
	}
	stmt := &statement{text: text, node: node}
	stmt.own = wrappedExecute(node) != nil
	if stmt.own {
		return stmt, nil
	}
	switch n := node.GetNode().(type) {
	case *pg.Node_DeclareCursorStmt:
		stmt.own, node = true, n.DeclareCursorStmt.Query
	case nil, *pg.Node_TransactionStmt, *pg.Node_VariableSetStmt, *pg.Node_VariableShowStmt, *pg.Node_DiscardStmt,
		*pg.Node_PrepareStmt, *pg.Node_ExecuteStmt, *pg.Node_DeallocateStmt, *pg.Node_FetchStmt, *pg.Node_ClosePortalStmt,
		*pg.Node_ListenStmt, *pg.Node_UnlistenStmt, *pg.Node_NotifyStmt:
		stmt.own = true
		for _, t := range params {
			stmt.params = append(stmt.params, cmp.Or(t, types.Text))
		}
		return stmt, nil
	}
	plan, err := s.conn.Prepare(node, params)
	if err != nil {
		return nil, err
	}
	stmt.plan, stmt.params = plan, plan.Params
	return stmt, nil
}

// admit readies the transaction for a statement, or refuses the statement.
func (s *Session) admit(node *pg.Node) error {
	if err := s.client.Interrupted(); err != nil {
		return err
	}
	if s.tx.failed && !endsFailure(node) {
		return s.errFailed()
	}
	s.ensureTransaction()
	if s.past {
		return s.refusePresent(node)
	}
	return nil
}

// layout returns the shape of the rows that a statement would return now.
func (s *Session) layout(stmt *statement) Layout {
	if stmt.dormant != nil {
		return stmt.dormant.layout
	} else if !stmt.own {
		return Layout{ReturnsRows: stmt.plan.ReturnsRows, Columns: stmt.plan.Columns}
	}
	switch n := stmt.node.GetNode().(type) {
	case *pg.Node_VariableShowStmt:
		return Layout{ReturnsRows: true, Columns: showColumns(n.VariableShowStmt.Name)}
	case *pg.Node_ExecuteStmt:
		if target := s.statements[n.ExecuteStmt.Name]; target != nil && !target.own {
			return s.layout(target)
		}
	case *pg.Node_ExplainStmt:
		return Layout{ReturnsRows: true, Columns: executor.ExplainColumns(n.ExplainStmt)}
	case *pg.Node_FetchStmt:
		if p := s.portals[n.FetchStmt.Portalname]; p != nil && !n.FetchStmt.Ismove {
			return p.layout
		}
	}
	return Layout{}
}

func (s *Session) start(stmt *statement, params []types.Value) (*executor.Run, error) {
	if stmt.mysql != nil {
		if err := s.beforeMySQL(stmt.mysql.Lowered); err != nil {
			return nil, err
		}
	}
	return s.conn.Start(stmt.plan, params)
}

// rows runs a started statement to its end.
func (s *Session) rows(run *executor.Run, emit emitFunc) (executor.Tag, error) {
	tag, err := run.Rows(emit)
	if err == nil {
		s.mysql.count(tag)
		err = s.wire.FinishCopy()
	}
	return tag, err
}

// runOwn runs one of the session's own statements.
func (s *Session) runOwn(stmt *statement, params []types.Value, emit emitFunc) (tag executor.Tag, err error) {
	if stmt.mysql != nil {
		return s.runMySQL(stmt, params)
	}
	switch n := stmt.node.Node.(type) {
	case *pg.Node_TransactionStmt:
		tag.Command, err = s.control(n.TransactionStmt)
	case *pg.Node_VariableSetStmt:
		tag.Command, err = s.runSet(n.VariableSetStmt)
	case *pg.Node_VariableShowStmt:
		tag.Command, err = "SHOW", s.show(n.VariableShowStmt.Name, emit)
	case *pg.Node_DiscardStmt:
		tag.Command, err = s.discard(n.DiscardStmt.Target)
	case *pg.Node_PrepareStmt:
		tag.Command, err = "PREPARE", s.runPrepare(stmt, n.PrepareStmt)
	case *pg.Node_ExecuteStmt:
		return s.runExecute(n.ExecuteStmt, nil, emit)
	case *pg.Node_ExplainStmt, *pg.Node_CreateTableAsStmt:
		return s.runExecute(wrappedExecute(stmt.node), stmt.node, emit)
	case *pg.Node_DeallocateStmt:
		tag.Command, err = s.deallocate(n.DeallocateStmt.Name)
	case *pg.Node_DeclareCursorStmt:
		tag.Command, err = "DECLARE CURSOR", s.declare(stmt, params)
	case *pg.Node_FetchStmt:
		return s.fetch(n.FetchStmt, emit)
	case *pg.Node_ClosePortalStmt:
		tag.Command, err = s.closeCursor(n.ClosePortalStmt.Portalname)
	case *pg.Node_ListenStmt:
		tag.Command, err = "LISTEN", s.listen(n.ListenStmt.Conditionname)
	case *pg.Node_UnlistenStmt:
		tag.Command, err = "UNLISTEN", s.unlisten(n.UnlistenStmt.Conditionname)
	case *pg.Node_NotifyStmt:
		tag.Command, err = "NOTIFY", s.notify(n.NotifyStmt.Conditionname, n.NotifyStmt.Payload)
	}
	return tag, err
}

func errNoStatement(name string) error {
	if name == "" {
		return pgerr.New(pgerr.InvalidSQLStatementName, "unnamed prepared statement does not exist")
	}
	return pgerr.New(pgerr.InvalidSQLStatementName, `prepared statement "%s" does not exist`, name)
}

func (s *Session) addStatement(name string, stmt *statement) error {
	if s.statements[name] != nil {
		return pgerr.New(pgerr.DuplicatePreparedStatement, `prepared statement "%s" already exists`, name)
	}
	named := len(s.statements)
	if s.statements[""] != nil {
		named--
	}
	if err := cmp.Or(s.checkStatementCount(named), s.memory.Take(statementBytes+s.share+int64(len(name)))); err != nil {
		return err
	}
	s.memory.Keep(&stmt.memory)
	stmt.prepared = s.StatementTime()
	s.statements[name] = stmt
	s.touch(statementRecord, name)
	return nil
}

func (s *Session) runPrepare(source *statement, n *pg.PrepareStmt) (err error) {
	params := make([]*types.Type, len(n.Argtypes))
	for i, name := range n.Argtypes {
		params[i], err = s.conn.ResolveType(name.GetTypeName())
		if err != nil {
			return err
		}
		if params[i] == types.Unknown {
			params[i] = nil
		}
	}
	stmt, err := s.prepare(source.text, n.Query, params)
	if err != nil {
		return err
	}
	stmt.fromSQL, stmt.alone = true, source.alone
	return s.addStatement(n.Name, stmt)
}

// wrappedExecute returns the EXECUTE inside an EXPLAIN or a CREATE TABLE AS, or nil.
func wrappedExecute(node *pg.Node) *pg.ExecuteStmt {
	return cmp.Or(node.GetExplainStmt().GetQuery(), node.GetCreateTableAsStmt().GetQuery()).GetExecuteStmt()
}

// runExecute runs a prepared statement, or the wrapper with that statement in it.
func (s *Session) runExecute(n *pg.ExecuteStmt, wrapper *pg.Node, emit emitFunc) (tag executor.Tag, err error) {
	stmt, err := s.findStatement([]byte(n.Name))
	switch {
	case err != nil:
		s.source = "" // any offset points into the text of PREPARE
		return tag, err
	case stmt.own:
		return tag, pgerr.Unsupported("EXECUTE of a statement that acts on the session")
	case len(n.Params) != len(stmt.params) && len(stmt.params) > 0:
		return tag, pgerr.New(pgerr.SyntaxError, `wrong number of parameters for prepared statement "%s"`, n.Name).
			WithDetail("Expected %d parameters but got %d.", len(stmt.params), len(n.Params))
	}
	params := make([]types.Value, len(stmt.params))
	for i, t := range stmt.params {
		params[i], err = s.conn.Evaluate(n.Params[i], t)
		if err != nil {
			return tag, err
		}
	}
	s.source = "" // from here on, offsets point into the text of PREPARE
	if wrapper != nil {
		wrapper = proto.Clone(wrapper).(*pg.Node)
		cmp.Or(wrapper.GetExplainStmt().GetQuery(), wrapper.GetCreateTableAsStmt().GetQuery()).Node = stmt.node.Node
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
	return s.rows(run, emit)
}

func (s *Session) deallocate(name string) (string, error) {
	if name == "" {
		s.dropNamedStatements()
		return "DEALLOCATE ALL", nil
	}
	if s.statements[name] == nil {
		return "", errNoStatement(name)
	}
	s.dropStatement(name)
	return "DEALLOCATE", nil
}

func (s *Session) discard(target pg.DiscardMode) (string, error) {
	switch target {
	case pg.DiscardMode_DISCARD_PLANS:
		s.cache.clear()
		for _, stmt := range s.statements {
			if stmt.plan != nil {
				stmt.plan.Invalidate()
			}
		}
		return "DISCARD PLANS", nil
	case pg.DiscardMode_DISCARD_SEQUENCES:
		s.conn.DiscardSequences()
		return "DISCARD SEQUENCES", nil
	case pg.DiscardMode_DISCARD_TEMP:
		return "DISCARD TEMP", s.conn.DiscardTemp()
	}
	if err := s.refuseInBlock("DISCARD ALL"); err != nil {
		return "", err
	}
	s.closePortals(func(p *portal) bool { return !p.running })
	s.lasting = s.values.Restore(s.initial)
	s.adopt(s.lasting)
	s.dropNamedStatements()
	s.dropStatement("")
	for name := range s.mysql.prepared {
		s.forgetMySQL(name)
	}
	for name := range s.mysql.variables {
		s.touch(variableRecord, name)
	}
	s.mysql = mysqlState{}
	s.tx.txn.UnlistenAll()
	s.unlockAllAdvisory()
	s.conn.DiscardSequences()
	return "DISCARD ALL", s.conn.DiscardTemp()
}
