package syscat

import (
	"slices"

	"github.com/txdb/txdb/sql/catalog"
)

func registerDepend(reg registrar) {
	reg.tables(table{
		name: "pg_depend", oid: 2608, keyed: "objid refobjid", rows: dependRows,
		columns: `classid:oid objid:oid objsubid:int4 refclassid:oid refobjid:oid refobjsubid:int4 deptype:char`,
	})
}

// address identifies an object, or one of a relation's columns.
type address struct {
	class, oid catalog.OID
	attnum     int
}

// The kinds of dependency.
const (
	normal     = "n"
	automatic  = "a"
	internal   = "i"
	membership = "e"
)

func (s *scan) depend(from, to address, kind string) {
	s.add(row{
		"classid": from.class, "objid": from.oid, "objsubid": from.attnum,
		"refclassid": to.class, "refobjid": to.oid, "refobjsubid": to.attnum, "deptype": kind,
	})
}

func (s *scan) dependOnColumns(from address, table catalog.OID, attnums []int, kind string) {
	for _, attnum := range attnums {
		s.depend(from, address{pgClass, table, attnum}, kind)
	}
}

// dependOnUses adds what a definition, which may be nil, reads.
func (s *scan) dependOnUses(from address, source *catalog.Source) {
	if source == nil {
		return
	}
	for _, use := range source.Uses {
		r := relationOf(s.Catalog, use.OID)
		switch {
		case r == nil || r.Kind == catalog.KindComposite && use.Attnum == 0:
			s.depend(from, addressOf(s.Catalog, use.OID), normal)
		case r.Index(use.OID) != nil && r.Index(use.OID).Constraint != nil: // a view that groups by the primary key
			s.depend(from, address{class: pgConstraint, oid: r.Index(use.OID).Constraint.OID}, normal)
		case use.Attnum != 0 || !usesColumnOf(source, use.OID):
			s.depend(from, address{pgClass, use.OID, use.Attnum}, normal)
		}
	}
}

func usesColumnOf(source *catalog.Source, table catalog.OID) bool {
	return slices.ContainsFunc(source.Uses, func(u catalog.Use) bool { return u.OID == table && u.Attnum != 0 })
}

func dependRows(s *scan) {
	extensionDependencies(s)
	if s.Key == "refobjid" && s.Catalog.Registry.TypeByOID(oidOf(s.Value)) != nil {
		for dependent := range s.Catalog.Dependents(oidOf(s.Value)) { // of an extension's type, in any database
			addDependencies(s, objectWith(s.Catalog, dependent.Head().OID))
		}
		return
	}
	if s.Key == "" {
		for object := range objectsOf[catalog.Object](s, 0) {
			addDependencies(s, object)
		}
		for _, p := range s.Catalog.Publications(s.Catalog.Database) {
			for _, m := range s.Catalog.PublicationMembers(p) {
				addDependencies(s, m)
			}
		}
		for _, c := range s.Catalog.Casts {
			addDependencies(s, c)
		}
		return
	}
	object := objectWith(s.Catalog, oidOf(s.Value))
	if s.Key == "objid" {
		if r := tableWithDefault(s.Catalog, oidOf(s.Value)); r != nil && object != catalog.Object(r) {
			addDependencies(s, r)
		}
	} else if object != nil {
		// A dependent names either the part or the whole.
		var dependents []catalog.OID
		for _, oid := range []catalog.OID{oidOf(s.Value), object.Head().OID} {
			for dependent := range s.Catalog.Dependents(oid) {
				if dependent != object {
					dependents = append(dependents, dependent.Head().OID)
				}
			}
		}
		for _, oid := range distinct(dependents) {
			addDependencies(s, s.Catalog.Object(oid))
		}
	}
	addDependencies(s, object)
}

// addDependencies adds what an object, which may be nil, and its parts depend on.
func addDependencies(s *scan, object catalog.Object) {
	switch o := object.(type) {
	case catalog.UserType:
		typeDependencies(s, o.Head())
		if d, ok := o.(*catalog.Domain); ok {
			domainDependencies(s, d)
		} else if s.Catalog.Type(o.Head().OID).Family != nil {
			s.dependOnReferences(o)
		}
	case *catalog.PublicationMember:
		memberDependencies(s, o)
	case *catalog.Statistics:
		statisticsDependencies(s, o)
	case *catalog.Collation:
		s.depend(address{class: pgCollation, oid: o.OID}, address{class: pgNamespace, oid: o.Parent}, normal)
	case *catalog.Routine:
		s.dependOnReferences(o)
		for _, statement := range o.Statements {
			s.dependOnUses(address{class: pgProc, oid: o.OID}, statement)
		}
	case *catalog.Operator, *catalog.Cast, *catalog.SearchConfig, *catalog.SearchDictionary:
		s.dependOnReferences(o)
	case *catalog.Relation:
		if o.System == nil {
			relationDependencies(s, o)
			indexDependencies(s, o)
			constraintDependencies(s, o)
			triggerDependencies(s, o)
			inheritanceDependencies(s, o)
			policyDependencies(s, o)
		}
	}
}

func typeDependencies(s *scan, head *catalog.Header) {
	self := address{class: pgType, oid: head.OID}
	s.depend(self, address{class: pgNamespace, oid: head.Parent}, normal)
	s.depend(address{class: pgType, oid: s.Catalog.Type(head.OID).Array.OID}, self, internal)
}

func relationDependencies(s *scan, r *catalog.Relation) {
	self := address{class: pgClass, oid: r.OID}
	if rowType := (address{class: pgType, oid: r.OID}); r.Kind == catalog.KindComposite {
		typeDependencies(s, &r.Header)
		s.depend(self, rowType, internal)
	} else {
		s.depend(self, address{class: pgNamespace, oid: r.Parent}, normal)
		if r.Kind != catalog.KindSequence {
			s.depend(rowType, self, internal)
			s.depend(address{class: pgType, oid: r.OID | catalog.RowArrayBit}, rowType, internal)
		}
	}
	for _, i := range r.LiveColumns() {
		c, column := &r.Columns[i], address{pgClass, r.OID, i + 1}
		if !catalog.IsPinned(c.Type) {
			s.depend(column, address{class: pgType, oid: c.Type}, normal)
		}
		s.dependOnCollation(column, c.Collation)
		if from := (address{class: pgAttrdef, oid: defaultOID(r, i)}); hasDefault(c) {
			s.depend(from, column, choose(c.Generated, internal, automatic))
			s.dependOnUses(from, c.Default)
		}
	}
	if rule := (address{class: pgRewrite, oid: r.OID}); r.Query != nil {
		s.depend(rule, self, internal)
		s.dependOnUses(rule, r.Query)
	}
	if r.Extension != 0 {
		s.depend(self, address{class: pgExtension, oid: r.Extension}, membership)
	}
	if q := r.Sequence; q != nil && q.Owner.OID != 0 {
		s.depend(self, address{pgClass, q.Owner.OID, q.Owner.Attnum}, choose(isIdentity(s.Catalog, q), internal, automatic))
	}
}

func indexDependencies(s *scan, r *catalog.Relation) {
	for _, ix := range r.Indexes {
		from := address{class: pgClass, oid: ix.OID}
		if ix.Constraint != nil {
			constraint := address{class: pgConstraint, oid: ix.Constraint.OID}
			s.depend(from, constraint, internal)
			from = constraint
		}
		columns := attnums(ix.Include)
		for _, key := range ix.Keys {
			s.dependOnUses(from, key.Expr)
			s.dependOnCollation(address{class: pgClass, oid: ix.OID}, key.Collation)
			if key.Extension != 0 {
				s.depend(address{class: pgClass, oid: ix.OID}, address{class: pgExtension, oid: key.Extension}, normal)
			}
			if key.Expr == nil {
				columns = append(columns, key.Column+1)
			}
		}
		s.dependOnUses(from, ix.Predicate)
		s.dependOnColumns(from, r.OID, orWholeTable(columns), automatic)
	}
}

func constraintDependencies(s *scan, r *catalog.Relation) {
	for _, c := range r.Checks {
		from := address{class: pgConstraint, oid: c.OID}
		s.dependOnColumns(from, r.OID, orWholeTable(columnsRead(r, c.Expr)), automatic)
		s.dependOnUses(from, c.Expr)
	}
	for _, fk := range r.ForeignKeys {
		from := address{class: pgConstraint, oid: fk.OID}
		s.dependOnColumns(from, r.OID, attnums(fk.Columns), automatic)
		s.dependOnColumns(from, fk.Parent, attnums(fk.ParentColumns), normal)
		s.depend(from, address{class: pgClass, oid: fk.ParentIndex}, normal)
	}
}

func orWholeTable(attnums []int) []int { return choose(len(attnums) > 0, attnums, []int{0}) }
