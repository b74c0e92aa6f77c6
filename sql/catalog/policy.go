package catalog

import (
	"slices"

	"github.com/txdb/txdb/sql/acl"
)

// PolicyCommand is the command that a policy is for, as in pg_policy.polcmd.
type PolicyCommand string

// The commands of policies.
const (
	ForAll    PolicyCommand = "*"
	ForSelect PolicyCommand = "r"
	ForInsert PolicyCommand = "a"
	ForUpdate PolicyCommand = "w"
	ForDelete PolicyCommand = "d"
)

// PolicyCommands gives each command's keyword.
var PolicyCommands = map[PolicyCommand]string{
	ForAll: "ALL", ForSelect: "SELECT", ForInsert: "INSERT", ForUpdate: "UPDATE", ForDelete: "DELETE",
}

// Policy is a row-security policy of a table.
type Policy struct {
	OID         OID           `json:"oid"`
	Name        string        `json:"name"`
	Comment     string        `json:"comment,omitempty"`
	Command     PolicyCommand `json:"command"`
	Restrictive bool          `json:"restrictive,omitempty"`
	Roles       []OID         `json:"roles"` // or acl.Public alone
	// Using is the condition on existing rows, and Check that on new ones. Either may be nil.
	Using *Source `json:"using,omitempty"`
	Check *Source `json:"check,omitempty"`
}

// AppliesTo reports whether the policy governs a command that a role runs.
func (p *Policy) AppliesTo(command PolicyCommand, a Authority) bool {
	return (p.Command == ForAll || p.Command == command) &&
		slices.ContainsFunc(p.Roles, func(role OID) bool { return role == acl.Public || a.Has(role) })
}

// Needs reports whether the policy depends on an object or a column.
func (p *Policy) Needs(use Use) bool { return p.Using.Needs(use) || p.Check.Needs(use) }

func (r *Relation) policyWhere(match func(Policy) bool) *Policy {
	if i := slices.IndexFunc(r.Policies, match); i >= 0 {
		return &r.Policies[i]
	}
	return nil
}

// Policy returns the policy with an OID, or nil.
func (r *Relation) Policy(oid OID) *Policy {
	return r.policyWhere(func(p Policy) bool { return p.OID == oid })
}

// PolicyNamed returns the policy with a name, or nil.
func (r *Relation) PolicyNamed(name string) *Policy {
	return r.policyWhere(func(p Policy) bool { return p.Name == name })
}

// ObeysPolicies reports whether row security restricts the role's use of a table.
func (a Authority) ObeysPolicies(r *Relation) bool {
	return r.RowSecurity && !a.Super && !a.BypassRLS && (r.ForceRowSecurity || !a.Owns(r))
}

// MayBeShown reports whether a message or a system view may show the role some columns of any row of a table.
func (a Authority) MayBeShown(r *Relation, positions ...int) bool {
	return !a.ObeysPolicies(r) && a.MayOnColumns(acl.Select, r, positions...)
}
