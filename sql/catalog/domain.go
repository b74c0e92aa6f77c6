package catalog

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/sql/types"
)

// Domain is a type with constraints. Its base type may be another domain, whose constraints apply too.
type Domain struct {
	Header
	ArrayOID  OID         `json:"array_oid"`
	Base      OID         `json:"base"`
	Typmod    int32       `json:"typmod"`
	Collation string      `json:"collation,omitempty"`
	Default   *Source     `json:"default,omitempty"`
	NotNull   *Constraint `json:"not_null,omitempty"`
	Checks    []Check     `json:"checks,omitempty"` // in the order of their names
}

// Domain returns the domain with the given OID, or nil.
func (s *Snapshot) Domain(oid OID) *Domain {
	d, _ := s.Object(oid).(*Domain)
	return d
}

// DomainChain returns a domain and those that it is based on, the most basic first. It is empty for any other type.
func (s *Snapshot) DomainChain(oid OID) (chain []*Domain) {
	for d := s.Domain(oid); d != nil; d = s.Domain(d.Base) {
		chain = append(chain, d)
	}
	slices.Reverse(chain)
	return chain
}

// Clone returns a copy that may be changed.
func (d *Domain) Clone() *Domain {
	clone := *d
	clone.Checks = slices.Clone(d.Checks)
	if d.NotNull != nil {
		clone.NotNull = new(*d.NotNull)
	}
	return &clone
}

// Constraints returns the domain's checks and its NOT NULL.
func (d *Domain) Constraints() (all []*Constraint) {
	for i := range d.Checks {
		all = append(all, &d.Checks[i].Constraint)
	}
	if d.NotNull != nil {
		all = append(all, d.NotNull)
	}
	return all
}

// Constraint returns the named constraint, or nil.
func (d *Domain) Constraint(name string) *Constraint {
	for _, c := range d.Constraints() {
		if c.Name == name {
			return c
		}
	}
	return nil
}

func (d *Domain) links() (parts, references []OID) {
	parts = []OID{d.ArrayOID}
	for _, c := range d.Constraints() {
		parts = append(parts, c.OID)
	}
	if !IsPinned(d.Base) {
		references = []OID{d.Base}
	}
	references = appendCollation(references, d.Collation)
	references = append(references, d.Default.usedObjects()...)
	for _, c := range d.Checks {
		references = append(references, c.Expr.usedObjects()...)
	}
	return parts, references
}

func (d *Domain) build(s *Snapshot) *types.Type {
	base := s.typeOrUnknown(d.Base)
	t := types.NewDomain(d.OID, d.ArrayOID, d.Name, base, d.Typmod)
	t.SetCollation(cmp.Or(s.Collation(d.Collation), base.Collation()))
	return t
}
