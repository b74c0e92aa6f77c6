package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// CreateMaterializedView defines a materialized view. filled is false if it ran no query.
func CreateMaterializedView(conn Conn, n *pg.CreateTableAsStmt) (rows int64, filled bool, err error) {
	err = run(conn, func(d runner) {
		into := n.Into
		if into.Rel.Relpersistence == unloggedPersistence {
			fail(pgerr.FeatureNotSupported, "materialized views cannot be unlogged")
		}
		var source *catalog.Source
		var query *plan.Statement
		pgerr.Check(d.Bind(func(ctx bind.Context) (err error) {
			source, query, err = bind.DefineView(ctx, n.Query)
			return err
		}))
		if slices.ContainsFunc(query.Locks, func(l plan.RelationLock) bool { return l.Relation.Temporary }) {
			fail(pgerr.FeatureNotSupported, "materialized views must not use temporary tables or views")
		}
		r := d.newRelation(into.Rel, catalog.KindMaterialized, false, n.IfNotExists)
		if r == nil {
			return
		}
		d.configure(r, into.Options, into.OnCommit, into.TableSpaceName, into.AccessMethod)
		r.Columns = resultColumns(query, into.ColNames, "too many column names were specified")
		r.Query = source
		r.Unpopulated = true
		d.put(r)
		if filled = !into.SkipData; filled {
			rows = d.populate(r.OID)
		}
	})
	return rows, filled, err
}

func (d runner) refresh(n *pg.RefreshMatViewStmt) {
	mode := txn.AccessExclusive
	if n.Concurrent {
		mode = txn.Exclusive
	}
	r, ix := d.find(n.Relation, mode, txn.Wait, d.holdersOf(acl.Maintain))
	switch {
	case r == nil:
		pgerr.Raise(d.undefined(n.Relation))
	case ix != nil || r.Kind != catalog.KindMaterialized:
		fail(pgerr.FeatureNotSupported, `"%s" is not a materialized view`, n.Relation.Relname)
	case pgerr.Must(d.InUse(r.OID)):
		fail(pgerr.ObjectInUse, `cannot REFRESH MATERIALIZED VIEW "%s" because it is being used by active queries in this session`, r.Name)
	case n.Concurrent:
		d.refreshConcurrently(r, n.SkipData)
		return
	}
	r = d.edit(r.OID)
	d.renewFileNodes(r)
	r.Unpopulated = true
	d.put(r)
	if !n.SkipData {
		d.populate(r.OID)
	}
}

// populate fills a materialized view that has no rows. It is marked as populated only afterwards, so its query cannot read it.
func (d runner) populate(oid catalog.OID) int64 {
	rows := d.runAsOwner(oid, bind.Populate)
	r := d.edit(oid)
	r.Unpopulated = false
	d.put(r)
	return rows
}

// refreshConcurrently writes only the rows that differ, and leaves the descriptor alone, so readers go on.
func (d runner) refreshConcurrently(r *catalog.Relation, skipData bool) {
	key := slices.IndexFunc(r.Indexes, func(ix catalog.Index) bool { return ix.Valid() && ix.AlwaysUnique() && !ix.Computed() })
	switch {
	case r.Unpopulated:
		fail(pgerr.FeatureNotSupported, "CONCURRENTLY cannot be used when the materialized view is not populated")
	case skipData:
		fail(pgerr.SyntaxError, "CONCURRENTLY and WITH NO DATA options cannot be used together")
	case key < 0:
		pgerr.Raise(pgerr.New(pgerr.ObjectNotInPrerequisiteState, `cannot refresh materialized view "%s" concurrently`,
			d.Catalog().Qualified(r.Parent, r.Name)).
			WithHint("Create a unique index with no WHERE clause on one or more columns of the materialized view."))
	}
	d.runAsOwner(r.OID, func(ctx bind.Context, view *catalog.Relation) (*plan.Statement, error) {
		return bind.Reconcile(ctx, view, r.Indexes[key].KeyColumns())
	})
}

// runAsOwner binds and runs a write of a materialized view. The functions in its query get no privilege of whoever refreshes it.
func (d runner) runAsOwner(oid catalog.OID, bindWrite func(bind.Context, *catalog.Relation) (*plan.Statement, error)) int64 {
	defer pgerr.Must(d.ActAs(d.Catalog().Relation(oid).Owner, safeSearchPath))()
	defer d.Occupy(oid, true)()
	var write *plan.Statement
	pgerr.Check(d.Bind(func(ctx bind.Context) (err error) {
		write, err = bindWrite(ctx, ctx.Catalog.Relation(oid))
		return err
	}))
	return pgerr.Must(d.Execute(write, nil, false))
}

// alterMaterialized runs the subcommands of ALTER MATERIALIZED VIEW, apart from OWNER TO.
func (d runner) alterMaterialized(oid catalog.OID, commands []*pg.Node) {
	for _, node := range commands {
		switch n := node.GetAlterTableCmd(); n.Subtype {
		case pg.AlterTableType_AT_ChangeOwner:
		case pg.AlterTableType_AT_SetStatistics, pg.AlterTableType_AT_SetStorage, pg.AlterTableType_AT_SetCompression,
			pg.AlterTableType_AT_SetOptions, pg.AlterTableType_AT_ResetOptions,
			pg.AlterTableType_AT_SetRelOptions, pg.AlterTableType_AT_ResetRelOptions,
			pg.AlterTableType_AT_ClusterOn, pg.AlterTableType_AT_DropCluster, pg.AlterTableType_AT_ReplicaIdentity,
			pg.AlterTableType_AT_SetTableSpace, pg.AlterTableType_AT_SetAccessMethod:
			d.alter(oid, func(a *alteration) { a.apply(n) })
		default:
			pgerr.Raise(errActionOn(d.Catalog().Relation(oid), n))
		}
	}
}
