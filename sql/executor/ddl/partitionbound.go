package ddl

import (
	"bytes"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/partitioning"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// defineBound computes the FOR VALUES of a new partition, and checks it against those that the parent has.
func (a *alteration) defineBound(parent *catalog.Relation, n *pg.PartitionBoundSpec) *catalog.Bound {
	strategy := parent.Partitioning.Strategy
	bound := &catalog.Bound{Default: n.IsDefault}
	switch {
	case n.IsDefault && strategy == partitioning.Hash:
		fail(pgerr.InvalidTableDefinition, "a hash-partitioned table may not have a default partition")
	case n.IsDefault:
	case partitioning.Strategy(n.Strategy) != strategy:
		fail(pgerr.InvalidTableDefinition, "invalid bound specification for a %s partition", strategy.Name())
	case strategy == partitioning.List:
		for _, node := range n.Listdatums {
			value := a.boundValue(parent, 0, node)
			if !slices.ContainsFunc(bound.Values, func(have []byte) bool { return bytes.Equal(have, value) }) {
				bound.Values = append(bound.Values, value)
			}
		}
	case strategy == partitioning.Range:
		bound.From = a.rangeEnd(parent, n.Lowerdatums, "FROM")
		bound.To = a.rangeEnd(parent, n.Upperdatums, "TO")
	case n.Modulus <= 0:
		fail(pgerr.InvalidTableDefinition, "modulus for hash partition must be an integer value greater than zero")
	case n.Remainder >= n.Modulus:
		fail(pgerr.InvalidTableDefinition, "remainder for hash partition must be less than modulus")
	default:
		bound.Modulus = uint64(n.Modulus)
		bound.Remainder = uint64(n.Remainder)
	}
	a.requireRoomFor(parent, bound)
	return bound
}

// boundValue computes a value for one column of the parent's key, and returns its stored form.
func (a *alteration) boundValue(parent *catalog.Relation, column int, node *pg.Node) []byte {
	key := parent.Partitioning.Keys[column]
	name := a.text(parent, key.Expr)
	if key.Expr == nil {
		name = parent.Columns[key.Column].Name
	}
	e, columns, err := bind.BoundValue(a.Context(), node, name, &key.Result)
	pgerr.Check(err)
	compiler := eval.Compiler{Env: a.Context().Env, Slots: make([]types.Value, len(columns.Info))}
	return e.Type.AppendColumn(nil, pgerr.Must(compiler.Compile(e)()))
}

var limits = map[string]partitioning.Limit{"minvalue": partitioning.MinValue, "maxvalue": partitioning.MaxValue}

func (a *alteration) rangeEnd(parent *catalog.Relation, nodes []*pg.Node, keyword string) []catalog.RangeDatum {
	if len(nodes) != len(parent.Partitioning.Keys) {
		fail(pgerr.InvalidTableDefinition, "%s must specify exactly one value per partitioning column", keyword)
	}
	end := make([]catalog.RangeDatum, len(nodes))
	for i, node := range nodes {
		if fields := bind.Strings(node.GetColumnRef().GetFields()); len(fields) == 1 {
			end[i].Limit = limits[fields[0]]
		}
		if end[i].Limit == partitioning.Finite {
			end[i].Value = a.boundValue(parent, i, node)
		}
		if bytes.Equal(end[i].Value, types.AppendValue(nil, types.Null)) {
			fail(pgerr.InvalidObjectDefinition, "cannot specify NULL in range bound")
		}
		if i > 0 && end[i-1].Limit != partitioning.Finite && end[i].Limit != end[i-1].Limit {
			fail(pgerr.DatatypeMismatch, "every bound following %[1]s must also be %[1]s", end[i-1].Limit)
		}
	}
	return end
}

func (a *alteration) requireRoomFor(parent *catalog.Relation, stored *catalog.Bound) {
	cat, name := a.Catalog(), a.table.Name
	set := cat.Partitions(parent)
	bound := stored.Decode(a.table.OID, set.Keys)
	if len(bound.From) > 0 && set.Compare(bound.From, bound.To) >= 0 {
		fail(pgerr.InvalidObjectDefinition, `empty range bound specified for partition "%s"`, name)
	}
	for _, other := range set.Bounds {
		if bound.Modulus != 0 && max(bound.Modulus, other.Modulus)%min(bound.Modulus, other.Modulus) != 0 {
			pgerr.Raise(pgerr.New(pgerr.InvalidObjectDefinition,
				"every hash partition modulus must be a factor of the next larger modulus").
				WithDetail(`The new modulus is %d, and that of partition "%s" is %d.`, bound.Modulus, cat.Relation(other.OID).Name,
					other.Modulus))
		}
	}
	i := set.Overlapping(bound)
	if i == partitioning.None {
		return
	}
	other := cat.Relation(set.Bounds[i].OID).Name
	if bound.Default {
		fail(pgerr.InvalidObjectDefinition, `partition "%s" conflicts with existing default partition "%s"`, name, other)
	}
	fail(pgerr.InvalidObjectDefinition, `partition "%s" would overlap partition "%s"`, name, other)
}
