package syscat

import (
	"strings"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/deparse"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/types"
)

// Groups of columns that describe a type.
const (
	typeLength  = `data_type:varchar character_maximum_length:int4=null character_octet_length:int4=null `
	typeCharset = `character_set_catalog:name character_set_schema:name character_set_name:name collation_catalog:name
		collation_schema:name collation_name:name `
	typePrecision = `numeric_precision:int4=null numeric_precision_radix:int4=null numeric_scale:int4=null datetime_precision:int4=null
		interval_type:varchar interval_precision:int4=null `
	typeName  = `udt_catalog:name udt_schema:name udt_name:name `
	typeScope = `scope_catalog:name scope_schema:name scope_name:name maximum_cardinality:int4=null dtd_identifier:name `
	typeShape = typeLength + typeCharset + typePrecision
)

func registerStandardTypes(reg registrar) {
	reg.standardTables(table{
		name: "element_types", keyed: "object_name", rows: eachVisible(addElementTypes),
		columns: `object_catalog:name object_schema:name object_name:name object_type:varchar=TABLE collection_type_identifier:name ` +
			typeShape + typeName + typeScope,
	}, table{
		name: "routines", rows: routineRows,
		columns: specificName + `routine_catalog:name routine_schema:name routine_name:name routine_type:varchar ` + typeName + typeShape +
			`type_udt_catalog:name type_udt_schema:name type_udt_name:name ` + typeScope + `routine_body:varchar=EXTERNAL
			routine_definition:varchar external_name:varchar external_language:varchar=INTERNAL parameter_style:varchar=GENERAL
			is_deterministic:varchar sql_data_access:varchar=MODIFIES is_null_call:varchar security_type:varchar=INVOKER
			created:timestamptz last_altered:timestamptz`,
	}, table{
		name: "parameters", rows: parameterRows,
		columns: specificName + `ordinal_position:int4 parameter_mode:varchar is_result:varchar=NO as_locator:varchar=NO
			parameter_name:name ` +
			typeShape + typeName + typeScope + `parameter_default:varchar`,
	}, table{
		name: "collations", columns: `collation_catalog:name collation_schema:name collation_name:name pad_attribute:varchar`,
		query: `SELECT current_database(), nspname, collname, 'NO PAD' FROM pg_collation JOIN pg_namespace n ON n.oid = collnamespace`,
	}, table{
		name: "character_sets",
		columns: `character_set_catalog:name character_set_schema:name character_set_name:name character_repertoire:name form_of_use:name
			default_collate_catalog:name default_collate_schema:name default_collate_name:name`,
		query: `SELECT NULL, NULL, 'UTF8', 'UCS', 'UTF8', current_database(), 'pg_catalog', 'C'`,
	}, table{
		name: "column_domain_usage", keyed: "table_name", rows: eachVisible(addColumnDomainUsage),
		columns: `domain_catalog:name domain_schema:name domain_name:name ` + tableName + `column_name:name`,
	}, table{
		name: "domains", rows: standardDomainRows,
		columns: `domain_catalog:name domain_schema:name domain_name:name ` + typeShape + `domain_default:varchar ` + typeName + typeScope,
	}, table{
		name: "domain_constraints", rows: standardDomainConstraintRows,
		columns: constraintName + `domain_catalog:name domain_schema:name domain_name:name
			is_deferrable:varchar initially_deferred:varchar`,
	}, table{
		name: "user_defined_types", rows: userDefinedTypeRows, // only composite types count
		columns: `user_defined_type_catalog:name user_defined_type_schema:name user_defined_type_name:name
			user_defined_type_category:varchar is_instantiable:varchar is_final:varchar ` + typeShape,
	}, table{
		name: "attributes", rows: eachRelation(addStandardAttributes),
		columns: typeName + `attribute_name:name ordinal_position:int4 attribute_default:varchar is_nullable:varchar ` +
			typeShape + `attribute_udt_catalog:name attribute_udt_schema:name attribute_udt_name:name ` + typeScope,
	})
	for function, fact := range map[string]string{
		"_pg_char_max_length": "character_maximum_length", "_pg_char_octet_length": "character_octet_length",
		"_pg_numeric_precision": "numeric_precision", "_pg_numeric_precision_radix": "numeric_precision_radix",
		"_pg_numeric_scale": "numeric_scale", "_pg_datetime_precision": "datetime_precision",
	} {
		reg.scalar(informationSchema+"."+function+"(oid, int4) int4", func(c call) (any, error) {
			if t := c.cat.Type(c.oid(0)); t != nil {
				return typeFacts(t, int32(c.args[1].Int()))[fact], nil
			}
			return nil, nil
		})
	}
}

func dataType(t *types.Type) string {
	return choose(t.Elem != nil, "ARRAY", choose(isUserDefined(t), "USER-DEFINED", t.String()))
}

// typeFacts returns the standard's description of a type.
func typeFacts(t *types.Type, typmod int32) row {
	const (
		header            = 4 // what a typmod adds to a length
		bytesPerCharacter = 4
		mostBytes         = 1 << 30
		microseconds      = 6
		anyPrecision      = 0xffff
	)
	facts := row{"data_type": dataType(t)}
	switch t {
	case types.Text, types.Varchar, types.Bpchar:
		length := int(typmod - header)
		facts["character_maximum_length"] = when(typmod >= 0, length)
		facts["character_octet_length"] = choose(typmod >= 0, length*bytesPerCharacter, mostBytes)
	case types.Bit, types.Varbit:
		facts["character_maximum_length"] = when(typmod >= 0, int(typmod))
	case types.Int2, types.Int4, types.Int8:
		facts.With(row{"numeric_precision": int(t.Len) * 8, "numeric_precision_radix": 2, "numeric_scale": 0})
	case types.Float4, types.Float8:
		facts.With(row{"numeric_precision": choose(t == types.Float4, 24, 53), "numeric_precision_radix": 2})
	case types.Numeric:
		precision, scale := types.NumericTypmod(typmod)
		facts.With(row{
			"numeric_precision": when(typmod >= 0, precision), "numeric_precision_radix": 10, "numeric_scale": when(typmod >= 0, scale),
		})
	case types.Date:
		facts["datetime_precision"] = 0
	case types.Time, types.Timetz, types.Timestamp, types.Timestamptz, types.Interval:
		precision := int(typmod & anyPrecision)
		facts["datetime_precision"] = choose(precision == anyPrecision, microseconds, precision)
	}
	if fields, ok := strings.CutPrefix(t.Format(typmod), "interval "); ok && t == types.Interval {
		facts["interval_type"] = strings.ToUpper(fields)
	}
	return facts
}

// typeNamed returns the three columns that name a type.
func (s *scan) typeNamed(prefix string, t *types.Type) row {
	schema := "pg_catalog"
	if object := s.Catalog.TypeObject(t.OID); object != nil {
		schema = s.schemaName(object)
	} else if t.Extension != "" {
		schema = s.Catalog.Schema(s.Catalog.SchemaOf(t.Extension)).Name
	}
	return s.qualified(prefix, schema, t.Name)
}

func addElementTypes(s *scan, r *catalog.Relation) {
	for _, i := range r.LiveColumns() {
		if elem, number := s.Catalog.Type(r.Columns[i].Type).Elem, decimal(int64(i+1)); elem != nil {
			s.add(s.named("object", r, r.Name).With(s.typeNamed("udt", elem)).With(row{
				"collection_type_identifier": number, "data_type": dataType(elem), "dtd_identifier": "a" + number,
			}))
		}
	}
}

func (s *scan) specificName(f procedure) row {
	return s.qualified("specific", s.Catalog.Schema(f.Parent).Name, f.Name+"_"+decimal(int64(f.OID)))
}

// mayUse reports whether information_schema shows a function to the user.
func (s *scan) mayUse(f procedure) bool {
	return s.Catalog.User.Owns(f.Routine) || s.Catalog.User.May(acl.Execute, f.Routine)
}

func routineRows(s *scan) {
	for f := range s.functions() {
		if !s.mayUse(f) {
			continue
		}
		r := s.specificName(f).With(s.qualified("routine", s.Catalog.Schema(f.Parent).Name, f.Name)).With(row{
			"routine_type":       when(f.kind == "f" || f.kind == "p", strings.ToUpper(f.Noun())),
			"routine_definition": when(f.OID < catalog.FirstUserOID || s.Catalog.User.Owns(f.Routine), f.Body),
			"routine_body":       choose(f.Language == catalog.LanguageSQL, "SQL", "EXTERNAL"),
			"external_language":  strings.ToUpper(f.Language),
			"security_type":      choose(f.SecurityDefiner, "DEFINER", "INVOKER"),
			"is_deterministic":   yesNo(f.Volatility == "immutable"),
		})
		if result := s.Catalog.Type(f.Result); !f.IsProcedure {
			r = r.With(s.typeNamed("type_udt", result)).
				With(row{"data_type": dataType(result), "is_null_call": yesNo(f.Strict), "dtd_identifier": "0"})
		}
		s.add(r)
	}
}

func parameterRows(s *scan) {
	for f := range s.functions() {
		if !s.mayUse(f) {
			continue
		}
		for i, p := range f.Params {
			t := s.Catalog.Type(p.Type)
			r := s.specificName(f).With(s.typeNamed("udt", t)).With(row{
				"ordinal_position": i + 1, "parameter_name": when(p.Name != "", p.Name),
				"parameter_mode": choose(p.Mode == catalog.InOut, "INOUT", choose(p.Mode.IsInput(), "IN", "OUT")),
				"data_type":      dataType(t), "dtd_identifier": decimal(int64(i + 1)),
			})
			if p.Default != nil && s.Catalog.User.Owns(f.Routine) {
				r["parameter_default"] = s.cellOrFail(deparse.ParamDefault(bind.Context{Catalog: s.Catalog, Env: s.Env}, p))
			}
			s.add(r)
		}
	}
}
