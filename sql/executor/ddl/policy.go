package ddl

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// policyTable locks the table that a policy is for, and returns a copy of it.
func (d runner) policyTable(name *pg.RangeVar) *catalog.Relation {
	return d.edit(d.relation(name, catalog.KindTable, txn.AccessExclusive, d.ownerOnly).OID)
}

func (d runner) createPolicy(n *pg.CreatePolicyStmt) {
	p := catalog.Policy{OID: d.newOID(), Name: n.PolicyName, Restrictive: !n.Permissive}
	for command, keyword := range catalog.PolicyCommands {
		if strings.EqualFold(keyword, n.CmdName) {
			p.Command = command
		}
	}
	r := d.policyTable(n.Table)
	d.definePolicy(r, &p, n.Roles, n.Qual, n.WithCheck)
	requireNoPolicy(r, p.Name)
	r.Policies = append(r.Policies, p)
	d.putPolicies(r)
}

func (d runner) alterPolicy(n *pg.AlterPolicyStmt) {
	r := d.policyTable(n.Table)
	d.definePolicy(r, policyNamed(r, n.PolicyName), n.Roles, n.Qual, n.WithCheck)
	d.put(r)
}

// definePolicy sets those parts of a policy that are given.
func (d runner) definePolicy(r *catalog.Relation, p *catalog.Policy, roles []*pg.Node, using, check *pg.Node) {
	switch {
	case check != nil && (p.Command == catalog.ForSelect || p.Command == catalog.ForDelete):
		fail(pgerr.SyntaxError, "WITH CHECK cannot be applied to SELECT or DELETE")
	case using != nil && p.Command == catalog.ForInsert:
		fail(pgerr.SyntaxError, "only WITH CHECK expression allowed for INSERT")
	}
	if len(roles) > 0 {
		p.Roles = d.policyRoles(roles)
	}
	define := func(node *pg.Node, source **catalog.Source) {
		if node != nil {
			pgerr.Check(d.Bind(func(ctx bind.Context) (err error) {
				*source, err = bind.DefinePolicy(ctx, r, node)
				return err
			}))
		}
	}
	define(using, &p.Using)
	define(check, &p.Check)
}

func (d runner) policyRoles(specs []*pg.Node) (roles []catalog.OID) {
	for _, node := range specs {
		if spec := node.GetRoleSpec(); spec.Roletype != pg.RoleSpecType_ROLESPEC_PUBLIC {
			roles = append(roles, d.role(spec).OID)
			continue
		}
		if len(specs) > 1 {
			d.Notice(pgerr.Warning(pgerr.InvalidParameterValue, "ignoring specified roles other than PUBLIC").
				WithHint("All roles are members of the PUBLIC role."))
		}
		return []catalog.OID{acl.Public}
	}
	return roles
}

// putPolicies stores a table with its policies in the order in which they are checked.
func (d runner) putPolicies(r *catalog.Relation) {
	slices.SortFunc(r.Policies, func(a, b catalog.Policy) int { return strings.Compare(a.Name, b.Name) })
	d.put(r)
}

func requireNoPolicy(r *catalog.Relation, name string) {
	if r.PolicyNamed(name) != nil {
		fail(pgerr.DuplicateObject, `policy "%s" for table "%s" already exists`, name, r.Name)
	}
}

func undefinedPolicy(r *catalog.Relation, name string) *pgerr.Error {
	return pgerr.New(pgerr.UndefinedObject, `policy "%s" for table "%s" does not exist`, name, r.Name)
}

func policyNamed(r *catalog.Relation, name string) *catalog.Policy {
	if r.PolicyNamed(name) == nil {
		pgerr.Raise(undefinedPolicy(r, name))
	}
	return r.PolicyNamed(name)
}

// findPolicy is findDropped for a policy.
func (d runner) findPolicy(parts []*pg.Node) (_ part, missing *pgerr.Error) {
	r, name, missing := d.findTableOfPart(parts)
	if missing != nil {
		return part{}, missing
	}
	if r.PolicyNamed(name) == nil {
		return part{}, undefinedPolicy(r, name)
	}
	return part{policyPart, r.OID, r.PolicyNamed(name).OID}, nil
}

func (d runner) renamePolicy(n *pg.RenameStmt) {
	r := d.policyTable(n.Relation)
	requireNoPolicy(r, n.Newname)
	policyNamed(r, n.Subname).Name = n.Newname
	d.putPolicies(r)
}

// leavePolicies takes a role out of a table's policies, and drops those that were for it alone.
func leavePolicies(r *catalog.Relation, role catalog.OID) {
	for i, p := range r.Policies {
		r.Policies[i].Roles = slices.DeleteFunc(slices.Clone(p.Roles), func(other catalog.OID) bool { return other == role })
	}
	r.Policies = slices.DeleteFunc(r.Policies, func(p catalog.Policy) bool { return len(p.Roles) == 0 })
}

// refuseDependentPolicies fails if a policy reads a column whose type is to change.
func (d runner) refuseDependentPolicies(r *catalog.Relation, position int) {
	for object := range d.Catalog().Dependents(r.OID) {
		user, ok := object.(*catalog.Relation)
		if !ok {
			continue
		}
		for _, p := range user.Policies {
			if p.Needs(catalog.Use{OID: r.OID, Attnum: position + 1}) {
				pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, "cannot alter type of a column used in a policy definition").
					WithDetail(`%s depends on column "%s"`, d.describe(part{policyPart, user.OID, p.OID}), r.Columns[position].Name))
			}
		}
	}
}
