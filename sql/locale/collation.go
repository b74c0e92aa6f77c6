package locale

import "github.com/txdb/txdb/sql/pgerr"

// Collation is a named collation, or the one that an expression derives from its inputs, as in the chapter
// "Collation Support" of PostgreSQL's manual. It is immutable. Nil means that no input has a collation.
type Collation struct {
	OID  uint32
	Name string
	// Ref is how a descriptor refers to it.
	Ref string
	// collator is nil for Default, until a database is known.
	collator *Collator

	// explicit marks one that comes from a COLLATE clause.
	explicit bool
	// rival is another collation of the same strength among the inputs.
	rival *Collation
}

// NewCollation returns a named collation.
func NewCollation(oid uint32, name, ref string, c *Collator) *Collation {
	return &Collation{OID: oid, Name: name, Ref: ref, collator: c}
}

// The collations that types have.
var (
	Default    = NewCollation(100, "default", "default", nil)
	CollationC = NewCollation(950, "C", "C", collatorFor(rules{}))
)

// Indeterminate is the collation of a column whose values came from inputs with conflicting collations.
var Indeterminate = &Collation{}

// DatabaseDefault returns Default as it is in one database.
func DatabaseDefault(c *Collator) *Collation {
	return NewCollation(Default.OID, Default.Name, Default.Ref, c)
}

// Collator returns what the collation does. It is nil if c is.
func (c *Collation) Collator() *Collator {
	if c == nil {
		return nil
	}
	return c.collator
}

// IsDefault reports whether c is the database's collation, or none.
func (c *Collation) IsDefault() bool { return c == nil || c.OID == Default.OID }

// Explicit returns c as a COLLATE clause gives it.
func (c *Collation) Explicit() *Collation {
	explicit := *c
	explicit.explicit = true
	return &explicit
}

// IsExplicit reports whether c comes from a COLLATE clause.
func (c *Collation) IsExplicit() bool { return c != nil && c.explicit }

// Implicit returns c as a column passes it on.
func (c *Collation) Implicit() *Collation {
	switch {
	case c == nil || !c.explicit && c.rival == nil:
		return c
	case c.rival != nil:
		return Indeterminate
	}
	return NewCollation(c.OID, c.Name, c.Ref, c.collator)
}

// Same reports whether the two take the same part in a derivation.
func (c *Collation) Same(other *Collation) bool {
	return c == other || c != nil && other != nil && *c == *other
}

// strength ranks collations for Merge.
func (c *Collation) strength() int {
	switch {
	case c == nil:
		return 0
	case c == Indeterminate:
		return 1
	case c.explicit:
		return 5
	case c.rival != nil:
		return 4
	case c.IsDefault():
		return 2
	}
	return 3
}

// Merge returns the collation of an expression with two inputs.
func (c *Collation) Merge(other *Collation) *Collation {
	switch {
	case c.strength() < other.strength():
		return other
	case c.strength() > other.strength() || c == nil || c.rival != nil || c.OID == other.OID:
		return c
	}
	conflict := *c
	conflict.rival = other
	return &conflict
}

const chooseHint = "You can choose the collation by applying the COLLATE clause to one or both expressions."

// Mismatch returns an error if c is a conflict of two collations.
func (c *Collation) Mismatch() error {
	switch {
	case c == nil || c.rival == nil:
		return nil
	case c.explicit:
		return pgerr.New(pgerr.CollationMismatch, `collation mismatch between explicit collations "%s" and "%s"`, c.Name, c.rival.Name)
	}
	return pgerr.New(pgerr.CollationMismatch, `collation mismatch between implicit collations "%s" and "%s"`, c.Name, c.rival.Name).
		WithHint(chooseHint)
}

// IsDetermined reports whether c is anything but a conflict or Indeterminate.
func (c *Collation) IsDetermined() bool { return c == nil || c.rival == nil && c != Indeterminate }
