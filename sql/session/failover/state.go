// Package failover has what lets a session go on at another server when its own is lost.
//
// In a cluster, a client talks to a gateway, which forwards its requests to the SQL leader. With each
// reply, the leader's session sends an [Update] of its settings, prepared statements and the like.
// The gateway keeps them as a [State], and gives that to the next leader. It also works out the
// [Effect] of the requests in flight, to tell the client truthfully whether they may have committed.
package failover

import (
	"maps"
	"slices"
	"time"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/mysql"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/session/settings"
)

// State is a copy of what a session needs to go on at another server. Each thing in it is
// smaller than what the session is charged for the same thing. The zero value is ready.
type State struct {
	Facts Facts
	// Initial is what RESET goes back to, and Committed what is in force after a rollback.
	Initial, Committed settings.Choices
	// Reported has the text of each reported setting, as the client last got it.
	Reported    map[string]string
	LastResults LastResults
	Statements  map[string]*Statement
	// These are of MySQL's dialect.
	Variables       map[string]*Variable
	MySQLStatements map[string]*MySQLStatement

	settingsVersion uint64
}

// Update holds the parts of a State that have changed. A nil entry in a map removes the name.
type Update struct {
	Facts              *Facts
	Initial, Committed *settings.Choices
	Reported           map[string]string
	LastResults        *LastResults
	Statements         map[string]*Statement
	Variables          map[string]*Variable
	MySQLStatements    map[string]*MySQLStatement
}

// Facts are the small things about a session, most of which a gateway itself acts on.
type Facts struct {
	Started  time.Time
	Database catalog.OID
	Pins     Pins
	// RoleUnconfirmed says that a standby, whose grants may be old, let the session change its role.
	RoleUnconfirmed bool

	// The rest is as of the last ReadyForQuery.
	MySQL, Autocommit bool
	// ControlPortal says that a portal may hold a statement that ends the transaction.
	ControlPortal                         bool
	IdleTimeout, IdleInTransactionTimeout time.Duration
}

// LastResults is what ordinary statements leave for later ones.
type LastResults struct {
	Currval map[catalog.OID]int64
	Lastval catalog.OID // the sequence
	// These are of MySQL's dialect.
	InsertID, RowCount int64
	NextModes          []mysql.Setting
}

// Equal reports whether two are the same.
func (r *LastResults) Equal(other *LastResults) bool {
	return r.Lastval == other.Lastval && r.InsertID == other.InsertID && r.RowCount == other.RowCount &&
		maps.Equal(r.Currval, other.Currval) && slices.Equal(r.NextModes, other.NextModes)
}

// Clone returns a copy that shares nothing with r.
func (r LastResults) Clone() LastResults {
	r.Currval = maps.Clone(r.Currval)
	r.NextModes = slices.Clone(r.NextModes)
	return r
}

// Statement is what the client was told of a prepared statement, and how to prepare it again.
type Statement struct {
	Text        string
	Params      []catalog.OID
	ReturnsRows bool
	Columns     []Column
	// RunBySession marks a statement such as SET, which has no plan.
	RunBySession bool
	MySQL        bool
	// FromSQL says that Text is a PREPARE command.
	FromSQL  bool
	Prepared time.Time
}

// Column is a column of a statement's result.
type Column struct {
	Name   string
	Type   catalog.OID
	Typmod int32
}

// Variable is a user variable that is not NULL.
type Variable struct {
	Type catalog.OID
	Text string
}

// MySQLStatement is a statement that MySQL's PREPARE named.
type MySQLStatement struct{ Text string }

func (st *State) merge(u Update) {
	if u.Facts != nil {
		st.Facts = *u.Facts
	}
	if u.Initial != nil {
		st.Initial = *u.Initial
	}
	if u.Committed != nil {
		st.Committed = *u.Committed
		st.settingsVersion++
	}
	if len(u.Reported) > 0 {
		st.Reported = u.Reported
	}
	if u.LastResults != nil {
		st.LastResults = *u.LastResults
	}
	st.Statements = mergeNamed(st.Statements, u.Statements)
	st.Variables = mergeNamed(st.Variables, u.Variables)
	st.MySQLStatements = mergeNamed(st.MySQLStatements, u.MySQLStatements)
}

func mergeNamed[T any](all, changes map[string]*T) map[string]*T {
	for name, value := range changes {
		if value == nil {
			delete(all, name)
			continue
		}
		if all == nil {
			all = map[string]*T{}
		}
		all[name] = value
	}
	return all
}

// SettingsVersion changes whenever Committed does.
func (st *State) SettingsVersion() uint64 { return st.settingsVersion }

// SetUnnamed replaces the unnamed statement. nil drops it.
func (st *State) SetUnnamed(stmt *Statement) {
	if st.Statements[""] != stmt {
		st.Statements = mergeNamed(st.Statements, map[string]*Statement{"": stmt})
	}
}

// Pins names what the session holds that cannot move. It is empty if there is nothing.
func (st *State) Pins() string { return st.Facts.Pins.String() }

// IdleLimit returns how long the session may be idle, or zero for ever, and the error that then ends it.
func (st *State) IdleLimit(inTransaction bool) (time.Duration, error) {
	if inTransaction {
		return st.Facts.IdleInTransactionTimeout, settings.ErrIdleInTransactionTimeout
	}
	return st.Facts.IdleTimeout, settings.ErrIdleSessionTimeout
}

// StatementMayStartAsOf is parser.MayStartAsOf for a prepared statement.
func (st *State) StatementMayStartAsOf(name []byte) bool {
	stmt := st.Statements[string(name)]
	return stmt != nil && parser.MayStartAsOf(stmt.Text)
}

// Moment reads the argument of AS OF SYSTEM TIME as the session would.
func (st *State) Moment(defaults *settings.Values, text string, now time.Time) (time.Time, error) {
	values, err := defaults.WithChoices(st.Committed)
	if err != nil {
		return now, err
	}
	return values.ParseMoment(text, now)
}
