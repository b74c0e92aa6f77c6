package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// merge binds MERGE as a join of its source and its target, which is an outer join if some action needs the unmatched rows.
func (b *binder) merge(parent *scope, n *pg.MergeStmt) *query {
	s := &scope{parent: parent}
	if n.WithClause.GetRecursive() {
		fail(noLocation, pgerr.SyntaxError, "WITH RECURSIVE is not supported for MERGE statement")
	}
	b.with(s, n.WithClause)
	modify, scan := b.scanTarget(s, n.Relation, "MERGE")
	target := s.items
	s.items = nil
	p := projection{b: b, input: b.from(s, nil, []*pg.Node{n.SourceRelation})}
	source := s.items
	both := joinNamespaces(source, target)
	s.items = both
	merge := &plan.Merge{On: b.condition(s, n.JoinCondition, joinClause, allowNone)}
	if b.writtenThrough[modify.Old] != nil {
		merge.View = scan
	}
	merge.InSource = p.add("source", plan.Boolean(true))
	merge.Performed = b.addColumn(plan.ColInfo{Name: "merge_action", Type: types.Text, Typmod: -1})
	join := &plan.Join{Left: p.node(), Right: scan, On: merge.On}
	merge.SourceCols = plan.Output(join.Left).List()

	visible := map[plan.MatchKind][]*fromItem{plan.Matched: both, plan.OnlyInSource: source, plan.OnlyInTarget: target}
	for _, node := range n.MergeWhenClauses {
		action := b.mergeAction(s, modify, node.GetMergeWhenClause(), visible)
		if slices.ContainsFunc(modify.Actions, func(a plan.Action) bool { return a.When == action.When && a.Condition == nil }) {
			fail(noLocation, pgerr.SyntaxError, "unreachable WHEN clause specified after unconditional WHEN clause")
		}
		modify.Actions = append(modify.Actions, action)
	}
	requireInsteadOf(modify)
	has := func(when plan.MatchKind) bool {
		return slices.ContainsFunc(modify.Actions, func(a plan.Action) bool { return a.When == when })
	}
	switch {
	case has(plan.OnlyInSource) && has(plan.OnlyInTarget):
		join.Kind = plan.FullJoin
	case has(plan.OnlyInSource):
		join.Kind = plan.LeftJoin
	case has(plan.OnlyInTarget):
		join.Kind = plan.LeftJoin
		join.Left, join.Right = join.Right, join.Left
	}
	for _, it := range source {
		it.marker = cmp.Or(it.marker, merge.InSource)
	}
	modify.Input = join
	modify.Merge = merge
	s.mergeAction = merge.Performed
	return b.returning(s, modify, n.ReturningList, "MERGE")
}

// mergeAction binds one WHEN clause. visible gives the entries of FROM that each kind of clause may refer to.
func (b *binder) mergeAction(s *scope, modify *plan.Modify, n *pg.MergeWhenClause, visible map[plan.MatchKind][]*fromItem) plan.Action {
	when := plan.Matched
	switch n.MatchKind {
	case pg.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_TARGET:
		when = plan.OnlyInSource
	case pg.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_SOURCE:
		when = plan.OnlyInTarget
	}
	defer s.setVisible(visible[when])()
	condition := b.condition(s, n.Condition, "MERGE WHEN conditions", allowNone)
	var action plan.Action
	switch n.CommandType {
	case pg.CmdType_CMD_UPDATE:
		action = b.setList(s, modify.Old, n.TargetList)
	case pg.CmdType_CMD_DELETE:
		b.needWrite(modify.Old, acl.Delete, catalog.AnyColumn)
		action.Kind = plan.DoDelete
	case pg.CmdType_CMD_INSERT:
		defer s.enter("VALUES", allowSubqueries)()
		t := modify.Target.Table
		in := b.insertion(t, n.TargetList, n.Override)
		row := in.row(s, b.valuesOrDefaults(s, n.Values))
		action = b.insertAction(t, row)
	}
	if action.Kind == plan.DoNothing {
		b.needWrite(modify.Old, acl.Select, catalog.AnyColumn)
	}
	action.When = when
	action.Condition = condition
	return action
}

// mergeActionFunc binds merge_action().
func (b *binder) mergeActionFunc(s *scope, n *pg.MergeSupportFunc) *plan.Expr {
	for level := s; level != nil; level = level.parent {
		if level.mergeAction != 0 {
			return b.columns.Ref(level.mergeAction)
		}
	}
	fail(n.Location, pgerr.SyntaxError, "MERGE_ACTION() can only be used in the RETURNING list of a MERGE command")
	return nil
}
