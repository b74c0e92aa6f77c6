package syscat

import (
	"cmp"
	"slices"
	"strings"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
)

const informationSchema = "information_schema"

const (
	tableName      = `table_catalog:name table_schema:name table_name:name `
	constraintName = `constraint_catalog:name constraint_schema:name constraint_name:name `
)

func (reg registrar) standardTables(tables ...table) {
	for _, t := range tables {
		t.schema = informationSchema
		t.view = true
		reg.tables(t)
	}
}

func registerStandardTables(reg registrar) {
	reg.standardTables(table{
		name: "schemata",
		columns: `catalog_name:name schema_name:name schema_owner:name default_character_set_catalog:name
			default_character_set_schema:name default_character_set_name:name sql_path:varchar`,
		query: `SELECT current_database(), nspname, pg_get_userbyid(nspowner), NULL, NULL, NULL, NULL FROM pg_namespace
			WHERE pg_has_role(nspowner, 'USAGE') OR has_schema_privilege(oid, 'CREATE, USAGE')`,
	}, table{
		name: "tables", keyed: "table_name", rows: eachVisible(addStandardTable),
		columns: tableName + `table_type:varchar self_referencing_column_name:name reference_generation:varchar
			user_defined_type_catalog:name user_defined_type_schema:name user_defined_type_name:name is_insertable_into:varchar
			is_typed:varchar=NO commit_action:varchar`,
	}, table{
		name: "views", keyed: "table_name", rows: eachVisible(addStandardView),
		columns: tableName + `view_definition:varchar check_option:varchar is_updatable:varchar is_insertable_into:varchar
			is_trigger_updatable:varchar is_trigger_deletable:varchar is_trigger_insertable_into:varchar`,
	}, table{
		name: "columns", keyed: "table_name", rows: eachVisible(addStandardColumns),
		columns: tableName + `column_name:name ordinal_position:int4 column_default:varchar is_nullable:varchar ` +
			typeLength + typePrecision + typeCharset + `domain_catalog:name domain_schema:name domain_name:name ` + typeName + typeScope +
			`is_self_referencing:varchar=NO is_identity:varchar=NO
			identity_generation:varchar identity_start:varchar identity_increment:varchar identity_maximum:varchar
			identity_minimum:varchar identity_cycle:varchar=NO is_generated:varchar=NEVER generation_expression:varchar
			is_updatable:varchar`,
	}, table{
		name: "sequences", keyed: "sequence_name", rows: eachVisible(addStandardSequence),
		columns: `sequence_catalog:name sequence_schema:name sequence_name:name data_type:varchar numeric_precision:int4
			numeric_precision_radix:int4 numeric_scale:int4 start_value:varchar minimum_value:varchar maximum_value:varchar
			increment:varchar cycle_option:varchar`,
	})
}

// isVisible is false for materialized views, other connections' temporary relations, and those on which the user has no privilege.
func (s *scan) isVisible(r *catalog.Relation) bool {
	user := s.Catalog.User
	return r.Kind != catalog.KindComposite && r.Kind != catalog.KindMaterialized && (!r.Temporary || r.Parent == s.Catalog.Temporary) &&
		(user.Owns(r) || user.MayOnColumns(^acl.Maintain, r, catalog.AnyColumn))
}

func eachVisible(add func(*scan, *catalog.Relation)) func(*scan) {
	return eachRelation(func(s *scan, r *catalog.Relation) {
		if s.isVisible(r) {
			add(s, r)
		}
	})
}

// named returns the three columns that name something in a relation's schema.
func (s *scan) named(prefix string, r *catalog.Relation, name string) row {
	return s.qualified(prefix, s.schemaName(r), name)
}

func (s *scan) qualified(prefix, schema, name string) row {
	return row{prefix + "_catalog": s.Catalog.Object(s.Catalog.Database).Head().Name, prefix + "_schema": schema, prefix + "_name": name}
}

func yesNo(b bool) string { return choose(b, "YES", "NO") }

func addStandardTable(s *scan, r *catalog.Relation) {
	if r.Kind != catalog.KindSequence {
		s.add(s.named("table", r, r.Name).With(row{
			"table_type":         choose(r.Temporary, "LOCAL TEMPORARY", choose(r.Kind == catalog.KindView, "VIEW", "BASE TABLE")),
			"is_insertable_into": yesNo(len(s.writableColumns(r)) > 0 || r.FileNode != 0),
		}))
	}
}

// writableColumns returns the positions of those that INSERT and UPDATE can name.
func (s *scan) writableColumns(r *catalog.Relation) []int {
	switch {
	case r.System != nil:
		return nil
	case r.Kind == catalog.KindView:
		return bind.UpdatableColumns(bind.Context{Catalog: s.Catalog.AsSuperuser(), Env: s.Env}, r)
	}
	return r.LiveColumns()
}

func addStandardView(s *scan, r *catalog.Relation) {
	if r.Kind != catalog.KindView {
		return
	}
	updatable := yesNo(len(s.writableColumns(r)) > 0)
	view := s.named("table", r, r.Name).With(row{
		"check_option": strings.ToUpper(cmp.Or(bind.CheckOption(r), "none")), "is_updatable": updatable, "is_insertable_into": updatable,
		"is_trigger_updatable":       yesNo(r.InsteadOf()&catalog.OnUpdate != 0),
		"is_trigger_deletable":       yesNo(r.InsteadOf()&catalog.OnDelete != 0),
		"is_trigger_insertable_into": yesNo(r.InsteadOf()&catalog.OnInsert != 0),
	})
	if s.Catalog.User.Owns(r) {
		view["view_definition"] = s.cellOrFail(viewDef(s.context(), r.OID, false))
	}
	s.add(view)
}

func addStandardColumns(s *scan, r *catalog.Relation) {
	if r.Kind == catalog.KindSequence {
		return
	}
	writable := s.writableColumns(r)
	for _, i := range r.LiveColumns() {
		if user := s.Catalog.User; !user.Owns(r) && !user.MayOnColumns(acl.OnColumn, r, i) {
			continue
		}
		c := &r.Columns[i]
		column := s.named("table", r, r.Name).With(s.columnTypeCells(c)).With(row{
			"column_name": c.Name, "ordinal_position": i + 1, "dtd_identifier": decimal(int64(i + 1)),
			"is_updatable": yesNo(slices.Contains(writable, i)),
		})
		column.With(s.collationNamed(s.Catalog.ColumnCollation(c)))
		if hasDefault(c) {
			column[choose(c.Generated, "generation_expression", "column_default")] = s.describe(r, func(d *describer) any {
				return d.expression(c.Default, i)
			})
			column["is_generated"] = choose(c.Generated, "ALWAYS", "NEVER")
		} else if c.Identity != "" {
			q := identitySequence(s.Catalog, r, i).Sequence
			column.With(row{
				"is_identity": "YES", "identity_generation": choose(c.Identity == catalog.IdentityAlways, "ALWAYS", "BY DEFAULT"),
				"identity_start": decimal(q.Start), "identity_increment": decimal(q.Increment), "identity_maximum": decimal(q.Max),
				"identity_minimum": decimal(q.Min), "identity_cycle": yesNo(q.Cycle),
			})
		}
		s.add(column)
	}
}

func addStandardSequence(s *scan, r *catalog.Relation) {
	if q := r.Sequence; q != nil && !isIdentity(s.Catalog, q) {
		s.add(s.named("sequence", r, r.Name).With(typeFacts(s.Catalog.Registry.TypeByOID(q.Type), -1)).With(row{
			"start_value": decimal(q.Start), "minimum_value": decimal(q.Min), "maximum_value": decimal(q.Max),
			"increment": decimal(q.Increment), "cycle_option": yesNo(q.Cycle),
		}))
	}
}
