package ddl

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

func (d runner) comment(n *pg.CommentStmt) {
	parts := n.Object.GetList().GetItems()
	var object catalog.Object
	switch n.Objtype {
	case pg.ObjectType_OBJECT_COLUMN, pg.ObjectType_OBJECT_TABCONSTRAINT, pg.ObjectType_OBJECT_TRIGGER, pg.ObjectType_OBJECT_POLICY:
		if len(parts) < 2 {
			fail(pgerr.SyntaxError, "column name must be qualified")
		}
		r, _ := d.target(d.rangeVar(parts[:len(parts)-1]), pg.ObjectType_OBJECT_TABLE, txn.ShareUpdateExclusive, false)
		switch name := bind.Strings(parts)[len(parts)-1]; n.Objtype {
		case pg.ObjectType_OBJECT_COLUMN:
			r.Columns[column(r, name)].Comment = n.Comment
		case pg.ObjectType_OBJECT_TRIGGER:
			triggerNamed(r, name).Comment = n.Comment
		case pg.ObjectType_OBJECT_POLICY:
			policyNamed(r, name).Comment = n.Comment
		default:
			constraintNamed(r, name).Comment = n.Comment
		}
		object = r
	case pg.ObjectType_OBJECT_TABLE, pg.ObjectType_OBJECT_VIEW, pg.ObjectType_OBJECT_SEQUENCE, pg.ObjectType_OBJECT_INDEX,
		pg.ObjectType_OBJECT_MATVIEW:
		r, ix := d.target(d.rangeVar(parts), n.Objtype, txn.ShareUpdateExclusive, false)
		object = r
		if ix != nil {
			ix.Comment = n.Comment
		} else {
			r.Comment = n.Comment
		}
	case pg.ObjectType_OBJECT_EXTENSION:
		d.commentOnExtension(n.Object.GetString_().GetSval(), n.Comment)
		return
	case pg.ObjectType_OBJECT_DOMCONSTRAINT:
		domain := d.named(pg.ObjectType_OBJECT_DOMAIN, parts[0]).(*catalog.Domain)
		domainConstraint(domain, parts[1].GetString_().GetSval()).Comment = n.Comment
		object = domain
	case pg.ObjectType_OBJECT_CAST:
		c, missing := d.findCast(n.Object)
		if missing != nil {
			pgerr.Raise(missing)
		}
		object = d.copyOf(c.OID)
		object.Head().Comment = n.Comment
	case pg.ObjectType_OBJECT_ROLE:
		object = d.commentedRole(n.Object.GetString_().GetSval())
		object.Head().Comment = n.Comment
	case pg.ObjectType_OBJECT_TYPE:
		object = d.commentedType(n.Object, n.Comment)
	case pg.ObjectType_OBJECT_SCHEMA, pg.ObjectType_OBJECT_DATABASE, pg.ObjectType_OBJECT_DOMAIN,
		pg.ObjectType_OBJECT_FUNCTION, pg.ObjectType_OBJECT_PROCEDURE, pg.ObjectType_OBJECT_ROUTINE, pg.ObjectType_OBJECT_COLLATION,
		pg.ObjectType_OBJECT_AGGREGATE, pg.ObjectType_OBJECT_OPERATOR, pg.ObjectType_OBJECT_STATISTIC_EXT,
		pg.ObjectType_OBJECT_TSCONFIGURATION, pg.ObjectType_OBJECT_TSDICTIONARY, pg.ObjectType_OBJECT_PUBLICATION,
		pg.ObjectType_OBJECT_SUBSCRIPTION:
		object = d.named(n.Objtype, n.Object)
		object.Head().Comment = n.Comment
	default:
		unsupported("COMMENT ON %s", parser.ObjectKind(n.Objtype))
	}
	d.put(object)
}

// commentedType returns a copy of the type's descriptor, or of the relation whose row type it is, with the comment set.
func (d runner) commentedType(name *pg.Node, comment string) catalog.Object {
	object, missing := d.findType(pg.ObjectType_OBJECT_TYPE, name)
	if missing != nil {
		pgerr.Raise(missing)
	}
	object = d.ownedCopy(object)
	if catalog.IsType(object) {
		object.Head().Comment = comment
	} else {
		object.(*catalog.Relation).RowTypeComment = comment
	}
	return object
}
