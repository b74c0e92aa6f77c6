package syscat

import (
	"cmp"
	"iter"
	"slices"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/deparse"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/types"
)

// domains yields all of the database's, whatever the scan's key.
func (s *scan) domains() iter.Seq[*catalog.Domain] {
	all := *s
	all.Key = ""
	return objectsOf[*catalog.Domain](&all, catalog.TypeNames)
}

// domainCells returns what pg_type has for a domain alone.
func (s *scan) domainCells(d *catalog.Domain) row {
	base := s.Catalog.Type(d.Base)
	cells := row{
		"typtype": "d", "typbasetype": d.Base, "typtypmod": int(d.Typmod), "typnotnull": d.NotNull != nil,
		"typndims": choose(isArray(base), 1, 0), "typcollation": s.collationOf(base, d.Collation),
		"typalign": alignment(base.Underlying()), "typstorage": storage(base.Underlying()),
	}
	if d.Default != nil {
		cells["typdefaultbin"] = nodeTree(defaultTree, d.OID, 0)
		cells["typdefault"] = s.cellOrFail(deparse.DomainDefault(s.context(), d))
	}
	return cells
}

func addDomainConstraints(s *scan, d *catalog.Domain) {
	for _, c := range d.Constraints() {
		s.add(row{
			"oid": c.OID, "conname": c.Name, "connamespace": d.Parent, "contype": choose(c == d.NotNull, "n", "c"), "contypid": d.OID,
			"convalidated": !c.NotValid, "confupdtype": " ", "confdeltype": " ", "confmatchtype": " ", "connoinherit": false,
			"conbin": when(c != d.NotNull, nodeTree(checkTree, c.OID, 0)),
		})
	}
}

// domainWith returns the domain that has the OID, or whose constraint has it, or nil.
func domainWith(cat *catalog.Path, oid catalog.OID) *catalog.Domain {
	d, _ := objectWith(cat, oid).(*catalog.Domain)
	return d
}

// domainExpr prints the default of a domain, or the condition of one of its checks, by the OID of either.
func domainExpr(ctx bind.Context, d *catalog.Domain, oid catalog.OID, pretty bool) (any, error) {
	if i := slices.IndexFunc(d.Checks, func(c catalog.Check) bool { return c.OID == oid }); i >= 0 {
		return deparse.DomainCheck(ctx, d, d.Checks[i].Expr, pretty)
	}
	if oid != d.OID || d.Default == nil {
		return nil, nil
	}
	return deparse.DomainDefault(ctx, d)
}

func domainConstraintDef(ctx bind.Context, d *catalog.Domain, oid catalog.OID, pretty bool) (any, error) {
	if d.NotNull != nil && d.NotNull.OID == oid {
		return "NOT NULL", nil
	}
	for _, c := range d.Checks {
		if c.OID == oid {
			condition, err := deparse.DomainCheck(ctx, d, c.Expr, pretty)
			return "CHECK (" + condition + ")" + attributes(&c.Constraint), err
		}
	}
	return nil, nil
}

func domainDependencies(s *scan, d *catalog.Domain) {
	self := address{class: pgType, oid: d.OID}
	if !catalog.IsPinned(d.Base) {
		s.depend(self, address{class: pgType, oid: d.Base}, normal)
	}
	s.dependOnUses(self, d.Default)
	s.dependOnCollation(self, d.Collation)
	for _, c := range d.Constraints() {
		s.depend(address{class: pgConstraint, oid: c.OID}, self, automatic)
	}
	for _, c := range d.Checks {
		s.dependOnUses(address{class: pgConstraint, oid: c.OID}, c.Expr)
	}
}

// domainNamed returns the three columns that name a domain in information_schema.
func (s *scan) domainNamed(d *catalog.Domain) row {
	return s.qualified("domain", s.schemaName(d), d.Name)
}

func standardDomainRows(s *scan) {
	for d := range s.domains() {
		base := s.Catalog.Type(d.Base)
		r := s.domainNamed(d).With(typeFacts(base, d.Typmod)).With(s.typeNamed("udt", base)).With(row{"dtd_identifier": "1"})
		r.With(s.collationNamed(s.Catalog.Type(d.OID).Collation()))
		r["domain_default"] = s.cellOrFail(domainExpr(s.context(), d, d.OID, false))
		s.add(r)
	}
}

func standardDomainConstraintRows(s *scan) {
	for d := range s.domains() {
		for _, c := range d.Constraints() {
			s.add(s.qualified("constraint", s.schemaName(d), c.Name).With(s.domainNamed(d)).
				With(row{"is_deferrable": "NO", "initially_deferred": "NO"}))
		}
	}
}

// addDomainCheckClauses adds the domains' rows of information_schema.check_constraints.
func addDomainCheckClauses(s *scan) {
	for d := range s.domains() {
		for _, c := range d.Constraints() {
			var clause any = "VALUE IS NOT NULL"
			if c != d.NotNull {
				clause = s.cellOrFail(domainExpr(s.context(), d, c.OID, false))
			}
			s.add(s.qualified("constraint", s.schemaName(d), c.Name).With(row{"check_clause": clause}))
		}
	}
}

func addColumnDomainUsage(s *scan, r *catalog.Relation) {
	for _, c := range r.Columns {
		if d := s.Catalog.Domain(c.Type); d != nil {
			s.add(s.domainNamed(d).With(s.named("table", r, r.Name)).With(row{"column_name": c.Name}))
		}
	}
}

// columnTypeCells describes a column's type as information_schema does, which looks through one domain.
func (s *scan) columnTypeCells(c *catalog.Column) row {
	t, typmod, cells := s.Catalog.Type(c.Type), c.Typmod, row{"is_nullable": yesNo(!c.NotNull)}
	if d := s.Catalog.Domain(c.Type); d != nil {
		t, typmod = s.Catalog.Type(d.Base), d.Typmod
		cells = s.domainNamed(d).With(row{"is_nullable": yesNo(!c.NotNull && d.NotNull == nil)})
	}
	return cells.With(typeFacts(t, typmod)).With(s.typeNamed("udt", t))
}

func userDefinedTypeRows(s *scan) {
	for r := range s.relations() {
		if r.Kind == catalog.KindComposite {
			s.add(s.named("user_defined_type", r, r.Name).With(row{"user_defined_type_category": "STRUCTURED", "is_instantiable": "YES"}))
		}
	}
}

func addStandardAttributes(s *scan, r *catalog.Relation) {
	if r.Kind != catalog.KindComposite {
		return
	}
	for _, f := range s.Catalog.Type(r.OID).Fields {
		s.add(s.named("udt", r, r.Name).With(typeFacts(f.Type, f.Modifier())).With(s.typeNamed("attribute_udt", f.Type)).With(row{
			"attribute_name": f.Name, "ordinal_position": f.Number, "is_nullable": "YES", "dtd_identifier": decimal(int64(f.Number)),
		}).With(s.collationNamed(cmp.Or(f.Collation, f.Type.Collation()))))
	}
}

// isUserDefined reports whether information_schema calls a type USER-DEFINED.
func isUserDefined(t *types.Type) bool { return !catalog.IsPinned(t.OID) }
