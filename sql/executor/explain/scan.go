package explain

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/types"
)

func (d *describer) scan(e *entry, n *plan.Scan) {
	t := n.Table
	e.kind = seqScan
	e.target = " on " + types.QuoteIdent(t.Name)
	if t.Alias != t.Name {
		e.target += " " + types.QuoteIdent(t.Alias)
	}
	if n.UsesIndex() {
		e.kind = "Index Scan"
		if n.IndexOnly {
			e.kind = "Index Only Scan"
		}
		e.target = " using " + types.QuoteIdent(n.Index.Name) + e.target
		if n.Reverse {
			e.target = " Backward" + e.target
		}
	}
	if n.Address != nil {
		e.kind = "Tid Scan"
	}
	e.add("Index Cond", d.condition(n.Range.Served...))
	residual := n.Residual()
	if n.Search != nil {
		e.kind = "Bitmap Heap Scan"
		e.add("Recheck Cond", d.condition(n.Search.Condition))
		e.children = append(e.children, d.search(n.Search))
		residual = slices.DeleteFunc(residual, func(c *plan.Expr) bool { return slices.Contains(plan.Conjuncts(n.Search.Condition), c) })
	}
	if n.Arms != nil {
		e.kind = "Bitmap Heap Scan"
		e.children = append(e.children, d.arms(n.Arms))
	}
	e.add("Filter", d.condition(residual...))
	if t.FileNode != 0 {
		e.add("Shards", d.shards(n))
	}
}

// shards says which shards a scan reads its index or its rows from.
func (d *describer) shards(n *plan.Scan) string {
	t, total := n.Table, d.DB.Shards()
	list := func(shards ...int) string {
		numbers := make([]string, len(shards))
		for i, shard := range shards {
			numbers[i] = strconv.Itoa(shard)
		}
		return fmt.Sprintf("%s (%d of %d)", strings.Join(numbers, ", "), len(shards), total)
	}
	switch {
	case t.Shard != nil:
		return list(*t.Shard % total)
	case total == 1:
		return list(0)
	case len(n.Range.Equal) == 0:
		return fmt.Sprintf("all %d", total)
	}
	placing := t.PlacingKey(n.Index)
	if placing == plan.NoPlacingKey || placing >= len(n.Range.Equal) || n.Range.Equal[placing].Skip {
		return fmt.Sprintf("all %d", total)
	}
	match := n.Range.Equal[placing]
	keyType := n.Index.Exprs[placing].Type
	values := []types.Value{types.Null}
	switch {
	case match.Value == nil: // IS NULL
	case match.Value.Op == plan.Const:
		values[0] = match.Value.Value
	case match.Value.Op == plan.Param:
		values[0] = d.Params[match.Value.Index]
	default:
		return fmt.Sprintf("by key (1 of %d for each)", total)
	}
	if match.Any && !values[0].IsNull() {
		values = table.SortedSet(keyType, values[0])
	}
	var shards []int
	for _, v := range values {
		shards = append(shards, d.DB.ShardOf(table.PlaceOf(t.Relation, keyType, n.Index.Collators[placing], v, new([]byte))))
	}
	slices.Sort(shards)
	return list(slices.Compact(shards)...)
}
