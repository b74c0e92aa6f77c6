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
		return aggregateFunctions
	case len(s.windows) > 0:
		return "window functions"
	case len(s.sets) > 0:
		return "set-returning functions in the target list"
	}
	return ""
}

// Two of the obstacles to locking rows, as error messages name them.
const (
	aggregateFunctions = "aggregate functions"
	nullableSide       = "the nullable side of an outer join"
)

// lockingClauses names each txn.RowMode.
var lockingClauses = [...]string{"", "FOR KEY SHARE", "FOR SHARE", "FOR NO KEY UPDATE", "FOR UPDATE"}

// lockRows applies FOR UPDATE and its relatives to node. It also records in q what such a clause of an enclosing query would lock.
func (b *binder) lockRows(s *scope, n *pg.SelectStmt, q *query, node plan.Node) plan.Node {
	lock := &plan.LockRows{Input: node}
	for _, clause := range n.LockingClause {
		c := clause.GetLockingClause()
		// The parser lists strengths and policies in the same order as txn.
		mode := int(c.Strength - pg.LockClauseStrength_LCS_NONE)
		wait := int(c.WaitPolicy - pg.LockWaitPolicy_LockWaitBlock)
		name := lockingClauses[mode]
		requireLockable(name, q.unlockable)
		for _, it := range lockedItems(s, c, name) {
			requireLockable(name, it.whyUnlockable())
			for _, scan := range it.scans {
				b.lockScan(lock, scan, plan.LockTarget{Table: scan.Table, Mode: mode, Wait: wait}, name)
			}
		}
	}
	for _, it := range s.items {
		q.scans = append(q.scans, it.scans...)
		if q.unlockable == "" {
			q.unlockable = it.whyUnlockable()
		}
	}
	if len(lock.Targets) == 0 {
		return node
	}
	return lock
}

// whyUnlockable names what keeps an entry's rows from being locked, or returns "".
func (it *fromItem) whyUnlockable() string {
	if it.nullable && len(it.scans) > 0 {
		return nullableSide
	}
	return it.unlockable
}

// requireLockable refuses a locking clause if there is an obstacle to it.
func requireLockable(clause, obstacle string) {
	if obstacle == nullableSide {
		fail(noLocation, pgerr.FeatureNotSupported, "%s cannot be applied to %s", clause, obstacle)
	}
	if obstacle != "" {
		fail(noLocation, pgerr.FeatureNotSupported, "%s is not allowed with %s", clause, obstacle)
	}
}

// lockedItems returns the entries that a locking clause names after OF, or else all.
func lockedItems(s *scope, c *pg.LockingClause, name string) []*fromItem {
	if len(c.LockedRels) == 0 {
		return s.items
	}
	var items []*fromItem
	for _, node := range c.LockedRels {
		n := node.GetRangeVar()
		if n.Schemaname != "" {
			fail(n.Location, pgerr.SyntaxError, "%s must specify unqualified relation names", name)
		}
		i := slices.IndexFunc(s.items, func(it *fromItem) bool { return it.name == n.Relname })
		if i < 0 {
			fail(n.Location, pgerr.UndefinedTable, `relation "%s" in %s clause not found in FROM clause`, n.Relname, name)
		}
		items = append(items, s.items[i])
	}
	return items
}

// lockScan adds a target to lock. A table that two clauses name gets the stronger mode, and NOWAIT before SKIP LOCKED before waiting.
func (b *binder) lockScan(lock *plan.LockRows, scan *plan.Scan, target plan.LockTarget, name string) {
	r := scan.Table.Relation
	if r.System != nil {
		unsupported(noLocation, `%s on system table "%s"`, name, r.Name)
	}
	if r.Kind == catalog.KindSequence || r.Kind == catalog.KindMaterialized {
		fail(noLocation, pgerr.WrongObjectType, `cannot lock rows in %s "%s"`, r.Kind.Noun(), r.Name)
	}
	scan.WillLock = true
	scan.NoLockWait = scan.NoLockWait || target.Wait != 0
	// The table lock for locking rows replaces that for reading.
	b.statement.Locks = slices.DeleteFunc(b.statement.Locks, func(l plan.RelationLock) bool {
		return l == plan.RelationLock{Relation: r, Mode: accessShare}
	})
	b.lock(r, rowShare)
	b.needLock(scan.Table)
	b.restrictLocking(scan.Table)
	b.needsWrite(r, "SELECT "+name)
	for i := range lock.Targets {
		if have := &lock.Targets[i]; have.Table == target.Table {
			have.Mode = max(have.Mode, target.Mode)
			have.Wait = max(have.Wait, target.Wait)
			return
		}
	}
	lock.Targets = append(lock.Targets, target)
}
