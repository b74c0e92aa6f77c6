package syscat

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/partitioning"
)

func registerInheritance(reg registrar) {
	reg.tables(table{
		name: "pg_inherits", oid: 2611, keyed: "inhrelid inhparent", rows: inheritsRows,
		columns: `inhrelid:oid inhparent:oid inhseqno:int4 inhdetachpending:bool`,
	}, table{
		name: "pg_partitioned_table", oid: 3350, keyed: "partrelid", rows: eachRelation(addPartitioned),
		columns: `partrelid:oid partstrat:char partnatts:int2 partdefid:oid partattrs:int2vector partclass:oidvector
			partcollation:oidvector partexprs:pg_node_tree`,
	})
	reg.scalar("pg_partition_root(regclass) regclass", func(c call) (any, error) {
		if line := ancestry(c.cat, c.oid(0)); line != nil {
			return line[len(line)-1], nil
		}
		return nil, nil
	})
	reg.set("pg_partition_ancestors(regclass) regclass", "relid:regclass", func(c call, s *scan) {
		for _, oid := range ancestry(c.cat, c.oid(0)) {
			s.add(row{"relid": oid})
		}
	})
	reg.set("pg_partition_tree(regclass) record", "relid:regclass parentrelid:regclass isleaf:bool level:int4", addPartitionTree)
}

// parentsOf returns the tables or the index that a table or an index of r is directly under.
func parentsOf(r *catalog.Relation, oid catalog.OID) []catalog.OID {
	ix := r.Index(oid)
	if ix == nil {
		return r.Inherits
	}
	return choose(ix.AttachedTo != 0, []catalog.OID{ix.AttachedTo}, nil)
}

// ancestry returns a table or an index that takes part in partitioning, followed by those above it. It is nil for any other.
func ancestry(cat *catalog.Path, oid catalog.OID) (line []catalog.OID) {
	for r := relationOf(cat, oid); r != nil; r = relationOf(cat, oid) {
		parents := parentsOf(r, oid)
		if !r.IsPartition() || parents == nil {
			return choose(r.IsPartitioned() || line != nil, append(line, oid), nil)
		}
		line = append(line, oid)
		oid = parents[0]
	}
	return nil
}

func addPartitionTree(c call, s *scan) {
	if ancestry(c.cat, c.oid(0)) == nil {
		return
	}
	members := []catalog.OID{c.oid(0)}
	for level := 0; len(members) > 0; level++ {
		var next []catalog.OID
		for _, oid := range members {
			r := relationOf(c.cat, oid)
			entry := row{"relid": oid, "parentrelid": nil, "isleaf": !r.IsPartitioned(), "level": level}
			for _, parent := range parentsOf(r, oid) {
				entry["parentrelid"] = parent
			}
			s.add(entry)
			for _, child := range c.cat.Children(r.OID) {
				if oid == r.OID {
					next = append(next, child.OID)
				} else if part := child.IndexAttachedTo(oid); part != nil {
					next = append(next, part.OID)
				}
			}
		}
		members = next
	}
}

func inheritsRows(s *scan) {
	if s.Key != "inhparent" {
		eachRelation(addInherits)(s)
	} else if parent := relationOf(s.Catalog, oidOf(s.Value)); parent != nil {
		for _, child := range s.Catalog.Children(parent.OID) {
			addInherits(s, child)
		}
	}
}

func addInherits(s *scan, r *catalog.Relation) {
	for i, parent := range r.Inherits {
		s.add(row{"inhrelid": r.OID, "inhparent": parent, "inhseqno": i + 1, "inhdetachpending": r.IsDetaching()})
	}
	for _, ix := range r.Indexes {
		if ix.AttachedTo != 0 {
			s.add(row{"inhrelid": ix.OID, "inhparent": ix.AttachedTo, "inhseqno": 1})
		}
	}
}

func addPartitioned(s *scan, r *catalog.Relation) {
	p := r.Partitioning
	if p == nil {
		return
	}
	var attributes []int
	var classes, collations []catalog.OID
	for _, key := range p.Keys {
		t := s.Catalog.Type(key.Result.Type)
		attributes = append(attributes, choose(key.Expr == nil, key.Column+1, 0))
		classes = append(classes, opclassOID(p.Method(), key.Opclass, t))
		collations = append(collations, s.collationOf(t, cmp.Or(key.Collation, key.Result.Collation)))
	}
	entry := row{
		"partrelid": r.OID, "partstrat": string(p.Strategy), "partnatts": len(p.Keys), "partattrs": attributes, "partclass": classes,
		"partcollation": collations, "partexprs": when(slices.Contains(attributes, 0), nodeTree(partitionKeyTree, r.OID, 0)),
	}
	if set := s.Catalog.Partitions(r); set.Default() != partitioning.None {
		entry["partdefid"] = set.Bounds[set.Default()].OID
	}
	s.add(entry)
}

// tableInheritance returns the cells of a table's row in pg_class that its parents and children decide.
func (s *scan) tableInheritance(r *catalog.Relation) row {
	cells := row{
		"relhassubclass": s.Catalog.HasChildren(r.OID), "relispartition": r.IsPartition(),
		"relpartbound": when(r.IsPartition(), nodeTree(boundTree, r.OID, 0)),
	}
	if r.IsPartitioned() {
		cells.With(row{"relkind": "p", "relam": catalog.OID(0), "relfilenode": catalog.OID(0)})
	}
	return cells
}

// indexInheritance is tableInheritance for an index.
func (s *scan) indexInheritance(r *catalog.Relation, ix *catalog.Index) row {
	cells := row{"relispartition": ix.AttachedTo != 0}
	if r.IsPartitioned() {
		hasPart := func(child *catalog.Relation) bool { return child.IndexAttachedTo(ix.OID) != nil }
		cells.With(row{"relkind": "I", "relfilenode": catalog.OID(0),
			"relhassubclass": slices.ContainsFunc(s.Catalog.Children(r.OID), hasPart)})
	}
	return cells
}

// constraintInheritance returns the cells of a row in pg_constraint that say where the constraint comes from.
func constraintInheritance(cat *catalog.Path, r *catalog.Relation, c *catalog.Constraint) row {
	if check := r.CheckNamed(c.Name); check != nil {
		return row{"conislocal": !check.OnlyInherited, "coninhcount": cat.ParentsWithCheck(r, c.Name), "connoinherit": check.NoInherit}
	}
	parent := cat.ParentOfConstraint(r, c)
	isForeignKey := slices.ContainsFunc(r.ForeignKeys, func(fk catalog.ForeignKey) bool { return fk.OID == c.OID })
	return row{
		"conparentid": parent, "conislocal": parent == 0, "coninhcount": choose(parent == 0, 0, 1),
		"connoinherit": parent == 0 && (!isForeignKey || !r.IsPartitioned()),
	}
}

// The kinds of dependency of a part in a partition: on the whole, and on the partition.
const (
	partitionPrimary   = "P"
	partitionSecondary = "S"
)

func inheritanceDependencies(s *scan, r *catalog.Relation) {
	self := address{class: pgClass, oid: r.OID}
	for _, parent := range r.Inherits {
		s.depend(self, address{class: pgClass, oid: parent}, choose(r.IsPartition(), automatic, normal))
	}
	dependAsPart := func(class, part, whole catalog.OID) {
		if whole != 0 {
			s.depend(address{class: class, oid: part}, address{class: class, oid: whole}, partitionPrimary)
			s.depend(address{class: class, oid: part}, self, partitionSecondary)
		}
	}
	for _, ix := range r.Indexes {
		dependAsPart(pgClass, ix.OID, ix.AttachedTo)
	}
	for _, c := range r.Constraints() {
		dependAsPart(pgConstraint, c.OID, s.Catalog.ParentOfConstraint(r, c))
	}
	for _, t := range r.Triggers {
		dependAsPart(pgTrigger, t.OID, t.AttachedTo)
	}
	if !r.IsPartitioned() {
		return
	}
	for _, key := range r.Partitioning.Keys {
		s.dependOnUses(self, key.Expr)
	}
}
