package ddl

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// securable is a kind of object that GRANT names.
type securable struct {
	noun        string
	all, public acl.Privileges
	// defaults is the kind's letter in pg_default_acl, and plural its name there.
	defaults, plural string
}

var routines = securable{"function", acl.Execute, acl.Execute, "f", "functions"}

var securables = map[pg.ObjectType]securable{
	pg.ObjectType_OBJECT_TABLE:     {"relation", acl.OnTable, 0, "r", "relations"},
	pg.ObjectType_OBJECT_SEQUENCE:  {"sequence", acl.OnSequence, 0, "S", "sequences"},
	pg.ObjectType_OBJECT_SCHEMA:    {"schema", acl.OnSchema, 0, "n", "schemas"},
	pg.ObjectType_OBJECT_TYPE:      {"type", acl.Usage, acl.Usage, "T", "types"},
	pg.ObjectType_OBJECT_DOMAIN:    {"domain", acl.Usage, acl.Usage, "T", "types"},
	pg.ObjectType_OBJECT_DATABASE:  {noun: "database", all: acl.OnDatabase},
	pg.ObjectType_OBJECT_FUNCTION:  routines,
	pg.ObjectType_OBJECT_PROCEDURE: routines,
	pg.ObjectType_OBJECT_ROUTINE:   routines,
}

// grant is a GRANT or REVOKE of privileges.
type grant struct {
	runner
	*pg.GrantStmt
	grantees []catalog.OID
	// whole is what it says of an object itself, and columns what it says of those that it names.
	whole   acl.Privileges
	columns []columnGrant
	// quiet leaves out the warnings about privileges that the user cannot give or take.
	quiet bool
}

type columnGrant struct {
	name       string
	privileges acl.Privileges
}

// newGrant reads a statement's grantees and privileges, which must be among the allowed.
func (d runner) newGrant(n *pg.GrantStmt, allowed acl.Privileges) *grant {
	kind, known := securables[n.Objtype]
	if !known {
		unsupported("%s ... ON %s", strings.ToUpper(string(directionOf(n.IsGrant))), parser.ObjectKind(n.Objtype))
	}
	if n.Grantor != nil && d.role(n.Grantor).OID != d.user().OID {
		fail(pgerr.FeatureNotSupported, "grantor must be current user")
	}
	g := &grant{runner: d, GrantStmt: n}
	for _, node := range n.Grantees {
		spec := node.GetRoleSpec()
		if spec.Roletype != pg.RoleSpecType_ROLESPEC_PUBLIC {
			g.grantees = append(g.grantees, d.role(spec).OID)
			continue
		}
		if n.IsGrant && n.GrantOption {
			fail(pgerr.InvalidGrantOperation, "grant options can only be granted to roles")
		}
		g.grantees = append(g.grantees, acl.Public)
	}
	if len(n.Privileges) == 0 {
		g.whole = allowed
	}
	for _, node := range n.Privileges {
		named := node.GetAccessPriv()
		if len(named.Cols) == 0 {
			g.whole |= privilegeNamed(named.PrivName, allowed, kind.noun)
		} else if n.Objtype != pg.ObjectType_OBJECT_TABLE {
			fail(pgerr.InvalidGrantOperation, "column privileges are only valid for relations")
		}
		for _, name := range named.Cols {
			g.columns = append(g.columns, columnGrant{name.GetString_().Sval, privilegeNamed(named.PrivName, acl.OnColumn, "column")})
		}
	}
	return g
}

// privilegeNamed takes the empty name for ALL.
func privilegeNamed(name string, allowed acl.Privileges, noun string) acl.Privileges {
	privilege := acl.Named(name)
	switch {
	case name == "":
		return allowed
	case privilege == 0:
		fail(pgerr.SyntaxError, `unrecognized privilege type "%s"`, name)
	case privilege&allowed == 0:
		fail(pgerr.InvalidGrantOperation, "invalid privilege type %s for %s", strings.TrimSuffix(privilege.Name(), "ORARY"), noun)
	}
	return privilege
}

func (d runner) grant(n *pg.GrantStmt) {
	allowed := securables[n.Objtype].all
	if n.Objtype == pg.ObjectType_OBJECT_TABLE { // which may name a sequence
		allowed |= acl.OnSequence
	}
	g := d.newGrant(n, allowed)
	for _, node := range n.Objects {
		for _, oid := range g.targets(node) {
			g.applyTo(oid)
		}
	}
}

// targets returns the objects that one name in the statement stands for.
func (g *grant) targets(node *pg.Node) (oids []catalog.OID) {
	wantsSequence := g.Objtype == pg.ObjectType_OBJECT_SEQUENCE
	switch {
	case g.Targtype == pg.GrantTargetType_ACL_TARGET_ALL_IN_SCHEMA:
		schema := g.schema(node.GetString_().GetSval())
		pgerr.Check(g.Catalog().CheckUsage(schema.Name))
		if schema.Parent == 0 {
			unsupported("changing the privileges on built-in objects")
		}
		for object := range g.Catalog().Dependents(schema.OID) {
			if isAmongAll(object, g.Objtype) {
				oids = append(oids, object.Head().OID)
			}
		}
		return oids
	case node.GetRangeVar() == nil:
		return []catalog.OID{g.lookUp(g.Objtype, node).Head().OID}
	}
	name := node.GetRangeVar()
	r, ix := g.find(name, txn.AccessShare, txn.Wait, anyone)
	switch {
	case r == nil:
		pgerr.Raise(g.undefined(name))
	case ix != nil:
		fail(pgerr.WrongObjectType, `"%s" is an index`, ix.Name)
	case r.Kind == catalog.KindComposite:
		fail(pgerr.WrongObjectType, `"%s" is a composite type`, r.Name)
	case wantsSequence && r.Sequence == nil:
		pgerr.Raise(wrongKind(r.Name, "sequence"))
	}
	return []catalog.OID{r.OID}
}

// isAmongAll reports whether ALL TABLES, ALL FUNCTIONS or their like includes an object of the schema.
func isAmongAll(object catalog.Object, kind pg.ObjectType) bool {
	switch o := object.(type) {
	case *catalog.Routine:
		return isRoutineKind(kind) && isOfKind(o, kind)
	case *catalog.Relation:
		return !isRoutineKind(kind) && !catalog.IsType(o) && (kind == pg.ObjectType_OBJECT_SEQUENCE) == (o.Sequence != nil)
	}
	return false
}

func (g *grant) applyTo(oid catalog.OID) {
	if _, ok := g.Catalog().Object(oid).(*catalog.Relation); ok && oid < catalog.FirstUserOID {
		unsupported("changing the privileges on a system catalog")
	}
	g.lock(oid, txn.AccessShare)
	object := g.copyOf(oid)
	refuseMultirange(object, pgerr.InvalidGrantOperation, "set privileges of")
	head, whole := object.Head(), g.whole
	all, _ := catalog.PrivilegesOn(object)
	r, _ := object.(*catalog.Relation)
	switch {
	case len(g.Privileges) == 0 || whole&^all == 0:
	case r.Sequence != nil:
		g.Notice(pgerr.Warning(pgerr.InvalidGrantOperation, `sequence "%s" only supports USAGE, SELECT, and UPDATE privileges`, r.Name))
	default:
		fail(pgerr.InvalidGrantOperation, "invalid privilege type USAGE for table")
	}
	held, _ := g.user().Privileges(object)
	if r != nil {
		held, _ = g.user().ColumnPrivileges(r, catalog.AnyColumn)
	}
	if held == 0 && !g.user().Owns(object) {
		pgerr.Raise(catalog.Denied(object))
	}
	before := catalog.ACLOf(object)
	whole &= all
	if whole != 0 {
		head.ACL = g.changed(before, nil, head.Owner, whole, `"`+head.Name+`"`)
	}
	if r != nil && r.Sequence == nil {
		g.applyToColumns(r, before, whole)
	}
	g.put(object)
}

// applyToColumns also takes from every column what is revoked on the table, whose list was the given one.
func (g *grant) applyToColumns(r *catalog.Relation, table acl.List, whole acl.Privileges) {
	wanted := make([]acl.Privileges, len(r.Columns))
	for _, c := range g.columns {
		wanted[column(r, c.name)] |= c.privileges
	}
	for i := range r.Columns {
		c, columnar := &r.Columns[i], *g
		columnar.quiet = g.quiet || wanted[i] == 0
		if !g.IsGrant && len(c.ACL) > 0 {
			wanted[i] |= whole & acl.OnColumn
		}
		if wanted[i] != 0 {
			c.ACL = columnar.changed(c.ACL, table, r.Owner, wanted[i], fmt.Sprintf(`column "%s" of relation "%s"`, c.Name, r.Name))
		}
	}
}

// changed returns a list after the statement. A column's list also gets its table's.
func (g *grant) changed(list, table acl.List, owner catalog.OID, wanted acl.Privileges, what string) acl.List {
	grantor, possible := g.grantor(slices.Concat(table, list), owner, wanted)
	if !g.quiet && (possible == 0 || possible != wanted && len(g.Privileges) > 0) {
		code := pgerr.PrivilegeNotRevoked
		outcome := "could be revoked"
		amount := "not all"
		if g.IsGrant {
			code = pgerr.PrivilegeNotGranted
			outcome = "were granted"
		}
		if possible == 0 {
			amount = "no"
		}
		g.Notice(pgerr.Warning(code, "%s privileges %s for %s", amount, outcome, what))
	}
	return g.merged(list, table, owner, grantor, possible)
}

// grantor picks, among the roles whose privileges the user has, the one that can grant most of what is wanted.
func (g *grant) grantor(list acl.List, owner catalog.OID, wanted acl.Privileges) (best catalog.OID, possible acl.Privileges) {
	user := g.user()
	if user.Super || user.OID == owner {
		return owner, wanted
	}
	best = user.OID
	for _, role := range user.Inherits {
		_, options := list.Granted([]catalog.OID{role})
		if role == owner {
			options = wanted
		}
		options &= wanted
		if bits.OnesCount16(uint16(options)) > bits.OnesCount16(uint16(possible)) {
			best, possible = role, options
		}
	}
	return best, possible
}

// merged gives privileges to each grantee, or takes them, in a grantor's name.
func (g *grant) merged(list, table acl.List, owner, grantor catalog.OID, privileges acl.Privileges) acl.List {
	for _, grantee := range g.grantees {
		item := acl.Item{Grantee: grantee, Grantor: grantor, Held: privileges}
		if g.GrantOption {
			item.Grantable = privileges
		}
		if !g.IsGrant {
			if g.GrantOption {
				item.Held = 0
			}
			list = g.revoked(list, owner, item, g.Behavior == pg.DropBehavior_DROP_CASCADE)
			continue
		}
		if g.GrantOption && grantor != owner {
			g.requireNoCircle(slices.Concat(table, list), owner, item)
		}
		list = list.With(item)
	}
	return list
}

// grantOptions returns those that a role has by a list.
func (d runner) grantOptions(list acl.List, owner, role catalog.OID) acl.Privileges {
	a := d.Catalog().Authority(role, d.Catalog().Database)
	if a.Has(owner) {
		return ^acl.Privileges(0)
	}
	_, options := list.Granted(a.Inherits)
	return options
}

// revoked also takes back what the grantee passed on by grant options that it now lacks.
func (d runner) revoked(list acl.List, owner catalog.OID, item acl.Item, cascade bool) acl.List {
	list, lost := list.Without(item)
	lost &^= d.grantOptions(list, owner, item.Grantee)
	for _, passed := range list {
		if passed.Grantor == item.Grantee && passed.Held&lost != 0 {
			requireCascade(cascade)
			list = d.revoked(list, owner, acl.Item{Grantee: passed.Grantee, Grantor: passed.Grantor, Held: lost}, cascade)
		}
	}
	return list
}

// requireNoCircle refuses a grant option that the grantor has only through the grantee.
func (d runner) requireNoCircle(list acl.List, owner catalog.OID, item acl.Item) {
	for _, held := range list {
		if held.Grantee == item.Grantee {
			list = d.revoked(list, owner, held, true)
		}
	}
	if item.Grantable&^d.grantOptions(list, owner, item.Grantor) != 0 {
		fail(pgerr.InvalidGrantOperation, "grant options cannot be granted back to your own grantor")
	}
}
