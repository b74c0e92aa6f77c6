package operator

import (
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
)

// A write is refused, whether or not it finds rows, if it could update or delete those of a published table without a suitable
// replica identity. The answers are worked out when the plan is compiled, as any change of the catalog makes a new plan.

// checkIdentity returns why the write may not change the rows of a table, or nil.
func (m *modifier) checkIdentity(r *catalog.Relation) (err error) {
	check := func(a *plan.Action) {
		switch {
		case err != nil:
		case a.Kind == plan.DoUpdate:
			err = m.p.conn.Catalog().CheckReplicaIdentity(r, catalog.ChangeUpdate)
		case a.Kind == plan.DoDelete:
			err = m.p.conn.Catalog().CheckReplicaIdentity(r, catalog.ChangeDelete)
		}
	}
	for i := range m.Actions {
		check(&m.Actions[i])
	}
	if m.OnConflict != nil {
		check(&m.OnConflict.Action)
	}
	return err
}

// unlessUnidentified returns the scan of a table or, if that is a child whose rows a write may not change, a step that fails.
// So a partition that is pruned does not stop the write.
func (p *Program) unlessUnidentified(t *plan.Table, scan step) step {
	for _, m := range p.familyWrites {
		if m.Old != t.Root() {
			continue
		}
		if err := m.checkIdentity(t.Relation); err != nil {
			return func() error { return err }
		}
	}
	return scan
}
