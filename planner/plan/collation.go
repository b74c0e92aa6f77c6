package plan

import (
	"cmp"

	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/types"
)

// Collation derives the collation of e's value, which is zero for a type that has none.
// Only the binder may ask, since the optimizer's rewrites do not keep it.
func (e *Expr) Collation() locale.Collation {
	t := cmp.Or(e.Type.Elem, e.Type)
	if t.Category != types.CategoryString && t != types.Unknown {
		return 0
	}
	derived := e.Collated
	switch {
	case derived != 0:
	case e.Op == Let:
		derived = e.Args[1].Collation()
	default:
		derived = CollationOf(e.Args...)
	}
	switch {
	case derived != 0 || t == types.Unknown:
		return derived
	case t == types.Name:
		return locale.CollationC
	}
	return locale.CollationNamed("default")
}

// CollationOf merges the collations of some expressions.
func CollationOf(exprs ...*Expr) (merged locale.Collation) {
	for _, e := range exprs {
		merged = merged.Merge(e.Collation())
	}
	return merged
}

// WithCollation returns e, or a copy of it, with the given collation.
func (e *Expr) WithCollation(c locale.Collation) *Expr {
	if e.Collation() == c {
		return e
	}
	collated := e.Copy()
	collated.Collated = c
	return collated
}
