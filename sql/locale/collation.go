package locale

import "github.com/txdb/txdb/sql/pgerr"

// Collation is the collation that an expression derives from its inputs, as in the chapter "Collation
// Support" of PostgreSQL's manual. All collations sort alike, so only their locales are told apart.
//
// It is a set of bits. Several locales in it mean a conflict, which is an error only for a function
// that needs the locale. The zero value means that no input has a collation.
type Collation uint8

const (
	// byDatabase stands for the database's default collation.
	byDatabase Collation = 1 << iota
	// CollationC stands for "C", "POSIX" and ucs_basic.
	CollationC
	// CollationUnicode stands for pg_c_utf8.
	CollationUnicode
	// explicit marks a collation that comes from a COLLATE clause.
	explicit
)

var collations = map[string]Collation{
	"": byDatabase, "default": byDatabase, "C": CollationC, "POSIX": CollationC, "ucs_basic": CollationC, "pg_c_utf8": CollationUnicode,
}

// CollationNamed returns a collation, or zero if there is none of that name. The empty name is the database's.
func CollationNamed(name string) Collation { return collations[name] }

// Name returns the name to record for a column that holds values of the collation, which is empty for the database's.
func (c Collation) Name() string {
	switch c.Implicit() {
	case CollationC:
		return "C"
	case CollationUnicode:
		return "pg_c_utf8"
	}
	return ""
}

// Explicit returns c as a COLLATE clause gives it.
func (c Collation) Explicit() Collation { return c | explicit }

// Implicit returns c as a column passes it on.
func (c Collation) Implicit() Collation { return c &^ explicit }

// strength ranks collations for Merge: none (0), the database's (1), another implicit one (2) and an explicit one (3).
func (c Collation) strength() int {
	switch {
	case c&explicit != 0:
		return 3
	case c > byDatabase:
		return 2
	}
	return int(c)
}

// Merge returns the collation of an expression with two inputs.
func (c Collation) Merge(other Collation) Collation {
	switch {
	case c.strength() > other.strength():
		return c
	case c.strength() < other.strength():
		return other
	}
	return c | other
}

// Locale returns the locale that c means, given the database's. It fails if c is a conflict.
func (c Collation) Locale(database Locale) (Locale, error) {
	usesDatabase := c == 0 || c&byDatabase != 0
	isC := c&CollationC != 0 || usesDatabase && database == C
	isUnicode := c&CollationUnicode != 0 || usesDatabase && database == Unicode
	switch {
	case !isUnicode:
		return C, nil
	case !isC:
		return Unicode, nil
	case c&explicit != 0:
		return C, pgerr.New(pgerr.CollationMismatch, "collation mismatch between explicit collations")
	}
	return C, pgerr.New(pgerr.IndeterminateCollation, "could not determine which collation to use").
		WithHint("Use the COLLATE clause to set the collation explicitly.")
}
