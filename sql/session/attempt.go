package session

// In a cluster, a gateway may give a round that only reads to its node's reader. There the client has
// a second session, which takes its settings and prepared statements from the gateway's copy of the
// first. Such a round changes nothing of that state but the unnamed statement.

import (
	"cmp"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/failover"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/txn/readers"
)

// readerSession is the part of a session that only one on a reader has.
type readerSession struct {
	settings        *settings.Values // as they were adopted
	settingsVersion uint64
	// sources has, for each prepared statement, the description that it was made from or was given.
	sources map[string]*failover.Statement
	// The plan cache mostly gives the same unnamed statement again, which then keeps its description.
	described   *statement
	description *failover.Statement

	failure *pgerr.Error // the first error of the running attempt
}

// OpenOnReader starts the second session of a client whose first is in the given state.
func (m *Manager) OpenOnReader(wire Wire, login Login, st *failover.State) (*Session, error) {
	cat := m.engine.Catalog()
	role := cat.Role(login.Role)
	database, exists := cat.Object(st.Facts.Database).(*catalog.Database)
	if role == nil || !exists {
		return nil, errNoRole(login.User)
	}
	login.Database = database.Name
	s := m.newSession(wire, login, role)
	s.reader = &readerSession{sources: map[string]*failover.Statement{}}
	if err := s.open(nil, func() error { return s.adoptSettings(st) }); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Session) adoptSettings(st *failover.State) error {
	values, err := s.remote.restoreSettings(st.Committed, failover.Facts{})
	if err != nil {
		return err
	}
	s.config.lasting = values
	s.config.reported = values // the first session has told the client
	s.config.activate(values)
	s.reader.settings = values
	s.reader.settingsVersion = st.SettingsVersion()
	return nil
}

// AdoptStatement makes a prepared statement on a reader what it is in the first session.
func (s *Session) AdoptStatement(st *failover.State, name []byte) error {
	sources := s.reader.sources
	wanted := st.Statements[string(name)]
	if wanted == sources[string(name)] {
		return nil
	}
	s.forgetStatement(string(name))
	if len(sources) > len(st.Statements) {
		for other, source := range sources {
			if st.Statements[other] != source {
				s.forgetStatement(other)
			}
		}
	}
	if wanted == nil {
		return nil
	}
	sources[string(name)] = wanted
	return s.remote.restoreStatement(string(name), wanted)
}

func (s *Session) forgetStatement(name string) {
	s.statements.drop(name)
	delete(s.reader.sources, name)
}

// BeginAttempt must precede a round on a reader. It reports false if the round is certain to fail. EndAttempt must follow either way.
func (s *Session) BeginAttempt(st *failover.State, withSnapshot bool) bool {
	s.reader.failure = nil
	if !s.client.BeginAttempt(withSnapshot) {
		return false
	}
	if s.reader.settingsVersion != st.SettingsVersion() {
		if err := s.adoptSettings(st); err != nil {
			s.reader.failure = pgerr.From(err)
			return false
		}
	}
	s.activity.setLatest(true)
	return true
}

// GiveUp makes the running attempt fail, so that such rounds go to the SQL leader.
func (s *Session) GiveUp() { _ = s.client.RequireLeader() }

// AttemptResult is what has come of a round on a reader.
type AttemptResult struct {
	// Outcome says whether the round's output may go to the client.
	Outcome  readers.Outcome
	LookedUp bool
	Waited   time.Duration // for replicas to catch up
	// Interrupt, if set, is the cancel or timeout that ended the round, which must then not run again. If the
	// output may not go to the client, this is all that it is to be told. Any other error is for the SQL leader to repeat.
	Interrupt *pgerr.Error
}

// EndAttempt follows a round on a reader.
func (s *Session) EndAttempt() AttemptResult {
	r := s.reader
	if s.config.lasting != r.settings { // some function has changed them unguarded
		s.GiveUp()
		r.settingsVersion = 0
	}
	var result AttemptResult
	if isTimeoutOrCancel(r.failure) {
		result.Interrupt = r.failure
	}
	result.Outcome = s.client.EndAttempt(r.failure != result.Interrupt)
	result.LookedUp = s.client.LastAttempt().LooksUp()
	result.Waited = s.client.LastAttempt().Waited()
	return result
}

func isTimeoutOrCancel(e *pgerr.Error) bool {
	return e != nil && (e.Code == pgerr.QueryCanceled || e.Code == pgerr.TransactionTimeout)
}

// Discount takes off the next statement's timeout the time that earlier tries of its round have taken.
func (s *Session) Discount(spent time.Duration) { s.activity.spent = spent }

// Leave says that the client's latest round is not on this reader.
func (s *Session) Leave() { s.activity.setLatest(false) }

// Cancel ends the running statement. Any goroutine may call it.
func (s *Session) Cancel() { s.activity.cancel() }

// UnnamedStatement must follow each round on a reader that has parsed or dropped the unnamed statement. It describes
// that, or returns nil if there is none.
func (s *Session) UnnamedStatement() *failover.Statement {
	r := s.reader
	if unnamed := s.statements.byName[""]; unnamed != r.described {
		r.described = unnamed
		r.description = s.remote.describeStatement("")
	}
	r.sources[""] = r.description
	return r.description
}

// ReplaceUnnamedStatement gives a client's first session what its second has done, as an encoded failover.Update.
func (s *Session) ReplaceUnnamedStatement(encoded []byte) error {
	var st failover.State
	if err := st.Apply(encoded); err != nil {
		return err
	}
	r := s.remote
	s.statements.drop("")
	defer func() { r.sent.unnamed = s.statements.byName[""] }()
	if stmt := st.Statements[""]; stmt != nil {
		return r.restoreStatement("", stmt)
	}
	return nil
}

// admitOnReader refuses all but queries.
func (s *Session) admitOnReader(node *pg.Node) error {
	if node.GetNode() == nil || node.GetSelectStmt() != nil && node.GetSelectStmt().IntoClause == nil {
		return nil
	}
	return s.client.RequireLeader()
}

// failAttempt is Fail on a reader, where an error counts for nothing. An interrupt goes first, so that it is not lost with the attempt.
func (s *Session) failAttempt(err error) (survives bool) {
	e := pgerr.From(cmp.Or(s.client.Interrupted(), err))
	s.reader.failure = cmp.Or(s.reader.failure, e)
	fatal := s.activity.endStatement()
	s.abort()
	if isTimeoutOrCancel(e) {
		s.report(e)
	}
	return fatal == nil && e.Severity != "FATAL"
}
