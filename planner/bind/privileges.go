package bind

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
)

// The binder only lists the privileges that a statement needs, in plan.Statement.Needs.
// They are checked when it runs, so that it can be prepared without them.

// access is the use of a relation with the privileges of a role.
type access struct {
	relation *catalog.Relation
	role     catalog.OID
}

// privileges is the binder's state for listing the privileges that are needed.
type privileges struct {
	// views holds the views that are being expanded, the outermost first.
	views []access
	// routes holds, for each table that is scanned within a view, the views around it and last the table itself.
	routes map[*plan.Table][]access
	listed map[catalog.Need]bool
	// exempt is set inside a table's own expressions, such as its checks, which anyone who uses the table may compute.
	exempt bool
}

// currentRole returns the role whose privileges apply: the user, or the owner of the view being expanded.
func (b *binder) currentRole() catalog.OID {
	if len(b.views) > 0 {
		return b.views[len(b.views)-1].relation.ReadsAs(b.Catalog.User.OID)
	}
	return b.Catalog.User.OID
}

// needAt lists a privilege on a column of a relation, or on any of them for catalog.AnyColumn.
func (b *binder) needAt(via access, privilege acl.Privileges, column int) {
	if b.exempt || via.role == catalog.Superuser || via.role == b.Catalog.User.OID && b.Catalog.User.Super {
		return
	}
	need := catalog.Need{Relation: via.relation, Role: via.role, Privilege: privilege, Column: column}
	if b.listed == nil {
		b.listed = map[catalog.Need]bool{}
	}
	if !b.listed[need] {
		b.listed[need] = true
		b.statement.Needs = append(b.statement.Needs, need)
	}
}

// needRead lists the privilege to read a column, if it is a relation's own.
func (b *binder) needRead(use catalog.Use) {
	if use.Attnum > 0 && !b.exempt && (len(b.views) > 0 || !b.Catalog.User.Super) {
		if r := b.Catalog.Relation(use.OID); r != nil && use.Attnum <= len(r.Columns) {
			b.needAt(access{r, b.currentRole()}, acl.Select, use.Attnum-1)
		}
	}
}

func (b *binder) recordRoute(t *plan.Table) {
	if len(b.views) > 0 {
		if b.routes == nil {
			b.routes = map[*plan.Table][]access{}
		}
		b.routes[t] = append(slices.Clone(b.views), access{t.Relation, b.currentRole()})
	}
}

// route returns the views through which the text being bound reaches a table, and last the table itself.
func (b *binder) route(t *plan.Table) []access {
	if route := b.routes[t]; route != nil {
		return route[len(b.views):]
	}
	return []access{{t.Relation, b.currentRole()}}
}

// needLock lists the privileges for FOR UPDATE and its relatives.
func (b *binder) needLock(t *plan.Table) {
	for _, via := range b.route(t) {
		b.needAt(via, acl.Update, catalog.AnyColumn)
	}
}

// needWrite lists the privileges to write a table's column, or any column, also on each view that the write goes through.
func (b *binder) needWrite(t *plan.Table, privilege acl.Privileges, position int) {
	w := b.writtenThrough[t]
	if w == nil {
		b.needAt(access{t.Relation, b.currentRole()}, privilege, position)
		return
	}
	for i, via := range w.route {
		switch {
		case position == catalog.AnyColumn || via.relation == t.Relation:
			b.needAt(via, privilege, position)
		case i == 0: // a view may show a column under several names
			for column, behind := range w.positions {
				if behind == position {
					b.needAt(via, privilege, column)
				}
			}
		default: // a view in between
			for column := range via.relation.Columns {
				b.needAt(via, privilege, column)
			}
		}
	}
}

// needKey lists the privileges to read the columns of a key that ON CONFLICT names by its constraint.
func (b *binder) needKey(it *fromItem, ix *plan.Index) {
	for _, c := range it.columns {
		if plan.ColsOf(ix.Exprs...).Has(c.col) {
			b.needRead(c.use)
			b.noteReference(c)
		}
	}
}
