package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/partitioning"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// scanAsNamed makes t the stored rows that a name stands for, which are also the children's unless it has ONLY.
func (b *binder) scanAsNamed(t *plan.Table, n *pg.RangeVar) {
	t.Identified = true
	if n.Inh && t.Family == nil {
		b.includeChildren(t)
	}
	if n.Inh {
		b.noteChildrenRead(t)
	}
}

// noteChildrenRead adds a scanned table, if it has a Family, to the statement's Parents.
func (b *binder) noteChildrenRead(t *plan.Table) {
	if t.Family == nil {
		return
	}
	parents := t.Family.Members
	if t.IsPartitioned() { // a partition is noted if it is not pruned
		parents = []*catalog.Relation{t.Relation}
	}
	for _, parent := range parents {
		newest := plan.Link{Parent: parent.FileNode}
		for _, child := range b.Catalog.Children(parent.OID) {
			newest.Child = max(newest.Child, child.Joined)
		}
		b.statement.Parents = append(b.statement.Parents, newest)
	}
}

// lineage returns the links from a table up to all its ancestors.
func (b *binder) lineage(r *catalog.Relation) (links []plan.Link) {
	for queue := []*catalog.Relation{r}; len(queue) > 0; queue = queue[1:] {
		for _, parent := range b.Catalog.Parents(queue[0]) {
			if link := (plan.Link{Parent: parent.FileNode, Child: queue[0].Joined}); !slices.Contains(links, link) {
				links = append(links, link)
				queue = append(queue, parent)
			}
		}
	}
	return links
}

// unlessDetached returns nil for a partition whose concurrent detachment began before the statement's snapshot.
func (b *binder) unlessDetached(r *catalog.Relation) *catalog.Relation {
	if !r.Bound.Detaching {
		return r
	}
	b.statement.Transient = true
	if b.Snapshot != 0 && b.Catalog.CreateTS(r.OID) <= b.Snapshot {
		return nil
	}
	return r
}

// includeChildren makes a use of a table include the rows of its descendants.
func (b *binder) includeChildren(t *plan.Table) {
	if !t.IsPartitioned() && !b.Catalog.HasChildren(t.OID) {
		return
	}
	t.Family = &plan.Family{Bind: b.memberBinder(t), Scanned: map[uint32]*plan.Table{}}
	if t.IsPartitioned() {
		t.Family.Key = b.partitionKey(t.Relation, t)
		for _, bound := range t.Family.Key.Set.Bounds {
			t.Family.Members = append(t.Family.Members, b.unlessDetached(b.Catalog.Relation(bound.OID)))
		}
		return
	}
	t.Family.Members = slices.DeleteFunc(b.Catalog.Descendants(t.OID), func(r *catalog.Relation) bool {
		return r.Temporary && r.Parent != b.Catalog.Temporary // another session's
	})
	t.Family.Members = slices.Insert(t.Family.Members, 0, t.Relation)
}

// memberBinder returns a Family.Bind. A child is locked as its parent is, and needs no privileges.
func (b *binder) memberBinder(parent *plan.Table) func(*catalog.Relation) (*plan.Table, error) {
	return func(r *catalog.Relation) (_ *plan.Table, err error) {
		defer pgerr.Catch(&err)
		scanned := parent.Root().Family.Scanned
		if scanned[r.FileNode] == nil {
			b.lock(r, b.lockModeOf(parent.Relation))
			t := b.indexedTable(r, r.Name)
			t.Parent = parent
			t.ReadSystemColumnsOf(parent)
			if r.IsPartitioned() {
				b.includeChildren(t)
				b.noteChildrenRead(t)
			}
			scanned[r.FileNode] = t
		}
		return scanned[r.FileNode], nil
	}
}

func (b *binder) lockModeOf(r *catalog.Relation) int {
	mode := accessShare
	for _, l := range b.statement.Locks {
		if l.Relation == r {
			mode = max(mode, l.Mode)
		}
	}
	return mode
}

// partitionKey binds the key of a partitioned table to the columns of t, which is that table or a descendant.
func (b *binder) partitionKey(r *catalog.Relation, t *plan.Table) *plan.PartitionKey {
	bound := &plan.PartitionKey{Set: b.Catalog.Partitions(r)}
	for _, key := range r.Partitioning.Keys {
		bound.Exprs = append(bound.Exprs, b.partitionKeyColumn(r, key, t))
		bound.Collators = append(bound.Collators, b.Catalog.PartitionCollator(r, key))
	}
	return bound
}

func (b *binder) partitionKeyColumn(r *catalog.Relation, key catalog.PartitionKey, t *plan.Table) *plan.Expr {
	col := func(position int) plan.Col { return t.Col(t.ColumnIndex(r.Columns[position].Name)) }
	if key.Expr == nil {
		return b.columns.Ref(col(key.Column))
	}
	return b.resolveUnknown(b.inTableDefinition(key.Expr, func(tree *pg.Node) *plan.Expr {
		it := &fromItem{name: key.Expr.Table, relation: r}
		for i, name := range b.columnNames(r) {
			if name != "" && !r.Columns[i].Dropped {
				it.columns = append(it.columns, column{name, col(i), catalog.Use{OID: r.OID, Attnum: i + 1}})
			}
		}
		return b.expr(&scope{items: []*fromItem{it}}, tree)
	}))
}

// partitionCondition binds the test that a row belongs in a partition, under all its ancestors. It is nil for any other table.
func (b *binder) partitionCondition(t *plan.Table) *plan.Expr {
	var conditions []*plan.Expr
	child := t.Relation
	for _, parent := range b.Catalog.Ancestors(child) {
		key := b.partitionKey(parent, t)
		test := plan.New(plan.Call, types.Bool, key.Exprs...)
		test.Func = holdsKey(key.Set, child.OID)
		conditions = append(conditions, test)
		child = parent
	}
	return plan.Conjunction(conditions)
}

// holdsKey returns the function that tells whether its arguments are a key of one partition.
func holdsKey(set *partitioning.Set, table catalog.OID) *function.Func {
	return &function.Func{
		Name: "satisfies_partition", Args: set.Keys, Result: types.Bool, CalledOnNull: true,
		Volatility: function.Volatile, // so that it is neither folded nor sent to another node
		Eval: func(_ *function.Call, key []types.Value) (types.Value, error) {
			found := set.Find(key)
			return types.NewBool(found != partitioning.None && set.Bounds[found].OID == table), nil
		},
	}
}

// writeTarget is target for a command that a user has written: it has triggers, and a partition takes only its own rows.
func (b *binder) writeTarget(r *catalog.Relation, alias, command string) *plan.Target {
	t := b.target(r, alias)
	t.Identified = true
	t.InPartition = b.partitionCondition(t.Table)
	t.Lineage = b.lineage(r)
	b.includeChildren(t.Table)
	requireCurrent(t, command)
	b.addTriggers(t)
	if command == "UPDATE" {
		t.Escrow, _ = b.escrow(t) // DDL refuses an obstacle, and one that came about otherwise leaves the updates ordinary
	}
	return t
}

// Child binds a table that a command writes through one of its ancestors.
func Child(ctx Context, r *catalog.Relation, command string) (_ *plan.Child, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	b.lock(r, rowExclusive)
	target := b.writeTarget(r, r.Name, command)
	return &plan.Child{Columns: b.columns, Target: target, Old: b.newTable(r, r.Name), Transient: b.statement.Transient}, nil
}

// Misplaced binds a query that returns a row if a partition stores one that does not belong in it.
func Misplaced(ctx Context, r *catalog.Relation) (_ *plan.Statement, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	scan := &plan.Scan{Table: b.newTable(r, r.Name)}
	return b.anyRowOf(filtered(scan, not(b.partitionCondition(scan.Table)))), nil
}

// BoundValue binds one value of FOR VALUES, for a column of the partition key that has a name and a type.
func BoundValue(ctx Context, node *pg.Node, name string, to *catalog.Column) (_ *plan.Expr, _ *plan.Columns, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	b.noParams = true
	e := b.expr(&scope{clause: clause{name: boundClause}}, node)
	t := b.Catalog.Type(to.Type)
	converted := b.tryCoerce(e, t, function.Assignment)
	if converted == nil {
		fail(e.Location, pgerr.DatatypeMismatch, `specified value cannot be cast to type %s for column "%s"`, t, name)
	}
	return fitTypmod(converted, to.Typmod, plan.AsImplicitCast), b.columns, nil
}

const boundClause = "partition bound"
