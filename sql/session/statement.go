package session

import (
	"cmp"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/types"
)

// statementBytes estimates the memory of a statement, besides its tree and plan.
const statementBytes = 2 << 10

// statement is a statement that is ready to run.
type statement struct {
	text   string   // of the whole query that it came in
	node   *pg.Node // nil for an empty query
	params []*types.Type
	// plan is the executor's form of the statement, or of a DECLARE's query.
	plan *executor.Statement
	// runBySession marks a statement that acts on the session, such as SET. The executor runs the others.
	runBySession bool
	// mysql is set if it was written in that dialect.
	mysql *mysqlStatement
	// ownText is the part of text that is this statement, if it came in a simple query.
	ownText string
	// digest is made when pg_stat_statements first records the statement.
	digest *digest
	// resumed is set until a statement from another server is analysed here. It has no node or plan so far.
	resumed *resumedStatement

	memory quota.Claim

	// These are set on named statements only.
	prepared time.Time
	fromSQL  bool
}

// mayControl reports whether the statement may begin or end a transaction.
func (stmt *statement) mayControl() bool {
	return stmt.node.GetTransactionStmt() != nil || stmt.mysql != nil && stmt.runBySession
}

// prepare analyses a statement. Nil entries of params are inferred.
func (s *Session) prepare(text string, node *pg.Node, params []*types.Type) (*statement, error) {
	if err := s.admit(node); err != nil {
		return nil, err
	}
	stmt := &statement{text: text, node: node}
	if wrappedExecute(node) != nil {
		stmt.runBySession = true
		return stmt, nil
	}
	switch n := node.GetNode().(type) {
	case *pg.Node_DeclareCursorStmt:
		stmt.runBySession = true
		node = n.DeclareCursorStmt.Query
	case nil, *pg.Node_TransactionStmt, *pg.Node_VariableSetStmt, *pg.Node_VariableShowStmt, *pg.Node_DiscardStmt,
		*pg.Node_PrepareStmt, *pg.Node_ExecuteStmt, *pg.Node_DeallocateStmt, *pg.Node_FetchStmt, *pg.Node_ClosePortalStmt,
		*pg.Node_ListenStmt, *pg.Node_UnlistenStmt, *pg.Node_NotifyStmt:
		stmt.runBySession = true
		for _, t := range params {
			stmt.params = append(stmt.params, cmp.Or(t, types.Text))
		}
		return stmt, nil
	}
	plan, err := s.conn.Prepare(node, params)
	if err != nil {
		return nil, err
	}
	if s.reader != nil && plan.ReadsClock() { // the SQL leader may be asked to run it again later
		return nil, s.client.RequireLeader()
	}
	stmt.plan = plan
	stmt.params = plan.Params
	return stmt, nil
}

// admit readies the transaction for a statement, or refuses the statement.
func (s *Session) admit(node *pg.Node) error {
	if err := s.client.Interrupted(); err != nil {
		return err
	}
	if s.tx.failed && !runsInFailedBlock(node) {
		return s.tx.errFailed()
	}
	s.ensureTransaction()
	if s.reader != nil {
		return s.admitOnReader(node)
	}
	if s.remote.atStandby() {
		return s.remote.refuseCurrentRead(node)
	}
	return nil
}

// layout returns the shape of the rows that a statement would return now.
func (s *Session) layout(stmt *statement) Layout {
	if stmt.resumed != nil {
		return stmt.resumed.layout
	}
	if !stmt.runBySession {
		return Layout{ReturnsRows: stmt.plan.ReturnsRows, Columns: stmt.plan.Columns}
	}
	switch n := stmt.node.GetNode().(type) {
	case *pg.Node_VariableShowStmt:
		return Layout{ReturnsRows: true, Columns: showColumns(n.VariableShowStmt.Name)}
	case *pg.Node_ExecuteStmt:
		if target := s.statements.byName[n.ExecuteStmt.Name]; target != nil && !target.runBySession {
			return s.layout(target)
		}
	case *pg.Node_ExplainStmt:
		return Layout{ReturnsRows: true, Columns: executor.ExplainColumns(n.ExplainStmt)}
	case *pg.Node_FetchStmt:
		if p := s.portals.named[n.FetchStmt.Portalname]; p != nil && !n.FetchStmt.Ismove {
			return p.layout
		}
	}
	return Layout{}
}

// start has the executor lock a statement's tables and take its snapshot.
func (s *Session) start(stmt *statement, params []types.Value) (*executor.Run, error) {
	if stmt.mysql != nil {
		if err := s.mysql.beginStatement(stmt.mysql.Lowered); err != nil {
			return nil, err
		}
	}
	return s.conn.Start(stmt.plan, params)
}

// finish runs a started statement to its end.
func (s *Session) finish(run *executor.Run, emit emitFunc) (executor.Tag, error) {
	tag, err := run.Rows(emit)
	if err != nil {
		return tag, err
	}
	s.mysql.state.EndStatement(tag)
	return tag, s.wire.FinishCopy()
}

// runCommand runs a statement that acts on the session.
func (s *Session) runCommand(stmt *statement, params []types.Value, emit emitFunc) (executor.Tag, error) {
	if err := s.client.RequireLeader(); err != nil {
		return executor.Tag{}, err
	}
	if stmt.mysql != nil {
		return s.mysql.run(stmt, params)
	}
	switch n := stmt.node.Node.(type) {
	case *pg.Node_TransactionStmt:
		return tagged(s.runControl(n.TransactionStmt))
	case *pg.Node_VariableSetStmt:
		return tagged(s.config.runSet(n.VariableSetStmt))
	case *pg.Node_VariableShowStmt:
		return tagged("SHOW", s.config.runShow(n.VariableShowStmt.Name, emit))
	case *pg.Node_DiscardStmt:
		return tagged(s.runDiscard(n.DiscardStmt.Target))
	case *pg.Node_PrepareStmt:
		return tagged("PREPARE", s.statements.runPrepare(stmt, n.PrepareStmt))
	case *pg.Node_ExecuteStmt:
		return s.statements.runExecute(n.ExecuteStmt, nil, emit)
	case *pg.Node_ExplainStmt, *pg.Node_CreateTableAsStmt:
		return s.statements.runExecute(wrappedExecute(stmt.node), stmt.node, emit)
	case *pg.Node_DeallocateStmt:
		return tagged(s.statements.runDeallocate(n.DeallocateStmt.Name))
	case *pg.Node_DeclareCursorStmt:
		return tagged("DECLARE CURSOR", s.portals.runDeclare(stmt, params))
	case *pg.Node_FetchStmt:
		return s.portals.runFetch(n.FetchStmt, emit)
	case *pg.Node_ClosePortalStmt:
		return tagged(s.portals.runClose(n.ClosePortalStmt.Portalname))
	case *pg.Node_ListenStmt:
		return tagged("LISTEN", s.channels.listen(n.ListenStmt.Conditionname))
	case *pg.Node_UnlistenStmt:
		return tagged("UNLISTEN", s.channels.unlisten(n.UnlistenStmt.Conditionname))
	case *pg.Node_NotifyStmt:
		return tagged("NOTIFY", s.channels.notify(n.NotifyStmt.Conditionname, n.NotifyStmt.Payload))
	}
	return executor.Tag{}, nil
}

func tagged(command string, err error) (executor.Tag, error) {
	return executor.Tag{Command: command}, err
}

func (s *Session) runDiscard(target pg.DiscardMode) (string, error) {
	switch target {
	case pg.DiscardMode_DISCARD_PLANS:
		s.cache.clear()
		s.statements.invalidatePlans()
		return "DISCARD PLANS", nil
	case pg.DiscardMode_DISCARD_SEQUENCES:
		s.conn.DiscardSequences()
		return "DISCARD SEQUENCES", nil
	case pg.DiscardMode_DISCARD_TEMP:
		return "DISCARD TEMP", s.conn.DiscardTemp()
	}
	if err := s.tx.refuseInBlock("DISCARD ALL"); err != nil {
		return "", err
	}
	s.portals.closeIdle()
	s.config.discardAll()
	s.statements.dropNamed()
	s.statements.drop("")
	s.mysql.reset()
	s.random = seededRandom{}
	s.tx.txn.UnlistenAll()
	s.unlockAllAdvisory()
	s.conn.DiscardSequences()
	return "DISCARD ALL", s.conn.DiscardTemp()
}
