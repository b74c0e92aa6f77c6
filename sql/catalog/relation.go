package catalog

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/function"
)

// Kind is a relation's kind, spelled as in pg_class.relkind.
type Kind string

// The kinds of relation. Indexes are parts of their table's descriptor.
const (
	KindTable     Kind = "r"
	KindView      Kind = "v"
	KindSequence  Kind = "S"
	KindComposite Kind = "c"
	// KindMaterialized has both a Query and stored rows.
	KindMaterialized Kind = "m"
)

// Noun is the kind as messages name it.
func (k Kind) Noun() string {
	switch k {
	case KindView:
		return "view"
	case KindMaterialized:
		return "materialized view"
	case KindSequence:
		return "sequence"
	case KindComposite:
		return "type"
	}
	return "table"
}

// Relation is a table, view, sequence or composite type. Columns are referred to
// by their position in Columns, which a dropped column keeps.
type Relation struct {
	Header
	Kind      Kind     `json:"kind"`
	Temporary bool     `json:"temporary,omitempty"`
	Unlogged  bool     `json:"unlogged,omitempty"` // keeps it out of logical replication; every table is durable
	Columns   []Column `json:"columns"`
	Options   []string `json:"options,omitempty"` // name=value
	// RowTypeComment is set by COMMENT ON TYPE, unless the relation is a composite type itself.
	RowTypeComment string `json:"row_type_comment,omitempty"`

	// FileNode starts the keys of a table's rows, and is never used again. It is like PostgreSQL's
	// relfilenode. Rewritten says that it replaced an earlier
	// file node, whose rows an older snapshot would have to see.
	FileNode    uint32       `json:"store,omitempty"`
	Rewritten   bool         `json:"rewritten,omitempty"`
	Shard       *int         `json:"shard,omitempty"` // set if pinned
	Indexes     []Index      `json:"indexes,omitempty"`
	Checks      []Check      `json:"checks,omitempty"`
	ForeignKeys []ForeignKey `json:"foreign_keys,omitempty"`
	Triggers    []Trigger    `json:"triggers,omitempty"` // in the order of their names
	// DisabledKeys holds the foreign keys, from or to the table, that its writes ignore since DISABLE TRIGGER ALL.
	DisabledKeys []OID `json:"disabled_keys,omitempty"`
	// Versions are those of the rules that the generated columns were computed by.
	Versions function.Versions `json:"versions,omitempty"`

	// RowSecurity says that Policies apply, and ForceRowSecurity that they do so even to the owner.
	RowSecurity      bool     `json:"row_security,omitempty"`
	ForceRowSecurity bool     `json:"force_row_security,omitempty"`
	Policies         []Policy `json:"policies,omitempty"` // in the order of their names

	// Unpopulated marks a materialized view that has no data, and cannot be read.
	Unpopulated bool `json:"unpopulated,omitempty"`
	// Extension is set on a view that CREATE EXTENSION has made.
	Extension OID `json:"extension,omitempty"`
	// ReplicaIdentity is as in pg_class.relreplident, or empty for the default. ClusterIndex is recorded only.
	ReplicaIdentity string `json:"replica_identity,omitempty"`
	ReplicaIndex    OID    `json:"replica_index,omitempty"`
	ClusterIndex    OID    `json:"cluster_index,omitempty"`

	// Inherits holds the parents. A partition has one, and a Bound.
	Inherits []OID `json:"inherits,omitempty"`
	// Joined is a number taken when it last gained a parent. Children that join later have higher ones.
	Joined       uint32        `json:"joined,omitempty"`
	Bound        *Bound        `json:"bound,omitempty"`
	Partitioning *Partitioning `json:"partitioning,omitempty"`

	Query    *Source   `json:"query,omitempty"`
	Sequence *Sequence `json:"sequence,omitempty"`

	System *SystemTable `json:"-"`
	// committed is the timestamp of this descriptor's commit, or zero.
	committed uint64
}

// Identity says whether a column is an identity, as in pg_attribute.attidentity.
type Identity string

// The two kinds of identity column.
const (
	IdentityAlways    Identity = "a"
	IdentityByDefault Identity = "d"
)

// Column is a relation's column.
type Column struct {
	Name      string   `json:"name"`
	Type      OID      `json:"type"`
	Typmod    int32    `json:"typmod"`
	Collation string   `json:"collation,omitempty"` // empty for that of the type
	NotNull   bool     `json:"not_null,omitempty"`
	Dropped   bool     `json:"dropped,omitempty"`
	Default   *Source  `json:"default,omitempty"` // also an identity's nextval, or the generation expression
	Generated bool     `json:"generated,omitempty"`
	Identity  Identity `json:"identity,omitempty"`
	// OnlyInherited says that the table has the column only because a parent does, and NotNullInherited the same of NotNull.
	OnlyInherited    bool `json:"only_inherited,omitempty"`
	NotNullInherited bool `json:"not_null_inherited,omitempty"`
	// Missing is the stored form of the value in rows written before the
	// column was added. Nil means NULL.
	Missing []byte   `json:"missing,omitempty"`
	Comment string   `json:"comment,omitempty"`
	ACL     acl.List `json:"acl,omitempty"`
	ColumnTuning
}

// Constraint is what checks, foreign keys and key constraints have in common.
type Constraint struct {
	OID        OID    `json:"oid"`
	Name       string `json:"name"`
	Deferrable bool   `json:"deferrable,omitempty"`
	Deferred   bool   `json:"deferred,omitempty"`
	NotValid   bool   `json:"not_valid,omitempty"`
	// AttachedTo, for a foreign key or a trigger of a partition, is the parent's that it is a part of.
	AttachedTo OID    `json:"attached_to,omitempty"`
	Comment    string `json:"comment,omitempty"`
}

// Index is an index, and the key constraint that it enforces, if any.
type Index struct {
	OID  OID    `json:"oid"`
	Name string `json:"name"`
	// FileNode is zero for the primary key that the rows themselves are stored by.
	FileNode         uint32      `json:"store,omitempty"`
	Keys             []IndexKey  `json:"keys"`
	Include          []int       `json:"include,omitempty"`
	Predicate        *Source     `json:"predicate,omitempty"`
	Unique           bool        `json:"unique,omitempty"`
	Primary          bool        `json:"primary,omitempty"`
	NullsNotDistinct bool        `json:"nulls_not_distinct,omitempty"`
	Options          []string    `json:"options,omitempty"` // name=value
	Constraint       *Constraint `json:"constraint,omitempty"`
	Comment          string      `json:"comment,omitempty"`
	// AttachedTo, in a partition, is the parent's index that this is a part of.
	AttachedTo OID `json:"attached_to,omitempty"`
	// Method is the access method, or empty for btree.
	Method string `json:"method,omitempty"`
	// Exclusion is set for an exclusion constraint, and has an operator for each key.
	Exclusion []ExclusionOperator `json:"exclusion,omitempty"`
	State     IndexState          `json:"state,omitempty"`
	// ShownUnready says that a user has cleared pg_index.indisready, which changes nothing else.
	ShownUnready bool `json:"shown_unready,omitempty"`
	// TwinOf is set on an index that REINDEX CONCURRENTLY has made to rebuild another.
	TwinOf OID `json:"twin_of,omitempty"`
	// Versions are those of the rules that the index was built by.
	Versions function.Versions `json:"versions,omitempty"`
}

// IndexKey is a column or, if Expr is set, an expression.
type IndexKey struct {
	Column     int     `json:"column"`
	Expr       *Source `json:"expr,omitempty"`
	Desc       bool    `json:"desc,omitempty"`
	NullsFirst bool    `json:"nulls_first,omitempty"`
	Collation  string  `json:"collation,omitempty"`
	Opclass    string  `json:"opclass,omitempty"` // empty for the type's default
	// Options holds those of the operator class as name=value, with commas between. Extension is the one that has the class, if any.
	Options   string `json:"options,omitempty"`
	Extension OID    `json:"extension,omitempty"`
}

// IsPattern reports whether the key has an operator class such as text_pattern_ops, which orders by code point.
func (key IndexKey) IsPattern() bool { return strings.HasSuffix(key.Opclass, "_pattern_ops") }

// Clustered reports whether the table's rows are stored by the index, which then has no entries of its own.
func (ix *Index) Clustered() bool { return ix.FileNode == 0 }

// Computed reports whether the index has an expression or a predicate.
func (ix *Index) Computed() bool { return ix.Predicate != nil || ix.KeyColumns() == nil }

// Deferrable reports whether the index may hold duplicates for a while.
func (ix *Index) Deferrable() bool { return ix.Constraint != nil && ix.Constraint.Deferrable }

// AlwaysUnique reports whether each write is checked at once.
func (ix *Index) AlwaysUnique() bool { return ix.Unique && !ix.Deferrable() }

// KeyColumns returns the key's columns, or nil if it has an expression.
func (ix *Index) KeyColumns() []int {
	columns := make([]int, len(ix.Keys))
	for i, key := range ix.Keys {
		if key.Expr != nil {
			return nil
		}
		columns[i] = key.Column
	}
	return columns
}

// Check is a CHECK constraint.
type Check struct {
	Constraint
	Expr      *Source `json:"expr"`
	NoInherit bool    `json:"no_inherit,omitempty"`
	// OnlyInherited says that the table has the check only because a parent does.
	OnlyInherited bool `json:"only_inherited,omitempty"`
}

// Action is what a foreign key does when the referenced key goes, spelled as
// in pg_constraint.
type Action string

// The referential actions.
const (
	NoAction   Action = "a"
	Restrict   Action = "r"
	Cascade    Action = "c"
	SetNull    Action = "n"
	SetDefault Action = "d"
)

// ForeignKey belongs to the referencing table.
type ForeignKey struct {
	Constraint
	Columns       []int  `json:"columns"`
	Parent        OID    `json:"parent"`
	ParentColumns []int  `json:"parent_columns"`
	ParentIndex   OID    `json:"parent_index"`
	MatchFull     bool   `json:"match_full,omitempty"`
	OnUpdate      Action `json:"on_update"`
	OnDelete      Action `json:"on_delete"`
	SetOnDelete   []int  `json:"set_on_delete,omitempty"` // empty means all of Columns
}

// Sequence holds a sequence's options. Its position is a counter outside
// transactions, found by Counter; a transactional restart takes a new one.
type Sequence struct {
	Type      OID    `json:"type"`
	Start     int64  `json:"start"`
	Increment int64  `json:"increment"`
	Min       int64  `json:"min"`
	Max       int64  `json:"max"`
	Cache     int64  `json:"cache"`
	Cycle     bool   `json:"cycle,omitempty"`
	Counter   uint32 `json:"counter"`
	Owner     Use    `json:"owner,omitzero"`
}

// Clone returns a copy whose fields and lists may be changed.
func (r *Relation) Clone() *Relation {
	c := *r
	c.Columns = slices.Clone(r.Columns)
	c.Inherits = slices.Clone(r.Inherits)
	c.Options = slices.Clone(r.Options)
	c.Indexes = slices.Clone(r.Indexes)
	c.Checks = slices.Clone(r.Checks)
	c.ForeignKeys = slices.Clone(r.ForeignKeys)
	c.Triggers = slices.Clone(r.Triggers)
	c.Policies = slices.Clone(r.Policies)
	for i := range c.Indexes {
		if constraint := c.Indexes[i].Constraint; constraint != nil {
			c.Indexes[i].Constraint = new(*constraint)
		}
	}
	if r.Sequence != nil {
		c.Sequence = new(*r.Sequence)
	}
	return &c
}

// ColumnIndex returns the position of the named column, or -1.
func (r *Relation) ColumnIndex(name string) int {
	return slices.IndexFunc(r.Columns, func(c Column) bool { return c.Name == name && !c.Dropped })
}

// LiveColumns returns the positions of the columns that are not dropped.
func (r *Relation) LiveColumns() []int {
	live := make([]int, 0, len(r.Columns))
	for i := range r.Columns {
		if !r.Columns[i].Dropped {
			live = append(live, i)
		}
	}
	return live
}

// ColumnNames returns the names of the columns at the given positions.
func (r *Relation) ColumnNames(columns []int) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = r.Columns[c].Name
	}
	return names
}

// PrimaryKey returns the primary key's index, or nil.
func (r *Relation) PrimaryKey() *Index {
	return r.findIndex(func(ix *Index) bool { return ix.Primary })
}

// Index returns the index with the given OID, or nil.
func (r *Relation) Index(oid OID) *Index {
	return r.findIndex(func(ix *Index) bool { return ix.OID == oid })
}

func (r *Relation) findIndex(match func(*Index) bool) *Index {
	for i := range r.Indexes {
		if match(&r.Indexes[i]) {
			return &r.Indexes[i]
		}
	}
	return nil
}

// Constraints returns the table's key, check and foreign-key constraints.
func (r *Relation) Constraints() []*Constraint {
	var all []*Constraint
	for i := range r.Indexes {
		if c := r.Indexes[i].Constraint; c != nil {
			all = append(all, c)
		}
	}
	for i := range r.Checks {
		all = append(all, &r.Checks[i].Constraint)
	}
	for i := range r.ForeignKeys {
		all = append(all, &r.ForeignKeys[i].Constraint)
	}
	return all
}

// Constraint returns the named constraint, or nil.
func (r *Relation) Constraint(name string) *Constraint {
	for _, c := range r.Constraints() {
		if c.Name == name {
			return c
		}
	}
	return nil
}

// FileNodes returns the file nodes of the table's rows and indexes.
func (r *Relation) FileNodes() []uint32 {
	if r.FileNode == 0 {
		return nil
	}
	fileNodes := []uint32{r.FileNode}
	for i := range r.Indexes {
		if !r.Indexes[i].Clustered() {
			fileNodes = append(fileNodes, r.Indexes[i].FileNode)
		}
	}
	return fileNodes
}

// references returns the other objects that the relation depends on.
func (r *Relation) references() []OID {
	oids := slices.Concat(r.Inherits, r.Partitioning.references())
	add := func(s *Source) { oids = append(oids, s.usedObjects()...) }
	add(r.Query)
	if r.Extension != 0 {
		oids = append(oids, r.Extension)
	}
	for _, p := range r.Policies {
		add(p.Using)
		add(p.Check)
	}
	for _, c := range r.Columns {
		if !c.Dropped && !IsPinned(c.Type) {
			oids = append(oids, c.Type)
		}
		add(c.Default)
		oids = appendCollation(oids, c.Collation)
	}
	for _, ix := range r.Indexes {
		add(ix.Predicate)
		for _, key := range ix.Keys {
			add(key.Expr)
			if key.Extension != 0 {
				oids = append(oids, key.Extension)
			}
			oids = appendCollation(oids, key.Collation)
		}
	}
	for _, c := range r.Checks {
		add(c.Expr)
	}
	for _, t := range r.Triggers {
		if BuiltinTriggers[t.Function] == "" {
			oids = append(oids, t.Function)
		}
		add(t.When)
	}
	for _, fk := range r.ForeignKeys {
		oids = append(oids, fk.Parent)
	}
	if r.Sequence != nil && r.Sequence.Owner.OID != 0 {
		oids = append(oids, r.Sequence.Owner.OID)
	}
	return oids
}
