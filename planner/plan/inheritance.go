package plan

import (
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/partitioning"
	"github.com/txdb/txdb/sql/types"
)

// Family describes the children whose rows a use of a table includes.
type Family struct {
	// Members lists the tables to read: those of Key.Set in its order or, for inheritance, the table and its descendants.
	// A partition that the statement sees as detached is nil.
	Members []*catalog.Relation
	// Key is set for a partitioned table.
	Key *PartitionKey
	// Bind locks a member and makes its columns. The optimizer calls it only for those that it has not pruned.
	Bind func(*catalog.Relation) (*Table, error)
	// Scanned holds, in the Family of a Root, what Bind has returned at all levels, by file node.
	Scanned map[uint32]*Table
}

// Link names a child under one of its parents, by the parent's file node and the child's Joined.
type Link struct{ Parent, Child uint32 }

// PartitionKey is the key of a partitioned table, bound to some columns.
type PartitionKey struct {
	Set       *partitioning.Set
	Exprs     []*Expr
	Collators []*locale.Collator
}

// Pruning chooses the branches of an Append each time it runs.
type Pruning struct {
	Set *partitioning.Set
	// Ranges holds ranges of the partition key. Every row that is wanted lies in one of them.
	Ranges []Range
	// Partitions holds the position in Set of each branch.
	Partitions []int
}

// Child is a table that is written through its parent. It has columns of its own, apart from those of the
// statement, since it is bound only when the first row reaches it.
type Child struct {
	Columns *Columns
	Target  *Target
	Old     *Table
	// Transient says that one of its partitions is being detached, so that it suits one snapshot only.
	Transient bool
}

// IsSet reports whether a range says anything of the key.
func (r *Range) IsSet() bool { return len(r.Equal) > 0 || r.Low.Value != nil || r.High.Value != nil }

// Counterparts returns the columns of a descendant that stand for some of the table's.
func (t *Table) Counterparts(cols []Col, child *Table) []Col {
	own := make([]Col, len(cols))
	for i, col := range cols {
		if col >= t.First {
			own[i] = child.Col(child.ColumnIndex(t.Columns[col-t.First].Name))
		} else {
			own[i] = child.Ref - (t.Ref - col)
		}
	}
	return own
}

// Root returns the use of a table that the statement names, which t may be an expansion of.
func (t *Table) Root() *Table {
	for t.Parent != nil {
		t = t.Parent
	}
	return t
}

// Condition returns the range as one of a partition key, given the value of each of its Values.
func (r *Range) Condition(values []types.Value) (c partitioning.Condition) {
	if r.Low.Value != nil {
		c.Low = &partitioning.End{Value: values[0], Inclusive: r.Low.Inclusive}
	}
	if r.High.Value != nil {
		c.High = &partitioning.End{Value: values[1], Inclusive: r.High.Inclusive}
	}
	for i, v := range values[2:] {
		var choices []types.Value
		switch m := r.Equal[i]; {
		case m.Value != nil && v.IsNull():
		case m.Any:
			choices = slices.DeleteFunc(slices.Clone(v.Array().Elems), types.Value.IsNull)
		default:
			choices = []types.Value{v}
		}
		c.Equal = append(c.Equal, choices)
	}
	return c
}

// Values returns the expressions that a range is made of: its two ends, and then its matches. It may hold nils.
func (r *Range) Values() []*Expr {
	values := []*Expr{r.Low.Value, r.High.Value}
	for _, m := range r.Equal {
		values = append(values, m.Value)
	}
	return values
}
