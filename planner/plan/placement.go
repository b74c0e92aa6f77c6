package plan

import (
	"slices"

	"github.com/txdb/txdb/sql/types"
)

// NoPlacingKey says that an index's keys do not tell which shard an entry is on.
const NoPlacingKey = -1

// PlacingKey returns the position of the key whose value chooses the shard of an index's entries, or NoPlacingKey.
//
// An entry of a unique index is placed by its own keys, so that duplicates meet: by the table's shard key if it has that,
// and else by its first. Any other entry lives with its row.
func (t *Table) PlacingKey(ix *Index) int {
	column := t.ShardKey()
	if ix.AlwaysUnique() {
		return max(0, ix.plainKey(column))
	}
	if primary := t.Clustered(); column < 0 && primary != nil && primary.plainKey(primary.Keys[0].Column) == 0 {
		column = primary.Keys[0].Column
	}
	if ix.Inverted() {
		return NoPlacingKey
	}
	return ix.plainKey(column)
}

// plainKey returns the position of a key that is a column under its type's own equality, or NoPlacingKey.
func (ix *Index) plainKey(column int) int {
	if column < 0 {
		return NoPlacingKey
	}
	for i, key := range ix.Keys {
		isPlain := key.Expr == nil && (key.Opclass == "" || key.IsPattern() && isText(ix.Exprs[i].Type))
		if isPlain && key.Column == column && ix.Collators[i].Equality() == nil {
			return i
		}
	}
	return NoPlacingKey
}

func isText(t *types.Type) bool { return slices.Contains([]*types.Type{types.Text, types.Varchar}, t) }
