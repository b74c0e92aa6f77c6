package syscat

import "github.com/txdb/txdb/sql/catalog"

func registerComments(reg registrar) {
	reg.tables(table{
		name: "pg_description", oid: 2609, keyed: "objoid", rows: descriptionRows,
		columns: `objoid:oid classoid:oid objsubid:int4 description:text`,
	}, table{
		name: "pg_shdescription", oid: 2396, columns: `objoid:oid classoid:oid description:text`,
		rows: func(s *scan) {
			for object := range s.Catalog.Dependents(0) {
				if head := object.Head(); head.Comment != "" {
					s.add(row{"objoid": head.OID, "classoid": sharedClass(object), "description": head.Comment})
				}
			}
		},
	})
	reg.scalar("obj_description(oid) text; obj_description(oid, name) text", func(c call) (any, error) {
		return findComment(c, func(at address) bool {
			return at.attnum == 0 && (len(c.args) == 1 || c.cat.Relation(at.class).Name == c.args[1].Str())
		}), nil
	})
	reg.scalar("col_description(oid, int4) text", func(c call) (any, error) {
		return findComment(c, func(at address) bool { return at.class == pgClass && at.attnum == int(c.args[1].Int()) }), nil
	})
	reg.scalar("shobj_description(oid, name) text", func(c call) (any, error) {
		object := c.cat.Object(c.oid(0))
		if object != nil && object.Head().Parent == 0 && c.cat.Relation(sharedClass(object)).Name == c.args[1].Str() {
			return when(object.Head().Comment != "", object.Head().Comment), nil
		}
		return nil, nil
	})
}

// sharedClass returns the catalog of a role or a database.
func sharedClass(object catalog.Object) catalog.OID {
	_, isRole := object.(*catalog.Role)
	return choose(isRole, pgAuthid, pgDatabase)
}

// eachComment visits the comments on an object, which may be nil, and on its parts.
func eachComment(object catalog.Object, visit func(address, string)) {
	visitIfAny := func(class, oid catalog.OID, attnum int, comment string) {
		if comment != "" {
			visit(address{class, oid, attnum}, comment)
		}
	}
	switch o := object.(type) {
	case *catalog.Schema:
		visitIfAny(pgNamespace, o.OID, 0, o.Comment)
	case *catalog.Domain:
		visitIfAny(pgType, o.OID, 0, o.Comment)
		for _, c := range o.Constraints() {
			visitIfAny(pgConstraint, c.OID, 0, c.Comment)
		}
	case catalog.UserType:
		visitIfAny(pgType, o.Head().OID, 0, o.Head().Comment)
	case *catalog.Extension:
		visitIfAny(pgExtension, o.OID, 0, o.Comment)
	case *catalog.Publication:
		visitIfAny(pgPublication, o.OID, 0, o.Comment)
	case *catalog.Subscription:
		visitIfAny(pgSubscription, o.OID, 0, o.Comment)
	case *catalog.Statistics:
		visitIfAny(pgStatisticExt, o.OID, 0, o.Comment)
	case *catalog.SearchConfig:
		visitIfAny(pgTSConfig, o.OID, 0, o.Comment)
	case *catalog.SearchDictionary:
		visitIfAny(pgTSDict, o.OID, 0, o.Comment)
	case *catalog.Collation:
		visitIfAny(pgCollation, o.OID, 0, o.Comment)
	case *catalog.Operator:
		visitIfAny(pgOperator, o.OID, 0, o.Comment)
	case *catalog.Cast:
		visitIfAny(pgCast, o.OID, 0, o.Comment)
	case *catalog.Routine:
		visitIfAny(pgProc, o.OID, 0, o.Comment)
	case *catalog.Relation:
		visitIfAny(choose(catalog.IsType(o), pgType, pgClass), o.OID, 0, o.Comment)
		visitIfAny(pgType, o.OID, 0, o.RowTypeComment)
		for _, i := range o.LiveColumns() {
			visitIfAny(pgClass, o.OID, i+1, o.Columns[i].Comment)
		}
		for _, ix := range o.Indexes {
			visitIfAny(pgClass, ix.OID, 0, ix.Comment)
		}
		for _, c := range o.Constraints() {
			visitIfAny(pgConstraint, c.OID, 0, c.Comment)
		}
		for _, p := range o.Policies {
			visitIfAny(pgPolicy, p.OID, 0, p.Comment)
		}
		for _, t := range o.Triggers {
			visitIfAny(pgTrigger, t.OID, 0, t.Comment)
		}
	}
}

// findComment returns a comment on the object that the first argument identifies, or nil.
func findComment(c call, match func(address) bool) (found any) {
	eachComment(objectWith(c.cat, c.oid(0)), func(at address, comment string) {
		if at.oid == c.oid(0) && match(at) {
			found = comment
		}
	})
	return found
}

func descriptionRows(s *scan) {
	add := func(at address, comment string) {
		s.add(row{"objoid": at.oid, "classoid": at.class, "objsubid": at.attnum, "description": comment})
	}
	if s.Key == "" {
		for _, schema := range s.Catalog.Schemas() {
			eachComment(schema, add)
		}
		for _, p := range s.Catalog.Publications(s.Catalog.Database) {
			eachComment(p, add)
		}
		for _, sub := range s.Catalog.SubscriptionsOf(s.Catalog.Database) {
			eachComment(sub, add)
		}
		for _, c := range s.Catalog.Casts {
			eachComment(c, add)
		}
		for _, e := range installedExtensions(s.Catalog) {
			eachComment(e, add)
		}
	}
	for object := range objectsOf[catalog.Object](s, 0) {
		eachComment(object, add)
	}
}
