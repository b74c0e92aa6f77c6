package session

import (
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/sql/types"
)

// RebuildOutdated recomputes the indexes and generated columns that follow another version of the
// time zones, of Unicode or of the collations than this build has. It is for the start of a server, before there are
// connections. What cannot be rebuilt is logged and stays outdated, which the planner allows for.
func (m *Manager) RebuildOutdated() {
	cat := m.engine.Catalog()
	for table := range cat.Tables() {
		if !mayBeOutdated(table) {
			continue
		}
		database := cat.Object(cat.Schema(table.Parent).Parent).Head().Name
		if err := m.rebuild(database, table); err != nil {
			m.log.Warn("could not rebuild for new time zone or Unicode rules; remove the cause and run REINDEX TABLE",
				"database", database, "table", cat.Qualified(table.Parent, table.Name), "error", err)
		}
	}
}

// mayBeOutdated spares most tables the binding of their expressions.
func mayBeOutdated(table *catalog.Relation) bool {
	differ := func(then function.Versions) bool { return !maps.Equal(then, function.CurrentVersions()) }
	mayDiffer := func(ix catalog.Index) bool { return (ix.Computed() || ix.Versions != nil) && differ(ix.Versions) }
	return slices.ContainsFunc(table.Indexes, mayDiffer) ||
		slices.ContainsFunc(table.Columns, func(c catalog.Column) bool { return c.Generated && differ(table.Versions) })
}

// rebuildSettings undo the server's defaults that would hinder a rebuild. Only a prepared transaction
// can hold a lock now, and waiting would not end it.
var rebuildSettings = [][2]string{
	{"txdb.dialect", "postgres"}, {"default_transaction_read_only", "off"}, {"default_transaction_isolation", "read committed"},
	{"statement_timeout", "0"}, {"transaction_timeout", "0"}, {"lock_timeout", "1ms"},
}

func (m *Manager) rebuild(database string, table *catalog.Relation) error {
	role := m.engine.Catalog().Role(catalog.Superuser)
	s := m.newSession(noClient{}, Login{User: role.Name, Role: role.OID, Database: database, Settings: rebuildSettings}, role)
	if err := s.open(nil, s.config.applyLogin); err != nil {
		return err
	}
	defer s.Close()
	reindex := func(kind, name string) error {
		sql := "REINDEX " + kind + " " + s.conn.Catalog().Qualified(table.Parent, name)
		m.log.Info("rebuilding for new time zone or Unicode rules", "database", database, "statement", sql)
		err := s.Query(sql)
		if err != nil {
			s.abort()
		}
		return err
	}
	indexes, generated, err := bind.Outdated(s.conn.Context(), table)
	if generated {
		err = reindex("TABLE", table.Name)
		if err == nil {
			return nil
		}
	}
	for _, ix := range indexes {
		err = errors.Join(err, reindex("INDEX", ix.Name))
	}
	return err
}

// noClient is the Wire of a session that the server runs for itself.
type noClient struct{}

func (noClient) RowDescription(Layout)                             {}
func (noClient) DataRow(Layout, *types.Style, []types.Value) error { return nil }
func (noClient) CommandComplete(executor.Tag)                      {}
func (noClient) EmptyQuery()                                       {}
func (noClient) Report(*pgerr.Error, int)                          {}
func (noClient) ParameterStatus(string, string)                    {}
func (noClient) Notification(int32, string, string)                {}
func (noClient) CopyIn(bool, int) (io.Reader, error)               { return nil, errors.ErrUnsupported }
func (noClient) FinishCopy() error                                 { return nil }
func (noClient) CopyOut(bool, int) (io.WriteCloser, error)         { return nil, errors.ErrUnsupported }
func (noClient) Wake(bool)                                         {}
func (noClient) Disconnected() bool                                { return false }
func (noClient) TuneSocket(settings.TCP)                           {}
