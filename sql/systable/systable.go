// Package systable turns Go values into the rows of system tables and the results of system functions.
package systable

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// Row gives the cells of a row by column name, as [Value] takes them. The other columns take their defaults.
type Row map[string]any

// With adds more cells to r, and returns r.
func (r Row) With(more Row) Row {
	maps.Copy(r, more)
	return r
}

// Columns is a parsed list of columns.
type Columns struct {
	Fields    []types.Field
	defaults  []types.Value
	positions map[string]int
}

// ParseColumns reads words of the form name:type or name:type=default. Without a default, as in
// most of pg_catalog, numbers are zero, booleans false, "char" empty and the rest NULL.
// A malformed list is a bug, and panics.
func ParseColumns(r *function.Registry, list string) *Columns {
	c := &Columns{positions: map[string]int{}}
	for word := range strings.FieldsSeq(list) {
		declaration, defaultText, hasDefault := strings.Cut(word, "=")
		name, typeName, _ := strings.Cut(declaration, ":")
		t := r.MustType(typeName)
		value := zero(t)
		if hasDefault {
			value = parseDefault(t, defaultText)
		}
		c.positions[name] = len(c.Fields)
		c.Fields = append(c.Fields, types.Field{Name: name, Type: t})
		c.defaults = append(c.defaults, value)
	}
	return c
}

// ParseNullColumns is ParseColumns for a view in which every column defaults to NULL.
func ParseNullColumns(r *function.Registry, list string) *Columns {
	c := ParseColumns(r, list)
	clear(c.defaults)
	return c
}

func zero(t *types.Type) types.Value {
	switch {
	case t == types.Float4:
		return types.NewFloat(0)
	case t.Category == types.CategoryNumeric || t == types.Bool || t == types.Char || t == types.XID:
		return types.NewInt(0)
	}
	return types.Null
}

func parseDefault(t *types.Type, text string) types.Value {
	if text == "null" {
		return types.Null
	}
	value, err := t.Parse(types.DefaultStyle(), text)
	if err != nil {
		panic(err)
	}
	return value
}

// Type returns the type of the named column.
func (c *Columns) Type(name string) *types.Type { return c.Fields[c.position(name)].Type }

func (c *Columns) position(name string) int {
	position, ok := c.positions[name]
	if !ok {
		panic("no system column " + name)
	}
	return position
}

// Values returns a row's values in the order of the columns.
func (c *Columns) Values(r Row) []types.Value {
	values := slices.Clone(c.defaults)
	for name, cell := range r {
		position := c.position(name)
		values[position] = Value(c.Fields[position].Type, cell)
	}
	return values
}

// Value converts a Go value to type t. Nil, the zero time and an empty slice are NULL.
func Value(t *types.Type, cell any) types.Value {
	switch v := cell.(type) {
	case nil:
		return types.Null
	case types.Value:
		return v
	case bool:
		return types.NewBool(v)
	case int:
		return types.NewInt(int64(v))
	case int32:
		return types.NewInt(int64(v))
	case int64:
		return types.NewInt(v)
	case uint32:
		return types.NewInt(int64(v))
	case uint64:
		return types.NewInt(int64(v))
	case float64:
		if t == types.Float4 {
			v = float64(float32(v))
		}
		return types.NewFloat(v)
	case string:
		return stringValue(t, v)
	case time.Time:
		if v.IsZero() {
			return types.Null
		}
		return types.NewTimestamp(v)
	case []int:
		return arrayOrNull(t, v)
	case []uint32:
		return arrayOrNull(t, v)
	case []string:
		return arrayOrNull(t, v)
	}
	panic(fmt.Sprintf("no conversion from %T to %s", cell, t))
}

func stringValue(t *types.Type, text string) types.Value {
	switch {
	case t != types.Char:
		return types.NewString(text)
	case text == "":
		return types.NewInt(0)
	}
	return types.NewInt(int64(text[0]))
}

// arrayOrNull keeps an empty vector, which no catalog shows as NULL.
func arrayOrNull[T any](t *types.Type, cells []T) types.Value {
	switch {
	case t == types.Int2Vector || t == types.OIDVector:
		return types.Vector(elements(t.Elem, cells))
	case len(cells) == 0:
		return types.Null
	}
	return Array(t.Elem, cells)
}

// Array returns an array, which may be empty, with elements of type elem.
func Array[T any](elem *types.Type, cells []T) types.Value {
	return types.ArrayOf(elements(elem, cells))
}

func elements[T any](elem *types.Type, cells []T) []types.Value {
	values := make([]types.Value, len(cells))
	for i, cell := range cells {
		values[i] = Value(elem, cell)
	}
	return values
}

// When returns cell if the condition holds, and otherwise NULL.
func When(condition bool, cell any) any {
	if condition {
		return cell
	}
	return nil
}
