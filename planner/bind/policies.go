package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// A table's policies become a plan.Barrier above its scan, and checks on the actions that write it. Which of them
// apply to a write depends on whether it also reads the table, so they are bound last, by withPolicies.

// rowSecurity is the binder's state for applying policies.
type rowSecurity struct {
	protected map[*plan.Table]*protection
	// referenced holds the columns that the statement's own text has read since a table became protected, each with its relation.
	referenced map[plan.Col]catalog.OID
	// inPolicies holds the tables whose policies are being bound.
	inPolicies []catalog.OID
}

// protection is one use of a table by a role that obeys its policies.
type protection struct {
	role catalog.Authority
	// views holds those around the use. The queries in a policy need privileges as if they stood there.
	views   []access
	barrier *plan.Barrier // nil unless the table is scanned
	locked  bool
}

// protect notes a use of a table, and returns nil unless its policies apply. They are no part of a definition that reads it.
func (b *binder) protect(t *plan.Table) *protection {
	if !t.RowSecurity || b.recording != nil || b.trace != nil {
		return nil
	}
	role := b.Catalog.Authority(b.currentRole(), b.Catalog.Database)
	if !role.ObeysPolicies(t.Relation) {
		return nil
	}
	if b.protected == nil {
		b.protected = map[*plan.Table]*protection{}
		b.referenced = map[plan.Col]catalog.OID{}
	}
	b.protected[t] = &protection{role: role, views: slices.Clone(b.views)}
	b.statement.Filtered = cmp.Or(b.statement.Filtered, t.Relation)
	t.Concealed = true
	return b.protected[t]
}

// visibleRows puts a scan under its table's policies. That of a write's target produces no row until withPolicies has run.
func (b *binder) visibleRows(scan *plan.Scan, isTarget bool) plan.Node {
	p := b.protect(scan.Table)
	if p == nil {
		return scan
	}
	p.barrier = &plan.Barrier{Input: scan, Condition: plan.Boolean(false)}
	if !isTarget {
		p.barrier.Condition = allOf(b.rules(p, scan.Table, catalog.ForSelect, existingRow))
	}
	return p.barrier
}

// restrictLocking leaves FOR UPDATE and its relatives only the rows that could be updated.
func (b *binder) restrictLocking(t *plan.Table) {
	if p := b.protected[t]; p != nil && !p.locked {
		p.locked = true
		p.barrier.Condition = plan.New(plan.And, types.Bool, p.barrier.Condition, allOf(b.rules(p, t, catalog.ForUpdate, existingRow)))
	}
}

// behindBarrier hides from the readers of a view what its query leaves out. first is the first column that the query made.
func (b *binder) behindBarrier(q *query, first int) plan.Node {
	b.conceal(first)
	for _, scan := range q.scans {
		scan.Table.Concealed = true
	}
	return &plan.Barrier{Input: q.node}
}

// conceal marks the tables that have been bound since there were so many columns.
func (b *binder) conceal(first int) {
	for _, info := range b.columns.Info[first:] {
		if info.Table != nil {
			info.Table.Concealed = true
		}
	}
}

// noteReference records a column that is read.
func (b *binder) noteReference(c column) {
	if b.referenced != nil && len(b.views) == 0 && len(b.inPolicies) == 0 && !b.exempt {
		b.referenced[c.col] = c.use.OID
	}
}

// rule is a condition that a row must meet: a restrictive policy with its name, or all the permissive ones together.
type rule struct {
	name      string
	condition *plan.Expr
}

// rowAge says whether USING or WITH CHECK applies.
type rowAge bool

const existingRow, newRow rowAge = false, true

// rules binds the policies for a command to the row in t.
func (b *binder) rules(p *protection, t *plan.Table, command catalog.PolicyCommand, age rowAge) []rule {
	var permissive []*plan.Expr
	var restrictive []rule
	for _, policy := range t.Policies {
		source := policy.Using
		if age == newRow {
			source = cmp.Or(policy.Check, source)
		}
		switch {
		case source == nil || !policy.AppliesTo(command, p.role):
		case policy.Restrictive:
			restrictive = append(restrictive, rule{policy.Name, b.storedPolicy(p.views, t, source)})
		default:
			permissive = append(permissive, b.storedPolicy(p.views, t, source))
		}
	}
	switch len(permissive) {
	case 0:
		return []rule{{condition: plan.Boolean(false)}}
	case 1:
		return slices.Insert(restrictive, 0, rule{condition: permissive[0]})
	}
	return slices.Insert(restrictive, 0, rule{condition: plan.New(plan.Or, types.Bool, permissive...)})
}

func allOf(rules []rule) *plan.Expr {
	conditions := make([]*plan.Expr, len(rules))
	for i, r := range rules {
		conditions[i] = r.condition
	}
	return plan.Conjunction(conditions)
}

// storedPolicy binds one of a policy's conditions, as if it stood inside some views.
func (b *binder) storedPolicy(views []access, t *plan.Table, source *catalog.Source) *plan.Expr {
	tree, err := source.Expr()
	check(noLocation, err)
	if len(source.Relations) > 0 && slices.Contains(b.inPolicies, t.OID) {
		fail(noLocation, pgerr.InvalidObjectDefinition, `infinite recursion detected in policy for relation "%s"`, t.Name)
	}
	defer b.enterDefinition(source)()
	defer b.conceal(len(b.columns.Info))
	around := b.views
	b.views = slices.Clip(views)
	b.inPolicies = append(b.inPolicies, t.OID)
	it := b.tableItem(t, source.Table)
	for i := range it.columns {
		it.columns[i].use = catalog.Use{} // a policy reads its own table without any privilege
	}
	condition := b.policyCondition(it, tree)
	b.inPolicies = b.inPolicies[:len(b.inPolicies)-1]
	b.views = around
	return condition
}

func (b *binder) policyCondition(table *fromItem, node *pg.Node) *plan.Expr {
	s := &scope{items: []*fromItem{table}, clause: clause{"policy expressions", allowSubqueries}}
	return b.argumentOf("POLICY", b.expr(s, node), types.Bool)
}

// DefinePolicy checks a policy's condition and returns its stored form.
func DefinePolicy(ctx Context, r *catalog.Relation, node *pg.Node) (_ *catalog.Source, err error) {
	defer pgerr.Catch(&err)
	b := newRecorder(ctx)
	b.recording.Table = r.Name
	b.policyCondition(b.tableItem(b.newTable(r, r.Name), r.Name), node)
	if len(b.statement.Writes) > 0 {
		fail(noLocation, pgerr.FeatureNotSupported, "WITH clause containing a data-modifying statement must be at the top level")
	}
	b.recording.SQL, err = parser.Deparse(node)
	return b.recording, err
}

// TracePolicy binds a policy's condition by itself, to print it. It also returns the table, as an entry of FROM.
func TracePolicy(ctx Context, r *catalog.Relation, source *catalog.Source) (_ *plan.Expr, _ FromItem, _ *Trace, err error) {
	defer pgerr.Catch(&err)
	tree, err := source.Expr()
	check(noLocation, err)
	b := newTracer(ctx)
	b.enterDefinition(source)
	it, key := b.tableItem(b.newTable(r, r.Name), source.Table), &pg.Node{}
	b.trace.addFromItem(key, nil, it)
	return b.policyCondition(it, tree), b.trace.Items[key], b.trace, nil
}
