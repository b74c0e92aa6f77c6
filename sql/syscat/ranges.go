package syscat

import (
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/indexam"
	"github.com/txdb/txdb/sql/types"
)

func registerRanges(reg registrar) {
	reg.tables(table{
		name: "pg_range", oid: 3541, rows: rangeRows,
		columns: `rngtypid:oid rngsubtype:oid rngmultitypid:oid rngcollation:oid rngsubopc:oid rngcanonical:regproc rngsubdiff:regproc`,
	})
}

func rangeRows(s *scan) {
	familyRow := func(f *types.RangeFamily, collation, opclass string) row {
		return row{
			"rngtypid": f.Range.OID, "rngsubtype": f.Subtype.OID, "rngmultitypid": f.Multirange.OID,
			"rngcollation": s.collationOf(f.Subtype, collation), "rngsubopc": opclassOID(indexam.Btree, opclass, f.Subtype),
		}
	}
	for _, f := range types.BuiltinRanges {
		r := familyRow(f, "", "")
		r["rngsubdiff"] = s.Catalog.Registry.ProceduresNamed(f.Range.Name + "_subdiff")[0].OID
		if f.IsDiscrete() {
			r["rngcanonical"] = s.Catalog.Registry.ProceduresNamed(f.Range.Name + "_canonical")[0].OID
		}
		s.add(r)
	}
	for r := range objectsOf[*catalog.Range](s, catalog.TypeNames) {
		difference := row{"rngsubdiff": s.Catalog.Referenced(r.Difference).OID}
		s.add(familyRow(s.Catalog.Type(r.OID).Family, r.Collation, r.Opclass).With(difference))
	}
}
