package bind

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

// recordSearchObject records that the definition being created depends on the configuration or dictionary that a literal names.
func (b *binder) recordSearchObject(oid catalog.OID) {
	if e := b.Catalog.ExtensionWithDictionary(oid); e != nil {
		b.recordUse(catalog.Use{OID: e.OID})
	} else if catalog.SearchClass(b.Catalog.Object(oid)) != 0 {
		b.recordUse(catalog.Use{OID: oid})
	}
}

// IndexesSearchingBy returns a table's indexes that may apply one of some text search configurations or dictionaries:
// those that name it, and those that compute which to apply.
func IndexesSearchingBy(ctx Context, r *catalog.Relation, oids []catalog.OID) (indexes []catalog.OID, err error) {
	defer pgerr.Catch(&err)
	mayBeOne := func(e *plan.Expr) bool {
		return e.Type.NamesSearchObject() && (e.Op != plan.Const || slices.Contains(oids, catalog.OID(e.Value.Int())))
	}
	applies := func(e *plan.Expr) bool {
		return e.Func != nil && slices.ContainsFunc(e.Args, mayBeOne)
	}
	for _, ix := range newBinder(ctx).target(r, r.Name).Indexed {
		if slices.ContainsFunc(append(slices.Clip(ix.Exprs), ix.Where), func(e *plan.Expr) bool { return e.Find(applies) != nil }) {
			indexes = append(indexes, ix.OID)
		}
	}
	return indexes, nil
}
