package ddl

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

func (d runner) createDomain(n *pg.CreateDomainStmt) {
	domain := &catalog.Domain{Header: d.typeHeader(n.Domainname), ArrayOID: d.newOID()}
	base, typmod, err := bind.Type(d.Context(), n.TypeName)
	pgerr.Check(err)
	if base.Category == types.CategoryPseudo || base == types.Unknown {
		pgerr.Raise(pgerr.New(pgerr.DatatypeMismatch, `"%s" is not a valid base type for a domain`, base).At(n.TypeName.Location))
	}
	requireLasting(base)
	domain.Base = base.OID
	domain.Typmod = typmod
	domain.Collation = d.collationRef(base, n.CollClause)
	if parent := d.Catalog().Domain(base.OID); parent != nil {
		domain.Default = parent.Default
	}
	seen := map[pg.ConstrType]bool{}
	for _, node := range n.Constraints {
		c := node.GetConstraint()
		switch {
		case c.Contype == pg.ConstrType_CONSTR_DEFAULT && seen[c.Contype]:
			pgerr.Raise(pgerr.New(pgerr.SyntaxError, "multiple default expressions").At(c.Location))
		case c.Contype == pg.ConstrType_CONSTR_NOTNULL && seen[c.Contype]:
			pgerr.Raise(pgerr.New(pgerr.InvalidObjectDefinition, "redundant NOT NULL constraint definition").At(c.Location))
		case c.Contype == pg.ConstrType_CONSTR_DEFAULT:
			d.setDomainDefault(domain, c.RawExpr)
		case c.Contype != pg.ConstrType_CONSTR_NULL:
			d.addDomainConstraint(domain, c).NotValid = false
		}
		seen[c.Contype] = true
		if seen[pg.ConstrType_CONSTR_NULL] && seen[pg.ConstrType_CONSTR_NOTNULL] {
			pgerr.Raise(pgerr.New(pgerr.SyntaxError, "conflicting NULL/NOT NULL constraints").At(c.Location))
		}
	}
	d.put(domain)
}

func (d runner) setDomainDefault(domain *catalog.Domain, node *pg.Node) {
	domain.Default = nil
	if node != nil && !node.GetAConst().GetIsnull() {
		domain.Default = pgerr.Must(bind.DefineDomainDefault(d.Context(), domain, node))
	}
}

// impossibleForDomains names the kinds of constraint that only a table can have.
var impossibleForDomains = map[pg.ConstrType]string{
	pg.ConstrType_CONSTR_UNIQUE: "unique", pg.ConstrType_CONSTR_PRIMARY: "primary key",
	pg.ConstrType_CONSTR_EXCLUSION: "exclusion", pg.ConstrType_CONSTR_FOREIGN: "foreign key",
}

// addDomainConstraint adds a check or a NOT NULL, and returns it. A second NOT NULL changes nothing.
func (d runner) addDomainConstraint(domain *catalog.Domain, n *pg.Constraint) *catalog.Constraint {
	refuse := func(code pgerr.Code, format string, args ...any) {
		pgerr.Raise(pgerr.New(code, format, args...).At(n.Location))
	}
	isCheck := n.Contype == pg.ConstrType_CONSTR_CHECK
	switch {
	case impossibleForDomains[n.Contype] != "":
		refuse(pgerr.SyntaxError, "%s constraints not possible for domains", impossibleForDomains[n.Contype])
	case n.Contype == pg.ConstrType_CONSTR_IDENTITY || n.Contype == pg.ConstrType_CONSTR_GENERATED:
		refuse(pgerr.FeatureNotSupported, "specifying GENERATED not supported for domains")
	case !isCheck && n.Contype != pg.ConstrType_CONSTR_NOTNULL:
		refuse(pgerr.FeatureNotSupported, "specifying constraint deferrability not supported for domains")
	case n.IsNoInherit:
		refuse(pgerr.InvalidObjectDefinition, "constraints for domains cannot be marked NO INHERIT")
	case !isCheck && domain.NotNull != nil:
		return domain.NotNull
	case domain.Constraint(n.Conname) != nil:
		pgerr.Raise(duplicateDomainConstraint(domain, n.Conname))
	}
	c := catalog.Constraint{OID: d.newOID(), Name: n.Conname, NotValid: n.SkipValidation}
	if !isCheck {
		c.Name = domainConstraintName(domain, c.Name, "not_null")
		domain.NotNull = &c
		return domain.NotNull
	}
	c.Name = domainConstraintName(domain, c.Name, "check")
	source := pgerr.Must(bind.DefineDomainCheck(d.Context(), domain, n.RawExpr))
	domain.Checks = append(domain.Checks, catalog.Check{Constraint: c, Expr: source})
	sortChecks(domain.Checks)
	return domain.Constraint(c.Name)
}

// sortChecks puts checks in the order of their names, in which PostgreSQL tests them.
func sortChecks(checks []catalog.Check) {
	slices.SortFunc(checks, func(x, y catalog.Check) int { return strings.Compare(x.Name, y.Name) })
}

// domainConstraintName returns given or, if that is empty, a name such as domain_check1.
func domainConstraintName(domain *catalog.Domain, given, label string) string {
	for n := 0; given == "" || domain.Constraint(given) != nil; n++ {
		suffix := "_" + label
		if n > 0 {
			suffix += strconv.Itoa(n)
		}
		given = strings.ToValidUTF8(domain.Name[:min(len(domain.Name), maxNameBytes-len(suffix))], "") + suffix
	}
	return given
}

func duplicateDomainConstraint(domain *catalog.Domain, name string) *pgerr.Error {
	return pgerr.New(pgerr.DuplicateObject, `constraint "%s" for domain "%s" already exists`, name, domain.Name)
}

func undefinedDomainConstraint(domain *catalog.Domain, name string) *pgerr.Error {
	return pgerr.New(pgerr.UndefinedObject, `constraint "%s" of domain "%s" does not exist`, name, domain.Name)
}

func domainConstraint(domain *catalog.Domain, name string) *catalog.Constraint {
	if domain.Constraint(name) == nil {
		pgerr.Raise(undefinedDomainConstraint(domain, name))
	}
	return domain.Constraint(name)
}

// editDomain returns a copy of a domain, to change and put. Until the transaction ends, no other can make a column of it.
func (d runner) editDomain(name *pg.Node) *catalog.Domain {
	object := d.lookUp(pg.ObjectType_OBJECT_DOMAIN, name)
	d.requireOwner(object)
	d.lock(object.Head().OID, txn.AccessExclusive)
	return d.named(pg.ObjectType_OBJECT_DOMAIN, name).(*catalog.Domain)
}

// The forms of ALTER DOMAIN, as the grammar spells them.
const (
	setDomainDefault   = "T"
	dropDomainNotNull  = "N"
	setDomainNotNull   = "O"
	addConstraint      = "C"
	dropConstraint     = "X"
	validateConstraint = "V"
)

func (d runner) alterDomain(n *pg.AlterDomainStmt) {
	domain := d.editDomain(pg.MakeListNode(n.TypeName))
	var added *catalog.Constraint
	switch n.Subtype {
	case setDomainDefault:
		d.setDomainDefault(domain, n.Def)
	case dropDomainNotNull:
		domain.NotNull = nil
	case setDomainNotNull:
		added = d.addDomainConstraint(domain, &pg.Constraint{Contype: pg.ConstrType_CONSTR_NOTNULL})
	case addConstraint:
		added = d.addDomainConstraint(domain, n.Def.GetConstraint())
	case dropConstraint:
		if c := domain.Constraint(n.Name); c != nil {
			removeDomainConstraint(domain, c.OID)
		} else {
			d.raiseOrSkip(n.MissingOk, undefinedDomainConstraint(domain, n.Name))
		}
	case validateConstraint:
		added = domainConstraint(domain, n.Name)
		if added == domain.NotNull {
			fail(pgerr.WrongObjectType, `constraint "%s" of domain "%s" is not a check constraint`, n.Name, domain.Name)
		}
		added.NotValid = false
	}
	if added != nil && !added.NotValid {
		d.validateDomain(domain, added)
	}
	d.put(domain)
}

func removeDomainConstraint(domain *catalog.Domain, oid catalog.OID) {
	domain.Checks = slices.DeleteFunc(domain.Checks, func(c catalog.Check) bool { return c.OID == oid })
	if domain.NotNull != nil && domain.NotNull.OID == oid {
		domain.NotNull = nil
	}
}

// validateDomain checks the stored values of a domain against one of its constraints, and keeps writers away from them.
func (d runner) validateDomain(domain *catalog.Domain, c *catalog.Constraint) {
	var condition *catalog.Source
	code, problem := pgerr.NotNullViolation, "null values"
	if i := slices.IndexFunc(domain.Checks, func(check catalog.Check) bool { return check.OID == c.OID }); i >= 0 {
		condition = domain.Checks[i].Expr
		code, problem = pgerr.CheckViolation, "values that violate the new constraint"
	}
	for _, column := range d.lockColumnsStoring(domain.OID) {
		r := column.Table
		isThisDomain := func(other *catalog.Domain) bool { return other.OID == domain.OID }
		if !slices.ContainsFunc(d.Catalog().DomainChain(r.Columns[column.Position].Type), isThisDomain) {
			pgerr.Raise(errTypeInUse(domain, column))
		}
		if d.runOnNewest(bind.BreakingDomain(d.Context(), column, domain, condition)) > 0 {
			err := pgerr.New(code, `column "%s" of table "%s" contains %s`, r.Columns[column.Position].Name, r.Name, problem)
			err.Schema = d.Catalog().Schema(r.Parent).Name
			err.Table = r.Name
			err.Column = r.Columns[column.Position].Name
			pgerr.Raise(err)
		}
	}
}

// lockColumnsStoring returns the columns that can hold a type's values, once their tables and
// the domains on the way are locked. Then no column is added or changed until the transaction ends.
func (d runner) lockColumnsStoring(oid catalog.OID) []catalog.TableColumnRef {
	for {
		cat := d.Catalog()
		for _, container := range slices.Sorted(maps.Keys(cat.TypesContaining(oid))) {
			if cat.Domain(container) != nil {
				d.lock(container, txn.AccessExclusive)
			}
		}
		columns := cat.ColumnsStoring(oid)
		for _, column := range columns {
			d.lock(column.Table.OID, txn.Share)
		}
		if now := d.Catalog(); slices.Equal(now.ColumnsStoring(oid), columns) || now.Snapshot == cat.Snapshot {
			return columns
		}
	}
}

func (d runner) renameDomainConstraint(n *pg.RenameStmt) {
	domain := d.editDomain(n.Object)
	c := domainConstraint(domain, n.Subname)
	if domain.Constraint(n.Newname) != nil {
		pgerr.Raise(duplicateDomainConstraint(domain, n.Newname))
	}
	c.Name = n.Newname
	sortChecks(domain.Checks)
	d.put(domain)
}

// domainPartsUsing returns the parts of a domain that need an object or a column, which is the part on.
func domainPartsUsing(domain *catalog.Domain, use catalog.Use, on part) (edges []edge) {
	if use == (catalog.Use{OID: domain.Base}) || use.OID == catalog.UserCollation(domain.Collation) || domain.Default.Needs(use) {
		return []edge{{part: part{owner: domain.OID}, on: on}}
	}
	for _, c := range domain.Checks {
		if c.Expr.Needs(use) {
			edges = append(edges, edge{part: part{constraintPart, domain.OID, c.OID}, on: on})
		}
	}
	return edges
}
