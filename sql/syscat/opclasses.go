package syscat

import (
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/indexam"
	"github.com/txdb/txdb/sql/types"
)

func registerOpclasses(reg registrar) {
	reg.tables(table{
		name: "pg_am", oid: 2601, columns: `oid:oid amname:name amhandler:regproc amtype:char`,
		rows: func(s *scan) {
			s.add(row{"oid": heapMethod, "amname": "heap", "amtype": "t"})
			for _, m := range indexam.Methods {
				s.add(row{"oid": m.OID, "amname": m.Name, "amtype": "i"})
			}
		},
	}, table{
		name: "pg_opclass", oid: pgOpclass,
		columns: `oid:oid opcmethod:oid opcname:name opcnamespace:oid opcowner:oid=10 opcfamily:oid opcintype:oid
			opcdefault:bool opckeytype:oid`,
		rows: eachOpclass(func(s *scan, c *indexam.Opclass, input *types.Type) {
			s.add(row{
				"oid": c.OID, "opcmethod": indexam.MethodNamed(c.Method).OID, "opcname": c.Name, "opcfamily": c.OID,
				"opcnamespace": s.Catalog.SchemaOf(c.Extension), "opcintype": input.OID, "opcdefault": c.Default,
			})
		}),
	}, table{
		name: "pg_opfamily", oid: pgOpfamily, columns: `oid:oid opfmethod:oid opfname:name opfnamespace:oid opfowner:oid=10`,
		rows: eachOpclass(func(s *scan, c *indexam.Opclass, _ *types.Type) { // each class is a family of its own
			s.add(row{
				"oid": c.OID, "opfmethod": indexam.MethodNamed(c.Method).OID, "opfname": c.Name,
				"opfnamespace": s.Catalog.SchemaOf(c.Extension),
			})
		}),
	})
}

// eachOpclass returns a rows function that calls add for the built-in operator classes and those of the database's extensions.
func eachOpclass(add func(s *scan, c *indexam.Opclass, input *types.Type)) func(*scan) {
	return func(s *scan) {
		inputs := map[string]*types.Type{}
		for _, t := range compiledTypes(s.Catalog) {
			inputs[t.Name] = t
		}
		for _, c := range indexam.Opclasses {
			if inputs[c.Input] != nil && s.Catalog.SchemaOf(c.Extension) != 0 {
				add(s, c, inputs[c.Input])
			}
		}
	}
}

// opclassWithOID returns one that the database has, or nil.
func opclassWithOID(cat *catalog.Path, oid catalog.OID) *indexam.Opclass {
	i := slices.IndexFunc(indexam.Opclasses, func(c *indexam.Opclass) bool { return c.OID == oid })
	if i < 0 || cat.SchemaOf(indexam.Opclasses[i].Extension) == 0 {
		return nil
	}
	return indexam.Opclasses[i]
}

// opclassOID returns the OID of the named operator class, or else of the type's default one. It is zero if there is none.
func opclassOID(method, name string, t *types.Type) catalog.OID {
	if c := indexam.Resolve(method, name, t); c != nil {
		return c.OID
	}
	return 0
}

// opclassName returns a class's name, qualified unless the search path finds it.
func opclassName(cat *catalog.Path, c *indexam.Opclass) string {
	if cat.Sees(c.Extension) {
		return c.Name
	}
	return cat.Qualified(cat.SchemaOf(c.Extension), c.Name)
}

// exclusionOperators returns the OIDs of the operators of an exclusion constraint.
func (s *scan) exclusionOperators(r *catalog.Relation, ix *catalog.Index) (oids []catalog.OID) {
	for i, column := range s.indexColumns(r, ix) {
		if i == len(ix.Exclusion) {
			break
		}
		op, t := ix.Exclusion[i], s.Catalog.Type(column.Type)
		candidates := s.Catalog.Registry.OperatorsNamed(op.Name)
		if op.Extension != "" {
			candidates = s.Catalog.Registry.Extension(op.Extension).OperatorsNamed(op.Name)
		}
		resolved, _ := s.Catalog.Registry.ResolveOperatorAmong(op.Name, candidates, t, t) // as when it was defined
		for _, p := range s.Catalog.Registry.NumberedOperators() {
			if p.Func == resolved.Func {
				oids = append(oids, p.OID)
			}
		}
	}
	return oids
}
