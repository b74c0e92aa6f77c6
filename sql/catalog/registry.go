package catalog

import (
	"sync"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// Registry is the part of every catalog that is compiled in, not stored: the types, functions
// and casts of a function.Registry, and the system tables. It must not change once a Snapshot has it.
type Registry struct {
	*function.Registry
	systemRelations []*Relation
	procedures      func() *procedureIndex
}

// NewRegistry returns an empty registry.
func NewRegistry() *Registry {
	r := &Registry{Registry: function.NewRegistry()}
	r.procedures = sync.OnceValue(r.numberProcedures)
	return r
}

// SystemTable is a relation whose rows are computed when it is read.
type SystemTable struct {
	Schema, Name string // an empty Schema is pg_catalog
	OID          OID    // zero to have one assigned
	View         bool   // the kind that pg_class reports
	Private      bool   // only superusers may read it
	Columns      []types.Field
	Rows         func(scan SystemScan, emit func(row ...types.Value) error) error
	// Update, if set, carries out a superuser's UPDATE of one row.
	Update func(env function.Env, old, updated []types.Value) error
	// Query defines the relation in SQL, in place of Rows.
	Query string
	// Keyed names the columns by which Rows can narrow its work.
	Keyed []string
	// RelationKeys are those of Keyed that hold the name of a relation or an index.
	RelationKeys []string
}

// SystemScan is one reading of a system table.
type SystemScan struct {
	Env     function.Env
	Catalog *Path
	// Key, if not empty, is one of Keyed, and only rows whose value in that
	// column is Value are wanted. Others may be emitted too.
	Key   string
	Value types.Value
}

// firstAssignedOID starts the OIDs of system relations that PostgreSQL does not fix.
const firstAssignedOID OID = 13100

// AddTable adds a system table.
func (r *Registry) AddTable(t SystemTable) {
	rel := &Relation{Header: Header{OID: t.OID, Parent: PgCatalog, Name: t.Name, Owner: Superuser}, Kind: KindTable, System: &t}
	if rel.OID == 0 {
		rel.OID = firstAssignedOID + OID(len(r.systemRelations))
	}
	if t.Schema == "information_schema" {
		rel.Parent = InformationSchema
	}
	if t.View || t.Query != "" {
		rel.Kind = KindView
	}
	if t.Query != "" {
		rel.Query = &Source{SQL: t.Query}
	}
	for _, f := range t.Columns {
		rel.Columns = append(rel.Columns, Column{Name: f.Name, Type: f.Type.OID, Typmod: -1})
	}
	r.systemRelations = append(r.systemRelations, rel)
}

// HasUnfixedOID reports whether an object is a system relation whose OID may differ in the next release.
func HasUnfixedOID(object Object) bool {
	r, ok := object.(*Relation)
	return ok && r.System != nil && r.System.OID == 0
}
