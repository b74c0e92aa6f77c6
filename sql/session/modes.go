package session

import (
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/txn"
)

// modes are the characteristics of a transaction, as BEGIN and SET TRANSACTION give them.
type modes struct {
	isolation            string
	readOnly, deferrable bool
	asOf                 time.Time
}

func defaultModes(values *settings.Values) modes {
	return modes{isolation: values.Isolation, readOnly: values.ReadOnly, deferrable: values.Deferrable}
}

// isMode reports whether a setting's value is that of a mode, and so belongs to the transaction.
func isMode(setting *settings.Setting) bool {
	return setting == settings.TransactionIsolation || setting == settings.TransactionReadOnly || setting == settings.TransactionDeferrable
}

func (m *modes) show(setting *settings.Setting) string {
	switch {
	case setting == settings.TransactionIsolation:
		return m.isolation
	case setting == settings.TransactionReadOnly && m.readOnly, setting == settings.TransactionDeferrable && m.deferrable:
		return "on"
	}
	return "off"
}

// options says what the modes mean under some settings.
func (m *modes) options(values *settings.Values) txn.Options {
	o := txn.Options{ReadOnly: m.readOnly, Deferrable: m.deferrable, AsOf: m.asOf}
	switch name := m.isolation; {
	case name == settings.Snapshot, name == settings.RepeatableRead && values.RepeatableRead == settings.BySnapshot:
		o.Level = txn.Snapshot
	case name == settings.Serializable:
		o.Level = txn.Serializable
	case name == settings.RepeatableRead && values.RepeatableRead == settings.ByLocking:
		o.Level = txn.LockingRepeatableRead
	case name == settings.RepeatableRead:
		o.Level = txn.RepeatableRead
	case name == settings.ReadUncommitted && values.DirtyReads:
		o.Level = txn.DirtyRead
	case name == settings.ReadCommitted && values.CursorStability:
		o.Level = txn.CursorStability
	}
	return o
}

// applyModes hands changed modes to the txn. Once that has run a query, only READ ONLY can change.
func (tx *transaction) applyModes(values *settings.Values) {
	o := tx.options(values)
	if tx.txn.Started() {
		o = tx.txn.Options()
		o.ReadOnly = tx.readOnly
	}
	tx.txn.SetOptions(o)
}

func (s *Session) setModes(modes []*pg.Node) error {
	for _, mode := range modes {
		var err error
		if name, text := parser.TransactionMode(mode); name == parser.AsOfOption {
			err = s.setAsOf(text)
		} else {
			err = s.setMode(settings.Lookup(name), text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) setMode(setting *settings.Setting, text string) error {
	text, err := setting.Canonical(text)
	if err != nil {
		return err
	}
	// The messages, if this change is refused after a query, and under a savepoint.
	var afterQuery, underSavepoint string
	m := s.tx.modes
	switch setting {
	case settings.TransactionIsolation:
		if text != m.isolation {
			afterQuery = "SET TRANSACTION ISOLATION LEVEL must be called before any query"
			underSavepoint = "SET TRANSACTION ISOLATION LEVEL must not be called in a subtransaction"
		}
		m.isolation = text
	case settings.TransactionReadOnly:
		if m.readOnly && text == "off" {
			afterQuery = "transaction read-write mode must be set before any query"
			underSavepoint = "cannot set transaction read-write mode inside a read-only transaction"
		}
		m.readOnly = text == "on"
	default:
		afterQuery = "SET TRANSACTION [NOT] DEFERRABLE must be called before any query"
		underSavepoint = "SET TRANSACTION [NOT] DEFERRABLE cannot be called within a subtransaction"
		m.deferrable = text == "on"
	}
	switch {
	case !m.asOf.IsZero() && (!m.readOnly || m.isolation != s.tx.isolation && m.isolation != settings.Snapshot):
		return pgerr.New(pgerr.FeatureNotSupported, "a transaction AS OF SYSTEM TIME is always READ ONLY and at level SNAPSHOT")
	case afterQuery != "" && s.tx.txn.Started():
		return pgerr.New(pgerr.ActiveSQLTransaction, "%s", afterQuery)
	case underSavepoint != "" && len(s.tx.savepoints) > 0:
		return pgerr.New(pgerr.ActiveSQLTransaction, "%s", underSavepoint)
	}
	s.tx.modes = m
	s.tx.applyModes(s.config.current)
	return nil
}

// mayChooseSnapshot reports whether the transaction has done nothing yet.
func (tx *transaction) mayChooseSnapshot() bool { return !tx.txn.Started() && len(tx.savepoints) == 0 }

func (tx *transaction) importSnapshot(id string) error {
	if !tx.mayChooseSnapshot() {
		return pgerr.New(pgerr.ActiveSQLTransaction, "SET TRANSACTION SNAPSHOT must be called before any query")
	}
	return tx.txn.ImportSnapshot(id)
}

// setAsOf makes the transaction a read-only one at a moment in the past.
func (s *Session) setAsOf(text string) error {
	if !s.tx.mayChooseSnapshot() {
		return pgerr.New(pgerr.ActiveSQLTransaction, "AS OF SYSTEM TIME must be set before any query")
	}
	now := s.activity.QueryStart
	if s.remote != nil && !s.remote.AsOf.IsZero() { // the gateway chose this server for that very moment
		now = s.remote.AsOf
		s.remote.AsOf = time.Time{}
	}
	moment, err := s.config.current.ParseMoment(text, now)
	if err != nil {
		return err
	}
	s.tx.modes = modes{isolation: settings.Snapshot, readOnly: true, asOf: moment}
	s.tx.applyModes(s.config.current)
	// Take the snapshot now, so that a moment out of reach fails this statement
	// and one within reach stays so.
	view, err := s.tx.txn.Statement()
	if err != nil {
		return err
	}
	view.Close()
	return nil
}
