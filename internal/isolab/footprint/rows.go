package footprint

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/parser"
)

// extent says which rows of the tables in an access are meant.
type extent struct {
	// whole has the tables of which any row may be.
	whole set
	parts []*rows
}

// rows is the rows of a table that have certain values, both before and after the statement.
type rows struct {
	table  set
	values map[string]string // by column, each in the one form that its value has
	// An insert and a delete can meet in a unique index, whatever their other values are.
	inserts, deletes bool
}

func (e *extent) add(other extent) {
	e.whole |= other.whole
	for _, part := range other.parts {
		addOnce(&e.parts, part)
	}
}

// overlap returns the tables in which two extents may have a row in common.
func (e *extent) overlap(other *extent) set {
	tables := e.whole | other.whole
	for _, a := range e.parts {
		for _, b := range other.parts {
			if a.table&b.table&^tables != 0 && !a.isApartFrom(b) {
				tables |= a.table
			}
		}
	}
	return tables
}

func (r *rows) isApartFrom(other *rows) bool {
	if r.inserts && other.deletes || r.deletes && other.inserts {
		return false
	}
	for column, value := range r.values {
		if theirs, has := other.values[column]; has && theirs != value {
			return true
		}
	}
	return false
}

// extentOf returns the extent of a statement that calls no stored code. It is narrow only for the forms that ORMs
// mostly send: a SELECT, UPDATE or DELETE on one plain table with conditions column = constant, and an INSERT of one row.
func (c *catalog) extentOf(sql string, a access) extent {
	tree, err := parser.Parse(sql)
	if err != nil || len(tree) != 1 {
		return extent{whole: a.touched()}
	}
	var e *extent
	switch node := tree[0].Stmt.Node.(type) {
	case *pg.Node_SelectStmt:
		if s := node.SelectStmt; len(s.FromClause) == 1 {
			e = c.plain(s.FromClause[0].GetRangeVar()).selected(s.WhereClause)
		}
	case *pg.Node_UpdateStmt:
		if s := node.UpdateStmt; s.FromClause == nil {
			e = c.plain(s.Relation).updated(s.WhereClause, s.TargetList)
		}
	case *pg.Node_DeleteStmt:
		if s := node.DeleteStmt; s.UsingClause == nil {
			e = c.plain(s.Relation).deleted(s.WhereClause)
		}
	case *pg.Node_InsertStmt:
		if s := node.InsertStmt; s.OnConflictClause == nil {
			e = c.plain(s.Relation).inserted(s.Cols, s.SelectStmt.GetSelectStmt().GetValuesLists())
		}
	}
	if e == nil {
		return extent{whole: a.touched()}
	}
	return *e
}

// plain returns the table of a name, or nil if its rows may be other than they seem.
func (c *catalog) plain(name *pg.RangeVar) *relation {
	r := c.relations[strings.ToUpper(name.GetRelname())]
	if r == nil || r.isIntricate || len(r.oids) != 1 || name.GetAlias().GetColnames() != nil {
		return nil
	}
	return r
}

func (r *relation) selected(where *pg.Node) *extent {
	if r == nil {
		return nil
	}
	return &extent{parts: []*rows{{table: r.rows, values: r.equalities(where)}}}
}

func (r *relation) updated(where *pg.Node, targets []*pg.Node) *extent {
	e := r.selected(where)
	for _, target := range targets {
		column := target.GetResTarget().GetName()
		if e == nil || slices.Contains(r.keyWords, strings.ToUpper(column)) {
			return nil
		}
		delete(e.parts[0].values, column)
	}
	return e
}

func (r *relation) deleted(where *pg.Node) *extent {
	e := r.selected(where)
	if e == nil || slices.ContainsFunc(r.children, func(c child) bool { return c.cascades }) {
		return nil
	}
	e.parts[0].deletes = true
	for _, child := range r.children {
		e.whole |= child.rows
	}
	return e
}

func (r *relation) inserted(names, lists []*pg.Node) *extent {
	if r == nil || len(lists) != 1 {
		return nil
	}
	columns := r.columnNames
	if names != nil {
		columns = nil
		for _, name := range names {
			columns = append(columns, name.GetResTarget().GetName())
		}
	}
	values := map[string]string{}
	for i, item := range lists[0].GetList().GetItems() {
		if i < len(columns) {
			r.note(values, columns[i], item)
		}
	}
	e := &extent{parts: []*rows{{table: r.rows, values: values, inserts: true}}}
	for _, key := range r.parents {
		value, isKnown := values[key.column]
		if isKnown && len(key.oids) == 1 && key.kinds[key.referenced] == r.kinds[key.column] {
			e.parts = append(e.parts, &rows{table: key.rows, values: map[string]string{key.referenced: value}})
		} else {
			e.whole |= key.rows
		}
	}
	return e
}

// equalities returns the values that a condition requires of columns.
func (r *relation) equalities(condition *pg.Node) map[string]string {
	values := map[string]string{}
	if all := condition.GetBoolExpr(); all != nil && all.Boolop == pg.BoolExprType_AND_EXPR {
		for _, term := range all.Args {
			maps.Copy(values, r.equalities(term))
		}
	}
	if e := condition.GetAExpr(); e != nil && e.Kind == pg.A_Expr_Kind_AEXPR_OP && e.Name[0].GetString_().GetSval() == "=" {
		if fields := e.Lexpr.GetColumnRef().GetFields(); fields != nil {
			r.note(values, fields[len(fields)-1].GetString_().GetSval(), e.Rexpr)
		}
	}
	return values
}

// note adds a column's value, if that is a constant of a type whose equality is plain.
func (r *relation) note(values map[string]string, column string, value *pg.Node) {
	if cast := value.GetTypeCast(); cast != nil && cast.TypeName.Typmods == nil {
		names := cast.TypeName.Names
		if kindOf[names[len(names)-1].GetString_().GetSval()] == r.kinds[column] {
			value = cast.Arg
		}
	}
	constant := value.GetAConst()
	text := constant.GetSval().GetSval()
	switch kind := r.kinds[column]; {
	case kind == integerKind && constant.GetIval() != nil:
		values[column] = strconv.Itoa(int(constant.GetIval().Ival))
	case kind == integerKind:
		if n, err := strconv.Atoi(text + constant.GetFval().GetFval()); err == nil {
			values[column] = strconv.Itoa(n)
		}
	case kind == textKind && constant.GetSval() != nil:
		values[column] = strings.TrimRight(text, " ") // varchar(n) may cut spaces off
	case kind == uuidKind:
		if id, err := uuid.Parse(text); err == nil {
			values[column] = id.String()
		}
	}
}

// kind is a class of types whose constants can be compared here.
type kind int

const (
	otherKind kind = iota
	integerKind
	textKind
	uuidKind
)

var kindOf = map[string]kind{
	"int2": integerKind, "int4": integerKind, "int8": integerKind, "text": textKind, "varchar": textKind, "uuid": uuidKind,
}
