package syscat

import (
	"iter"
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/types"
)

// objectWith returns the current database's object that has the OID or has a part
// with it, or nil.
func objectWith(cat *catalog.Path, oid catalog.OID) catalog.Object {
	if oid == catalog.PLpgSQL.OID {
		return catalog.PLpgSQL
	}
	object := cat.Object(oid)
	if object == nil {
		object = cat.Owner(oid)
	}
	for above := object; above != nil; above = cat.Object(above.Head().Parent) {
		if oid := above.Head().OID; oid == cat.Database || oid == catalog.PgCatalog || oid == catalog.InformationSchema {
			return object
		}
	}
	return nil
}

// relationOf returns the relation that has the OID, or whose index or constraint has it, or nil.
func relationOf(cat *catalog.Path, oid catalog.OID) *catalog.Relation {
	r, _ := objectWith(cat, oid).(*catalog.Relation)
	return r
}

// objectsOf yields the objects of type T that a scan wants. A key is either
// the OID or the name of an object or of one of its parts.
func objectsOf[T catalog.Object](s *scan, class catalog.Class) iter.Seq[T] {
	return func(yield func(T) bool) {
		cat := s.Catalog
		offer := func(object catalog.Object) bool {
			wanted, ok := object.(T)
			return !ok || s.err == nil && yield(wanted)
		}
		if s.Key != "" && !s.keyIsName() {
			offer(objectWith(cat, oidOf(s.Value)))
			return
		}
		for _, schema := range cat.Schemas() {
			if s.Key != "" {
				if !offer(objectWith(cat, cat.Find(catalog.Name{Parent: schema.OID, Class: class, Name: s.Value.Str()}))) {
					return
				}
				continue
			}
			for object := range cat.Dependents(schema.OID) {
				if object.Head().Parent == schema.OID && !offer(object) {
					return
				}
			}
		}
	}
}

func (s *scan) keyIsName() bool { return s.columns.Type(s.Key) == types.Name }

func (s *scan) relations() iter.Seq[*catalog.Relation] {
	return objectsOf[*catalog.Relation](s, catalog.RelationNames)
}

func (s *scan) enums() iter.Seq[*catalog.Enum] { return objectsOf[*catalog.Enum](s, catalog.TypeNames) }

// eachRelation returns a rows function that calls add for each relation wanted.
func eachRelation(add func(*scan, *catalog.Relation)) func(*scan) {
	return func(s *scan) {
		for r := range s.relations() {
			add(s, r)
		}
	}
}

// constrainedBy returns the tables, of any database, that have a constraint of the given name or that one refers to.
func (s *scan) constrainedBy(name string) (tables []catalog.OID) {
	for r := range s.Catalog.TablesWithConstraint(name) {
		tables = append(tables, r.OID)
		for _, fk := range r.ForeignKeys {
			if fk.Name == name {
				tables = append(tables, fk.Parent)
			}
		}
	}
	return tables
}

func distinct(oids []catalog.OID) []catalog.OID {
	slices.Sort(oids)
	return slices.Compact(oids)
}

// attnums numbers column positions from 1.
func attnums(positions []int) []int {
	numbers := make([]int, len(positions))
	for i, position := range positions {
		numbers[i] = position + 1
	}
	return numbers
}
