package syscat

import "github.com/txdb/txdb/sql/catalog"

// These views say which objects use which others.
func registerStandardUsage(reg registrar) {
	const viewName = `view_catalog:name view_schema:name view_name:name `
	reg.standardTables(table{
		name: "view_table_usage", keyed: "view_name", rows: eachVisible(viewUses(false)), columns: viewName + tableName,
	}, table{
		name: "view_column_usage", keyed: "view_name", rows: eachVisible(viewUses(true)),
		columns: viewName + tableName + `column_name:name`,
	}, table{
		name: "column_udt_usage", columns: typeName + tableName + `column_name:name`,
		query: `SELECT udt_catalog, udt_schema, udt_name, table_catalog, table_schema, table_name, column_name
			FROM information_schema.columns`,
	}, table{
		name: "constraint_table_usage", columns: tableName + constraintName,
		query: `SELECT current_database(), rn.nspname, r.relname, current_database(), cn.nspname, c.conname
			FROM pg_constraint c JOIN pg_namespace cn ON cn.oid = c.connamespace JOIN pg_index i ON i.indexrelid = c.conindid
			JOIN pg_class r ON r.oid = i.indrelid JOIN pg_namespace rn ON rn.oid = r.relnamespace`,
	})
}

// viewUses lists the columns, or else the relations, that a view reads.
func viewUses(columns bool) func(*scan, *catalog.Relation) {
	return func(s *scan, view *catalog.Relation) {
		if view.Query == nil {
			return
		}
		for _, use := range view.Query.Uses {
			if r := s.Catalog.Relation(use.OID); r != nil && r.Kind != catalog.KindSequence && columns == (use.Attnum != 0) {
				usage := s.named("view", view, view.Name).With(s.named("table", r, r.Name))
				if columns {
					usage["column_name"] = r.Columns[use.Attnum-1].Name
				}
				s.add(usage)
			}
		}
	}
}
