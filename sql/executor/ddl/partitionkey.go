package ddl

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/indexam"
	"github.com/txdb/txdb/sql/partitioning"
	"github.com/txdb/txdb/sql/pgerr"
)

var strategies = map[pg.PartitionStrategy]partitioning.Strategy{
	pg.PartitionStrategy_PARTITION_STRATEGY_RANGE: partitioning.Range,
	pg.PartitionStrategy_PARTITION_STRATEGY_LIST:  partitioning.List,
	pg.PartitionStrategy_PARTITION_STRATEGY_HASH:  partitioning.Hash,
}

// partitionBy gives a table that is being created its partition key.
func (a *alteration) partitionBy(n *pg.PartitionSpec) {
	r, p := a.table, &catalog.Partitioning{Strategy: strategies[n.Strategy]}
	switch {
	case len(r.Inherits) > 0 && !r.IsPartition():
		fail(pgerr.WrongObjectType, "cannot create partitioned table as inheritance child")
	case r.Unlogged:
		fail(pgerr.FeatureNotSupported, "partitioned tables cannot be unlogged")
	case len(n.PartParams) > maxIndexColumns:
		fail(pgerr.TooManyColumns, "cannot partition using more than %d columns", maxIndexColumns)
	case p.Strategy == partitioning.List && len(n.PartParams) > 1:
		fail(pgerr.InvalidObjectDefinition, `cannot use "list" partition strategy with more than one column`)
	}
	for _, node := range n.PartParams {
		p.Keys = append(p.Keys, a.partitionKey(indexam.MethodNamed(p.Method()), node.GetPartitionElem()))
	}
	r.Partitioning = p
}

func (a *alteration) partitionKey(method *indexam.Method, n *pg.PartitionElem) catalog.PartitionKey {
	r := a.table
	if bind.IsSystemColumn(n.Name) {
		fail(pgerr.InvalidObjectDefinition, `cannot use system column "%s" in partition key`, n.Name)
	}
	if n.Expr == nil && r.ColumnIndex(n.Name) < 0 {
		fail(pgerr.UndefinedColumn, `column "%s" named in partition key does not exist`, n.Name)
	}
	if n.Expr != nil { // for its errors, which are worded otherwise for an index
		a.define(n.Expr, bind.ForPartitionKey, -1)
	}
	var key catalog.PartitionKey
	key.IndexKey, _ = a.indexKey(method, &pg.IndexElem{Name: n.Name, Expr: n.Expr, Collation: n.Collation, Opclass: n.Opclass})
	if key.Expr == nil {
		c := &r.Columns[key.Column]
		key.Result = catalog.Column{Type: c.Type, Typmod: c.Typmod, Collation: c.Collation}
	} else {
		e, _, err := bind.Stored(a.Context(), r, key.Expr, -1)
		pgerr.Check(err)
		if e.Cols().Empty() {
			fail(pgerr.InvalidObjectDefinition, "cannot use constant expression as partition key")
		}
		requireStorable("partition key", e.Type)
		if e.Type.OID == r.OID {
			fail(pgerr.InvalidTableDefinition, "composite type %s cannot be made a member of itself", r.Name)
		}
		key.Result = catalog.Column{Type: e.Type.OID, Typmod: e.Typmod, Collation: catalog.CollationRef(e.Type, e.Collation())}
	}
	alone := catalog.Partitioning{Keys: []catalog.PartitionKey{key}}
	for i, c := range r.Columns {
		if c.Generated && alone.Needs(r.OID, catalog.Use{OID: r.OID, Attnum: i + 1}) {
			pgerr.Raise(pgerr.New(pgerr.InvalidObjectDefinition, "cannot use generated column in partition key").
				WithDetail(`Column "%s" is a generated column.`, c.Name))
		}
	}
	return key
}

// checkPartitioned refuses what a partitioned table cannot have.
func (a *alteration) checkPartitioned() {
	r := a.table
	if len(r.Options) > 0 {
		pgerr.Raise(pgerr.New(pgerr.WrongObjectType, "cannot specify storage parameters for a partitioned table").
			WithHint("Specify storage parameters for its leaf partitions instead."))
	}
	if slices.ContainsFunc(r.Checks, func(c catalog.Check) bool { return c.NoInherit }) {
		fail(pgerr.InvalidTableDefinition, `cannot add NO INHERIT constraint to partitioned table "%s"`, r.Name)
	}
	for i := range r.Indexes {
		if ix := &r.Indexes[i]; ix.Unique || ix.Exclusion != nil {
			a.requirePartitionKeyIn(ix)
		}
	}
}

// requirePartitionKeyIn checks that rows which clash in an index are in one partition, as each enforces the index by itself.
func (a *alteration) requirePartitionKeyIn(ix *catalog.Index) {
	r, cat, kind := a.table, a.Catalog(), "UNIQUE"
	if ix.Primary {
		kind = "PRIMARY KEY"
	} else if ix.Exclusion != nil {
		kind = "EXCLUDE"
	}
	for _, key := range r.Partitioning.Keys {
		if key.Expr != nil {
			pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, "unsupported %s constraint with partition key definition", kind).
				WithDetail("%s constraints cannot be used when partition keys include expressions.", kind))
		}
		c := &r.Columns[key.Column]
		covers := func(indexed catalog.IndexKey) bool {
			return indexed.Expr == nil && indexed.Column == key.Column &&
				cmp.Or(indexed.Collation, c.Collation) == cmp.Or(key.Collation, c.Collation) &&
				cat.ColumnKeyOrder(r, indexed).Collator.Equality() == cat.PartitionCollator(r, key).Equality()
		}
		i := slices.IndexFunc(ix.Keys, covers)
		if i >= 0 && ix.Exclusion != nil && ix.Exclusion[i].Name != "=" {
			fail(pgerr.FeatureNotSupported, `cannot match partition key to index on column "%s" using non-equal operator "%s"`,
				c.Name, ix.Exclusion[i].Name)
		}
		if i < 0 {
			pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported,
				"unique constraint on partitioned table must include all partitioning columns").
				WithDetail(`%s constraint on table "%s" lacks column "%s" which is part of the partition key.`, kind, r.Name, c.Name))
		}
	}
}

// requireOutsidePartitionKey refuses to drop or alter, as verb says, a column that the table is partitioned by.
func requireOutsidePartitionKey(r *catalog.Relation, name, verb string) {
	if r.Partitioning.Needs(r.OID, catalog.Use{OID: r.OID, Attnum: r.ColumnIndex(name) + 1}) {
		fail(pgerr.InvalidTableDefinition,
			`cannot %s column "%s" because it is part of the partition key of relation "%s"`, verb, name, r.Name)
	}
}
