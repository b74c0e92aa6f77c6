package session

import (
	"time"

	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/sql/types"
)

func init() {
	builtins.Register(function("pg_export_snapshot", nil, types.Text, func(s *Session, _ []types.Value) (types.Value, error) {
		if len(s.tx.savepoints) > 0 {
			return types.Null, pgerr.New(pgerr.ActiveSQLTransaction, "cannot export a snapshot from a subtransaction")
		}
		id, err := s.tx.txn.ExportSnapshot()
		return types.NewString(id), err
	}))
}

func (s *Session) importSnapshot(id string) error {
	if s.tx.txn.Started() || len(s.tx.savepoints) > 0 {
		return pgerr.New(pgerr.ActiveSQLTransaction, "SET TRANSACTION SNAPSHOT must be called before any query")
	}
	return s.tx.txn.ImportSnapshot(id)
}

// setAsOf makes the transaction a read-only one at a moment in the past.
func (s *Session) setAsOf(text string) error {
	if s.tx.txn.Started() || len(s.tx.savepoints) > 0 {
		return pgerr.New(pgerr.ActiveSQLTransaction, "AS OF SYSTEM TIME must be set before any query")
	}
	now := s.StatementTime()
	if remote := s.login.Remote; remote != nil && !remote.AsOf.IsZero() {
		now, remote.AsOf = remote.AsOf, time.Time{} // the gateway chose this server for that very moment
	}
	moment, err := parseMoment(s.values.Style, text, now)
	if err != nil {
		return err
	}
	s.tx.modes = modes{isolation: settings.Snapshot, readOnly: true, asOf: moment}
	s.applyModes()
	// Take the snapshot now, so that a moment out of reach fails this statement
	// and one within reach stays so.
	view, err := s.tx.txn.Statement()
	if err == nil {
		view.Close()
	}
	return err
}

// parseMoment reads a timestamp, or an interval from now.
func parseMoment(style *types.Style, text string, now time.Time) (time.Time, error) {
	if v, err := types.Timestamptz.Parse(style, text); err == nil {
		return now.Add(duration((float64(v.Int()) - float64(types.NewTimestamp(now).Int())) / 1e6)).Round(time.Microsecond), nil
	}
	if v, err := types.Interval.Parse(style, text); err == nil {
		return now.Add(duration(intervalSeconds(v))), nil
	}
	return now, pgerr.New(pgerr.InvalidDatetimeFormat, `invalid value for AS OF SYSTEM TIME: "%s"`, text).
		WithHint("Give a timestamp, or a negative interval such as '-5 minutes'.")
}
