package session

import (
	"cmp"
	"maps"
	"slices"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/mysql"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/sql/types"
)

// Remote is what a gateway adds to a Login.
type Remote struct {
	PID    int32
	Secret []byte
	// Past says that the server is a read-only image, which the session leaves after each transaction.
	Past bool
	// AsOf, unless zero, is the time that the next AS OF SYSTEM TIME counts back from.
	AsOf time.Time
	Lost Loss
	// Unconfirmed says that only such an image has checked the login so far.
	Unconfirmed bool
	// Forewarn returns once the gateway knows that the current round may commit.
	Forewarn func() error `json:"-"`
}

// Resume goes on with a session that began elsewhere, given its State's encoding.
// Unless its login is unconfirmed, only the right to log in is checked again: a
// session that was nowhere was out of the reach of pg_terminate_backend.
func (m *Manager) Resume(wire Wire, login Login, encoded []byte) (*Session, error) {
	var st State
	if err := st.Apply(encoded); err != nil {
		return nil, err
	}
	cat := m.engine.Catalog()
	role := cat.Role(login.Role)
	if role == nil {
		return nil, pgerr.New(pgerr.InvalidAuthorizationSpecification, `role "%s" does not exist`, login.User)
	} else if !role.Login {
		return nil, errNoLogin(login.User)
	}
	database, exists := cat.Object(st.facts.Database).(*catalog.Database)
	if !exists {
		return nil, pgerr.New(pgerr.InvalidCatalogName, `database "%s" does not exist`, login.Database)
	}
	login.Database = database.Name
	s := m.newSession(wire, login, role)
	s.started = st.facts.Started
	var newcomer *catalog.Role
	if login.Remote.Unconfirmed {
		newcomer = role
	}
	err := s.open(newcomer, func() error {
		if newcomer != nil {
			if err := s.mayConnect(); err != nil {
				return err
			}
		}
		return s.restore(&st)
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Session) restore(st *State) error {
	initial, err := s.restoreSettings(st, initialRecord)
	if err != nil {
		return err
	}
	committed, err := s.restoreSettings(st, settingsRecord)
	if err != nil {
		return err
	}
	s.initial, s.lasting = initial, committed
	s.roleUnconfirmed = st.facts.RoleUnconfirmed && s.past
	s.adopt(committed)
	c := residue{Currval: map[catalog.OID]int64{}}
	if err := cmp.Or(st.decode(reportedRecord, &s.reportedElsewhere), st.decode(residueRecord, &c)); err != nil {
		return err
	}
	s.conn.RestoreSequenceValues(maps.Clone(c.Currval), c.Lastval)
	s.mysql.insertID, s.mysql.newRowCount, s.mysql.next = c.InsertID, c.RowCount, slices.Clone(c.NextModes)
	for key, value := range st.records {
		if err := s.restoreNamed(key[0], key[1:], value); err != nil {
			return err
		}
	}
	if loss := s.login.Remote.Lost; loss != NotLost {
		s.tx = transaction{block: explicitBlock, failed: true, lost: loss}
	}
	s.mirror = &mirror{facts: st.facts, initial: initial, committed: committed, residue: c, unnamed: s.statements[""], touched: map[string]bool{}}
	return nil
}

func (s *Session) restoreSettings(st *State, kind byte) (*settings.Values, error) {
	var choices settings.Choices
	if err := st.decode(kind, &choices); err != nil {
		return nil, err
	}
	cat := s.conn.Catalog()
	user, role := cat.Role(choices.SessionUser), cat.Role(choices.Role)
	if user == nil || role == nil && choices.Role != 0 {
		return nil, pgerr.New(pgerr.InvalidAuthorizationSpecification, "the role that the session had set does not exist")
	}
	if st.facts.RoleUnconfirmed && !s.past {
		err := s.maySetSessionUser(user)
		if err == nil && role != nil {
			err = s.maySetRole(user.OID, role)
		}
		if err != nil {
			return nil, err
		}
	}
	return s.values.WithSessionUser(user).WithRole(role).WithChoices(choices)
}

func (s *Session) restoreNamed(kind byte, name, value string) error {
	switch kind {
	case statementRecord:
		return s.addDormant(name, value)
	case variableRecord:
		var oid uint32
		text, err := decodeRecord(value, &oid)
		if err != nil {
			return err
		}
		return s.mysql.assign(name, mysql.Variable{Type: s.typeOrText(oid), Text: text})
	case preparedRecord:
		text, _, _ := cutField(value)
		stmt, _, err := mysql.Parse(text)
		if err != nil {
			return err
		}
		return s.keepMySQL(name, stmt)
	}
	return nil
}

// typeOrText stands text in for a type that has been dropped.
func (s *Session) typeOrText(oid uint32) *types.Type {
	return cmp.Or(s.conn.TypeByOID(oid), types.Text)
}

// Idle starts the clock of a resumed session's wait for its first request. It
// reports whether the session is outside a block.
func (s *Session) Idle() bool {
	if s.tx.failed {
		s.activity.idle(stateFailed, s.values)
	} else {
		s.activity.idle(stateIdle, s.values)
	}
	return !s.tx.failed
}

// InExplicitBlock reports whether only COMMIT or ROLLBACK ends the transaction.
func (s *Session) InExplicitBlock() bool { return s.tx.block == explicitBlock }

// refusePresent keeps a session at a read-only image from seeing old data that it did not ask for.
func (s *Session) refusePresent(node *pg.Node) error {
	if !s.tx.asOf.IsZero() || node == nil || node.GetTransactionStmt() != nil || node.GetVariableSetStmt() != nil || node.GetVariableShowStmt() != nil {
		return nil
	}
	return pgerr.New(pgerr.CannotConnectNow, "this needs the cluster's arbiter, but this node is answering from its own replicas").
		WithDetail("It does so while it cannot reach the arbiter, and for the rest of a query that ends a transaction AS OF SYSTEM TIME.").
		WithHint("Retry in a new query, or connect to a node that can reach a majority of the nodes.")
}
