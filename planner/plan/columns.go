package plan

import (
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/types"
)

// Col is a column's number. Zero is no column.
type Col int32

// ColInfo describes a Col.
type ColInfo struct {
	Name      string
	Qualifier string
	Type      *types.Type
	Typmod    int32
	Collation *locale.Collation // implicit; nil if it is that of the type
	Fields    []types.Field     // of a record, where known
	// Table and Position are set for a relation's own column. Table.Ref has the position -1.
	Table    *Table
	Position int
}

// Columns describes all the columns of a statement, indexed by Col.
type Columns struct{ Info []ColInfo }

// Add makes a column.
func (c *Columns) Add(info ColInfo) Col {
	if c.Info == nil {
		c.Info = make([]ColInfo, 1, 16)
	}
	c.Info = append(c.Info, info)
	return Col(len(c.Info) - 1)
}

// Ref returns an expression that reads the column.
func (c *Columns) Ref(col Col) *Expr {
	info := &c.Info[col]
	return &Expr{Op: Column, Col: col, Type: info.Type, Typmod: info.Typmod, Collated: info.Collation, Fields: info.Fields, Location: -1}
}

// Refs returns an expression for each column.
func (c *Columns) Refs(cols []Col) []*Expr {
	refs := make([]*Expr, len(cols))
	for i, col := range cols {
		refs[i] = c.Ref(col)
	}
	return refs
}
