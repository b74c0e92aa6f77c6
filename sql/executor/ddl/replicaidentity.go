package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

func (a *alteration) setReplicaIdentity(n *pg.ReplicaIdentityStmt) {
	r := a.table
	r.ReplicaIdentity = n.IdentityType
	r.ReplicaIndex = 0
	if n.Name == "" {
		return
	}
	other := a.Catalog().Find(catalog.Name{Parent: r.Parent, Class: catalog.RelationNames, Name: n.Name})
	if other != 0 && !slices.ContainsFunc(r.Indexes, func(ix catalog.Index) bool { return ix.Name == n.Name }) {
		fail(pgerr.WrongObjectType, `"%s" is not an index for table "%s"`, n.Name, r.Name)
	}
	ix := indexNamed(r, n.Name)
	switch {
	case !ix.Unique:
		fail(pgerr.WrongObjectType, `cannot use non-unique index "%s" as replica identity`, ix.Name)
	case ix.Deferrable():
		fail(pgerr.FeatureNotSupported, `cannot use non-immediate index "%s" as replica identity`, ix.Name)
	case ix.KeyColumns() == nil:
		fail(pgerr.FeatureNotSupported, `cannot use expression index "%s" as replica identity`, ix.Name)
	case ix.Predicate != nil:
		fail(pgerr.FeatureNotSupported, `cannot use partial index "%s" as replica identity`, ix.Name)
	}
	for _, position := range ix.KeyColumns() {
		if c := &r.Columns[position]; !c.NotNull {
			fail(pgerr.WrongObjectType, `index "%s" cannot be used as replica identity because column "%s" is nullable`, ix.Name, c.Name)
		}
	}
	r.ReplicaIndex = ix.OID
}

// requireIdentityNotNull refuses a change that drops NOT NULL from a column of the index that is the replica identity.
func requireIdentityNotNull(before, r *catalog.Relation) {
	ix := r.Index(r.ReplicaIndex)
	if ix == nil {
		return
	}
	for _, position := range ix.KeyColumns() {
		if c := &r.Columns[position]; !c.NotNull && position < len(before.Columns) && before.Columns[position].NotNull {
			fail(pgerr.InvalidTableDefinition, `column "%s" is in index used as replica identity`, c.Name)
		}
	}
}
