package ddl

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

// A database's default privileges replace the initial ones. A schema's add to those.

func (d runner) alterDefaultPrivileges(n *pg.AlterDefaultPrivilegesStmt) {
	kind, options := securables[n.Action.Objtype], optionsByName(n.Options)
	g := d.newGrant(n.Action, kind.all)
	if g.columns != nil {
		fail(pgerr.InvalidGrantOperation, "default privileges cannot be set for columns")
	}
	roles, places := []*catalog.Role{d.user().Role}, []catalog.OID{d.Catalog().Database}
	if o := options["roles"]; o != nil {
		roles = d.roles(o.Arg.GetList().Items)
	}
	if o := options["schemas"]; o != nil {
		places = nil
		if n.Action.Objtype == pg.ObjectType_OBJECT_SCHEMA {
			fail(pgerr.InvalidGrantOperation, "cannot use IN SCHEMA clause when using GRANT/REVOKE ON SCHEMAS")
		}
		for _, name := range o.Arg.GetList().Items {
			places = append(places, d.schema(name.GetString_().GetSval()).OID)
		}
	}
	for _, role := range roles {
		if !d.user().Has(role.OID) {
			fail(pgerr.InsufficientPrivilege, "permission denied to change default privileges")
		}
		for _, place := range places {
			g.changeDefaults(d.copyOf(place), kind, role.OID)
		}
	}
}

func (g *grant) changeDefaults(place catalog.Object, kind securable, role catalog.OID) {
	var initial acl.List
	if _, isDatabase := place.(*catalog.Database); isDatabase {
		initial = sorted(acl.Initial(role, kind.all, kind.public))
	}
	defaults := catalog.DefaultsOf(place)
	entry := catalog.DefaultACL{OID: g.newOID(), Role: role, Kind: kind.defaults, ACL: initial}
	if i := defaultsIndex(*defaults, kind, role); i >= 0 {
		entry = (*defaults)[i]
		*defaults = slices.Delete(*defaults, i, i+1)
	}
	entry.ACL = sorted(g.merged(entry.ACL, nil, role, role, g.whole))
	if !slices.Equal(entry.ACL, initial) {
		*defaults = append(*defaults, entry)
	}
	g.put(place)
}

func defaultsIndex(defaults []catalog.DefaultACL, kind securable, role catalog.OID) int {
	return slices.IndexFunc(defaults, func(entry catalog.DefaultACL) bool { return entry.Role == role && entry.Kind == kind.defaults })
}

func sorted(list acl.List) acl.List {
	return append(acl.List{}, slices.SortedFunc(slices.Values(list), func(a, b acl.Item) int {
		return cmp.Compare(a.Grantee, b.Grantee)
	})...)
}

// applyDefaults gives a new object its first list.
func (d runner) applyDefaults(object catalog.Object) {
	head, cat := object.Head(), d.Catalog()
	kind := securables[pg.ObjectType_OBJECT_TABLE]
	switch catalog.Noun(object) {
	case "database", "role", "extension", "operator", "cast", "collation", "publication", "subscription":
		return
	case "sequence":
		kind = securables[pg.ObjectType_OBJECT_SEQUENCE]
	case "function", "procedure":
		kind = routines
	case "type":
		if _, ok := object.(*catalog.Multirange); ok { // it has its range's privileges
			return
		}
		kind = securables[pg.ObjectType_OBJECT_TYPE]
	case "schema":
		kind = securables[pg.ObjectType_OBJECT_SCHEMA]
		if head.ACL != nil || object.(*catalog.Schema).Temporary {
			return
		}
	}
	initial := sorted(catalog.ACLOf(object))
	list, global := initial, *catalog.DefaultsOf(cat.Object(cat.Database))
	if i := defaultsIndex(global, kind, head.Owner); i >= 0 {
		list = global[i].ACL
	}
	if schema := cat.Schema(head.Parent); schema != nil {
		if i := defaultsIndex(schema.Defaults, kind, head.Owner); i >= 0 {
			for _, item := range schema.Defaults[i].ACL {
				list = list.With(item)
			}
		}
	}
	list = sorted(list)
	if !slices.Equal(list, initial) {
		head.ACL = list
	}
}

// describeDefaults names an entry of a database or schema as PostgreSQL's messages do.
func (d runner) describeDefaults(place catalog.Object, entry catalog.DefaultACL) (text string) {
	for _, kind := range securables {
		if kind.defaults == entry.Kind {
			text = "default privileges on new " + kind.plural + " belonging to role " + d.existingRole(entry.Role).Name
		}
	}
	if schema, ok := place.(*catalog.Schema); ok {
		text += " in schema " + schema.Name
	}
	return text
}
