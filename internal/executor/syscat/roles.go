package syscat

import (
	"fmt"

	"github.com/txdb/txdb/internal/sql/catalog"
)

func init() {
	const powers = `rolname:name rolsuper:bool rolinherit:bool=t rolcreaterole:bool rolcreatedb:bool rolcanlogin:bool rolreplication:bool `
	const userColumns = `usename:name=postgres usesysid:oid=10 usecreatedb:bool=t usesuper:bool=t userepl:bool=t usebypassrls:bool=t
			passwd:text=******** valuntil:timestamptz useconfig:_text`
	register(table{
		name: "pg_authid", oid: 1260, rows: roleRows,
		columns: `oid:oid ` + powers + `rolbypassrls:bool rolconnlimit:int4=-1 rolpassword:text rolvaliduntil:timestamptz`,
	}, table{
		name: "pg_roles", view: true, rows: roleRows,
		columns: powers + `rolconnlimit:int4=-1 rolpassword:text=******** rolvaliduntil:timestamptz rolbypassrls:bool rolconfig:_text oid:oid`,
	}, table{
		name: "pg_user", view: true, rows: fixed(row{}), columns: userColumns,
	}, table{
		name: "pg_shadow", view: true, rows: fixed(row{"passwd": nil}), columns: userColumns,
	}, table{
		name: "pg_group", columns: `groname:name grosysid:oid grolist:_oid`, query: `SELECT rolname, oid, '{}' FROM pg_roles WHERE NOT rolcanlogin`,
	})
	define("pg_get_userbyid(oid) name", func(c call) (any, error) { return roleName(c.oid(0)), nil })
}

func roleRows(s *scan) {
	for role := range s.Catalog.Roles() {
		all := role.OID == catalog.Superuser
		s.add(row{
			"oid": role.OID, "rolname": role.Name, "rolsuper": all, "rolcreaterole": all, "rolcreatedb": all,
			"rolcanlogin": all, "rolreplication": all, "rolbypassrls": all,
		})
	}
}

func roleName(oid catalog.OID) string {
	for role := range catalog.NewSnapshot().Roles() {
		if role.OID == oid {
			return role.Name
		}
	}
	return fmt.Sprintf("unknown (OID=%d)", oid)
}

// schemaOwner gives the public schema the owner that pg_dump takes for granted.
func schemaOwner(schema *catalog.Schema) catalog.OID {
	return choose(schema.Name == "public", catalog.DatabaseOwner, catalog.Superuser)
}
