package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// The properties here change no result of a query. They are checked as in PostgreSQL, and recorded for the catalogs and pg_dump.

// applyRecorded runs the forms of ALTER TABLE that set one.
func (a *alteration) applyRecorded(n *pg.AlterTableCmd) {
	switch n.Subtype {
	case pg.AlterTableType_AT_SetLogged, pg.AlterTableType_AT_SetUnLogged:
		a.setLogged(n.Subtype == pg.AlterTableType_AT_SetLogged)
	case pg.AlterTableType_AT_ReplicaIdentity:
		a.setReplicaIdentity(n.Def.GetReplicaIdentityStmt())
	case pg.AlterTableType_AT_ClusterOn, pg.AlterTableType_AT_DropCluster:
		if a.table.IsPartitioned() {
			fail(pgerr.FeatureNotSupported, "cannot mark index clustered in partitioned table")
		}
		clusterOn(a.table, n.Name)
	case pg.AlterTableType_AT_SetTableSpace:
		requireDefaultTablespace(n.Name)
	case pg.AlterTableType_AT_SetAccessMethod:
		requireHeap(n.Name)
	case pg.AlterTableType_AT_DropOids: // no table has them
	default:
		unsupported("ALTER TABLE ... %s", parser.ActionName(n))
	}
}

func requireHeap(method string) {
	if method != "" && method != "heap" {
		fail(pgerr.UndefinedObject, `access method "%s" does not exist`, method)
	}
}

func (a *alteration) setLogged(logged bool) {
	r := a.table
	switch {
	case r.IsPartitioned():
		fail(pgerr.WrongObjectType, `cannot change logged status of partitioned table "%s"`, r.Name)
	case r.Temporary:
		fail(pgerr.InvalidTableDefinition, `cannot change logged status of table "%s" because it is temporary`, r.Name)
	case !logged && a.memberNeeding(catalog.Use{OID: r.OID}) != nil:
		pgerr.Raise(pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			`cannot change table "%s" to unlogged because it is part of a publication`, r.Name).
			WithDetail("Unlogged relations cannot be replicated."))
	}
	r.Unlogged = !logged
	for _, owned := range a.ownedSequences(catalog.Use{OID: r.OID}) {
		sequence := a.edit(owned.OID)
		sequence.Unlogged = r.Unlogged
		a.put(sequence)
	}
}

func indexNamed(r *catalog.Relation, name string) *catalog.Index {
	i := slices.IndexFunc(r.Indexes, func(ix catalog.Index) bool { return ix.Name == name })
	if i < 0 {
		fail(pgerr.UndefinedObject, `index "%s" for table "%s" does not exist`, name, r.Name)
	}
	return &r.Indexes[i]
}

// clusterOn marks the index that CLUSTER is to use, or none for an empty name.
func clusterOn(r *catalog.Relation, name string) {
	r.ClusterIndex = 0
	if name == "" {
		return
	}
	ix := indexNamed(r, name)
	if ix.Predicate != nil || !ix.Valid() {
		fail(pgerr.FeatureNotSupported, `cannot cluster on partial or invalid index "%s"`, ix.Name)
	}
	r.ClusterIndex = ix.OID
}

// cluster runs CLUSTER. It moves no rows, as a table stays in the order of its primary key.
func (d runner) cluster(n *pg.ClusterStmt) {
	if n.Relation == nil {
		d.requireNoBlock("CLUSTER")
		return
	}
	r, ix := d.targetFor(n.Relation, pg.ObjectType_OBJECT_TABLE, txn.AccessExclusive, false, d.holdersOf(acl.Maintain))
	switch {
	case ix != nil || r.FileNode == 0:
		pgerr.Raise(wrongKind(n.Relation.Relname, "table or materialized view"))
	case n.Indexname == "" && r.Index(r.ClusterIndex) == nil:
		fail(pgerr.UndefinedObject, `there is no previously clustered index for table "%s"`, r.Name)
	case n.Indexname == "":
	case r.IsPartitioned():
		indexNamed(r, n.Indexname)
	default:
		clusterOn(r, n.Indexname)
		d.put(r)
	}
}

// alterSequenceStorage runs ALTER SEQUENCE ... SET LOGGED or UNLOGGED on a copy of the sequence.
func (d runner) alterSequenceStorage(r *catalog.Relation, n *pg.AlterTableCmd) {
	if n.Subtype != pg.AlterTableType_AT_SetLogged && n.Subtype != pg.AlterTableType_AT_SetUnLogged {
		pgerr.Raise(errActionOn(r, n))
	}
	a := &alteration{runner: d, table: r}
	a.setLogged(n.Subtype == pg.AlterTableType_AT_SetLogged)
	d.put(r)
}

// SetIndexReady carries out an update of pg_index.indisready. Writers keep the index up to date whatever it shows.
func SetIndexReady(conn Conn, index catalog.OID, ready bool) error {
	return run(conn, func(d runner) {
		table := d.Catalog().TableOf(index).OID
		d.lock(table, txn.ShareUpdateExclusive)
		r := d.edit(table)
		if ix := r.Index(index); ix == nil || !ix.Valid() {
			unsupported("updating pg_index for an index that is not valid")
		}
		r.Index(index).ShownUnready = !ready
		d.put(r)
	})
}
