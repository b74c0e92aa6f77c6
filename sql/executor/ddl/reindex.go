package ddl

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

func (d runner) reindex(n *pg.ReindexStmt) {
	concurrently := reindexOptions(n.Params)
	if concurrently {
		d.requireNoBlock("REINDEX CONCURRENTLY")
	}
	if n.Relation == nil {
		d.reindexMany(n, concurrently)
		return
	}
	kind := pg.ObjectType_OBJECT_TABLE
	if n.Kind == pg.ReindexObjectType_REINDEX_OBJECT_INDEX {
		kind = pg.ObjectType_OBJECT_INDEX
	}
	r, only := d.targetFor(n.Relation, kind, d.indexLock(n.Relation, concurrently, txn.AccessExclusive), false, d.holdersOf(acl.Maintain))
	switch {
	case r.IsPartitioned() && (kind == pg.ObjectType_OBJECT_INDEX) == (only != nil):
		d.requireNoBlock("REINDEX " + parser.ObjectKind(kind))
		d.reindexPartitions(r, only, concurrently)
		return
	case r.FileNode == 0 || kind == pg.ObjectType_OBJECT_TABLE && only != nil:
		pgerr.Raise(wrongKind(n.Relation.Relname, "table or materialized view"))
	case len(r.Indexes) == 0 && concurrently:
		d.notice(pgerr.SuccessfulCompletion, `table "%s" has no indexes that can be reindexed concurrently`, r.Name)
	case len(r.Indexes) == 0:
		d.notice(pgerr.SuccessfulCompletion, `table "%s" has no indexes to reindex`, r.Name)
	}
	d.reindexTable(r, only, concurrently)
}

// reindexOptions checks the options, and reports whether CONCURRENTLY is among them.
func reindexOptions(nodes []*pg.Node) (concurrently bool) {
	for _, node := range nodes {
		o := node.GetDefElem()
		on, isBool := types.ParseBool(optionText(o))
		switch {
		case o.Defname == "tablespace":
			requireDefaultTablespace(optionText(o))
		case o.Defname != "concurrently" && o.Defname != "verbose":
			pgerr.Raise(pgerr.New(pgerr.SyntaxError, `unrecognized REINDEX option "%s"`, o.Defname).At(o.Location))
		case !isBool:
			fail(pgerr.SyntaxError, "%s requires a Boolean value", o.Defname)
		case o.Defname == "concurrently":
			concurrently = on
		}
	}
	return concurrently
}

// reindexMany runs REINDEX SCHEMA, DATABASE or SYSTEM, with a transaction for each table. The system tables have no indexes.
func (d runner) reindexMany(n *pg.ReindexStmt, concurrently bool) {
	cat := d.Catalog()
	scope := cat.Object(cat.Database)
	command := "REINDEX DATABASE"
	switch n.Kind {
	case pg.ReindexObjectType_REINDEX_OBJECT_SCHEMA:
		command = "REINDEX SCHEMA"
	case pg.ReindexObjectType_REINDEX_OBJECT_SYSTEM:
		command = "REINDEX SYSTEM"
	}
	d.requireNoBlock(command)
	switch {
	case command == "REINDEX SCHEMA":
		scope = d.schema(n.Name)
	case command == "REINDEX SYSTEM" && concurrently:
		fail(pgerr.FeatureNotSupported, "cannot reindex system catalogs concurrently")
	case n.Name != "" && n.Name != scope.Head().Name:
		fail(pgerr.FeatureNotSupported, "can only reindex the currently open database")
	}
	d.requireOwner(scope)
	tables := slices.DeleteFunc(slices.Collect(cat.Relations()), func(r *catalog.Relation) bool {
		inScope := command == "REINDEX DATABASE" || command == "REINDEX SCHEMA" && r.Parent == scope.Head().OID
		return !inScope || r.FileNode == 0 || len(r.Indexes) == 0 || r.Temporary && r.Parent != cat.Temporary
	})
	slices.SortFunc(tables, func(a, b *catalog.Relation) int { return cmp.Compare(a.OID, b.OID) })
	for _, r := range tables {
		d.reindexAlone(r, 0, concurrently)
	}
}

// reindexPartitions rebuilds the parts that the partitions have of a table's indexes, or of only one.
func (d runner) reindexPartitions(parent *catalog.Relation, only *catalog.Index, concurrently bool) {
	for _, r := range d.Catalog().Children(parent.OID) {
		var part *catalog.Index
		if only != nil {
			part = r.IndexAttachedTo(only.OID)
		}
		switch {
		case only != nil && part == nil:
		case r.IsPartitioned():
			d.reindexPartitions(r, part, concurrently)
		case part == nil:
			d.reindexAlone(r, 0, concurrently)
		default:
			d.reindexAlone(r, part.OID, concurrently)
		}
	}
}

// reindexAlone rebuilds a table's indexes, or the one that is not zero, in a transaction of its own. They may have been dropped.
func (d runner) reindexAlone(r *catalog.Relation, index catalog.OID, concurrently bool) {
	d.commit()
	mode := txn.AccessExclusive
	if concurrently && !r.Temporary {
		mode = txn.ShareUpdateExclusive
	}
	d.lock(r.OID, mode)
	if r := d.Catalog().Relation(r.OID); r != nil && (index == 0 || r.Index(index) != nil) {
		d.reindexTable(r, r.Index(index), concurrently)
	}
}

// reindexTable builds a locked table's secondary indexes anew, or only one.
// The primary key is the table itself, which is rewritten only if that key is outdated.
func (d runner) reindexTable(r *catalog.Relation, only *catalog.Index, concurrently bool) {
	if concurrently && !r.Temporary {
		d.reindexConcurrently(r, only)
		return
	}
	d.Progress().Start("REINDEX", r.OID)
	defer d.Progress().End()
	d.alter(r.OID, func(a *alteration) {
		for i, ix := range a.table.Indexes {
			a.table.Indexes[i].ShownUnready = ix.ShownUnready && only != nil && only.OID != ix.OID
			if !ix.Clustered() && (only == nil || only.OID == ix.OID) {
				a.table.Indexes[i].FileNode = d.newOID()
				a.table.Indexes[i].State = catalog.IndexValid
			}
		}
		if only == nil {
			a.regenerate()
		}
		if key := a.table.PrimaryKey(); key != nil && key.Clustered() && (only == nil || only.OID == key.OID) {
			a.rows.rewrite = a.rows.rewrite || a.isOutdated(a.rows.before, key)
		}
	})
}

// emptyIndex gives an index a new file node. That is then filled, unless the index was not valid.
func (d runner) emptyIndex(ix *catalog.Index) {
	ix.FileNode = d.newOID()
	if !ix.Valid() {
		ix.State = catalog.IndexDeleteOnly
	}
}
