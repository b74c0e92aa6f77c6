package types

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/txdb/txdb/sql/locale"
)

// The types of extensions. PostgreSQL numbers them as they are installed, so clients look them up by name.
// Here their OIDs are on disk and never change, which lets stored values be read without a catalog.
var (
	Citext    = defineIn("citext", 15000, "citext", CategoryString, byLoweredBytes, &textCodec)
	Hstore    = defineIn("hstore", 15002, "hstore", CategoryUser, byBytes, &hstoreCodec)
	Ltree     = defineIn("ltree", 15004, "ltree", CategoryUser, byBytes, &ltreeCodec)
	Lquery    = defineIn("ltree", 15006, "lquery", CategoryUser, unordered, &lqueryCodec)
	Ltxtquery = defineIn("ltree", 15008, "ltxtquery", CategoryUser, unordered, &ltxtqueryCodec)
)

// defineIn adds a type of an extension. Its array type takes the next OID.
func defineIn(extension string, oid uint32, name string, category byte, o ordering, c *codec) *Type {
	t := &Type{OID: oid, Name: name, Category: category, Len: -1, sqlName: name, ordering: o, codec: c}
	t.addArray(oid+1, &arrayCodec)
	for _, t := range []*Type{t, t.Array} {
		t.Extension = extension
		builtinByOID[t.OID] = t
	}
	return t
}

// HoldsCitext reports whether some part of t's values is a citext, whose order follows Unicode's rules of case.
func (t *Type) HoldsCitext() bool {
	t = t.Underlying()
	if t.Elem != nil {
		return t.Elem.HoldsCitext()
	}
	if t.Family != nil {
		return t.Family.Subtype.HoldsCitext()
	}
	return t.OID == Citext.OID || slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Type.HoldsCitext() })
}

func lowered(s string) string { return locale.Unicode.Lower(s) }

// compareLowered orders two strings as their lowered forms, without making those.
func compareLowered(a, b string) int {
	for a != "" && b != "" {
		x, xSize := utf8.DecodeRuneInString(a)
		y, ySize := utf8.DecodeRuneInString(b)
		if x != y {
			if order := cmp.Compare(locale.Unicode.LowerRune(x), locale.Unicode.LowerRune(y)); order != 0 {
				return order
			}
		}
		a, b = a[xSize:], b[ySize:]
	}
	return strings.Compare(a, b)
}
