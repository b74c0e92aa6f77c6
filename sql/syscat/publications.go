package syscat

import (
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

const (
	pgPublication          catalog.OID = 6104
	pgPublicationRel       catalog.OID = 6106
	pgPublicationNamespace catalog.OID = 6237
)

func registerPublications(reg registrar) {
	reg.tables(table{
		name: "pg_publication", oid: pgPublication, rows: publicationRows,
		columns: `oid:oid pubname:name pubowner:oid puballtables:bool pubinsert:bool pubupdate:bool pubdelete:bool pubtruncate:bool
			pubviaroot:bool pubgencols:char`,
	}, table{
		name: "pg_publication_namespace", oid: pgPublicationNamespace, columns: `oid:oid pnpubid:oid pnnspid:oid`,
		rows: eachMember(pgPublicationNamespace, func(m *catalog.PublicationMember) row {
			return row{"oid": m.OID, "pnpubid": m.Parent, "pnnspid": m.Target}
		}),
	}, table{
		name: "pg_publication_rel", oid: pgPublicationRel,
		columns: `oid:oid prpubid:oid prrelid:oid prqual:pg_node_tree prattrs:int2vector`,
		rows: eachMember(pgPublicationRel, func(m *catalog.PublicationMember) row {
			return row{"oid": m.OID, "prpubid": m.Parent, "prrelid": m.Target, "prqual": filterTree(m), "prattrs": attnumsOrNull(m.Columns)}
		}),
	}, table{
		name: "pg_publication_tables", view: true, rows: publishedTableRows,
		columns: `pubname:name schemaname:name tablename:name attnames:_name rowfilter:text`,
	})
	reg.set("pg_get_publication_tables(pubname text...) record", `pubid:oid relid:oid attrs:int2vector qual:pg_node_tree`,
		getPublicationTables)
	reg.scalar("pg_relation_is_publishable(regclass) bool", func(c call) (any, error) {
		r := relationOf(c.cat, c.oid(0))
		return when(r != nil, r != nil && r.OID == c.oid(0) && r.Publishable()), nil
	})
	reg.scalar("pg_get_replica_identity_index(regclass) regclass", func(c call) (any, error) {
		r := relationOf(c.cat, c.oid(0))
		if r == nil || r.OID != c.oid(0) {
			return nil, pgerr.New(pgerr.UndefinedTable, "could not open relation with OID %d", c.oid(0))
		}
		if ix := r.ReplicaIdentityIndex(); ix != nil {
			return ix.OID, nil
		}
		return nil, nil
	})
}

func publicationRows(s *scan) {
	for _, p := range s.Catalog.Publications(s.Catalog.Database) {
		cells := row{
			"oid": p.OID, "pubname": p.Name, "pubowner": p.Owner, "puballtables": p.AllTables, "pubviaroot": p.ViaRoot,
			"pubgencols": choose(p.Generated, "s", "n"),
		}
		for change, name := range catalog.ChangeNames {
			cells["pub"+name] = p.Publishes[change]
		}
		s.add(cells)
	}
}

func memberAddress(cat *catalog.Path, m *catalog.PublicationMember) address {
	return address{class: choose(cat.Schema(m.Target) != nil, pgPublicationNamespace, pgPublicationRel), oid: m.OID}
}

// eachMember returns the rows function of one of the two catalogs of members.
func eachMember(class catalog.OID, cells func(*catalog.PublicationMember) row) func(*scan) {
	return func(s *scan) {
		for _, p := range s.Catalog.Publications(s.Catalog.Database) {
			for _, m := range s.Catalog.PublicationMembers(p) {
				if memberAddress(s.Catalog, m).class == class {
					s.add(cells(m))
				}
			}
		}
	}
}

func attnumsOrNull(positions []int) any { return when(len(positions) > 0, attnums(positions)) }

func filterTree(m *catalog.PublicationMember) any {
	return when(m.Filter != nil, nodeTree(rowFilterTree, m.OID, 0))
}

// rowFilterText is pg_get_expr for the filter of a member.
func rowFilterText(c call, member catalog.OID) (any, error) {
	m, ok := objectWith(c.cat, member).(*catalog.PublicationMember)
	if !ok || m.Filter == nil {
		return nil, nil
	}
	return describe(c.Context(), m.Target, c.flag(2), func(d *describer) any { return d.expression(m.Filter, -1) })
}

// publishedTable is a table with a publication that sends changes as its.
type publishedTable struct {
	*catalog.Relation
	by *catalog.Publication
}

// publishedTables lists the tables of some publications, apart from the partitions of those that are sent as a whole.
func publishedTables(cat *catalog.Path, publications ...*catalog.Publication) (tables []publishedTable) {
	listed := map[*catalog.Relation]bool{}
	for _, p := range publications {
		for _, r := range cat.PublishedTables(p) {
			tables = append(tables, publishedTable{r, p})
			listed[r] = true
		}
	}
	return slices.DeleteFunc(tables, func(t publishedTable) bool {
		return slices.ContainsFunc(cat.Ancestors(t.Relation), func(ancestor *catalog.Relation) bool { return listed[ancestor] })
	})
}

func publishedTableRows(s *scan) {
	cat := s.Catalog
	for _, p := range cat.Publications(cat.Database) {
		for _, t := range publishedTables(cat, p) {
			cells := row{
				"pubname": p.Name, "schemaname": s.schemaName(t.Relation), "tablename": t.Name,
				"attnames": t.ColumnNames(cat.PublishedColumns(p, t.Relation)),
			}
			if filter := cat.RowFilter(p, t.Relation); filter != nil {
				cells["rowfilter"] = s.describe(t.Relation, func(d *describer) any { return d.expression(filter, -1) })
			}
			s.add(cells)
		}
	}
}

func getPublicationTables(c call, s *scan) {
	var publications []*catalog.Publication
	for _, name := range c.args {
		p, missing := c.cat.PublicationNamed(c.cat.Database, name.Str())
		if missing != nil {
			s.err = missing
			return
		}
		publications = append(publications, p)
	}
	for _, t := range publishedTables(c.cat, publications...) {
		cells := row{"pubid": t.by.OID, "relid": t.OID, "attrs": attnumsOrNull(c.cat.PublishedColumns(t.by, t.Relation))}
		if c.cat.RowFilter(t.by, t.Relation) != nil {
			cells["qual"] = filterTree(c.cat.PublicationMember(t.by, t.OID))
		}
		s.add(cells)
	}
}

func memberDependencies(s *scan, m *catalog.PublicationMember) {
	self := memberAddress(s.Catalog, m)
	s.depend(self, address{class: pgPublication, oid: m.Parent}, automatic)
	s.depend(self, address{class: choose(self.class == pgPublicationRel, pgClass, pgNamespace), oid: m.Target}, automatic)
	s.dependOnColumns(self, m.Target, attnums(m.Columns), normal)
	s.dependOnUses(self, m.Filter)
}

// describePublished is describeObject for a publication or a member.
func describePublished(cat *catalog.Path, at address) string {
	switch o := objectWith(cat, at.oid).(type) {
	case *catalog.Publication:
		return choose(at.class == pgPublication, "publication "+o.Name, "")
	case *catalog.PublicationMember:
		return choose(at == memberAddress(cat, o), cat.DescribeMember(o), "")
	}
	return ""
}
