package function

import "github.com/txdb/txdb/sql/locale"

// CollationUse is what a function needs of the collation of its arguments.
type CollationUse uint8

// The uses. For Equates and Orders, the ArgTypes of a Call compare by the collation.
const (
	IgnoresCollation CollationUse = iota
	Equates
	Orders
	// Localizes is for the rules of case and the classes of characters.
	Localizes
	// PassesCollation is for a function that takes the collation itself, even an indeterminate one.
	PassesCollation
)

// CollationUse returns what f needs of a collation.
func (f *Func) CollationUse() CollationUse {
	switch {
	case f.OID != 0:
		return PassesCollation
	case f.Comparison == Eq || f.Comparison == Ne:
		return Equates
	case f.Comparison != NotComparison:
		return Orders
	}
	return f.collationUse
}

// Casing returns the rules of case for a localized function.
func (c *Call) Casing() locale.Casing {
	if c.Collation != nil {
		return c.Collation.Collator()
	}
	return c.Locale
}

// Nondeterministic returns the collator of the arguments if different strings can be equal under it, or else nil.
func (c *Call) Nondeterministic() *locale.Collator { return c.Collation.Collator().Equality() }
