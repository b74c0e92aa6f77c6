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
		name: "routine_routine_usage", rows: routineUses(addRoutineUsed),
		columns: specificName + `routine_catalog:name routine_schema:name routine_name:name`,
	}, table{
		name: "routine_sequence_usage", rows: routineUses(addSequenceUsed),
		columns: routineName + `sequence_catalog:name sequence_schema:name sequence_name:name`,
	}, table{
		name: "routine_table_usage", rows: routineUses(addTableUsed), columns: routineName + tableName,
	}, table{
		name: "routine_column_usage", rows: routineUses(addColumnUsed), columns: routineName + tableName + `column_name:name`,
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

const (
	specificName = `specific_catalog:name specific_schema:name specific_name:name `
	routineName  = specificName + `routine_catalog:name routine_schema:name routine_name:name `
)

// routineUses calls add for each use that a routine's defaults or parsed body make, with the cells that name the routine.
func routineUses(add func(s *scan, routine row, use catalog.Use)) func(*scan) {
	return func(s *scan) {
		for r := range objectsOf[*catalog.Routine](s, catalog.RoutineNames) {
			if !s.Catalog.User.Owns(r) {
				continue
			}
			for _, use := range r.Uses() {
				add(s, s.specificName(storedProcedure(r)).With(s.qualified("routine", s.schemaName(r), r.Name)), use)
			}
		}
	}
}

func addRoutineUsed(s *scan, routine row, use catalog.Use) {
	if used := s.Catalog.Routine(use.OID); used != nil {
		s.add(routine.With(s.qualified("routine", s.schemaName(used), used.Name+"_"+decimal(int64(used.OID)))))
	}
}

func addSequenceUsed(s *scan, routine row, use catalog.Use) {
	if r := s.Catalog.Relation(use.OID); r != nil && r.Sequence != nil && use.Attnum == 0 {
		s.add(routine.With(s.named("sequence", r, r.Name)))
	}
}

func addTableUsed(s *scan, routine row, use catalog.Use) {
	if r := s.Catalog.Relation(use.OID); r != nil && r.Sequence == nil && !catalog.IsType(r) && use.Attnum == 0 {
		s.add(routine.With(s.named("table", r, r.Name)))
	}
}

func addColumnUsed(s *scan, routine row, use catalog.Use) {
	if r := s.Catalog.Relation(use.OID); r != nil && r.Sequence == nil && !catalog.IsType(r) && use.Attnum != 0 {
		s.add(routine.With(s.named("table", r, r.Name)).With(row{"column_name": r.Columns[use.Attnum-1].Name}))
	}
}
