package bind

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
)

// The binder only lists the privileges that a statement needs. They are
// checked when it runs, so that it can be prepared without them.

// step is a relation on the way to a table, with the role that reaches it.
type step struct {
	relation *catalog.Relation
	role     catalog.OID
}

// privileges is the binder's state for listing needs.
type privileges struct {
	// views holds those being expanded, the outermost first.
	views []step
	// routes leads to each scanned table through the views that hide it. The table is the last step.
	routes map[*plan.Table][]step
	listed map[catalog.Need]bool
	// exempt is set inside a table's own expressions, which anyone who uses the table may compute.
	exempt bool
}

// acting returns the role whose privileges apply: the user, or the owner of the view being expanded.
func (b *binder) acting() catalog.OID {
	if len(b.views) > 0 {
		return b.views[len(b.views)-1].relation.ReadsAs(b.Catalog.User.OID)
	}
	return b.Catalog.User.OID
}

func (b *binder) needAt(at step, privilege acl.Privileges, column int) {
	if b.exempt || at.role == catalog.Superuser || at.role == b.Catalog.User.OID && b.Catalog.User.Super {
		return
	}
	need := catalog.Need{Relation: at.relation, Role: at.role, Privilege: privilege, Column: column}
	if b.listed == nil {
		b.listed = map[catalog.Need]bool{}
	}
	if !b.listed[need] {
		b.listed[need], b.statement.Needs = true, append(b.statement.Needs, need)
	}
}

// needRead covers a column that the statement reads, if it is a relation's.
func (b *binder) needRead(use catalog.Use) {
	if use.Attnum > 0 && !b.exempt && (len(b.views) > 0 || !b.Catalog.User.Super) {
		if r := b.Catalog.Relation(use.OID); r != nil && use.Attnum <= len(r.Columns) {
			b.needAt(step{r, b.acting()}, acl.Select, use.Attnum-1)
		}
	}
}

func (b *binder) recordRoute(t *plan.Table) {
	if len(b.views) > 0 {
		if b.routes == nil {
			b.routes = map[*plan.Table][]step{}
		}
		b.routes[t] = append(slices.Clone(b.views), step{t.Relation, b.acting()})
	}
}

// route returns the steps from the text being bound to a table.
func (b *binder) route(t *plan.Table) []step {
	if route := b.routes[t]; route != nil {
		return route[len(b.views):]
	}
	return []step{{t.Relation, b.acting()}}
}

// needLock covers FOR UPDATE and its relatives.
func (b *binder) needLock(t *plan.Table) {
	for _, at := range b.route(t) {
		b.needAt(at, acl.Update, catalog.AnyColumn)
	}
}

// needWrite covers a write to a table's column, or to any, and to each view that it goes through.
func (b *binder) needWrite(t *plan.Table, privilege acl.Privileges, position int) {
	w := b.through[t]
	if w == nil {
		b.needAt(step{t.Relation, b.acting()}, privilege, position)
		return
	}
	for i, at := range w.route {
		switch {
		case position == catalog.AnyColumn || at.relation == t.Relation:
			b.needAt(at, privilege, position)
		case i == 0: // a view may show a column under several names
			for column, behind := range w.positions {
				if behind == position {
					b.needAt(at, privilege, column)
				}
			}
		default:
			for column := range at.relation.Columns {
				b.needAt(at, privilege, column)
			}
		}
	}
}

// needKey covers the columns of a key that ON CONFLICT names by its constraint.
func (b *binder) needKey(it *item, ix *plan.Index) {
	for _, c := range it.columns {
		if plan.ColsOf(ix.Exprs...).Has(c.col) {
			b.needRead(c.use)
		}
	}
}
