package executor

import (
	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/ddl"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// Progress returns how far the connection has got in building an index. Any goroutine may read it.
func (c *Conn) Progress() *ddl.Progress { return &c.progress }

func (s *services) Backfilled() { s.progress.Row() }

func (s *services) NextTransaction(commit bool) error {
	err := s.session.EndTransaction(commit, true)
	s.txn.SetOptions(txn.Options{}) // whatever the session's level, it reads only the newest rows
	return err
}

// boundIndexes holds the indexes of tables, for one transaction's checks of deferrable exclusion constraints.
type boundIndexes map[*catalog.Relation][]*plan.Index

func (s *services) CheckExclusion(e *table.Event, r *catalog.Relation, index catalog.OID) error {
	if s.checked[r] == nil {
		bound, err := bind.Indexes(s.Context(), r)
		if err != nil {
			return err
		}
		if s.checked == nil {
			s.checked = boundIndexes{}
		}
		s.checked[r] = bound
	}
	// A subscription has written the row as the table's owner, and must not run that role's functions as its own.
	if s.IsReplica() && r.Index(index).Computed() && s.Catalog().User.OID != r.Owner {
		restore, err := s.ActAs(r.Owner, "pg_catalog, pg_temp")
		if err != nil {
			return err
		}
		defer restore()
	}
	view := s.txn.Newest()
	defer view.Close()
	for _, ix := range s.checked[r] {
		if ix.OID == index {
			return e.CheckExclusion(s.session, s, view, r, ix)
		}
	}
	return nil
}

// SetIndexReady sets pg_index.indisready.
func (c *Conn) SetIndexReady(index catalog.OID, ready types.Value) error {
	return ddl.SetIndexReady(c.services, index, ready.Bool())
}

func (s *services) SampledRows(r *catalog.Relation) float64 {
	return s.engine.statistics.Get(s.txn, s.Catalog().Snapshot, r).Rows
}
