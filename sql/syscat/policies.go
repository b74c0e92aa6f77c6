package syscat

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/planner/deparse"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/types"
)

const pgPolicy catalog.OID = 3256

func registerPolicies(reg registrar) {
	reg.tables(table{
		name: "pg_policy", oid: pgPolicy, keyed: "oid polrelid", rows: eachRelation(addPolicies),
		columns: `oid:oid polname:name polrelid:oid polcmd:char polpermissive:bool polroles:_oid
			polqual:pg_node_tree polwithcheck:pg_node_tree`,
	}, table{
		name: "pg_policies", view: true, keyed: "tablename", rows: eachRelation(addPolicyTexts),
		columns: `schemaname:name tablename:name policyname:name permissive:text roles:_name cmd:text qual:text with_check:text`,
	})
	reg.scalar("row_security_active(oid) bool", func(c call) (any, error) { return rowSecurityActive(c, c.oid(0)), nil })
	reg.scalar("row_security_active(text) bool", func(c call) (any, error) {
		oid, err := c.Names().ObjectOID(types.Regclass, c.args[0].Str())
		return rowSecurityActive(c, oid), err
	})
}

func rowSecurityActive(c call, table catalog.OID) bool {
	r := c.cat.Relation(table)
	return r != nil && c.cat.User.ObeysPolicies(r)
}

func addPolicies(s *scan, r *catalog.Relation) {
	for _, p := range r.Policies {
		s.add(row{
			"oid": p.OID, "polname": p.Name, "polrelid": r.OID, "polcmd": string(p.Command), "polpermissive": !p.Restrictive,
			"polroles": p.Roles, "polqual": when(p.Using != nil, nodeTree(usingTree, p.OID, 0)),
			"polwithcheck": when(p.Check != nil, nodeTree(withCheckTree, p.OID, 0)),
		})
	}
}

func addPolicyTexts(s *scan, r *catalog.Relation) {
	for _, p := range r.Policies {
		var roles []string
		for _, oid := range distinct(slices.Clone(p.Roles)) {
			if oid == acl.Public {
				roles = append(roles, "public")
			} else {
				roles = append(roles, s.Catalog.Role(oid).Name)
			}
		}
		slices.Sort(roles)
		s.add(row{
			"schemaname": s.schemaName(r), "tablename": r.Name, "policyname": p.Name, "roles": roles,
			"permissive": choose(p.Restrictive, "RESTRICTIVE", "PERMISSIVE"), "cmd": catalog.PolicyCommands[p.Command],
			"qual":       s.describe(r, func(d *describer) any { return d.policyCondition(p.Using) }),
			"with_check": s.describe(r, func(d *describer) any { return d.policyCondition(p.Check) }),
		})
	}
}

// policyCondition gives NULL for a condition that the policy lacks.
func (d *describer) policyCondition(source *catalog.Source) any {
	if source == nil {
		return nil
	}
	text, err := deparse.Policy(d.Context, d.table, source, d.pretty)
	d.err = cmp.Or(d.err, err)
	return text
}

func policyDependencies(s *scan, r *catalog.Relation) {
	for _, p := range r.Policies {
		from := address{class: pgPolicy, oid: p.OID}
		s.depend(from, address{class: pgClass, oid: r.OID}, automatic)
		s.dependOnUses(from, p.Using)
		s.dependOnUses(from, p.Check)
	}
}
