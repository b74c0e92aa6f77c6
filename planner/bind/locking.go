package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

// whyUnlockable names the clause, if any, after which a query's rows are no longer rows of tables.
func whyUnlockable(s *scope, n *pg.SelectStmt) string {
	switch {
	case len(n.DistinctClause) > 0:
		return "DISTINCT clause"
	case len(n.GroupClause) > 0:
		return "GROUP BY clause"
	case n.HavingClause != nil:
		return "HAVING clause"
	case len(s.aggregates) > 0:
		return "aggregate functions"
	case len(s.windows) > 0:
		return "window functions"
	case len(s.sets) > 0:
		return "set-returning functions in the target list"
	}
	return ""
}

const nullableSide = "the nullable side of an outer join"

// lockRows applies FOR UPDATE and its relatives, and records in q what an outer one would lock.
func (b *binder) lockRows(s *scope, n *pg.SelectStmt, q *query, node plan.Node) plan.Node {
	why := func(it *item) string {
		if it.nullable && len(it.scans) > 0 {
			return nullableSide
		}
		return it.unlockable
	}
	lock := &plan.LockRows{Input: node}
	for _, clause := range n.LockingClause {
		c := clause.GetLockingClause()
		mode := int(c.Strength - pg.LockClauseStrength_LCS_NONE)
		name := [...]string{"", "FOR KEY SHARE", "FOR SHARE", "FOR NO KEY UPDATE", "FOR UPDATE"}[mode]
		refuse := func(reason string) {
			if reason == nullableSide {
				fail(-1, pgerr.FeatureNotSupported, "%s cannot be applied to %s", name, reason)
			} else if reason != "" {
				fail(-1, pgerr.FeatureNotSupported, "%s is not allowed with %s", name, reason)
			}
		}
		refuse(q.unlockable)
		for _, it := range lockedItems(s, c, name) {
			refuse(why(it))
			for _, scan := range it.scans {
				b.lockScan(lock, scan, plan.LockTarget{Table: scan.Table, Mode: mode, Wait: int(c.WaitPolicy - pg.LockWaitPolicy_LockWaitBlock)}, name)
			}
		}
	}
	for _, it := range s.items {
		q.scans = append(q.scans, it.scans...)
		if q.unlockable == "" {
			q.unlockable = why(it)
		}
	}
	if len(lock.Targets) == 0 {
		return node
	}
	return lock
}

func lockedItems(s *scope, c *pg.LockingClause, name string) []*item {
	if len(c.LockedRels) == 0 {
		return s.items
	}
	var items []*item
	for _, node := range c.LockedRels {
		n := node.GetRangeVar()
		if n.Schemaname != "" {
			fail(n.Location, pgerr.SyntaxError, "%s must specify unqualified relation names", name)
		}
		i := slices.IndexFunc(s.items, func(it *item) bool { return it.name == n.Relname })
		if i < 0 {
			fail(n.Location, pgerr.UndefinedTable, `relation "%s" in %s clause not found in FROM clause`, n.Relname, name)
		}
		items = append(items, s.items[i])
	}
	return items
}

// lockScan adds a target. A table named twice gets the stronger mode and the less patient policy.
func (b *binder) lockScan(lock *plan.LockRows, scan *plan.Scan, target plan.LockTarget, name string) {
	r := scan.Table.Relation
	if r.System != nil {
		unsupported(-1, `%s on system table "%s"`, name, r.Name)
	} else if r.Kind == catalog.KindSequence {
		fail(-1, pgerr.WrongObjectType, `cannot lock rows in sequence "%s"`, r.Name)
	}
	scan.WillLock, scan.Impatient = true, scan.Impatient || target.Wait != 0
	b.statement.Locks = slices.DeleteFunc(b.statement.Locks, func(l plan.RelationLock) bool {
		return l == plan.RelationLock{Relation: r, Mode: accessShare}
	})
	b.lock(r, rowShare)
	b.needLock(scan.Table)
	b.needsWrite(r, "SELECT "+name)
	for i := range lock.Targets {
		if have := &lock.Targets[i]; have.Table == target.Table {
			have.Mode, have.Wait = max(have.Mode, target.Mode), max(have.Wait, target.Wait)
			return
		}
	}
	lock.Targets = append(lock.Targets, target)
}
