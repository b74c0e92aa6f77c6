package catalog

import (
	"cmp"
	"strconv"

	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/types"
)

// DatabaseLocale is a database's locale as CREATE DATABASE named it. It never
// changes. The zero value is the locale C of the provider libc.
type DatabaseLocale struct {
	// Builtin or ICU is the name of the locale if that is the provider. If it is libc, both are empty.
	Builtin string `json:"builtin,omitempty"`
	ICU     string `json:"icu,omitempty"`
	// Collate and Ctype are empty for C. With another provider than libc they are recorded only.
	Collate string `json:"collate,omitempty"`
	Ctype   string `json:"ctype,omitempty"`
}

// Definition returns the definition of the database's default collation.
func (l DatabaseLocale) Definition() locale.Definition {
	switch {
	case l.Builtin != "":
		return locale.Definition{Provider: locale.Builtin, Locale: l.Builtin}
	case l.ICU != "":
		return locale.Definition{Provider: locale.ICU, Locale: l.ICU}
	}
	return locale.Definition{Provider: locale.Libc, Collate: cmp.Or(l.Collate, "C"), Ctype: cmp.Or(l.Ctype, "C")}
}

func (d *Database) resolve() error {
	c, err := d.Locale.Definition().Collator()
	d.collation = locale.DatabaseDefault(c)
	return err
}

// Collation is one that CREATE COLLATION made. Its definition never changes.
type Collation struct {
	Header
	Definition locale.Definition `json:"definition"`

	resolved *locale.Collation
}

// A descriptor refers to a collation by a string, the locale.Collation's Ref: the name of a predefined
// one, or the OID of a user's in decimal. The empty string leaves the choice to the type.

func (c *Collation) resolve() error {
	collator, err := c.Definition.Collator()
	c.resolved = locale.NewCollation(c.OID, c.Name, strconv.FormatUint(uint64(c.OID), 10), collator)
	return err
}

// UserCollation returns the OID in a reference to a user's collation, or zero for any other reference.
func UserCollation(ref string) OID {
	if ref == "" || ref[0] > '9' {
		return 0
	}
	oid, _ := strconv.ParseUint(ref, 10, 32) // resolve wrote it
	return OID(oid)
}

// appendCollation adds a user's collation to the objects that another depends on.
func appendCollation(oids []OID, ref string) []OID {
	if oid := UserCollation(ref); oid != 0 {
		return append(oids, oid)
	}
	return oids
}

// Collation returns what a reference stands for, or nil if it is empty.
func (s *Snapshot) Collation(ref string) *locale.Collation {
	if ref == "" {
		return nil
	}
	if oid := UserCollation(ref); oid != 0 {
		return s.CollationWithOID(oid)
	}
	return locale.PredefinedNamed(ref).Collation
}

// CollationWithOID returns a predefined collation or a user's, or nil.
func (s *Snapshot) CollationWithOID(oid OID) *locale.Collation {
	if c, ok := s.Object(oid).(*Collation); ok {
		return c.resolved
	}
	return locale.PredefinedWithOID(oid).Collation
}

// CollationRef returns what to record for a column of type t that has the collation c, which may be nil.
func CollationRef(t *types.Type, c *locale.Collation) string {
	if own := t.Collation(); c == nil || own == nil || own.OID == c.OID {
		return ""
	}
	return c.Ref
}

// ColumnCollation returns the collation of a column, or nil if its type has none.
func (s *Snapshot) ColumnCollation(c *Column) *locale.Collation {
	return cmp.Or(s.Collation(c.Collation), s.typeOrUnknown(c.Type).Collation())
}

// InDatabase returns c, or for the default collation or none what that is in a database.
func (s *Snapshot) InDatabase(database OID, c *locale.Collation) *locale.Collation {
	if !c.IsDefault() {
		return c
	}
	if d, ok := s.Object(database).(*Database); ok {
		return d.collation
	}
	return locale.CollationC
}

// KeyCollator returns the collator of an index's key, or nil if that is in the order of code points.
// c is the collation of the key's column or expression.
func (s *Snapshot) KeyCollator(r *Relation, key IndexKey, c *locale.Collation) *locale.Collator {
	if c == nil || key.IsPattern() {
		return nil
	}
	return s.collatorIn(r.Parent, cmp.Or(s.Collation(key.Collation), c))
}

// collatorIn returns what orders text of the collation c, which may be nil, for an object of a schema.
func (s *Snapshot) collatorIn(schema OID, c *locale.Collation) *locale.Collator {
	parent := s.Schema(schema)
	if c == nil || parent == nil {
		return nil
	}
	return s.InDatabase(parent.Parent, c).Collator().Ordering()
}

// ColumnKeyOrder returns the order of an index's key that is a column.
func (s *Snapshot) ColumnKeyOrder(r *Relation, key IndexKey) types.KeyOrder {
	collator := s.KeyCollator(r, key, s.ColumnCollation(&r.Columns[key.Column]))
	return types.KeyOrder{Desc: key.Desc, NullsFirst: key.NullsFirst, Collator: collator}
}

// CollationName returns a collation's quoted name, qualified unless the search path finds it.
func (p *Path) CollationName(c *locale.Collation) string {
	schema, name := p.CollationSchema(c.OID), p.CollationWithOID(c.OID).Name
	if p.Lookup(CollationNames, "", name) == c.OID {
		return types.QuoteIdent(name)
	}
	return p.Qualified(schema, name)
}

// CollationSchema returns the schema that a collation is in.
func (s *Snapshot) CollationSchema(oid OID) OID {
	if c, ok := s.Object(oid).(*Collation); ok {
		return c.Parent
	}
	return PgCatalog
}
