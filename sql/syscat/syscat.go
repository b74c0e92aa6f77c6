// Package syscat presents the catalog as PostgreSQL 17's pg_catalog and
// information_schema, with the functions that describe objects. Importing it
// registers them.
//
// Nothing is stored: each scan computes its rows from the connection's catalog.
// A table names the columns by which it can find rows without visiting every
// relation, and the planner passes an equality on one of them to the scan.
package syscat

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/types"
)

// OIDs that PostgreSQL fixes and that other catalogs' rows refer to.
const (
	pgType       catalog.OID = 1247
	pgClass      catalog.OID = 1259
	pgDatabase   catalog.OID = 1262
	pgAttrdef    catalog.OID = 2604
	pgConstraint catalog.OID = 2606
	pgNamespace  catalog.OID = 2615
	pgRewrite    catalog.OID = 2618

	heapMethod  catalog.OID = 2
	btreeMethod catalog.OID = 403
)

// row gives the values of a row by column name. The rest take their defaults.
type row map[string]any

// with returns r after adding more to it.
func (r row) with(more row) row {
	maps.Copy(r, more)
	return r
}

// scan is one reading of a table. Once err is set, rows are no longer wanted.
type scan struct {
	catalog.SystemScan
	*layout
	emit func(...types.Value) error
	err  error
}

func (s *scan) add(r row) {
	if s.err != nil {
		return
	}
	values := append([]types.Value(nil), s.defaults...)
	for name, cell := range r {
		position, ok := s.positions[name]
		if !ok {
			panic("no catalog column " + name)
		}
		values[position] = toValue(s.fields[position].Type, cell)
	}
	s.err = s.emit(values...)
}

// layout is a parsed list of columns.
type layout struct {
	fields    []types.Field
	defaults  []types.Value
	positions map[string]int
}

// parseColumns reads words of the form name:type or name:type=default. Without
// a default, numbers are zero, booleans false, "char" empty and the rest NULL.
func parseColumns(columns string) *layout {
	l := &layout{positions: map[string]int{}}
	for word := range strings.FieldsSeq(columns) {
		word, text, hasDefault := strings.Cut(word, "=")
		name, typeName, _ := strings.Cut(word, ":")
		t, value := types.ByName(typeName), types.Null
		switch {
		case t == nil:
			panic("unknown type in catalog column " + word)
		case text == "null":
		case hasDefault:
			var err error
			value, err = t.Parse(types.DefaultStyle(), text)
			if err != nil {
				panic(err)
			}
		case t == types.Float4:
			value = types.NewFloat(0)
		case t.Category == types.CategoryNumeric || t == types.Bool || t == types.Char || t == types.XID:
			value = types.NewInt(0)
		}
		l.positions[name] = len(l.fields)
		l.fields, l.defaults = append(l.fields, types.Field{Name: name, Type: t}), append(l.defaults, value)
	}
	return l
}

// table declares a system relation. With neither rows nor query it is empty.
type table struct {
	schema, name string
	oid          catalog.OID
	view         bool
	private      bool   // for superusers only
	columns      string // as parseColumns reads them
	keyed        string // best first
	rows         func(*scan)
	query        string
}

// relationKeys are the columns that, in any table, name a relation or an index.
var relationKeys = strings.Fields("relname tablename indexname table_name view_name sequence_name object_name")

func register(tables ...table) {
	for _, t := range tables {
		l := parseColumns(t.columns)
		catalog.RegisterSystemTable(catalog.SystemTable{
			Schema: t.schema, Name: t.name, OID: t.oid, View: t.view, Private: t.private, Columns: l.fields, Query: t.query,
			Keyed: strings.Fields(t.keyed), RelationKeys: slices.DeleteFunc(strings.Fields(t.keyed), func(key string) bool { return !slices.Contains(relationKeys, key) }),
			Rows: func(request catalog.SystemScan, emit func(...types.Value) error) error {
				s := &scan{SystemScan: request, layout: l, emit: emit}
				if t.rows != nil {
					t.rows(s)
				}
				return s.err
			},
		})
	}
}

// fixed returns the rows function of a table that never changes.
func fixed(rows ...row) func(*scan) {
	return func(s *scan) {
		for _, r := range rows {
			s.add(r)
		}
	}
}

// toValue converts a Go value for a column of type t.
func toValue(t *types.Type, cell any) types.Value {
	switch v := cell.(type) {
	case nil:
		return types.Null
	case types.Value:
		return v
	case bool:
		return types.NewBool(v)
	case int:
		return types.NewInt(int64(v))
	case int64:
		return types.NewInt(v)
	case catalog.OID:
		return types.NewInt(int64(v))
	case float64:
		return types.NewFloat(float64(float32(v)))
	case string:
		if t != types.Char {
			return types.NewString(v)
		} else if v == "" {
			return types.NewInt(0)
		}
		return types.NewInt(int64(v[0]))
	case []int:
		return toArray(t, v)
	case []catalog.OID:
		return toArray(t, v)
	case []string:
		return toArray(t, v)
	}
	panic(fmt.Sprintf("no conversion from %T to %s", cell, t))
}

// toArray makes a vector, or an array that is NULL if it has no elements.
func toArray[T any](t *types.Type, cells []T) types.Value {
	elems := make([]types.Value, len(cells))
	for i, cell := range cells {
		elems[i] = toValue(t.Elem, cell)
	}
	switch {
	case t == types.Int2Vector || t == types.OIDVector:
		return types.Vector(elems)
	case len(elems) == 0:
		return types.Null
	}
	return types.ArrayOf(elems)
}

// when returns cell if the condition holds, and otherwise NULL.
func when(condition bool, cell any) any {
	if condition {
		return cell
	}
	return nil
}

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func oidOf(v types.Value) catalog.OID { return catalog.OID(v.Int()) }
