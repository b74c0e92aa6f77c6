package syscat

import (
	"regexp"
	"strings"

	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

const pgDefaultACL catalog.OID = 826

func registerACL(reg registrar) {
	reg.tables(table{
		name: "pg_default_acl", oid: pgDefaultACL, rows: defaultACLRows,
		columns: `oid:oid defaclrole:oid defaclnamespace:oid defaclobjtype:char defaclacl:_aclitem`,
	})
	const grant = `grantor:name grantee:name ` + tableName
	const ofTables = grant + `privilege_type:varchar is_grantable:varchar with_hierarchy:varchar`
	const ofColumns = grant + `column_name:name privilege_type:varchar is_grantable:varchar`
	reg.standardTables(
		table{name: "table_privileges", keyed: "table_name", rows: tablePrivileges(true), columns: ofTables},
		table{name: "role_table_grants", keyed: "table_name", rows: tablePrivileges(false), columns: ofTables},
		table{name: "column_privileges", keyed: "table_name", rows: columnPrivileges(true), columns: ofColumns},
		table{name: "role_column_grants", keyed: "table_name", rows: columnPrivileges(false), columns: ofColumns},
	)
	reg.scalar("acldefault(char, oid) _aclitem", defaultACL)
	reg.scalar("makeaclitem(oid, oid, text, bool) aclitem", makeACLItem)
	reg.scalar("pg_get_acl(classid oid, objid oid, objsubid int4) _aclitem", getACL)
	reg.set("aclexplode(_aclitem) record", "grantor:oid grantee:oid privilege_type:text is_grantable:bool", explodeACL)
}

var plainRoleName = regexp.MustCompile(`^\w*$`)

// aclItems returns a list as an array of grantee=letters/grantor, or NULL if it is nil.
func aclItems(cat *catalog.Path, list acl.List) types.Value {
	if list == nil {
		return types.Null
	}
	quoted := func(role catalog.OID) string {
		switch name := roleName(cat, role); {
		case role == acl.Public:
			return ""
		case plainRoleName.MatchString(name):
			return name
		default:
			return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
		}
	}
	items := make([]types.Value, len(list))
	for i, item := range list {
		items[i] = types.NewString(quoted(item.Grantee) + "=" + item.Letters() + "/" + quoted(item.Grantor))
	}
	return types.ArrayOf(items)
}

// initialPrivileges gives, by kind of object, what its owner and what everyone start with.
var initialPrivileges = map[byte][2]acl.Privileges{
	'r': {acl.OnTable}, 's': {acl.OnSequence}, 'd': {acl.OnDatabase, acl.Temporary | acl.Connect}, 'n': {acl.OnSchema}, 'c': {},
	'f': {acl.Execute, acl.Execute}, 'l': {acl.Usage, acl.Usage}, 'T': {acl.Usage, acl.Usage}, 'L': {acl.Select | acl.Update},
	't': {acl.Create}, 'F': {acl.Usage}, 'S': {acl.Usage}, 'p': {acl.Set | acl.AlterSystem},
}

func defaultACL(c call) (any, error) {
	kind := byte(c.args[0].Int())
	privileges, ok := initialPrivileges[kind]
	if !ok {
		return nil, pgerr.New(pgerr.InvalidParameterValue, "unrecognized object type abbreviation: %c", kind)
	}
	return aclItems(c.cat, acl.Initial(c.oid(1), privileges[0], privileges[1])), nil
}

func makeACLItem(c call) (any, error) {
	item := acl.Item{Grantee: c.oid(0), Grantor: c.oid(1)}
	for name := range strings.SplitSeq(c.args[2].Str(), ",") {
		name = strings.TrimSpace(name)
		if acl.Named(name) == 0 {
			return nil, pgerr.New(pgerr.InvalidParameterValue, `unrecognized privilege type: "%s"`, name)
		}
		item.Held |= acl.Named(name)
	}
	item.Grantable = choose(c.flag(3), item.Held, 0)
	return aclItems(c.cat, acl.List{item}).Array().Elems[0], nil
}

func getACL(c call) (any, error) {
	object, attnum := c.cat.Object(c.oid(1)), int(c.args[2].Int())
	if object == nil || catalogAddress(c.cat, object).class != c.oid(0) {
		return nil, nil
	}
	if r, ok := object.(*catalog.Relation); ok && attnum > 0 && attnum <= len(r.Columns) {
		return when(len(r.Columns[attnum-1].ACL) > 0, aclItems(c.cat, r.Columns[attnum-1].ACL)), nil
	}
	return when(attnum == 0, aclItems(c.cat, object.Head().ACL)), nil
}

var itemPattern = regexp.MustCompile(`^((?:"[^"]*"|[^"=])*)=([a-zA-Z*]*)/(.*)$`)

func explodeACL(c call, s *scan) {
	role := func(name string) any {
		if name == "" {
			return acl.Public
		}
		if name[0] != '"' {
			name = `"` + name + `"`
		}
		return s.cellOrFail(c.Names().ObjectOID(types.Regrole, name))
	}
	for _, item := range c.args[0].Array().Elems {
		if item.IsNull() {
			continue
		}
		parts := itemPattern.FindStringSubmatch(item.Str())
		if parts == nil {
			s.err = pgerr.New(pgerr.InvalidTextRepresentation, `invalid input syntax for type aclitem: "%s"`, item.Str())
			return
		}
		for i, letter := range parts[2] {
			if privilege := acl.Lettered(letter); privilege != 0 {
				s.add(row{
					"grantor": role(parts[3]), "grantee": role(parts[1]), "privilege_type": privilege.Name(),
					"is_grantable": strings.HasPrefix(parts[2][i+1:], "*"),
				})
			}
		}
	}
}

func defaultACLRows(s *scan) {
	add := func(schema catalog.OID, defaults []catalog.DefaultACL) {
		for _, d := range defaults {
			s.add(row{
				"oid": d.OID, "defaclrole": d.Role, "defaclnamespace": schema, "defaclobjtype": d.Kind,
				"defaclacl": aclItems(s.Catalog, d.ACL),
			})
		}
	}
	add(0, *catalog.DefaultsOf(s.Catalog.Object(s.Catalog.Database)))
	for _, schema := range s.Catalog.Schemas() {
		add(schema.OID, schema.Defaults)
	}
}

// grants returns the rows of information_schema for some privileges of a list: those that concern
// the user and, if asked, those of everyone.
func (s *scan) grants(r *catalog.Relation, list acl.List, privileges acl.Privileges, everyone bool) (rows []row) {
	cat := s.Catalog
	for _, item := range list {
		public := item.Grantee == acl.Public
		if r.Sequence != nil || !cat.User.Has(item.Grantor) && !cat.User.Has(item.Grantee) && (!public || !everyone) {
			continue
		}
		owns := !public && cat.Authority(item.Grantee, cat.Database).Owns(r)
		for p := range (item.Held & privileges).Each() {
			rows = append(rows, s.named("table", r, r.Name).With(row{
				"grantor": roleName(cat, item.Grantor), "grantee": choose(public, "PUBLIC", roleName(cat, item.Grantee)),
				"privilege_type": p.Name(), "is_grantable": yesNo(owns || item.Grantable&p != 0),
			}))
		}
	}
	return rows
}

func tablePrivileges(everyone bool) func(*scan) {
	return eachVisible(func(s *scan, r *catalog.Relation) {
		for _, grant := range s.grants(r, catalog.ACLOf(r), acl.OnTable&^acl.Maintain, everyone) {
			s.add(grant.With(row{"with_hierarchy": yesNo(grant["privilege_type"] == "SELECT")}))
		}
	})
}

func columnPrivileges(everyone bool) func(*scan) {
	return eachVisible(func(s *scan, r *catalog.Relation) {
		for _, i := range r.LiveColumns() {
			list := catalog.ACLOf(r)
			for _, item := range r.Columns[i].ACL {
				list = list.With(item)
			}
			for _, grant := range s.grants(r, list, acl.OnColumn, everyone) {
				s.add(grant.With(row{"column_name": r.Columns[i].Name}))
			}
		}
	})
}
