package ddl

import (
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// shardKeyTypes are those whose keys' bytes follow no rules that have versions, so that a row never needs another place.
var shardKeyTypes = []*types.Type{
	types.Int2, types.Int4, types.Int8, types.Numeric, types.Bool, types.Text, types.Varchar, types.Bytea,
	types.UUID, types.Date, types.Timestamp, types.Timestamptz,
}

// checkShardKey refuses a table whose rows cannot be placed by the column that its options name.
func (d runner) checkShardKey(r *catalog.Relation) {
	name := catalog.Option(r.Options, catalog.ShardKeyOption)
	if name == "" {
		return
	}
	position := r.ShardKey()
	switch {
	case position < 0:
		fail(pgerr.UndefinedColumn, `column "%s" named in shard key does not exist`, name)
	case r.Shard != nil:
		fail(pgerr.InvalidParameterValue, `options "shard" and "shard_key" cannot be used together`)
	case r.Kind != catalog.KindTable:
		unsupported("a shard key on a materialized view")
	}
	cat := d.Catalog()
	collator := cat.ColumnKeyOrder(r, catalog.IndexKey{Column: position}).Collator
	if !slices.Contains(shardKeyTypes, cat.Type(r.Columns[position].Type)) || collator.Equality() != nil {
		pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, `column "%s" cannot be a shard key`, name).
			WithDetail("It must be an integer, numeric, boolean, bytea, uuid, date or timestamp, or text with a deterministic collation."))
	}
	isShardKey := func(key catalog.IndexKey) bool {
		return key.Column == position && key.Opclass == "" && cat.ColumnKeyOrder(r, key).Collator.Equality() == nil
	}
	if key := r.PrimaryKey(); key != nil && key.Clustered() && !slices.ContainsFunc(key.Keys, isShardKey) {
		pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, `primary key of table "%s" must include its shard key "%s"`, r.Name, name).
			WithHint("Add the column to the key, or use a UNIQUE constraint in its place."))
	}
}

// requireOutsideShardKey refuses to drop or alter, as verb says, the column that a table's rows are placed by.
func requireOutsideShardKey(r *catalog.Relation, name, verb string) {
	if catalog.Option(r.Options, catalog.ShardKeyOption) == name {
		fail(pgerr.InvalidTableDefinition, `cannot %s column "%s" because it is the shard key of relation "%s"`, verb, name, r.Name)
	}
}

// renameShardKey makes a table's options follow the new name of a column.
func renameShardKey(r *catalog.Relation, name, newName string) {
	if i := slices.Index(r.Options, catalog.ShardKeyOption+"="+name); i >= 0 {
		r.Options[i] = catalog.ShardKeyOption + "=" + newName
	}
}
