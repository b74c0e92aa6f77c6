package catalog

import (
	"slices"

	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/partitioning"
	"github.com/txdb/txdb/sql/types"
)

// Partitioning is the PARTITION BY of a table. Such a table has file nodes like any other, but they stay empty.
type Partitioning struct {
	Strategy partitioning.Strategy `json:"strategy"`
	Keys     []PartitionKey        `json:"keys"`
}

// PartitionKey is a column or an expression, with the type, modifier and collation of its values.
type PartitionKey struct {
	IndexKey
	Result Column `json:"result"`
}

// Bound is the FOR VALUES of a partition. Its values are in their stored form.
type Bound struct {
	Default   bool         `json:"default,omitempty"`
	Values    [][]byte     `json:"values,omitempty"`
	From      []RangeDatum `json:"from,omitempty"`
	To        []RangeDatum `json:"to,omitempty"`
	Modulus   uint64       `json:"modulus,omitempty"`
	Remainder uint64       `json:"remainder,omitempty"`
	// Detaching says that DETACH CONCURRENTLY has begun. CreateTS of the table's OID tells when.
	Detaching bool `json:"detaching,omitempty"`
}

// RangeDatum is a value, MINVALUE or MAXVALUE.
type RangeDatum struct {
	Limit partitioning.Limit `json:"limit,omitempty"`
	Value []byte             `json:"value,omitempty"`
}

// IsPartitioned reports whether the table's rows are in its partitions.
func (r *Relation) IsPartitioned() bool { return r.Partitioning != nil }

// IsPartition reports whether the table is a partition, of Inherits[0].
func (r *Relation) IsPartition() bool { return r.Bound != nil }

// IsDetaching reports whether the table is a partition that DETACH CONCURRENTLY has yet to finish with.
func (r *Relation) IsDetaching() bool { return r.IsPartition() && r.Bound.Detaching }

// Needs reports whether the key of a table depends on an object or a column. A nil key needs nothing.
func (p *Partitioning) Needs(table OID, use Use) bool {
	return p != nil && slices.ContainsFunc(p.Keys, func(key PartitionKey) bool {
		isColumn := key.Expr == nil && use == Use{OID: table, Attnum: key.Column + 1}
		return isColumn || key.Expr.Needs(use) || UserCollation(key.Collation) == use.OID
	})
}

func (p *Partitioning) references() (oids []OID) {
	if p == nil {
		return nil
	}
	for _, key := range p.Keys {
		oids = append(oids, key.Expr.usedObjects()...)
		oids = appendCollation(oids, key.Collation)
	}
	return oids
}

// PartitionCollator returns the collator of a column of a table's partition key, or nil for the order of code points.
func (s *Snapshot) PartitionCollator(r *Relation, key PartitionKey) *locale.Collator {
	return s.KeyCollator(r, key.IndexKey, s.ColumnCollation(&key.Result))
}

// Partitions returns those of a partitioned table.
func (s *Snapshot) Partitions(r *Relation) *partitioning.Set {
	if cached, ok := s.partitions.Load(r.OID); ok {
		return cached.(*partitioning.Set)
	}
	var keys []*types.Type
	for _, key := range r.Partitioning.Keys {
		keys = append(keys, s.Type(key.Result.Type).Underlying().Collated(s.PartitionCollator(r, key)))
	}
	var bounds []partitioning.Bound
	for _, child := range s.Children(r.OID) {
		bounds = append(bounds, child.Bound.Decode(child.OID, keys))
	}
	set := partitioning.NewSet(r.Partitioning.Strategy, keys, bounds)
	s.partitions.Store(r.OID, set)
	return set
}

// Decode returns the bound of a partition with its values, which are of the given types.
func (b *Bound) Decode(table OID, keys []*types.Type) partitioning.Bound {
	value := func(column int, stored []byte) types.Value {
		v, _ := types.DecodeValue(stored)
		return keys[column].FromColumn(v)
	}
	end := func(stored []RangeDatum) []partitioning.Datum {
		datums := make([]partitioning.Datum, len(stored))
		for i, d := range stored {
			datums[i].Limit = d.Limit
			if d.Limit == partitioning.Finite {
				datums[i].Value = value(i, d.Value)
			}
		}
		return datums
	}
	decoded := partitioning.Bound{OID: table, Default: b.Default, From: end(b.From), To: end(b.To), Modulus: b.Modulus,
		Remainder: b.Remainder}
	for _, stored := range b.Values {
		decoded.Values = append(decoded.Values, value(0, stored))
	}
	return decoded
}

// Ancestors returns the table that r is a partition of, the one that this is a partition of, and so on.
func (s *Snapshot) Ancestors(r *Relation) (ancestors []*Relation) {
	for r.IsPartition() {
		r = s.Relation(r.Inherits[0])
		ancestors = append(ancestors, r)
	}
	return ancestors
}

// PartitionTree returns a table's partitions in the order of their bounds, each followed by its own.
func (s *Snapshot) PartitionTree(r *Relation) (all []*Relation) {
	if !r.IsPartitioned() {
		return nil
	}
	for _, bound := range s.Partitions(r).Bounds {
		child := s.Relation(bound.OID)
		all = append(append(all, child), s.PartitionTree(child)...)
	}
	return all
}

// IndexAttachedTo returns the partition's index that is a part of one of its parent's, or nil.
func (r *Relation) IndexAttachedTo(parentIndex OID) *Index {
	return r.findIndex(func(ix *Index) bool { return ix.AttachedTo == parentIndex })
}

// CoversPartitions reports whether every partition, at every level, has its part of a table's index.
func (s *Snapshot) CoversPartitions(r *Relation, ix *Index) bool {
	return !r.IsPartitioned() || !slices.ContainsFunc(s.Children(r.OID), func(child *Relation) bool {
		part := child.IndexAttachedTo(ix.OID)
		return part == nil || !part.Valid() || !s.CoversPartitions(child, part)
	})
}

// ReferencesToRows returns the foreign keys that a table's rows may be the parents of: those that point at it or at an
// ancestor. Their ParentColumns are positions in r. It leaves out the partitions' parts of a key, as the whole covers them.
func (s *Snapshot) ReferencesToRows(r *Relation) []Reference {
	references := s.ReferencesTo(r.OID)
	for _, ancestor := range s.Ancestors(r) {
		for _, reference := range s.ReferencesTo(ancestor.OID) {
			key := *reference.Key
			key.ParentColumns = r.PositionsOf(ancestor, key.ParentColumns)
			references = append(references, Reference{reference.Child, &key})
		}
	}
	return slices.DeleteFunc(references, func(reference Reference) bool { return reference.Key.AttachedTo != 0 })
}

// ParentOfConstraint returns the OID of the parent's constraint that one of a partition is a part of, or zero.
func (s *Snapshot) ParentOfConstraint(r *Relation, c *Constraint) OID {
	ix := r.findIndex(func(ix *Index) bool { return ix.Constraint == c })
	if ix == nil || ix.AttachedTo == 0 {
		return c.AttachedTo
	}
	if whole := s.TableOf(ix.AttachedTo).Index(ix.AttachedTo); whole.Constraint != nil {
		return whole.Constraint.OID
	}
	return 0
}

// WithPartitionParts returns a table's constraint or constraint trigger, followed by its parts in the partitions at every level.
func (s *Snapshot) WithPartitionParts(r *Relation, c *Constraint) []*Constraint {
	all := []*Constraint{c}
	for _, child := range s.Children(r.OID) {
		parts := child.Constraints()
		for i := range child.Triggers {
			parts = append(parts, &child.Triggers[i].Constraint)
		}
		for _, part := range parts {
			if s.ParentOfConstraint(child, part) == c.OID {
				all = append(all, s.WithPartitionParts(child, part)...)
			}
		}
	}
	return all
}
