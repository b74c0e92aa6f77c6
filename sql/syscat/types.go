package syscat

import (
	"strings"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/types"
)

func registerTypes(reg registrar) {
	reg.tables(table{
		name: "pg_type", oid: pgType, keyed: "oid typname", rows: typeRows,
		columns: `oid:oid typname:name typnamespace:oid typowner:oid=10 typlen:int2 typbyval:bool typtype:char typcategory:char
			typispreferred:bool typisdefined:bool=t typdelim:char typrelid:oid typsubscript:regproc typelem:oid typarray:oid
			typinput:regproc typoutput:regproc typreceive:regproc typsend:regproc typmodin:regproc typmodout:regproc
			typanalyze:regproc typalign:char typstorage:char typnotnull:bool typbasetype:oid typtypmod:int4=-1 typndims:int4
			typcollation:oid typdefaultbin:pg_node_tree typdefault:text typacl:_aclitem`,
	}, table{
		name: "pg_enum", oid: 3501, keyed: "enumtypid", rows: enumRows,
		columns: `oid:oid enumtypid:oid enumsortorder:float4 enumlabel:name`,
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
		"typdelim": t.Delimiter(),
	}
	if t.Elem != nil {
		r["typelem"] = t.Elem.OID
		r["typsubscript"] = catalog.ArraySubscriptHandler
	}
	if of := s.Catalog.Registry.SubscriptsOf(t); of != nil && t.Category == types.CategoryGeometry {
		r["typelem"] = of.Fetch.Result.OID
		r["typsubscript"] = catalog.RawArraySubscriptHandler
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
	case t.Len >= 8 && t != types.Macaddr8 || t.Len < 0 && t.Category == types.CategoryPseudo || t.IsComposite(),
		t.Category == types.CategoryGeometry:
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
