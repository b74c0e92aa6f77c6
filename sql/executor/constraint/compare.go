package constraint

import (
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// families lists the types that PostgreSQL's B-trees compare with each other as they are.
var families = [][]*types.Type{
	{types.Int2, types.Int4, types.Int8},
	{types.Float4, types.Float8},
	{types.Date, types.Timestamp, types.Timestamptz},
	{types.Text, types.Name},
}

// indexedAs returns the type whose equality a key of type t has.
func indexedAs(t *types.Type) *types.Type {
	switch {
	case t == types.Varchar:
		return types.Text
	case t == types.CIDR:
		return types.Inet
	case t.IsObjectID():
		return types.OID
	}
	return t
}

// ComparedAs returns the type that a referencing value is converted to, so that it
// is compared as the referenced key's index would. It is nil if there is none.
func ComparedAs(cat *catalog.Path, child, parent *types.Type) *types.Type {
	child, parent = child.Underlying(), parent.Underlying()
	key := indexedAs(parent)
	related := func(family []*types.Type) bool { return slices.Contains(family, child) && slices.Contains(family, key) }
	switch {
	case child.OID == parent.OID || indexedAs(child) == key || slices.ContainsFunc(families, related):
		return child
	case key.Elem != nil: // arrays must be of one type
		return nil
	}
	if _, ok := cat.Snapshot.Registry.FindCast(child, key, function.Implicit); !ok {
		return nil
	}
	return key
}

// conversion returns the cast and the COLLATE clause, if they are needed, that follow the referencing value of the key's column i.
func (c *check) conversion(i int) (suffix string) {
	cat := c.child.catalog
	from, key := &c.child.Columns[c.child.columns[i]], &c.parent.Columns[c.parent.columns[i]]
	child := cat.Type(from.Type)
	// A key that was stored with no such type is compared as plain SQL would.
	if to := ComparedAs(cat, child, cat.Type(key.Type)); to != nil && to != child.Underlying() {
		suffix = "::pg_catalog." + types.QuoteIdent(to.Name)
	}
	// Collations that differ are both deterministic, so any such one gives their equality.
	if a, b := cat.ColumnCollation(from), cat.ColumnCollation(key); !a.IsDefault() && !b.IsDefault() && a.OID != b.OID {
		suffix += ` COLLATE pg_catalog."C"`
	}
	return suffix
}

// equals returns the operator that compares the key's column i, whatever the search path is.
func (c *check) equals(i int) string {
	cat := c.child.catalog
	if t := cat.Type(c.parent.Columns[c.parent.columns[i]].Type).Underlying(); t.Extension != "" && t.Elem == nil {
		return " " + cat.QualifiedOperator(t.Extension, "=") + " "
	}
	return " = "
}
