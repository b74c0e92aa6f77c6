package plan

import (
	"cmp"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/types"
)

// Collation derives the collation of e's value, which is nil for a type that has none.
// Only the binder may ask, since the optimizer's rewrites do not keep it.
func (e *Expr) Collation() *locale.Collation {
	own := e.Type.Collation()
	switch {
	case own == nil && e.Type != types.Unknown:
		return nil
	case e.Collated != nil:
		return e.Collated
	case e.Op == Let:
		return cmp.Or(e.Args[1].Collation(), own)
	}
	derived := CollationOf(e.Args...)
	if e.Func == function.ToDomain && !own.IsDefault() && !derived.IsExplicit() {
		return own
	}
	return cmp.Or(derived, own)
}

// CollationOf merges the collations of some expressions.
func CollationOf(exprs ...*Expr) (merged *locale.Collation) {
	for _, e := range exprs {
		merged = merged.Merge(e.Collation())
	}
	return merged
}

// WithCollation returns e, or a copy of it, with the given collation.
func (e *Expr) WithCollation(c *locale.Collation) *Expr {
	if e.Collation().Same(c) {
		return e
	}
	collated := e.Copy()
	collated.Collated = c
	return collated
}

// Collator returns what e compares its arguments by, or nil if that is their bytes.
func (e *Expr) Collator() *locale.Collator { return e.Input.Collator().Ordering() }

// GroupOrder returns an order in which the values of a column have equal keys if they are equal.
// A database's default collation is always deterministic.
func (c *Columns) GroupOrder(col Col) types.KeyOrder {
	info := &c.Info[col]
	return types.KeyOrder{Collator: cmp.Or(info.Collation, info.Type.Collation()).Collator().Equality()}
}
