package catalog

import (
	"slices"
)

// A partition and a table that inherits are both children: each lists its parents, and has all their columns, under
// the same names and types but perhaps at other positions.

// Children returns the tables that inherit directly from one, or are its partitions, in the order of their OIDs.
func (s *Snapshot) Children(table OID) (children []*Relation) {
	for object := range s.Dependents(table) {
		if r, ok := object.(*Relation); ok && slices.Contains(r.Inherits, table) {
			children = append(children, r)
		}
	}
	return children
}

// HasChildren reports whether any table inherits from one, or is its partition.
func (s *Snapshot) HasChildren(table OID) bool {
	count, _ := s.childCounts.Get(table)
	return count > 0
}

// countChild adds one, or takes one, for each parent of an object.
func (s *Snapshot) countChild(object Object, change int) {
	r, ok := object.(*Relation)
	if !ok {
		return
	}
	for _, parent := range r.Inherits {
		count, _ := s.childCounts.Get(parent)
		if count+change == 0 {
			s.childCounts.Delete(parent)
		} else {
			s.childCounts.Set(parent, count+change)
		}
	}
}

// Descendants returns a table's children, theirs and so on, level by level and each once.
func (s *Snapshot) Descendants(table OID) []*Relation {
	if !s.HasChildren(table) {
		return nil
	}
	all := s.Children(table)
	seen := map[OID]bool{}
	for _, child := range all {
		seen[child.OID] = true
	}
	for i := 0; i < len(all); i++ {
		for _, child := range s.Children(all[i].OID) {
			if !seen[child.OID] {
				seen[child.OID] = true
				all = append(all, child)
			}
		}
	}
	return all
}

// Parents returns the tables that one inherits from directly, or is a partition of.
func (s *Snapshot) Parents(r *Relation) []*Relation {
	parents := make([]*Relation, len(r.Inherits))
	for i, oid := range r.Inherits {
		parents[i] = s.Relation(oid)
	}
	return parents
}

// Descends reports whether a table is among the descendants of another.
func (s *Snapshot) Descends(table, from OID) bool {
	seen := map[OID]bool{}
	for queue := []OID{table}; len(queue) > 0; queue = queue[1:] {
		r := s.Relation(queue[0])
		if r == nil || seen[r.OID] {
			continue
		}
		if slices.Contains(r.Inherits, from) {
			return true
		}
		seen[r.OID] = true
		queue = append(queue, r.Inherits...)
	}
	return false
}

// ParentsWithColumn counts the parents that a column of a table comes from.
func (s *Snapshot) ParentsWithColumn(r *Relation, name string) (count int) {
	for _, parent := range s.Parents(r) {
		if parent.ColumnIndex(name) >= 0 {
			count++
		}
	}
	return count
}

// ParentsWithCheck counts the parents that a check of a table comes from.
func (s *Snapshot) ParentsWithCheck(r *Relation, name string) (count int) {
	for _, parent := range s.Parents(r) {
		if c := parent.CheckNamed(name); c != nil && !c.NoInherit {
			count++
		}
	}
	return count
}

// CheckNamed returns the check constraint with a name, or nil.
func (r *Relation) CheckNamed(name string) *Check {
	if i := slices.IndexFunc(r.Checks, func(c Check) bool { return c.Name == name }); i >= 0 {
		return &r.Checks[i]
	}
	return nil
}

// PositionsOf returns where r has the columns that a related table has at the given positions.
func (r *Relation) PositionsOf(other *Relation, positions []int) (own []int) {
	for _, position := range positions {
		own = append(own, r.ColumnIndex(other.Columns[position].Name))
	}
	return own
}
