package catalog

import (
	"cmp"
	"maps"
	"slices"

	"github.com/txdb/txdb/sql/types"
)

// UserType is a type with a descriptor of its own, such as an *Enum or a *Domain. A composite type is a Relation.
type UserType interface {
	Object
	// links returns the OIDs of its array type and its other parts, and those of the objects that it depends on.
	links() (parts, references []OID)
	build(*Snapshot) *types.Type
}

// RowArrayBit makes the OID of a row type's array from that of its relation. No object's own OID has this bit.
// The row type itself has the relation's OID. So relations that were stored before there were row types have them too.
const RowArrayBit OID = 1 << 30

// Type returns the type with the given OID, or nil.
func (s *Snapshot) Type(oid OID) *types.Type {
	if oid < FirstUserOID {
		if t := s.Registry.TypeByOID(oid); t != nil {
			return t
		}
	}
	if t, ok := s.types.Load(oid); ok {
		return t.(*types.Type)
	}
	t := s.buildType(oid)
	if t == nil {
		return nil
	}
	kept, _ := s.types.LoadOrStore(oid, t)
	return kept.(*types.Type)
}

func (s *Snapshot) buildType(oid OID) *types.Type {
	switch object := s.Object(oid).(type) {
	case UserType:
		return object.build(s)
	case *Relation:
		return s.buildRowType(object)
	}
	if owner := s.Owner(oid); owner != nil {
		if element := s.Type(owner.Head().OID); element != nil && element.Array.OID == oid {
			return element.Array
		}
	}
	return nil
}

// RowType returns the type of a relation's rows, or nil for a sequence. r may be a changed copy.
func (s *Snapshot) RowType(r *Relation) *types.Type {
	if s.Relation(r.OID) == r {
		return s.Type(r.OID)
	}
	return s.buildRowType(r)
}

func (s *Snapshot) buildRowType(r *Relation) *types.Type {
	if r.Kind == KindSequence {
		return nil
	}
	fields := make([]types.Field, 0, len(r.Columns))
	for _, position := range r.LiveColumns() {
		c := &r.Columns[position]
		field := types.Field{Name: c.Name, Type: s.typeOrUnknown(c.Type), Number: position + 1}.WithModifier(c.Typmod)
		field.Collation = s.Collation(c.Collation)
		field.Collator = s.collatorIn(r.Parent, cmp.Or(field.Collation, field.Type.Collation()))
		fields = append(fields, field)
	}
	return types.NewComposite(r.OID, r.OID|RowArrayBit, r.Name, fields)
}

// typeOrUnknown is Type for a part of another type. In the middle of a DROP ... CASCADE, that part may be gone already.
func (s *Snapshot) typeOrUnknown(oid OID) *types.Type { return cmp.Or(s.Type(oid), types.Unknown) }

// TypeObject returns the descriptor that defines a type or its element type, or nil if that is compiled in.
func (s *Snapshot) TypeObject(oid OID) Object {
	if s.Registry.TypeByOID(oid) != nil || s.Type(oid) == nil {
		return nil
	}
	if object := s.Object(oid); object != nil {
		return object
	}
	return s.Owner(oid)
}

// IsType reports whether an object was made by CREATE TYPE or CREATE DOMAIN.
func IsType(object Object) bool {
	if r, ok := object.(*Relation); ok {
		return r.Kind == KindComposite
	}
	_, ok := object.(UserType)
	return ok
}

// TypesContaining returns a user's type and all those whose values can contain one of its values.
func (s *Snapshot) TypesContaining(oid OID) map[OID]bool {
	found := map[OID]bool{}
	for queue := []OID{oid}; len(queue) > 0; queue = queue[1:] {
		t := s.Type(queue[0])
		if t == nil || found[t.OID] {
			continue
		}
		found[t.OID] = true
		found[t.Array.OID] = true
		for _, used := range []OID{t.OID, t.Array.OID} {
			for user := range s.Dependents(used) {
				if isMadeOf(user, used) {
					queue = append(queue, user.Head().OID)
				}
			}
		}
	}
	return found
}

func isMadeOf(object Object, part OID) bool {
	switch o := object.(type) {
	case *Relation:
		return slices.ContainsFunc(o.Columns, func(c Column) bool { return c.Type == part })
	case *Domain:
		return o.Base == part
	}
	return IsType(object)
}

// TableColumnRef is a column of a table.
type TableColumnRef struct {
	Table    *Relation
	Position int
}

// ColumnsStoring returns the columns of tables whose values can contain a value of a user's type.
func (s *Snapshot) ColumnsStoring(oid OID) (columns []TableColumnRef) {
	containing := s.TypesContaining(oid)
	for _, container := range slices.Sorted(maps.Keys(containing)) {
		r := s.Relation(container)
		if r == nil || r.Kind != KindTable && r.Kind != KindMaterialized {
			continue
		}
		for position, c := range r.Columns {
			if containing[c.Type] {
				columns = append(columns, TableColumnRef{r, position})
			}
		}
	}
	return columns
}
