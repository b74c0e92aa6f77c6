package catalog

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/types"
)

// Range is a user's range type. Its Multirange and its constructors are objects of their own, which come and go with it.
type Range struct {
	Header
	ArrayOID   OID `json:"array_oid"`
	Multirange OID `json:"multirange"`
	Subtype    OID `json:"subtype"`
	// Collation and Opclass order the bounds, as they would an index's key.
	Collation string `json:"collation,omitempty"`
	Opclass   string `json:"opclass,omitempty"`
	// Difference is kept and shown. Only a GiST index would call it.
	Difference *FuncRef `json:"difference,omitempty"`
}

// Multirange is the multirange type of a Range.
type Multirange struct {
	Header
	ArrayOID OID `json:"array_oid"`
	Range    OID `json:"range"`
}

func (r *Range) links() (parts, references []OID) {
	references = appendCollation(r.Difference.references(), r.Collation)
	if !IsPinned(r.Subtype) {
		references = append(references, r.Subtype)
	}
	return []OID{r.ArrayOID}, references
}

// Needs reports whether the type depends on an object.
func (r *Range) Needs(use Use) bool {
	_, references := r.links()
	return use.Attnum == 0 && slices.Contains(references, use.OID)
}

func (r *Range) build(s *Snapshot) *types.Type {
	// The multirange is missing while the two are created or dropped.
	multi := types.TypeID{OID: r.Multirange}
	if m, ok := s.Object(r.Multirange).(*Multirange); ok {
		multi = types.TypeID{OID: m.OID, ArrayOID: m.ArrayOID, Name: m.Name}
	}
	subtype := s.typeOrUnknown(r.Subtype)
	var collator *locale.Collator
	if !(IndexKey{Opclass: r.Opclass}).IsPattern() {
		collator = s.collatorIn(r.Parent, cmp.Or(s.Collation(r.Collation), subtype.Collation()))
	}
	return types.NewRangeFamily(types.TypeID{OID: r.OID, ArrayOID: r.ArrayOID, Name: r.Name}, multi, subtype, collator).Range
}

func (m *Multirange) links() (parts, references []OID) { return []OID{m.ArrayOID}, []OID{m.Range} }

func (m *Multirange) build(s *Snapshot) *types.Type {
	if t := s.Type(m.Range); t != nil {
		return t.Family.Multirange
	}
	return types.NewRangeFamily(types.TypeID{}, types.TypeID{OID: m.OID, ArrayOID: m.ArrayOID, Name: m.Name}, types.Unknown, nil).Multirange
}

// PartOf returns the type or the extension that an object was made with and cannot outlive, or zero.
func PartOf(object Object) OID {
	switch o := object.(type) {
	case *Multirange:
		return o.Range
	case *Relation:
		return o.Extension
	case *Routine:
		if o.Constructs {
			return o.Result
		}
	}
	return 0
}

func constructor(result *types.Type) function.Eval {
	if result.IsRange() {
		return function.MakeRange
	}
	return function.MakeMultirange
}
