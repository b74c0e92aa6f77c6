package syscat

import "github.com/txdb/txdb/internal/sql/catalog"

// utf8Encoding is PostgreSQL's number for the one encoding that databases have.
const utf8Encoding = 6

func init() {
	const powers = `rolname:name=postgres rolsuper:bool=t rolinherit:bool=t rolcreaterole:bool=t rolcreatedb:bool=t
		rolcanlogin:bool=t rolreplication:bool=t `
	register(table{
		name: "pg_namespace", oid: pgNamespace, keyed: "oid", rows: namespaceRows,
		columns: `oid:oid nspname:name nspowner:oid=10 nspacl:_aclitem`,
	}, table{
		name: "pg_database", oid: pgDatabase, rows: databaseRows,
		columns: `oid:oid datname:name datdba:oid=10 encoding:int4 datlocprovider:char=c datistemplate:bool datallowconn:bool=t
			dathasloginevt:bool datconnlimit:int4=-1 datfrozenxid:xid datminmxid:xid dattablespace:oid=1663 datcollate:text=C
			datctype:text=C datlocale:text daticurules:text datcollversion:text datacl:_aclitem`,
	}, table{
		name: "pg_authid", oid: 1260, rows: fixed(row{}),
		columns: `oid:oid=10 ` + powers + `rolbypassrls:bool=t rolconnlimit:int4=-1 rolpassword:text rolvaliduntil:timestamptz`,
	}, table{
		name: "pg_roles", view: true, rows: fixed(row{}),
		columns: powers + `rolconnlimit:int4=-1 rolpassword:text=******** rolvaliduntil:timestamptz rolbypassrls:bool=t
			rolconfig:_text oid:oid=10`,
	}, table{
		name: "pg_user", view: true, rows: fixed(row{}),
		columns: `usename:name=postgres usesysid:oid=10 usecreatedb:bool=t usesuper:bool=t userepl:bool=t usebypassrls:bool=t
			passwd:text=******** valuntil:timestamptz useconfig:_text`,
	}, table{
		name: "pg_am", oid: 2601, columns: `oid:oid amname:name amhandler:regproc amtype:char`,
		rows: fixed(row{"oid": heapMethod, "amname": "heap", "amtype": "t"}, row{"oid": btreeMethod, "amname": "btree", "amtype": "i"}),
	}, table{
		name: "pg_tablespace", oid: 1213, rows: fixed(row{}),
		columns: `oid:oid=1663 spcname:name=pg_default spcowner:oid=10 spcacl:_aclitem spcoptions:_text`,
	})
}

func namespaceRows(s *scan) {
	add := func(schema *catalog.Schema) { s.add(row{"oid": schema.OID, "nspname": schema.Name}) }
	if s.Key == "" {
		for _, schema := range s.Catalog.Schemas() {
			add(schema)
		}
	} else if schema, ok := owner(s.Catalog, oidOf(s.Value)).(*catalog.Schema); ok {
		add(schema)
	}
}

func databaseRows(s *scan) {
	for object := range s.Catalog.Dependents(0) {
		if database, ok := object.(*catalog.Database); ok {
			s.add(row{"oid": database.OID, "datname": database.Name, "encoding": utf8Encoding})
		}
	}
}
