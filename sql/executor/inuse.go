package executor

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// occupation is a table that DDL is working on, at one depth of nesting.
type occupation struct {
	table    catalog.OID
	readable bool
	level    int
}

// Occupy keeps stored code from changing a table's definition, and unless it is readable from using it at all, until release.
func (c *Conn) Occupy(table catalog.OID, readable bool) (release func()) {
	c.occupied = append(c.occupied, occupation{table, readable, len(c.levels)})
	return func() { c.occupied = c.occupied[:len(c.occupied)-1] }
}

// occupationOf returns the latest that a statement further out has made of a table, or nil.
func (c *Conn) occupationOf(table catalog.OID) *occupation {
	for i, o := range slices.Backward(c.occupied) {
		if o.table == table && o.level < len(c.levels) {
			return &c.occupied[i]
		}
	}
	return nil
}

// requireReadable refuses a table whose rows do not yet fit its descriptor.
func (c *Conn) requireReadable(r *catalog.Relation) error {
	if o := c.occupationOf(r.OID); o != nil && !o.readable {
		return pgerr.Unsupported(`using table "%s" from a function that its ALTER TABLE calls`, r.Name)
	}
	return nil
}

// InUse reports whether a suspended statement reads or writes a relation, or a trigger of it has yet to run.
func (c *Conn) InUse(relation catalog.OID) (bool, error) {
	isOn := func(l plan.RelationLock) bool { // a write may reach any descendant
		return l.Relation.OID == relation || l.Mode == int(txn.RowExclusive) && c.Catalog().Descends(relation, l.Relation.OID)
	}
	for _, l := range c.levels {
		if l.checks.HasFiringsOf(relation) || l.suspended != nil && slices.ContainsFunc(l.suspended.statement.bound.Locks, isOn) {
			return true, nil
		}
	}
	if c.occupationOf(relation) != nil {
		return true, nil
	}
	return c.constraints.HasDeferredFiringsOf(relation)
}
