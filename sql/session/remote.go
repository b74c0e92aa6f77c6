package session

import (
	"cmp"
	"maps"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/failover"
	"github.com/txdb/txdb/sql/session/settings"
)

// remoteSession is the part of a session whose client is at a gateway. It keeps the
// gateway's failover.State up to date, by remembering what it has sent.
type remoteSession struct {
	s *Session
	*failover.Remote
	// roleUnconfirmed says that only a standby has allowed a change of role.
	roleUnconfirmed bool
	// dialectChanged says that the gateway may misread the requests up to the next ReadyForQuery.
	dialectChanged bool
	// forewarned says that the gateway knows that the requests up to the next ReadyForQuery may commit.
	forewarned bool

	sent sentState
	// These hold the names that have changed since the last update.
	statements, variables, mysqlStatements changedNames
}

type sentState struct {
	facts                        failover.Facts
	initial, committed, reported *settings.Values
	lastResults                  failover.LastResults
	unnamed                      *statement
}

type changedNames map[string]bool

func (c *changedNames) add(name string) {
	if *c == nil {
		*c = changedNames{}
	}
	(*c)[name] = true
}

// takeChanges empties changed, and returns the present value of each name in it.
func takeChanges[T any](changed *changedNames, current func(name string) *T) map[string]*T {
	if len(*changed) == 0 {
		return nil
	}
	values := make(map[string]*T, len(*changed))
	for name := range *changed {
		values[name] = current(name)
	}
	*changed = nil
	return values
}

// atStandby reports whether the server reads only the past. r may be nil.
func (r *remoteSession) atStandby() bool { return r != nil && r.Past }

// statementChanged notes a prepared statement that was added or dropped. r may be nil.
// The unnamed one is often replaced by itself, so it is compared instead.
func (r *remoteSession) statementChanged(name string) {
	if r != nil && name != "" && r.s.reader == nil {
		r.statements.add(name)
	}
}

// VariableChanged implements mysqlstate.Observer.
func (r *remoteSession) VariableChanged(name string) { r.variables.add(name) }

// MySQLStatementChanged implements mysqlstate.Observer.
func (r *remoteSession) MySQLStatementChanged(name string) { r.mysqlStatements.add(name) }

// refuseCurrentRead keeps a session at a standby from seeing old data that it did not ask for.
func (r *remoteSession) refuseCurrentRead(node *pg.Node) error {
	switch node.GetNode().(type) {
	case nil, *pg.Node_TransactionStmt, *pg.Node_VariableSetStmt, *pg.Node_VariableShowStmt:
		return nil
	}
	if !r.s.tx.asOf.IsZero() {
		return nil
	}
	if readsOnlyClusterViews(node.GetSelectStmt()) {
		r.s.tx.txn.StartAtReplicas()
		return nil
	}
	if err := r.s.manager.cluster.Outage(); err != nil {
		return err
	}
	return pgerr.New(pgerr.CannotConnectNow, "this needs the cluster's arbiter, but this node is answering from its own replicas").
		WithDetail("It does so while it cannot reach the arbiter, and for the rest of a query that ends a transaction AS OF SYSTEM TIME.").
		WithHint("Retry in a new query, or connect to a node that can reach a majority of the nodes.")
}

// readsOnlyClusterViews reports whether a query is over txdb_nodes and txdb_shards alone,
// which a standby answers from what the SQL leader says. The query may be nil.
func readsOnlyClusterViews(query *pg.SelectStmt) bool {
	from := query.GetFromClause()
	return len(from) > 0 && query.WithClause == nil && query.IntoClause == nil && !slices.ContainsFunc(from, isNoClusterView)
}

func isNoClusterView(item *pg.Node) bool {
	if join := item.GetJoinExpr(); join != nil {
		return isNoClusterView(join.Larg) || isNoClusterView(join.Rarg)
	}
	name := item.GetRangeVar().GetRelname()
	return name != "txdb_nodes" && name != "txdb_shards"
}

// InExplicitBlock reports whether only COMMIT or ROLLBACK ends the transaction.
func (s *Session) InExplicitBlock() bool { return s.tx.block == explicitBlock }

// AppendChanges adds the encoding of a failover.Update, with what has changed since the last call.
// ready says that ReadyForQuery has just been sent. The session must have come through a gateway.
func (s *Session) AppendChanges(buf []byte, ready bool) []byte {
	update := s.remote.nextUpdate(ready)
	return update.Append(buf)
}

func (r *remoteSession) nextUpdate(ready bool) (u failover.Update) {
	s, sent := r.s, &r.sent
	if ready {
		r.dialectChanged = false
		r.forewarned = false
	}
	if facts := r.facts(ready); facts != sent.facts {
		sent.facts = facts
		u.Facts = &sent.facts
	}
	r.addSettings(&u)
	if results := r.lastResults(); !results.Equal(&sent.lastResults) {
		sent.lastResults = results.Clone()
		u.LastResults = &sent.lastResults
	}
	if unnamed := s.statements.byName[""]; unnamed != sent.unnamed {
		sent.unnamed = unnamed
		r.statements.add("")
	}
	u.Statements = takeChanges(&r.statements, r.describeStatement)
	u.Variables = takeChanges(&r.variables, r.describeVariable)
	u.MySQLStatements = takeChanges(&r.mysqlStatements, r.describeMySQLStatement)
	return u
}

func (r *remoteSession) facts(ready bool) failover.Facts {
	s, f := r.s, r.sent.facts
	f.Started = s.started
	f.Database = s.conn.DatabaseOID()
	f.Pins = r.pins()
	f.RoleUnconfirmed = r.roleUnconfirmed
	// A resumed session may have lost a block's settings since its last ReadyForQuery.
	if isNew := s.activity.QueryStart.IsZero(); ready || isNew {
		committed, unnamed := s.config.committed(), &s.portals.unnamed
		f.MySQL = s.config.current.MySQL
		f.Autocommit = s.config.current.Autocommit
		f.IdleTimeout = committed.IdleSessionTimeout
		f.IdleInTransactionTimeout = committed.IdleInTransactionTimeout
		f.ControlPortal = s.tx.controlPortal || unnamed.stmt != nil && !unnamed.begun && unnamed.stmt.mayControl()
	}
	return f
}

// pins leaves out what a rollback would undo.
func (r *remoteSession) pins() (pins failover.Pins) {
	s := r.s
	if s.advisoryLocks > 0 {
		pins |= failover.AdvisoryLocks
	}
	if s.channels.isListening() {
		pins |= failover.Subscriptions
	}
	if schema := s.conn.Catalog().Temporary; schema != 0 {
		for range s.manager.engine.Catalog().Dependents(schema) {
			pins |= failover.TemporaryObjects
			break
		}
	}
	if s.holdsReplication() {
		pins |= failover.Replication
	}
	if s.portals.hasCommittedCursor() {
		pins |= failover.HeldCursors
	}
	return pins
}

func (r *remoteSession) addSettings(u *failover.Update) {
	config, sent := &r.s.config, &r.sent
	if sent.initial != config.initial {
		sent.initial = config.initial
		u.Initial = new(config.initial.Choices())
	}
	if committed := config.committed(); sent.committed != committed {
		sent.committed = committed
		u.Committed = new(committed.Choices())
	}
	if sent.reported != config.reported {
		if texts := reportedTexts(config.reported); sent.reported == nil || !maps.Equal(texts, reportedTexts(sent.reported)) {
			u.Reported = texts
		}
		sent.reported = config.reported
	}
}

func reportedTexts(values *settings.Values) map[string]string {
	texts := map[string]string{}
	for _, setting := range settings.All {
		if setting.Reported {
			texts[setting.Name] = values.Text(setting)
		}
	}
	return texts
}

func (r *remoteSession) lastResults() failover.LastResults {
	state := &r.s.mysql.state
	counters := state.Counters()
	results := failover.LastResults{InsertID: counters.InsertID, NextModes: state.NextModes}
	results.Currval, results.Lastval = r.s.conn.SequenceValues()
	if r.s.config.current.MySQL { // it changes too often to send for every session
		results.RowCount = counters.RowCount
	}
	return results
}

func (r *remoteSession) describeStatement(name string) *failover.Statement {
	stmt := r.s.statements.byName[name]
	if stmt == nil {
		return nil
	}
	layout := r.s.layout(stmt)
	described := &failover.Statement{
		Text: cmp.Or(stmt.ownText, stmt.text), ReturnsRows: layout.ReturnsRows,
		RunBySession: stmt.runBySession, MySQL: stmt.mysql != nil, FromSQL: stmt.fromSQL, Prepared: stmt.prepared,
	}
	for _, t := range stmt.params {
		described.Params = append(described.Params, t.OID)
	}
	for _, column := range layout.Columns {
		described.Columns = append(described.Columns, describeColumn(column))
	}
	return described
}

func describeColumn(c executor.Column) failover.Column {
	return failover.Column{Name: c.Name, Type: c.Type.OID, Typmod: c.Typmod}
}

func (r *remoteSession) describeVariable(name string) *failover.Variable {
	if v := r.s.mysql.state.Variable(name); v.Type != nil {
		return &failover.Variable{Type: v.Type.OID, Text: v.Text}
	}
	return nil
}

func (r *remoteSession) describeMySQLStatement(name string) *failover.MySQLStatement {
	if stmt := r.s.mysql.state.Statement(name); stmt != nil {
		return &failover.MySQLStatement{Text: stmt.Source}
	}
	return nil
}
