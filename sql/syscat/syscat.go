// Package syscat presents the catalog as PostgreSQL 17's pg_catalog and
// information_schema, with the functions that describe objects.
//
// Nothing is stored: each scan computes its rows from the connection's catalog.
// A table names the columns by which it can find rows without visiting every
// relation, and the planner passes an equality on one of them to the scan.
package syscat

import (
	"bytes"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/systable"
	"github.com/txdb/txdb/sql/types"
)

// OIDs that PostgreSQL fixes and that other catalogs' rows refer to.
const (
	pgType       catalog.OID = 1247
	pgProc       catalog.OID = 1255
	pgClass      catalog.OID = 1259
	pgDatabase   catalog.OID = 1262
	pgAttrdef    catalog.OID = 2604
	pgConstraint catalog.OID = 2606
	pgNamespace  catalog.OID = 2615
	pgRewrite    catalog.OID = 2618
	pgCast       catalog.OID = 2605
	pgLanguage   catalog.OID = 2612
	pgOpclass    catalog.OID = 2616
	pgOperator   catalog.OID = 2617
	pgOpfamily   catalog.OID = 2753
	pgExtension  catalog.OID = 3079

	heapMethod catalog.OID = 2
)

type row = systable.Row

// scan is one reading of a table. Once err is set, rows are no longer wanted.
type scan struct {
	catalog.SystemScan
	columns *systable.Columns
	emit    func(...types.Value) error
	err     error
}

func (s *scan) add(r row) {
	if s.err != nil {
		return
	}
	s.err = s.emit(s.columns.Values(r)...)
}

// table declares a system relation. With neither rows nor query it is empty.
type table struct {
	schema, name string
	oid          catalog.OID
	view         bool
	private      bool   // for superusers only
	columns      string // as systable.ParseColumns reads them
	keyed        string // best first
	rows         func(*scan)
	query        string
	// setters holds, for each column that UPDATE may change, what does so, given the row's first column.
	setters map[string]func(conn *executor.Conn, oid catalog.OID, to types.Value) error
}

// relationKeys are the columns that, in any table, name a relation or an index.
var relationKeys = strings.Fields("relname tablename indexname table_name view_name sequence_name object_name")

// registrar adds system tables and their functions to a registry.
type registrar struct{ *catalog.Registry }

func (reg registrar) tables(tables ...table) {
	for _, t := range tables {
		columns := systable.ParseColumns(reg.Registry.Registry, t.columns)
		reg.AddTable(catalog.SystemTable{
			Schema: t.schema, Name: t.name, OID: t.oid, View: t.view, Private: t.private, Columns: columns.Fields, Query: t.query,
			Update:       t.updater(columns.Fields),
			Keyed:        strings.Fields(t.keyed),
			RelationKeys: slices.DeleteFunc(strings.Fields(t.keyed), func(key string) bool { return !slices.Contains(relationKeys, key) }),
			Rows: func(request catalog.SystemScan, emit func(...types.Value) error) error {
				s := &scan{SystemScan: request, columns: columns, emit: emit}
				if t.rows != nil {
					t.rows(s)
				}
				return s.err
			},
		})
	}
}

// updater returns the table's catalog.SystemTable.Update.
func (t table) updater(columns []types.Field) func(function.Env, []types.Value, []types.Value) error {
	if t.setters == nil {
		return nil
	}
	return func(env function.Env, old, updated []types.Value) error {
		session, err := function.Require[executor.Session](env)
		if err != nil {
			return err
		}
		for i, c := range columns {
			if bytes.Equal(types.AppendValue(nil, old[i]), types.AppendValue(nil, updated[i])) {
				continue
			}
			if t.setters[c.Name] == nil || updated[i].IsNull() {
				return pgerr.Unsupported("this update of %s.%s", t.name, c.Name)
			}
			if err := t.setters[c.Name](session.Executor(), oidOf(old[0]), updated[i]); err != nil {
				return err
			}
		}
		return nil
	}
}

// constantRows returns the rows function of a table that never changes.
func constantRows(rows ...row) func(*scan) {
	return func(s *scan) {
		for _, r := range rows {
			s.add(r)
		}
	}
}

func when(condition bool, cell any) any { return systable.When(condition, cell) }

// choose is a conditional expression. Both values are computed.
func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func oidOf(v types.Value) catalog.OID { return catalog.OID(v.Int()) }
