package syscat

import (
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/planner/deparse"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/partitioning"
	"github.com/txdb/txdb/sql/types"
)

func registerPartitionDefinitions(reg registrar) {
	reg.scalar("pg_get_partkeydef(oid) text", func(c call) (any, error) {
		return describeTable(c, (*describer).partitionKey)
	})
	reg.scalar("pg_get_partition_constraintdef(oid) text", func(c call) (any, error) {
		return describeTable(c, (*describer).partitionConstraint)
	})
}

// describeTable is describe for a call whose argument must be the table itself.
func describeTable(c call, print func(*describer) any) (any, error) {
	if c.cat.Relation(c.oid(0)) == nil {
		return nil, nil
	}
	return describe(c.Context(), c.oid(0), false, print)
}

func (d *describer) partitionKey() any {
	p := d.table.Partitioning
	if p == nil {
		return nil
	}
	var keys []string
	for _, key := range p.Keys {
		keys = append(keys, d.keyWithOptions(p.Method(), key.IndexKey))
	}
	return strings.ToUpper(p.Strategy.Name()) + " (" + strings.Join(keys, ", ") + ")"
}

func (d *describer) partitionExpressions() string {
	var texts []string
	for _, key := range d.table.Partitioning.Keys {
		if key.Expr != nil {
			texts = append(texts, d.expression(key.Expr, -1))
		}
	}
	return strings.Join(texts, ", ")
}

// boundPrinter prints the bounds of one partitioned table's partitions.
type boundPrinter struct {
	*describer
	set *partitioning.Set
}

func (d *describer) boundsOf(parent *catalog.Relation) boundPrinter {
	return boundPrinter{&describer{Context: d.Context, table: parent}, d.Catalog.Partitions(parent)}
}

func (p boundPrinter) literal(column int, v types.Value, typed bool) string {
	result := p.table.Partitioning.Keys[column].Result
	return deparse.Literal(p.Context, p.Catalog.Type(result.Type).Underlying(), result.Typmod, v, typed)
}

// bound prints the FOR VALUES of a partition.
func (d *describer) bound() string {
	p := d.boundsOf(d.Catalog.Relation(d.table.Inherits[0]))
	b := d.table.Bound.Decode(d.table.OID, p.set.Keys)
	end := func(datums []partitioning.Datum) string {
		texts := make([]string, len(datums))
		for i, datum := range datums {
			texts[i] = datum.Limit.String()
			if datum.Limit == partitioning.Finite {
				texts[i] = p.literal(i, datum.Value, false)
			}
		}
		return strings.Join(texts, ", ")
	}
	switch {
	case b.Default:
		return "DEFAULT"
	case p.set.Strategy == partitioning.Hash:
		return fmt.Sprintf("FOR VALUES WITH (modulus %d, remainder %d)", b.Modulus, b.Remainder)
	case p.set.Strategy == partitioning.Range:
		return fmt.Sprintf("FOR VALUES FROM (%s) TO (%s)", end(b.From), end(b.To))
	}
	var values []string
	for _, v := range b.Values {
		values = append(values, p.literal(0, v, false))
	}
	return "FOR VALUES IN (" + strings.Join(values, ", ") + ")"
}

// partitionConstraint prints what a partition's bound and those of its ancestors require of a row.
func (d *describer) partitionConstraint() any {
	var conditions []string
	child := d.table
	for _, parent := range d.Catalog.Ancestors(child) {
		p := d.boundsOf(parent)
		conditions = append(p.conditions(child.Bound.Decode(child.OID, p.set.Keys)), conditions...)
		d.err = choose(d.err != nil, d.err, p.err)
		child = parent
	}
	return when(len(conditions) > 0, combined(conditions, "AND"))
}

func combined(conditions []string, operator string) string {
	if len(conditions) == 1 {
		return conditions[0]
	}
	return "(" + strings.Join(conditions, " "+operator+" ") + ")"
}

func (p boundPrinter) key(column int) string {
	key := p.table.Partitioning.Keys[column]
	if key.Expr != nil {
		return p.expression(key.Expr, -1)
	}
	return p.indexKey(key.IndexKey)
}

func (p boundPrinter) comparison(column int, operator string, v types.Value) string {
	return "(" + p.key(column) + " " + operator + " " + p.literal(column, v, true) + ")"
}

// conditions returns those that must all hold for a row of a partition.
func (p boundPrinter) conditions(b partitioning.Bound) []string {
	var keys, notNull []string
	for i := range p.set.Keys {
		keys = append(keys, p.key(i))
		notNull = append(notNull, "("+p.key(i)+" IS NOT NULL)")
	}
	switch {
	case p.set.Strategy == partitioning.Hash:
		return []string{fmt.Sprintf("satisfies_hash_partition('%d'::oid, %d, %d, %s)", p.table.OID, b.Modulus, b.Remainder,
			strings.Join(keys, ", "))}
	case !b.Default && p.set.Strategy == partitioning.List:
		return p.inList(b.Values)
	case !b.Default:
		return append(notNull, p.inRange(b)...)
	case len(p.set.Bounds) == 1:
		return nil
	}
	var values []types.Value
	var ranges []string
	for _, other := range p.set.Bounds[:p.set.Default()] {
		values = append(values, other.Values...)
		if p.set.Strategy == partitioning.Range {
			ranges = append(ranges, combined(p.inRange(other), "AND"))
		}
	}
	if p.set.Strategy == partitioning.List {
		return []string{"(NOT " + combined(p.inList(values), "AND") + ")"}
	}
	return []string{"(NOT " + combined(append(notNull, combined(ranges, "OR")), "AND") + ")"}
}

func (p boundPrinter) inList(values []types.Value) []string {
	present := slices.DeleteFunc(slices.Clone(values), types.Value.IsNull)
	var arms, literals []string
	for _, v := range present {
		literals = append(literals, p.literal(0, v, true))
	}
	if len(present) < len(values) {
		arms = append(arms, "("+p.key(0)+" IS NULL)")
	}
	if len(present) == 1 {
		arms = append(arms, p.comparison(0, "=", present[0]))
	} else if len(present) > 1 {
		arms = append(arms, "("+p.key(0)+" = ANY (ARRAY["+strings.Join(literals, ", ")+"]))")
	}
	if len(present) < len(values) {
		return []string{combined(arms, "OR")}
	}
	return []string{"(" + p.key(0) + " IS NOT NULL)", arms[0]}
}

func (p boundPrinter) inRange(b partitioning.Bound) (conditions []string) {
	first := 0 // the first column in which the two ends differ
	for ; first < len(b.From)-1 && b.From[first].Limit == partitioning.Finite &&
		p.set.Compare(b.From[:first+1], b.To[:first+1]) == 0; first++ {
		conditions = append(conditions, p.comparison(first, "=", b.From[first].Value))
	}
	if arms := p.beyond(b.From, first, ">", partitioning.MinValue); arms != nil {
		conditions = append(conditions, combined(arms, "OR"))
	}
	if arms := p.beyond(b.To, first, "<", partitioning.MaxValue); arms != nil {
		conditions = append(conditions, combined(arms, "OR"))
	}
	return choose(conditions == nil, []string{"true"}, conditions)
}

// beyond returns the ways for a key to lie on the inner side of one end of a range. open is the limit that bounds nothing there.
func (p boundPrinter) beyond(end []partitioning.Datum, first int, operator string, open partitioning.Limit) (arms []string) {
	var equal []string
	for i := first; i < len(end) && end[i].Limit == partitioning.Finite; i++ {
		next := partitioning.MinValue
		if i+1 < len(end) {
			next = end[i+1].Limit
		}
		last := p.comparison(i, operator+choose(next == open, "=", ""), end[i].Value)
		arms = append(arms, combined(append(slices.Clone(equal), last), "AND"))
		equal = append(equal, p.comparison(i, "=", end[i].Value))
	}
	return arms
}
