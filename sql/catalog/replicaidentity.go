package catalog

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/sql/pgerr"
)

// The values of Relation.ReplicaIdentity, as in pg_class.relreplident. An empty one means the default too.
const (
	ReplicaDefault    = "d"
	ReplicaNothing    = "n"
	ReplicaFull       = "f"
	ReplicaUsingIndex = "i"
)

// ReplicaIdentityKind returns the table's pg_class.relreplident.
func (r *Relation) ReplicaIdentityKind() string { return cmp.Or(r.ReplicaIdentity, ReplicaDefault) }

// ReplicaIdentityIndex returns the index whose key identifies a row to a subscriber, or nil.
func (r *Relation) ReplicaIdentityIndex() *Index {
	var ix *Index
	switch r.ReplicaIdentityKind() {
	case ReplicaDefault:
		ix = r.PrimaryKey()
	case ReplicaUsingIndex:
		ix = r.Index(r.ReplicaIndex)
	}
	if ix == nil || !ix.Valid() || ix.Deferrable() {
		return nil
	}
	return ix
}

// ReplicaIdentityColumns returns, in order, the positions of the columns that identify a row to a subscriber:
// all with REPLICA IDENTITY FULL, else those of the index, or nil if there is none.
func (r *Relation) ReplicaIdentityColumns() []int {
	if r.ReplicaIdentity == ReplicaFull {
		return r.LiveColumns()
	}
	ix := r.ReplicaIdentityIndex()
	if ix == nil {
		return nil
	}
	columns := ix.KeyColumns()
	slices.Sort(columns)
	return slices.Compact(columns)
}

// CheckReplicaIdentity refuses the update or deletion of a table's rows if a publication would send it in a form that
// a subscriber cannot apply. A partitioned table passes, as its partitions decide.
func (p *Path) CheckReplicaIdentity(table *Relation, change Change) error {
	var published, badFilter, badList, badGenerated bool
	for _, publication := range p.Publications(p.Database) {
		as, _ := p.publishedAs(publication, table)
		if as == nil || !publication.Publishes[change] || table.IsPartitioned() {
			continue
		}
		published = true
		identity := as.PositionsOf(table, table.ReplicaIdentityColumns())
		m := cmp.Or(p.PublicationMember(publication, as.OID), &PublicationMember{})
		badFilter = badFilter || slices.ContainsFunc(as.LiveColumns(), func(position int) bool {
			return m.Filter.Needs(Use{OID: as.OID, Attnum: position + 1}) && !slices.Contains(identity, position)
		})
		sent := p.PublishedColumns(publication, as)
		unsent := slices.ContainsFunc(identity, func(position int) bool { return !slices.Contains(sent, position) })
		badList = badList || m.Columns != nil && (unsent || table.ReplicaIdentity == ReplicaFull)
		badGenerated = badGenerated || unsent
	}
	if !published {
		return nil
	}
	verb, gerund := "update", "updating"
	if change == ChangeDelete {
		verb, gerund = "delete from", "deleting from"
	}
	unsuitable := pgerr.New(pgerr.InvalidColumnReference, `cannot %s table "%s"`, verb, table.Name)
	switch {
	case badFilter:
		return unsuitable.WithDetail("Column used in the publication WHERE expression is not part of the replica identity.")
	case badList:
		return unsuitable.WithDetail("Column list used by the publication does not cover the replica identity.")
	case badGenerated:
		return unsuitable.WithDetail("Replica identity must not contain unpublished generated columns.")
	case table.ReplicaIdentity == ReplicaFull || table.ReplicaIdentityIndex() != nil:
		return nil
	}
	return pgerr.New(pgerr.ObjectNotInPrerequisiteState,
		`cannot %s table "%s" because it does not have a replica identity and publishes %ss`, verb, table.Name, ChangeNames[change]).
		WithHint("To enable %s the table, set REPLICA IDENTITY using ALTER TABLE.", gerund)
}
