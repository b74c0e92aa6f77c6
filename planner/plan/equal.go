package plan

import (
	"bytes"
	"slices"

	"github.com/txdb/txdb/sql/types"
)

// Equal reports whether two expressions compute the same thing in the same way.
func Equal(a, b *Expr) bool { return equalUnder(a, b, nil) }

// equalUnder is Equal inside a Let or an AnyRow. bound maps the columns that those define in a to their counterparts in b.
func equalUnder(a, b *Expr, bound map[Col]Col) bool {
	if a == b {
		return true
	}
	if a == nil || b == nil || a.Op != b.Op || !a.Func.Same(b.Func) || a.Index != b.Index || len(a.Args) != len(b.Args) ||
		a.Input.Collator() != b.Input.Collator() || !sameSubquery(a.Sub, b.Sub) {
		return false
	}
	switch a.Op {
	case Column:
		return a.Col == b.Col || bound[a.Col] == b.Col
	case Const:
		return a.Type.OID == b.Type.OID && bytes.Equal(types.AppendValue(nil, a.Value), types.AppendValue(nil, b.Value))
	case Let:
		if bound == nil {
			bound = map[Col]Col{}
		}
		bound[a.Col] = b.Col
	case AnyRow:
		if bound == nil {
			bound = map[Col]Col{}
		}
		for i, col := range a.Sub.Cols {
			bound[col] = b.Sub.Cols[i]
		}
	}
	return a.Type.OID == b.Type.OID && a.Typmod == b.Typmod &&
		slices.EqualFunc(a.Args, b.Args, func(x, y *Expr) bool { return equalUnder(x, y, bound) })
}

// sameSubquery reports whether two subqueries are written alike and read the same outer columns.
func sameSubquery(a, b *Subquery) bool {
	if a == b || a == nil || b == nil {
		return a == b
	}
	if a.Origin == nil || b.Origin == nil || len(a.Cols) != len(b.Cols) {
		return false
	}
	return Free(a.Plan).SubsetOf(Free(b.Plan)) && Free(b.Plan).SubsetOf(Free(a.Plan)) && a.Origin.Same(b.Origin)
}
