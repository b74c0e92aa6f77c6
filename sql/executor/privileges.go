package executor

import (
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// require refuses unless the user holds any of the privileges on the relation
// that a regclass names. One of another kind is left for relationOfKind to refuse.
func (c *Conn) require(v types.Value, kind catalog.Kind, privileges acl.Privileges) error {
	if cat := c.Catalog(); !cat.User.Super {
		if r := cat.Relation(catalog.OID(v.Int())); r != nil && r.Kind == kind {
			return cat.User.Require(privileges, r)
		}
	}
	return nil
}

// permitted is relationOfKind after require.
func (c *Conn) permitted(v types.Value, kind catalog.Kind, mode txn.TableMode, privileges acl.Privileges) (*catalog.Relation, error) {
	if err := c.require(v, kind, privileges); err != nil {
		return nil, err
	}
	return c.relationOfKind(v, kind, mode)
}

// MayReadKey reports whether the user may read the columns that make up a stored key.
func (c *Conn) MayReadKey(key []byte) bool {
	cat := c.Catalog()
	fileNode, _, _ := table.FileNodeOf(key)
	r := cat.TableOf(fileNode)
	if r == nil || cat.User.Super {
		return cat.User.Super
	}
	var columns []int
	for i := range r.Indexes {
		if ix := &r.Indexes[i]; ix.FileNode == fileNode || ix.Clustered() && fileNode == r.FileNode {
			columns = ix.KeyColumns()
		}
	}
	return cat.Holds(r) && cat.CheckUsage(cat.Schema(r.Parent).Name) == nil && cat.User.MayBeShown(r, columns...)
}

// MayFill refuses to draw values for a column from its sequence unless the user may
// use the sequence, or insert into the column.
func (c *Conn) MayFill(regclass types.Value) error {
	cat := c.Catalog()
	r := cat.Relation(catalog.OID(regclass.Int()))
	if r == nil || r.Sequence == nil || cat.User.May(acl.Update, r) {
		return nil
	}
	if of := r.Sequence.Owner; of.OID != 0 && cat.User.MayOnColumns(acl.Insert, cat.Relation(of.OID), of.Attnum-1) {
		return nil
	}
	return catalog.Denied(r)
}

// mayMaintain says whether VACUUM or ANALYZE may work on a table, and warns if not.
func (c *Conn) mayMaintain(r *catalog.Relation, verb string) bool {
	cat := c.Catalog()
	if cat.User.May(acl.Maintain, r) || cat.User.Owns(cat.Object(c.database)) {
		return true
	}
	c.session.Notice(pgerr.Warning(pgerr.GeneralWarning, `permission denied to %s "%s", skipping it`, verb, r.Name))
	return false
}

// checkpoint has only permission to check, since every commit is already durable.
func (c *Conn) checkpoint() error {
	if c.Catalog().User.Has(catalog.Checkpoint) {
		return nil
	}
	return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to execute CHECKPOINT command").
		WithDetail(`Only roles with privileges of the "pg_checkpoint" role may execute this command.`)
}
