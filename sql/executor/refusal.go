package executor

import (
	"cmp"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

// refusal returns why the user may not run a bound statement, or nil. A statement can be prepared all the same.
func (c *Conn) refusal(bound *plan.Statement) error {
	settings := c.session.Settings()
	if r := bound.Filtered; r != nil && settings.RefusePolicies {
		err := pgerr.New(pgerr.InsufficientPrivilege, `query would be affected by row-level security policy for table "%s"`, r.Name)
		if c.Catalog().User.Owns(r) {
			err.Hint = "To disable the policy for the table's owner, use ALTER TABLE NO FORCE ROW LEVEL SECURITY."
		}
		return err
	}
	for _, l := range bound.Locks {
		if settings.RefuseViews && l.Relation.Kind == catalog.KindView {
			return pgerr.New(pgerr.ObjectNotInPrerequisiteState, `access to non-system view "%s" is restricted`, l.Relation.Name)
		}
	}
	return cmp.Or(c.Catalog().Check(bound.Needs), bound.Refusal)
}
