package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// publicationObjects divides the list of a statement into its tables and its schemas, which it returns once each.
func (d runner) publicationObjects(objects []*pg.Node) (tables []*pg.PublicationTable, schemas []*catalog.Schema) {
	for _, node := range objects {
		var schema *catalog.Schema
		switch o, cat := node.GetPublicationObjSpec(), d.Catalog(); {
		case o.Pubobjtype == pg.PublicationObjSpecType_PUBLICATIONOBJ_TABLE:
			tables = append(tables, o.Pubtable)
			continue
		case o.Pubobjtype == pg.PublicationObjSpecType_PUBLICATIONOBJ_TABLES_IN_SCHEMA:
			schema = d.schema(o.Name)
		case len(cat.Named) == 0:
			fail(pgerr.InvalidSchemaName, "no schema has been selected for CURRENT_SCHEMA")
		default:
			schema = cat.Schema(cat.Named[0])
		}
		if !slices.Contains(schemas, schema) {
			schemas = append(schemas, schema)
		}
	}
	return tables, schemas
}

// listedTable is a table with the entry of the statement's list that names it or a parent.
type listedTable struct {
	*catalog.Relation
	entry *pg.PublicationTable
}

// lockListed locks the tables that a list stands for, and returns each once. A name includes the tables that
// inherit from it now. Partitions need no entries, since they are published through their ancestors.
func (d runner) lockListed(entries []*pg.PublicationTable, checkAccess accessCheck) (tables []listedTable) {
	listedBy := map[catalog.OID]*pg.PublicationTable{}
	add := func(r *catalog.Relation, entry *pg.PublicationTable) {
		checkAccess(r, nil)
		switch earlier := listedBy[r.OID]; {
		case earlier == nil:
			listedBy[r.OID] = entry
			tables = append(tables, listedTable{r, entry})
		case earlier.WhereClause != nil || entry.WhereClause != nil:
			fail(pgerr.DuplicateObject, `conflicting or redundant WHERE clauses for table "%s"`, r.Name)
		case earlier.Columns != nil || entry.Columns != nil:
			fail(pgerr.DuplicateObject, `conflicting or redundant column lists for table "%s"`, r.Name)
		}
	}
	for _, entry := range entries {
		r, ix := d.find(entry.Relation, txn.ShareUpdateExclusive, txn.Wait, checkAccess)
		switch {
		case r == nil:
			pgerr.Raise(d.undefined(entry.Relation))
		case ix != nil || r.Kind == catalog.KindComposite:
			fail(pgerr.WrongObjectType, `cannot open relation "%s"`, entry.Relation.Relname)
		}
		add(r, entry)
		if entry.Relation.Inh && !r.IsPartitioned() {
			for _, child := range d.lockDescendants(r.OID, txn.ShareUpdateExclusive, txn.Wait) {
				add(child, entry)
			}
		}
	}
	return tables
}

// defineMembers checks the tables and schemas that are to join a publication.
func (d runner) defineMembers(
	p *catalog.Publication, tables []*pg.PublicationTable, schemas []*catalog.Schema,
) (members []*catalog.PublicationMember) {
	hasSchemas := len(schemas) > 0 || d.Catalog().HasSchemas(p)
	for _, t := range d.lockListed(tables, d.ownerOnly) {
		requirePublishable(t.Relation)
		members = append(members, &catalog.PublicationMember{
			Target: t.OID, Filter: d.rowFilter(p, t), Columns: d.columnList(p, t, hasSchemas),
		})
	}
	for _, schema := range schemas {
		refusal := pgerr.New(pgerr.InvalidParameterValue, `cannot add schema "%s" to publication`, schema.Name)
		switch {
		case schema.Parent == 0:
			pgerr.Raise(refusal.WithDetail("This operation is not supported for system schemas."))
		case schema.Temporary:
			pgerr.Raise(refusal.WithDetail("Temporary schemas cannot be replicated."))
		}
		members = append(members, &catalog.PublicationMember{Target: schema.OID})
	}
	hasList := func(m *catalog.PublicationMember) bool { return m.Columns != nil }
	if len(schemas) > 0 && slices.ContainsFunc(d.Catalog().PublicationMembers(p), hasList) {
		pgerr.Raise(pgerr.New(pgerr.InvalidParameterValue, `cannot add schema to publication "%s"`, p.Name).
			WithDetail("Schemas cannot be added if any tables that specify a column list are already part of the publication."))
	}
	return members
}

func requirePublishable(r *catalog.Relation) {
	kind := r.Kind.Noun()
	switch {
	case r.Publishable():
		return
	case r.Kind != catalog.KindTable:
	case r.System != nil:
		kind = "system table"
	case r.Temporary:
		kind = "temporary table"
	default:
		kind = "unlogged table"
	}
	pgerr.Raise(pgerr.New(pgerr.InvalidParameterValue, `cannot add relation "%s" to publication`, r.Name).
		WithDetail("This operation is not supported for %ss.", kind))
}

func (d runner) rowFilter(p *catalog.Publication, t listedTable) *catalog.Source {
	if t.entry.WhereClause == nil {
		return nil
	}
	if t.IsPartitioned() && !p.ViaRoot {
		pgerr.Raise(pgerr.New(pgerr.InvalidParameterValue, `cannot use publication WHERE clause for relation "%s"`, t.Name).
			WithDetail("WHERE clause cannot be used for a partitioned table when %s is false.", viaRootOption))
	}
	return pgerr.Must(bind.DefineRowFilter(d.Context(), t.Relation, t.entry.WhereClause))
}

func (d runner) columnList(p *catalog.Publication, t listedTable, hasSchemas bool) (positions []int) {
	refusal := pgerr.New(pgerr.InvalidParameterValue, `cannot use column list for relation "%s.%s" in publication "%s"`,
		d.Catalog().Schema(t.Parent).Name, t.Name, p.Name)
	switch {
	case t.entry.Columns == nil:
	case hasSchemas:
		pgerr.Raise(refusal.WithDetail("Column lists cannot be specified in publications containing FOR TABLES IN SCHEMA elements."))
	case t.IsPartitioned() && !p.ViaRoot:
		pgerr.Raise(refusal.WithDetail("Column lists cannot be specified for partitioned tables when %s is false.", viaRootOption))
	}
	for _, name := range bind.Strings(t.entry.Columns) {
		if bind.IsSystemColumn(name) {
			fail(pgerr.InvalidColumnReference, `cannot use system column "%s" in publication column list`, name)
		}
		position := column(t.Relation, name)
		if slices.Contains(positions, position) {
			fail(pgerr.DuplicateObject, `duplicate column "%s" in publication column list`, name)
		}
		positions = append(positions, position)
	}
	slices.Sort(positions)
	return positions
}

func (d runner) putMembers(p *catalog.Publication, members []*catalog.PublicationMember) {
	for _, m := range members {
		if d.Catalog().PublicationMember(p, m.Target) != nil {
			noun := "relation"
			if d.Catalog().Schema(m.Target) != nil {
				noun = "schema"
			}
			fail(pgerr.DuplicateObject, `%s "%s" is already member of publication "%s"`,
				noun, d.Catalog().Object(m.Target).Head().Name, p.Name)
		}
		m.Header = catalog.Header{OID: d.newOID(), Parent: p.OID}
		d.put(m)
	}
}

// setMembers replaces all members. No commit sees the publication between the two steps.
func (d runner) setMembers(p *catalog.Publication, tables []*pg.PublicationTable, schemas []*catalog.Schema) {
	for _, m := range d.Catalog().PublicationMembers(p) {
		d.dropSilently(part{owner: m.OID})
	}
	d.putMembers(p, d.defineMembers(p, tables, schemas))
}

func (d runner) dropMembers(p *catalog.Publication, tables []*pg.PublicationTable, schemas []*catalog.Schema) {
	for _, t := range d.lockListed(tables, anyone) {
		m := d.Catalog().PublicationMember(p, t.OID)
		switch {
		case t.entry.Columns != nil:
			fail(pgerr.SyntaxError, "column list must not be specified in ALTER PUBLICATION ... DROP")
		case m == nil:
			fail(pgerr.UndefinedObject, `relation "%s" is not part of the publication`, t.Name)
		case t.entry.WhereClause != nil:
			fail(pgerr.SyntaxError, "cannot use a WHERE clause when removing a table from a publication")
		}
		d.dropSilently(part{owner: m.OID})
	}
	for _, schema := range schemas {
		m := d.Catalog().PublicationMember(p, schema.OID)
		if m == nil {
			fail(pgerr.UndefinedObject, `tables from schema "%s" are not part of the publication`, schema.Name)
		}
		d.dropSilently(part{owner: m.OID})
	}
}

// memberNeeding returns a publication's member that depends on a table or on one of its columns, or nil.
func (d runner) memberNeeding(use catalog.Use) *catalog.PublicationMember {
	for object := range d.Catalog().Dependents(use.OID) {
		if m, ok := object.(*catalog.PublicationMember); ok && m.Target == use.OID && m.Needs(use) {
			return m
		}
	}
	return nil
}

// refusePublishedColumn fails if a row filter or a column list has a column whose type is to change.
func (d runner) refusePublishedColumn(r *catalog.Relation, position int) {
	if m := d.memberNeeding(catalog.Use{OID: r.OID, Attnum: position + 1}); m != nil {
		pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, "cannot alter type of a column used by a publication WHERE clause").
			WithDetail(`%s depends on column "%s"`, d.Catalog().DescribeMember(m), r.Columns[position].Name))
	}
}
