package syscat

import (
	"fmt"
	"maps"
	"slices"

	"github.com/txdb/txdb/sql/catalog"
)

const pgAuthid catalog.OID = 1260

func registerRoles(reg registrar) {
	const roleAttributes = `rolname:name rolsuper:bool rolinherit:bool rolcreaterole:bool rolcreatedb:bool
		rolcanlogin:bool rolreplication:bool `
	const userColumns = `usename:name usesysid:oid usecreatedb:bool usesuper:bool userepl:bool usebypassrls:bool
			passwd:text valuntil:timestamptz useconfig:_text`
	const users = `SELECT rolname, oid, rolcreatedb, rolsuper, rolreplication, rolbypassrls, %s, rolvaliduntil, rolconfig
		FROM pg_roles r WHERE rolcanlogin`
	reg.tables(table{
		name: "pg_authid", oid: pgAuthid, private: true,
		rows:    roleRows(func(r *catalog.Role) row { return row{"rolpassword": when(r.Verifier != "", r.Verifier)} }),
		columns: `oid:oid ` + roleAttributes + `rolbypassrls:bool rolconnlimit:int4 rolpassword:text rolvaliduntil:timestamptz`,
	}, table{
		name: "pg_roles", view: true, rows: roleRows(func(r *catalog.Role) row { return row{"rolconfig": r.Settings} }),
		columns: roleAttributes + `rolconnlimit:int4 rolpassword:text=******** rolvaliduntil:timestamptz rolbypassrls:bool
			rolconfig:_text oid:oid`,
	}, table{
		name: "pg_user", columns: userColumns, query: fmt.Sprintf(users, "rolpassword"),
	}, table{
		name: "pg_shadow", private: true, columns: userColumns,
		query: fmt.Sprintf(users, "(SELECT a.rolpassword FROM pg_authid a WHERE a.oid = r.oid)"),
	}, table{
		name: "pg_group", columns: `groname:name grosysid:oid grolist:_oid`,
		query: `SELECT rolname, oid, ARRAY(SELECT member FROM pg_auth_members WHERE roleid = r.oid) FROM pg_roles r WHERE NOT rolcanlogin`,
	}, table{
		name: "pg_auth_members", oid: 1261, rows: memberRows,
		columns: `oid:oid roleid:oid member:oid grantor:oid admin_option:bool inherit_option:bool set_option:bool`,
	}, table{
		name: "pg_db_role_setting", oid: 2964, rows: roleSettingRows, columns: `setdatabase:oid setrole:oid setconfig:_text`,
	})
	reg.standardTables(table{
		name: "enabled_roles", columns: `role_name:name`, query: `SELECT rolname FROM pg_roles WHERE pg_has_role(oid, 'USAGE')`,
	}, table{
		name: "applicable_roles", columns: `grantee:name role_name:name is_grantable:varchar`,
		query: `SELECT pg_get_userbyid(member), pg_get_userbyid(roleid), CASE WHEN admin_option THEN 'YES' ELSE 'NO' END
			FROM pg_auth_members WHERE pg_has_role(member, 'USAGE')
			UNION ALL SELECT pg_get_userbyid(datdba), 'pg_database_owner', 'NO'
			FROM pg_database WHERE datname = current_database() AND pg_has_role(datdba, 'USAGE')`,
	})
	reg.scalar("pg_get_userbyid(oid) name", func(c call) (any, error) { return roleName(c.cat, c.oid(0)), nil })
}

func roleRows(more func(*catalog.Role) row) func(*scan) {
	return func(s *scan) {
		for r := range s.Catalog.Roles() {
			cells := row{
				"oid": r.OID, "rolname": r.Name, "rolsuper": r.Super, "rolinherit": r.Inherit,
				"rolcreaterole": r.CreateRole, "rolcreatedb": r.CreateDB,
				"rolcanlogin": r.Login, "rolreplication": r.Replication, "rolbypassrls": r.BypassRLS, "rolconnlimit": r.ConnectionLimit,
			}
			if r.ValidUntil != nil {
				cells["rolvaliduntil"] = *r.ValidUntil
			}
			s.add(cells.With(more(r)))
		}
	}
}

func memberRows(s *scan) {
	for member := range s.Catalog.Roles() {
		for _, m := range member.MemberOf {
			s.add(row{
				"oid": m.OID, "roleid": m.Role, "member": member.OID, "grantor": m.Grantor,
				"admin_option": m.Admin, "inherit_option": m.Inherit, "set_option": m.Set,
			})
		}
	}
}

func roleSettingRows(s *scan) {
	for object := range s.Catalog.Dependents(0) {
		switch o := object.(type) {
		case *catalog.Role:
			if len(o.Settings) > 0 {
				s.add(row{"setrole": o.OID, "setconfig": o.Settings})
			}
		case *catalog.Database:
			for _, role := range slices.Sorted(maps.Keys(o.Settings)) {
				s.add(row{"setdatabase": o.OID, "setrole": role, "setconfig": o.Settings[role]})
			}
		}
	}
}

func roleName(cat *catalog.Path, oid catalog.OID) string {
	if role := cat.Role(oid); role != nil {
		return role.Name
	}
	return fmt.Sprintf("unknown (OID=%d)", oid)
}
