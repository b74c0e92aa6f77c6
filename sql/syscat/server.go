package syscat

import (
	"cmp"

	"github.com/txdb/txdb/sql/catalog"
)

// utf8Encoding is PostgreSQL's number for the one encoding that databases have.
const utf8Encoding = 6

const defaultTablespace catalog.OID = 1663

func registerServer(reg registrar) {
	reg.tables(table{
		name: "pg_namespace", oid: pgNamespace, keyed: "oid nspname", rows: namespaceRows,
		columns: `oid:oid nspname:name nspowner:oid nspacl:_aclitem`,
	}, table{
		name: "pg_database", oid: pgDatabase, rows: databaseRows,
		columns: `oid:oid datname:name datdba:oid encoding:int4 datlocprovider:char=c datistemplate:bool datallowconn:bool=t
			dathasloginevt:bool datconnlimit:int4=-1 datfrozenxid:xid datminmxid:xid dattablespace:oid=1663 datcollate:text
			datctype:text datlocale:text daticurules:text datcollversion:text datacl:_aclitem`,
	}, table{
		name: "pg_tablespace", oid: 1213, rows: constantRows(row{"oid": defaultTablespace}),
		columns: `oid:oid spcname:name=pg_default spcowner:oid=10 spcacl:_aclitem spcoptions:_text`,
	})
}

func namespaceRows(s *scan) {
	add := func(schema *catalog.Schema) {
		s.add(row{"oid": schema.OID, "nspname": schema.Name, "nspowner": schema.Owner, "nspacl": aclItems(s.Catalog, schema.ACL)})
	}
	if s.Key == "" {
		for _, schema := range s.Catalog.Schemas() {
			add(schema)
		}
	} else if s.keyIsName() {
		if schema := s.Catalog.Schema(s.Catalog.FindSchema(s.Value.Str())); schema != nil {
			add(schema)
		}
	} else if schema, ok := objectWith(s.Catalog, oidOf(s.Value)).(*catalog.Schema); ok {
		add(schema)
	}
}

func databaseRows(s *scan) {
	for object := range s.Catalog.Dependents(0) {
		database, ok := object.(*catalog.Database)
		if !ok {
			continue
		}
		r := row{
			"oid": database.OID, "datname": database.Name, "encoding": utf8Encoding, "datdba": database.Owner,
			"datcollate": cmp.Or(database.Locale.Collate, "C"), "datctype": cmp.Or(database.Locale.Ctype, "C"),
			"datacl": aclItems(s.Catalog, database.ACL),
		}
		definition := database.Locale.Definition()
		r["datlocprovider"] = string(definition.Provider)
		r["datlocale"] = unlessEmpty(definition.Locale)
		r["datcollversion"] = unlessEmpty(definition.Version())
		s.add(r)
	}
}
