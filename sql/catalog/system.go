package catalog

import (
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/types"
)

// SystemTable is a relation whose rows are computed when it is read.
type SystemTable struct {
	Schema, Name string // an empty Schema is pg_catalog
	OID          OID    // zero to have one assigned
	View         bool   // the kind that pg_class reports
	Private      bool   // only superusers may read it
	Columns      []types.Field
	Rows         func(scan SystemScan, emit func(row ...types.Value) error) error
	// Query defines the relation in SQL, in place of Rows.
	Query string
	// Keyed names the columns by which Rows can narrow its work.
	Keyed []string
	// RelationKeys are those of Keyed that hold the name of a relation or an index.
	RelationKeys []string
}

// SystemScan is one reading of a system table.
type SystemScan struct {
	Env     builtins.Env
	Catalog *Path
	// Key, if not empty, is one of Keyed, and only rows whose value in that
	// column is Value are wanted. Others may be emitted too.
	Key   string
	Value types.Value
}

// firstAssignedOID starts the OIDs of system relations that PostgreSQL does not fix.
const firstAssignedOID OID = 13100

var systemRelations []*Relation

// RegisterSystemTable adds a relation to every catalog. Call it from init.
func RegisterSystemTable(t SystemTable) {
	r := &Relation{Header: Header{OID: t.OID, Parent: PgCatalog, Name: t.Name, Owner: Superuser}, Kind: KindTable, System: &t}
	if r.OID == 0 {
		r.OID = firstAssignedOID + OID(len(systemRelations))
	}
	if t.Schema == "information_schema" {
		r.Parent = InformationSchema
	}
	if t.View || t.Query != "" {
		r.Kind = KindView
	}
	if t.Query != "" {
		r.Query = &Source{SQL: t.Query}
	}
	for _, f := range t.Columns {
		r.Columns = append(r.Columns, Column{Name: f.Name, Type: f.Type.OID, Typmod: -1})
	}
	systemRelations = append(systemRelations, r)
}
