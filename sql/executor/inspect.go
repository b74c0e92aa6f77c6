package executor

import (
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// LockTable returns the table that a regclass names, locked as a reader would, who must be allowed to read it all.
func (c *Conn) LockTable(regclass types.Value) (*catalog.Relation, error) {
	r, err := c.permitted(regclass, catalog.KindTable, txn.AccessShare, acl.Select)
	if err == nil && c.Catalog().User.ObeysPolicies(r) {
		return nil, catalog.Denied(r).WithDetail("Row-level security may hide some of its rows.")
	}
	return r, err
}

// Versions visits all that a file node holds, whatever the transaction's snapshot sees.
func (c *Conn) Versions(fileNode uint32, visit func(txn.VersionInfo) error) error {
	return c.engine.db.Versions(table.Prefix(fileNode), func(v txn.VersionInfo) error {
		if err := c.session.Interrupted(); err != nil {
			return err
		}
		return visit(v)
	})
}

// EstimatedRows returns the planner's last count of a table's rows, or -1 if it has made none.
func (c *Conn) EstimatedRows(r *catalog.Relation) float64 {
	return c.engine.statistics.Rows(r.FileNode)
}
