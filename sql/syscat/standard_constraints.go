package syscat

import (
	"fmt"
	"slices"

	"github.com/txdb/txdb/sql/catalog"
)

func registerStandardConstraints(reg registrar) {
	reg.standardTables(table{
		name: "table_constraints", keyed: "table_name constraint_name", rows: eachConstrained(addTableConstraints),
		columns: constraintName + tableName + `constraint_type:varchar is_deferrable:varchar initially_deferred:varchar
			enforced:varchar=YES nulls_distinct:varchar`,
	}, table{
		name: "key_column_usage", keyed: "table_name constraint_name", rows: eachConstrained(addKeyColumns),
		columns: constraintName + tableName + `column_name:name ordinal_position:int4 position_in_unique_constraint:int4=null`,
	}, table{
		name: "constraint_column_usage", keyed: "table_name constraint_name", rows: eachConstrained(addConstrainedColumns),
		columns: tableName + `column_name:name ` + constraintName,
	}, table{
		name: "referential_constraints", keyed: "constraint_name", rows: eachConstrained(addReferences),
		columns: constraintName + `unique_constraint_catalog:name unique_constraint_schema:name unique_constraint_name:name
			match_option:varchar update_rule:varchar delete_rule:varchar`,
	}, table{
		name: "check_constraints", keyed: "constraint_name",
		rows: func(s *scan) {
			eachConstrained(addCheckClauses)(s)
			addDomainCheckClauses(s)
		},
		columns: constraintName + `check_clause:varchar`,
	})
}

// eachConstrained is eachVisible for a view that can also be read by a constraint's name.
func eachConstrained(add func(*scan, *catalog.Relation)) func(*scan) {
	return func(s *scan) {
		if s.Key != "constraint_name" {
			eachVisible(add)(s)
			return
		}
		tables := s.constrainedBy(s.Value.Str())
		var schema, table, attnum catalog.OID
		if _, err := fmt.Sscanf(s.Value.Str(), notNullFormat, &schema, &table, &attnum); err == nil {
			tables = append(tables, table)
		}
		for _, oid := range distinct(tables) {
			if r := relationOf(s.Catalog, oid); r != nil && s.isVisible(r) {
				add(s, r)
			}
		}
	}
}

const notNullFormat = "%d_%d_%d_not_null"

// notNullName names the check constraint that the standard sees in NOT NULL.
func notNullName(r *catalog.Relation, position int) string {
	return fmt.Sprintf(notNullFormat, r.Parent, r.OID, position+1)
}

func notNullColumns(r *catalog.Relation) []int {
	return slices.DeleteFunc(r.LiveColumns(), func(i int) bool { return r.Kind != catalog.KindTable || !r.Columns[i].NotNull })
}

func addTableConstraints(s *scan, r *catalog.Relation) {
	add := func(c *catalog.Constraint, kind string, nullsDistinct any) {
		s.add(s.named("constraint", r, c.Name).With(s.named("table", r, r.Name)).With(row{
			"constraint_type": kind, "is_deferrable": yesNo(c.Deferrable), "initially_deferred": yesNo(c.Deferred),
			"nulls_distinct": nullsDistinct,
		}))
	}
	for _, ix := range r.Indexes {
		if ix.Constraint != nil && ix.Unique {
			add(ix.Constraint, choose(ix.Primary, "PRIMARY KEY", "UNIQUE"), when(!ix.Primary, yesNo(!ix.NullsNotDistinct)))
		}
	}
	for _, fk := range r.ForeignKeys {
		add(&fk.Constraint, "FOREIGN KEY", nil)
	}
	for _, c := range r.Checks {
		add(&c.Constraint, "CHECK", nil)
	}
	for _, i := range notNullColumns(r) {
		add(&catalog.Constraint{Name: notNullName(r, i)}, "CHECK", nil)
	}
}

// columnUse returns a row that ties a column of r to a constraint of the table holder.
func (s *scan) columnUse(holder *catalog.Relation, constraint string, r *catalog.Relation, position int) row {
	return s.named("constraint", holder, constraint).With(s.named("table", r, r.Name)).With(row{"column_name": r.Columns[position].Name})
}

func addKeyColumns(s *scan, r *catalog.Relation) {
	for _, ix := range r.Indexes {
		if ix.Constraint != nil && ix.Unique {
			for i, position := range ix.KeyColumns() {
				s.add(s.columnUse(r, ix.Constraint.Name, r, position).With(row{"ordinal_position": i + 1}))
			}
		}
	}
	for _, fk := range r.ForeignKeys {
		key := s.Catalog.Relation(fk.Parent).Index(fk.ParentIndex).KeyColumns()
		for i, position := range fk.Columns {
			s.add(s.columnUse(r, fk.Name, r, position).With(row{
				"ordinal_position": i + 1, "position_in_unique_constraint": slices.Index(key, fk.ParentColumns[i]) + 1,
			}))
		}
	}
}

func addConstrainedColumns(s *scan, r *catalog.Relation) {
	for _, c := range r.Checks {
		for _, attnum := range columnsRead(r, c.Expr) {
			s.add(s.columnUse(r, c.Name, r, attnum-1))
		}
	}
	for _, ix := range r.Indexes {
		if ix.Constraint != nil && ix.Unique {
			for _, position := range ix.KeyColumns() {
				s.add(s.columnUse(r, ix.Constraint.Name, r, position))
			}
		}
	}
	for _, reference := range s.Catalog.ReferencesTo(r.OID) {
		for _, position := range reference.Key.ParentColumns {
			s.add(s.columnUse(reference.Child, reference.Key.Name, r, position))
		}
	}
}

func addReferences(s *scan, r *catalog.Relation) {
	for _, fk := range r.ForeignKeys {
		reference := s.named("constraint", r, fk.Name).With(row{
			"match_option": choose(fk.MatchFull, "FULL", "NONE"), "update_rule": actionWords[fk.OnUpdate],
			"delete_rule": actionWords[fk.OnDelete],
		})
		parent := s.Catalog.Relation(fk.Parent)
		if key := parent.Index(fk.ParentIndex).Constraint; key != nil {
			reference.With(s.named("unique_constraint", parent, key.Name))
		}
		s.add(reference)
	}
}

func addCheckClauses(s *scan, r *catalog.Relation) {
	for _, c := range r.Checks {
		s.add(s.named("constraint", r, c.Name).With(row{"check_clause": s.describe(r, func(d *describer) any {
			return d.expression(c.Expr, -1)
		})}))
	}
	for _, i := range notNullColumns(r) {
		s.add(s.named("constraint", r, notNullName(r, i)).With(row{"check_clause": r.Columns[i].Name + " IS NOT NULL"}))
	}
}
