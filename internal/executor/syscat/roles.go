package syscat

import (
	"fmt"

	"github.com/txdb/txdb/internal/pgerr"
	"github.com/txdb/txdb/internal/sql/catalog"
	"github.com/txdb/txdb/internal/sql/types"
)

func init() {
	const powers = `rolname:name rolsuper:bool rolinherit:bool=t rolcreaterole:bool rolcreatedb:bool rolcanlogin:bool rolreplication:bool `
	register(table{
		name: "pg_authid", oid: 1260, rows: roleRows,
		columns: `oid:oid ` + powers + `rolbypassrls:bool rolconnlimit:int4=-1 rolpassword:text rolvaliduntil:timestamptz`,
	}, table{
		name: "pg_roles", view: true, rows: roleRows,
		columns: powers + `rolconnlimit:int4=-1 rolpassword:text=******** rolvaliduntil:timestamptz rolbypassrls:bool rolconfig:_text oid:oid`,
	}, table{
		name: "pg_user", view: true, rows: fixed(row{}),
		columns: `usename:name=postgres usesysid:oid=10 usecreatedb:bool=t usesuper:bool=t userepl:bool=t usebypassrls:bool=t
			passwd:text=******** valuntil:timestamptz useconfig:_text`,
	})
	define("pg_get_userbyid(oid) name", func(c call) (any, error) { return roleName(c.oid(0)), nil })
	define("acldefault(char, oid) _aclitem", defaultACL)
	// Every connection has a superuser's privileges on whatever exists.
	for function, t := range map[string]*types.Type{
		"has_table_privilege": types.Regclass, "has_sequence_privilege": types.Regclass, "has_any_column_privilege": types.Regclass,
		"has_schema_privilege": types.Regnamespace, "has_type_privilege": types.Regtype,
	} {
		define(fmt.Sprintf("%s(text, text) bool; %[1]s(name, text, text) bool", function), func(c call) (any, error) {
			_, err := c.Names().ObjectOID(t, c.args[len(c.args)-2].Str())
			return true, err
		})
		define(fmt.Sprintf("%s(oid, text) bool; %[1]s(name, oid, text) bool", function), func(c call) (any, error) {
			_, exists := c.Names().ObjectName(t, c.oid(len(c.args)-2))
			return when(exists, true), nil
		})
	}
	define("has_database_privilege(text, text) bool; has_database_privilege(name, text, text) bool", func(c call) (any, error) {
		_, err := databaseNamed(c.cat, c.args[len(c.args)-2].Str())
		return true, err
	})
	define(`has_database_privilege(oid, text) bool; has_column_privilege(oid, int2, text) bool; pg_has_role(oid, text) bool;
		pg_has_role(name, text) bool`, always(true))
}

func roleRows(s *scan) {
	for _, role := range catalog.Roles {
		all := role.OID == catalog.Superuser
		s.add(row{
			"oid": role.OID, "rolname": role.Name, "rolsuper": all, "rolcreaterole": all, "rolcreatedb": all,
			"rolcanlogin": all, "rolreplication": all, "rolbypassrls": all,
		})
	}
}

func roleName(oid catalog.OID) string {
	for _, role := range catalog.Roles {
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

// defaultPrivileges gives, by kind of object, what everyone and what its owner start with.
var defaultPrivileges = map[byte][2]string{
	'r': {"", "arwdDxtm"}, 's': {"", "rwU"}, 'd': {"Tc", "CTc"}, 'f': {"X", "X"}, 'l': {"U", "U"}, 'L': {"", "rw"}, 'n': {"", "UC"},
	't': {"", "C"}, 'F': {"", "U"}, 'S': {"", "U"}, 'T': {"U", "U"}, 'p': {"", "sA"}, 'c': {},
}

func defaultACL(c call) (any, error) {
	kind, owner := byte(c.args[0].Int()), roleName(c.oid(1))
	privileges, ok := defaultPrivileges[kind]
	if !ok {
		return nil, pgerr.New(pgerr.InvalidParameterValue, "unrecognized object type abbreviation: %c", kind)
	}
	var items []types.Value
	for i, grantee := range []string{"", owner} {
		if privileges[i] != "" {
			items = append(items, types.NewString(grantee+"="+privileges[i]+"/"+owner))
		}
	}
	return types.ArrayOf(items), nil
}
