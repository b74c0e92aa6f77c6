package syscat

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/types"
)

func registerTypes(reg registrar) {
	reg.tables(table{
		name: "pg_type", oid: pgType, keyed: "oid typname", rows: typeRows,
		columns: `oid:oid typname:name typnamespace:oid typowner:oid=10 typlen:int2 typbyval:bool typtype:char typcategory:char
			typispreferred:bool typisdefined:bool=t typdelim:char=, typrelid:oid typsubscript:regproc typelem:oid typarray:oid
			typinput:regproc typoutput:regproc typreceive:regproc typsend:regproc typmodin:regproc typmodout:regproc
			typanalyze:regproc typalign:char typstorage:char typnotnull:bool typbasetype:oid typtypmod:int4=-1 typndims:int4
			typcollation:oid typdefaultbin:pg_node_tree typdefault:text typacl:_aclitem`,
	}, table{
		name: "pg_enum", oid: 3501, keyed: "enumtypid", rows: enumRows,
		columns: `oid:oid enumtypid:oid enumsortorder:float4 enumlabel:name`,
	}, table{
		name: "pg_opclass", oid: pgOpclass, rows: opclassRows,
		columns: `oid:oid opcmethod:oid=403 opcname:name opcnamespace:oid=11 opcowner:oid=10 opcfamily:oid opcintype:oid
			opcdefault:bool opckeytype:oid`,
	}, table{
		name: "pg_opfamily", oid: pgOpfamily, columns: `oid:oid opfmethod:oid opfname:name opfnamespace:oid opfowner:oid`,
		rows: func(s *scan) { // each class is a family of its own
			for _, c := range opclassesOf(s.Catalog) {
				s.add(row{
					"oid": c.oid, "opfmethod": btreeMethod, "opfname": c.name, "opfnamespace": s.Catalog.SchemaOf(c.input.Extension),
					"opfowner": catalog.Superuser,
				})
			}
		},
	})
}

func typeRows(s *scan) {
	if s.Key == "" {
		for _, t := range compiledTypes(s.Catalog) {
			s.add(s.typeRow(t, s.Catalog.SchemaOf(t.Extension)))
		}
	} else if t := s.builtinType(); t != nil && s.Catalog.SchemaOf(t.Extension) != 0 {
		s.add(s.typeRow(t, s.Catalog.SchemaOf(t.Extension)))
	}
	addDefinedTypes(s)
	if s.Key == "typname" && strings.HasPrefix(s.Value.Str(), "_") { // an array is found by its element's name
		s.Value = types.NewString(s.Value.Str()[1:])
		addDefinedTypes(s)
	}
}

// addDefinedTypes adds the types that have a descriptor, row types among them, each with its array type.
func addDefinedTypes(s *scan) {
	add := func(object catalog.Object, cells row) {
		head := object.Head()
		t := s.Catalog.Type(head.OID)
		cells["typowner"] = head.Owner
		if catalog.IsType(object) {
			cells["typacl"] = aclItems(s.Catalog, head.ACL)
		}
		s.add(s.typeRow(t, head.Parent).With(cells))
		s.add(s.typeRow(t.Array, head.Parent).With(row{"typowner": head.Owner}))
	}
	for object := range objectsOf[catalog.UserType](s, catalog.TypeNames) {
		if d, ok := object.(*catalog.Domain); ok {
			add(d, s.domainCells(d))
		} else {
			add(object, row{})
		}
	}
	for r := range s.relations() {
		if r.Kind != catalog.KindSequence {
			add(r, row{"typrelid": r.OID})
		}
	}
}

func (s *scan) builtinType() *types.Type {
	if s.keyIsName() {
		for _, e := range s.Catalog.Extensions {
			if t := s.Catalog.Members(e).TypeByName(s.Value.Str()); t != nil {
				return t
			}
		}
		return s.Catalog.Registry.TypeByName(s.Value.Str())
	}
	return s.Catalog.Registry.TypeByOID(oidOf(s.Value))
}

func (s *scan) typeRow(t *types.Type, schema catalog.OID) row {
	kind := "b"
	switch t.Category {
	case types.CategoryEnum:
		kind = "e"
	case types.CategoryRange:
		kind = choose(t.IsRange(), "r", "m")
	case types.CategoryComposite:
		kind = "c"
	case types.CategoryPseudo, types.CategoryUnknown:
		kind = "p"
	}
	io := s.Catalog.Registry.IOFunctions(t)
	r := row{
		"oid": t.OID, "typname": t.Name, "typnamespace": schema, "typlen": int(t.Len), "typbyval": byValue(t), "typtype": kind,
		"typcategory": string(t.Category), "typispreferred": t.Preferred, "typalign": alignment(t), "typstorage": storage(t),
		"typcollation": s.collationOf(t, ""), "typinput": io[0], "typoutput": io[1], "typreceive": io[2], "typsend": io[3],
	}
	if t.Elem != nil {
		r["typelem"] = t.Elem.OID
		r["typsubscript"] = catalog.ArraySubscriptHandler
	}
	if t.Array != nil {
		r["typarray"] = t.Array.OID
	}
	return r
}

func enumRows(s *scan) {
	for e := range s.enums() {
		for _, label := range e.Labels {
			s.add(row{"oid": label.OID, "enumtypid": e.OID, "enumsortorder": label.Order, "enumlabel": label.Label})
		}
	}
}

func isArray(t *types.Type) bool { return t.Elem != nil && t.Elem.Array == t }

// byValue, alignment and storage give what PostgreSQL reports of its own row
// format. They mean nothing in txdb, but pg_dump compares them.
func byValue(t *types.Type) bool { return t.Len > 0 && t.Len <= 8 }

func alignment(t *types.Type) string {
	t = t.Underlying()
	switch {
	case isArray(t):
		return choose(alignment(t.Elem) == "d", "d", "i")
	case t.Family != nil:
		return choose(alignment(t.Family.Subtype) == "d", "d", "i")
	case t.Len == 1 || t == types.Name || t == types.UUID || t == types.Unknown:
		return "c"
	case t.Len == 2:
		return "s"
	case t.Len >= 8 && t != types.Macaddr8 || t.Len < 0 && t.Category == types.CategoryPseudo || t.IsComposite():
		return "d"
	}
	return "i"
}

func storage(t *types.Type) string {
	t = t.Underlying()
	switch {
	case t == types.Numeric || t.Category == types.CategoryNetwork:
		return "m"
	case t.Len != -1 || t == types.Int2Vector || t == types.OIDVector:
		return "p"
	}
	return "x"
}

type opclass struct {
	oid   catalog.OID
	name  string
	input *types.Type
}

var opclasses = []opclass{
	{1978, "int4_ops", types.Int4}, {1979, "int2_ops", types.Int2}, {1981, "oid_ops", types.OID},
	{3122, "date_ops", types.Date}, {3123, "float8_ops", types.Float8}, {3124, "int8_ops", types.Int8},
	{3125, "numeric_ops", types.Numeric}, {3126, "text_ops", types.Text}, {3127, "timestamptz_ops", types.Timestamptz},
	{3128, "timestamp_ops", types.Timestamp}, {4217, "text_pattern_ops", types.Text}, {4218, "varchar_pattern_ops", types.Text},
	{4219, "bpchar_pattern_ops", types.Bpchar}, {10000, "array_ops", types.AnyArray}, {10003, "bool_ops", types.Bool},
	{10004, "bpchar_ops", types.Bpchar}, {10006, "bytea_ops", types.Bytea}, {10007, "char_ops", types.Char},
	{10012, "float4_ops", types.Float4}, {10022, "interval_ops", types.Interval}, {10028, "name_ops", types.Name},
	{10038, "time_ops", types.Time}, {10044, "varchar_ops", types.Text}, {10065, "uuid_ops", types.UUID},
	{10053, "xid8_ops", types.XID8}, {10016, "inet_ops", types.Inet}, {10041, "timetz_ops", types.Timetz},
	{10076, "range_ops", types.AnyRange}, {10080, "multirange_ops", types.AnyMultirange},
	{10069, "enum_ops", types.AnyEnum}, {10031, "record_ops", types.RecordType}, {10088, "jsonb_ops", types.JSONB},
	{10002, "bit_ops", types.Bit}, {10043, "varbit_ops", types.Varbit}, {10047, "money_ops", types.Money},
	{10024, "macaddr_ops", types.Macaddr}, {10026, "macaddr8_ops", types.Macaddr8}, {10032, "oidvector_ops", types.OIDVector},
	{10071, "tsvector_ops", types.TSVector}, {10074, "tsquery_ops", types.TSQuery},
}

func (c opclass) isDefault() bool {
	return !strings.Contains(c.name, "pattern") && c.name != "varchar_ops"
}

// display returns the class's name, qualified unless the search path finds it.
func (c opclass) display(cat *catalog.Path) string {
	if c.input == nil || cat.Sees(c.input.Extension) {
		return c.name
	}
	return cat.Qualified(cat.SchemaOf(c.input.Extension), c.name)
}

// opclassesOf returns the built-in operator classes and those of the database's extensions.
func opclassesOf(cat *catalog.Path) []opclass {
	all := slices.Clip(opclasses)
	for _, e := range cat.Extensions {
		for _, c := range cat.Members(e).Opclasses {
			all = append(all, opclass{c.OID, c.Name, c.Type})
		}
	}
	return all
}

// opclassOf returns the named operator class, or else the type's default one.
func opclassOf(cat *catalog.Path, t *types.Type, name string) opclass {
	t = t.Underlying()
	switch {
	case t.IsComposite():
		t = types.RecordType
	case t.Elem != nil && t != types.OIDVector:
		t = types.AnyArray
	case t.Family != nil:
		t = choose(t.IsRange(), types.AnyRange, types.AnyMultirange)
	case t.Category == types.CategoryEnum:
		t = types.AnyEnum
	case t == types.Varchar:
		t = types.Text
	case t == types.CIDR:
		t = types.Inet
	case t.IsObjectID():
		t = types.OID
	}
	all := opclassesOf(cat)
	i := slices.IndexFunc(all, func(c opclass) bool { return c.name == name || name == "" && c.input == t && c.isDefault() })
	if i < 0 {
		return opclass{name: name}
	}
	return all[i]
}

func opclassRows(s *scan) {
	for _, c := range opclassesOf(s.Catalog) {
		s.add(row{
			"oid": c.oid, "opcname": c.name, "opcnamespace": s.Catalog.SchemaOf(c.input.Extension), "opcfamily": c.oid,
			"opcintype": c.input.OID, "opcdefault": c.isDefault(),
		})
	}
}
