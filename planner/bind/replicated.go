package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Replicated binds the INSERT, UPDATE or DELETE by which a subscription applies the change of one row. Unlike a client's, it
// may update an identity column, fires no statement triggers, and writes only one of several rows that match.
func Replicated(ctx Context, node *pg.Node, params []*types.Type) (_ *plan.Statement, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	b.replicates = true
	b.statement.Params = params
	q := b.anyStatement(nil, node)
	modify := q.node.(*plan.Modify)
	modify.OneRow = true
	modify.Target.Fired = slices.DeleteFunc(modify.Target.Fired, func(t plan.Trigger) bool { return !t.ForEachRow })
	return b.finish(q), nil
}
