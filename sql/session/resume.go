package session

import (
	"cmp"
	"maps"
	"slices"

	"github.com/txdb/txdb/sql/admin"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/mysql"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/failover"
	"github.com/txdb/txdb/sql/session/mysqlstate"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/sql/types"
)

// Resume goes on with a session that began at another server, given the encoding of its failover.State.
//
// The right to log in is checked again, because pg_terminate_backend could not reach the session while it
// had no server. The other checks of a new connection are made only if no more than a standby has made them.
func (m *Manager) Resume(wire Wire, login Login, encoded []byte) (*Session, error) {
	var st failover.State
	if err := st.Apply(encoded); err != nil {
		return nil, err
	}
	cat := m.engine.Catalog()
	role := cat.Role(login.Role)
	if role == nil {
		return nil, errNoRole(login.User)
	}
	if !role.Login {
		return nil, errNoLogin(login.User)
	}
	database, exists := cat.Object(st.Facts.Database).(*catalog.Database)
	if !exists {
		return nil, pgerr.New(pgerr.InvalidCatalogName, `database "%s" does not exist`, login.Database)
	}
	login.Database = database.Name
	s := m.newSession(wire, login, role)
	s.started = st.Facts.Started
	var limitedRole *catalog.Role
	if login.Remote.Unconfirmed {
		limitedRole = role
	}
	err := s.open(limitedRole, func() error {
		if login.Remote.Unconfirmed {
			if err := checkConnect(s.conn.Catalog()); err != nil {
				return err
			}
		}
		return s.remote.restore(&st)
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Idle starts the clock of a resumed session's wait for its first request. It
// reports whether the session is outside a block.
func (s *Session) Idle() bool {
	state := admin.Idle
	if s.tx.failed {
		state = admin.IdleInAbortedTransaction
	}
	s.activity.idle(state, s.config.current)
	return !s.tx.failed
}

func (r *remoteSession) restore(st *failover.State) error {
	s := r.s
	initial, err := r.restoreSettings(st.Initial, st.Facts)
	if err != nil {
		return err
	}
	committed, err := r.restoreSettings(st.Committed, st.Facts)
	if err != nil {
		return err
	}
	s.config.initial = initial
	s.config.lasting = committed
	s.config.reportedElsewhere = st.Reported
	s.config.activate(committed)

	currval := map[catalog.OID]int64{}
	maps.Copy(currval, st.LastResults.Currval)
	s.conn.RestoreSequenceValues(currval, st.LastResults.Lastval)
	for name, stmt := range st.Statements {
		if err := r.restoreStatement(name, stmt); err != nil {
			return err
		}
	}
	if err := r.restoreMySQL(st); err != nil {
		return err
	}
	if r.Lost != failover.NotLost {
		s.tx = transaction{block: explicitBlock, failed: true, lost: r.Lost}
	}
	// The gateway has all of this already.
	*r = remoteSession{
		s: s, Remote: r.Remote, roleUnconfirmed: st.Facts.RoleUnconfirmed && r.Past,
		sent: sentState{
			facts: st.Facts, initial: initial, committed: committed, lastResults: st.LastResults, unnamed: s.statements.byName[""],
		},
	}
	return nil
}

// restoreSettings lays choices over config.initial, which must still be the server's defaults.
func (r *remoteSession) restoreSettings(choices settings.Choices, facts failover.Facts) (*settings.Values, error) {
	config, cat := &r.s.config, r.s.conn.Catalog()
	user, role := cat.Role(choices.SessionUser), cat.Role(choices.Role)
	if user == nil || role == nil && choices.Role != 0 {
		return nil, pgerr.New(pgerr.InvalidAuthorizationSpecification, "the role that the session had set does not exist")
	}
	if facts.RoleUnconfirmed && !r.Past {
		if err := config.checkSessionUser(user); err != nil {
			return nil, err
		}
		if role != nil {
			if err := config.checkRole(user.OID, role); err != nil {
				return nil, err
			}
		}
	}
	return config.initial.WithSessionUser(user).WithRole(role).WithChoices(choices)
}

func (r *remoteSession) restoreMySQL(st *failover.State) error {
	d := &r.s.mysql
	d.state.RestoreCounters(mysqlstate.Counters{InsertID: st.LastResults.InsertID, RowCount: st.LastResults.RowCount})
	d.state.NextModes = slices.Clone(st.LastResults.NextModes)
	for name, v := range st.Variables {
		if err := d.state.Assign(name, mysql.Variable{Type: r.typeOrText(v.Type), Text: v.Text}); err != nil {
			return err
		}
	}
	for name, saved := range st.MySQLStatements {
		stmt, _, err := mysql.Parse(saved.Text)
		if err != nil {
			return err
		}
		if err := d.nameStatement(name, stmt); err != nil {
			return err
		}
	}
	return nil
}

// typeOrText stands text in for a type that has been dropped.
func (r *remoteSession) typeOrText(oid uint32) *types.Type {
	return cmp.Or(r.s.conn.TypeByOID(oid), types.Text)
}

// resumedStatement describes a statement that was prepared on another server. It is
// analysed at its first use, so one that no longer fits the catalog fails only then.
type resumedStatement struct {
	*failover.Statement
	layout Layout
}

// resumedColumnBytes estimates the memory of a column of a resumed statement.
const resumedColumnBytes = 64

func (r *remoteSession) restoreStatement(name string, saved *failover.Statement) error {
	resumed := &resumedStatement{Statement: saved, layout: Layout{ReturnsRows: saved.ReturnsRows}}
	for _, c := range saved.Columns {
		resumed.layout.Columns = append(resumed.layout.Columns, executor.Column{Name: c.Name, Type: r.typeOrText(c.Type), Typmod: c.Typmod})
	}
	stmt := &statement{
		resumed: resumed, text: saved.Text, runBySession: saved.RunBySession, fromSQL: saved.FromSQL, prepared: saved.Prepared,
	}
	for _, oid := range saved.Params {
		stmt.params = append(stmt.params, r.typeOrText(oid))
	}
	r.s.statements.byName[name] = stmt
	return stmt.memory.Resize(&r.s.memory, statementBytes+int64(len(name)+len(saved.Text)+resumedColumnBytes*len(saved.Columns)))
}

// analyse replaces a resumed statement with one that is ready to run.
func (r *remoteSession) analyse(name string, old *statement) (*statement, error) {
	s := r.s
	if !s.activity.inStatement {
		s.activity.beginStatement(old.text, s.config.current)
	}
	source := s.source
	s.source = old.text
	stmt, err := r.prepareAgain(old.resumed.Statement)
	if err != nil {
		return nil, err
	}
	s.source = source
	if s.reader != nil && (stmt.runBySession || stmt.plan.DependsOnSession()) {
		return nil, s.client.RequireLeader()
	}
	sameColumn := func(now executor.Column, before failover.Column) bool { return describeColumn(now) == before }
	if !stmt.runBySession && !slices.EqualFunc(s.layout(stmt).Columns, old.resumed.Columns, sameColumn) {
		return nil, executor.ErrResultChanged()
	}
	if err := s.memory.Take(statementBytes + int64(len(name))); err != nil {
		return nil, err
	}
	old.memory.Release()
	s.memory.Keep(&stmt.memory)
	stmt.prepared = old.prepared
	stmt.fromSQL = old.fromSQL
	s.statements.byName[name] = stmt
	if r.sent.unnamed == old {
		r.sent.unnamed = stmt
	}
	return stmt, nil
}

// prepareAgain reads a statement in the dialect that it was written in.
func (r *remoteSession) prepareAgain(saved *failover.Statement) (*statement, error) {
	s := r.s
	switch {
	case saved.MySQL:
		return s.mysql.parse(saved.Text, saved.Params)
	case !saved.FromSQL:
		return s.parsePostgres(saved.Text, saved.Params)
	}
	if err := s.claimParse(saved.Text); err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(saved.Text)
	if err != nil {
		return nil, err
	}
	params, err := s.declaredTypes(saved.Params)
	if err != nil {
		return nil, err
	}
	return s.prepare(saved.Text, parsed[0].Stmt.GetPrepareStmt().GetQuery(), params)
}
