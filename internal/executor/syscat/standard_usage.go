package syscat

import (
	"strings"

	"github.com/txdb/txdb/internal/sql/catalog"
)

// These views say who may use an object, and which other objects do.
func init() {
	const grant, viewName = `grantor:name=postgres grantee:name=postgres `, `view_catalog:name view_schema:name view_name:name `
	for _, name := range []string{"table_privileges", "role_table_grants"} {
		registerStandard(table{
			name: name, keyed: "table_name", rows: eachVisible(addTablePrivileges),
			columns: grant + tableName + `privilege_type:varchar is_grantable:varchar=YES with_hierarchy:varchar`,
		})
	}
	for _, name := range []string{"column_privileges", "role_column_grants"} {
		registerStandard(table{
			name: name, keyed: "table_name", rows: eachVisible(addColumnPrivileges),
			columns: grant + tableName + `column_name:name privilege_type:varchar is_grantable:varchar=YES`,
		})
	}
	registerStandard(table{
		name: "enabled_roles", columns: `role_name:name`, query: `SELECT rolname FROM pg_roles`,
	}, table{
		name: "view_table_usage", keyed: "view_name", rows: eachVisible(viewUses(false)), columns: viewName + tableName,
	}, table{
		name: "view_column_usage", keyed: "view_name", rows: eachVisible(viewUses(true)), columns: viewName + tableName + `column_name:name`,
	}, table{
		name: "column_udt_usage", columns: typeName + tableName + `column_name:name`,
		query: `SELECT udt_catalog, udt_schema, udt_name, table_catalog, table_schema, table_name, column_name FROM information_schema.columns`,
	}, table{
		name: "constraint_table_usage", columns: tableName + constraintName,
		query: `SELECT current_database(), rn.nspname, r.relname, current_database(), cn.nspname, c.conname
			FROM pg_constraint c JOIN pg_namespace cn ON cn.oid = c.connamespace JOIN pg_index i ON i.indexrelid = c.conindid
			JOIN pg_class r ON r.oid = i.indrelid JOIN pg_namespace rn ON rn.oid = r.relnamespace`,
	})
}

func addTablePrivileges(s *scan, r *catalog.Relation) {
	if r.Kind != catalog.KindSequence {
		for privilege := range strings.SplitSeq(tablePrivileges, ",") {
			s.add(s.named("table", r, r.Name).with(row{"privilege_type": privilege, "with_hierarchy": yesNo(privilege == "SELECT")}))
		}
	}
}

func addColumnPrivileges(s *scan, r *catalog.Relation) {
	if r.Kind != catalog.KindSequence {
		for _, name := range r.ColumnNames(r.LiveColumns()) {
			for privilege := range strings.SplitSeq(columnPrivileges, ",") {
				s.add(s.named("table", r, r.Name).with(row{"column_name": name, "privilege_type": privilege}))
			}
		}
	}
}

// viewUses lists the columns, or else the relations, that a view reads.
func viewUses(columns bool) func(*scan, *catalog.Relation) {
	return func(s *scan, view *catalog.Relation) {
		if view.Query == nil {
			return
		}
		for _, use := range view.Query.Uses {
			if r := s.Catalog.Relation(use.OID); r != nil && r.Kind != catalog.KindSequence && columns == (use.Attnum != 0) {
				usage := s.named("view", view, view.Name).with(s.named("table", r, r.Name))
				if columns {
					usage["column_name"] = r.Columns[use.Attnum-1].Name
				}
				s.add(usage)
			}
		}
	}
}
