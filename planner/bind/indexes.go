package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/indexam"
	"github.com/txdb/txdb/sql/indexam/terms"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// termKeys returns how each key of an inverted index is taken apart. It is nil for an ordered index.
func termKeys(ix *plan.Index) (keys []terms.Key) {
	if !ix.Inverted() {
		return nil
	}
	for i, e := range ix.Exprs {
		class := indexam.Resolve(ix.AccessMethod(), ix.Keys[i].Opclass, e.Type)
		keys = append(keys, terms.Key{Scheme: class.Scheme, Type: e.Type.Underlying(), Collator: ix.Collators[i]})
	}
	return keys
}

// Indexes binds a table's indexes.
func Indexes(ctx Context, r *catalog.Relation) (_ []*plan.Index, err error) {
	defer pgerr.Catch(&err)
	return newBinder(ctx).indexedTable(r, r.Name).Indexed, nil
}

// Operator resolves an operator between two values of a type.
func Operator(ctx Context, name []*pg.Node, t *types.Type) (_ *function.Func, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	return b.resolveOperator(b.operatorName(name, noLocation), t, t, noLocation).Func, nil
}
