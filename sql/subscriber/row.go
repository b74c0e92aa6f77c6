package subscriber

import (
	"fmt"
	"strings"

	"github.com/jackc/pglogrepl"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// A row is applied by a prepared statement, so it passes the same checks, triggers and change feed as a client's.
// Which statement depends on the change's shape: its command, and then a byte for each column with these bits.
const (
	assigned  = 1 << iota // it gets a parameter's value
	equals                // the row is found by a parameter's value
	matches               // likewise, but that may be NULL
	isNull                // the row is found by its being NULL
	maxShapes = 64        // prepared for one table
)

// The commands of a shape.
const (
	insertRow = 'I'
	updateRow = 'U'
	deleteRow = 'D'
)

// change is a row's change as the shape of a statement and its parameters.
type change struct {
	shape  []byte
	params []types.Value
}

// applyRow inserts a row if old is nil, deletes one if updated is nil, and else updates one.
func (a *applier) applyRow(remote uint32, old, updated *pglogrepl.TupleData) error {
	t, err := a.open(remote)
	if t == nil || err != nil {
		return err
	}
	if old != nil && t.keyErr != nil {
		return t.keyErr
	}
	var c change
	wrote := false
	err = a.RunAs(t.writer, func() (err error) { // a domain's checks run as its value is read
		c, err = t.decode(a.Style(), old, updated)
		if err != nil {
			return err
		}
		statement, err := t.statement(a.Executor(), c.shape)
		if err == nil {
			wrote, err = a.Executor().RunReplicated(statement, c.params)
		}
		return err
	})
	switch {
	case pgerr.Is(err, pgerr.UniqueViolation) && c.shape[0] != deleteRow:
		return a.conflictExists(t, c.shape[0], err)
	case err == nil && !wrote && old != nil && !t.mayBeSuppressed(c.shape[0]):
		a.conflictMissing(t, c.shape[0])
	}
	return err
}

func (t *target) decode(style *types.Style, old, updated *pglogrepl.TupleData) (change, error) {
	c := change{shape: make([]byte, 1+len(t.columns)), params: make([]types.Value, 0, len(t.columns)+1)}
	switch {
	case old == nil:
		c.shape[0] = insertRow
	case updated == nil:
		c.shape[0] = deleteRow
	default:
		c.shape[0] = updateRow
	}
	if old != nil && len(old.Columns) != len(t.columns) || updated != nil && len(updated.Columns) != len(t.columns) {
		return c, errProtocol(`a row of "%s" has the wrong number of columns`, t.name())
	}
	for i := range t.columns {
		col := &t.columns[i]
		// An update leaves out a large value that it did not change.
		if updated != nil && (old == nil || updated.Columns[i].DataType != pglogrepl.TupleDataTypeToast) {
			if err := c.add(style, t, i, assigned, updated.Columns[i]); err != nil {
				return c, err
			}
		}
		if old == nil || !col.isKey {
			continue
		}
		use := byte(matches) // which no index serves, but the shapes would double with each column otherwise
		if col.NotNull || col.isIndexed {
			use = equals
		}
		if use == equals && old.Columns[i].DataType == pglogrepl.TupleDataTypeNull {
			c.shape[1+i] |= isNull
		} else if err := c.add(style, t, i, use, old.Columns[i]); err != nil {
			return c, err
		}
	}
	return c, nil
}

// add makes a value of column i the next parameter.
func (c *change) add(style *types.Style, t *target, i int, use byte, datum *pglogrepl.TupleDataColumn) error {
	value, err := t.columns[i].read(style, datum)
	if err != nil {
		e := pgerr.From(err)
		e.Where = fmt.Sprintf(`column "%s" of replication target relation "%s"`, t.columns[i].Name, t.name())
		return e
	}
	c.shape[1+i] |= use
	c.params = append(c.params, value)
	return nil
}

func (col *column) read(style *types.Style, datum *pglogrepl.TupleDataColumn) (types.Value, error) {
	switch datum.DataType {
	case pglogrepl.TupleDataTypeNull:
		return types.Null, col.typ.Check(style, types.Null)
	case pglogrepl.TupleDataTypeText:
		text := string(datum.Data)
		if err := parser.CheckText(text); err != nil {
			return types.Null, err
		}
		return col.typ.ParseTypmod(style, text, col.Typmod, false)
	case pglogrepl.TupleDataTypeBinary:
		value, err := col.typ.ParseBinary(style, datum.Data)
		if err != nil {
			return types.Null, err
		}
		return col.typ.ApplyTypmod(value, col.Typmod, false)
	}
	return types.Null, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `the publisher did not send the value of column "%s"`, col.Name).
		WithHint("Where a row filter turns an update into an insertion, the publisher's table needs REPLICA IDENTITY FULL.")
}

// statement returns the one for a shape.
func (t *target) statement(conn *executor.Conn, shape []byte) (*executor.Statement, error) {
	if known := t.statements[string(shape)]; known != nil {
		return known, nil
	}
	prepared, err := conn.PrepareReplicated(t.sql(conn.Catalog(), shape))
	if err != nil {
		return nil, err
	}
	if len(t.statements) >= maxShapes {
		clear(t.statements)
	}
	t.statements[string(shape)] = prepared
	return prepared, nil
}

func (t *target) sql(cat *catalog.Path, shape []byte) (sql string, params []*types.Type) {
	var names, values, assignments []string
	conditions := []string{"true"}
	param := func(col *column) string {
		params = append(params, col.typ)
		return fmt.Sprint("$", len(params))
	}
	for i, use := range shape[1:] {
		col := &t.columns[i]
		name := types.QuoteIdent(col.Name)
		if use&assigned != 0 {
			value := param(col)
			names = append(names, name)
			values = append(values, value)
			assignments = append(assignments, name+" = "+value)
		}
		switch use &^ assigned {
		case equals:
			conditions = append(conditions, equality(cat, col.typ, name, param(col)))
		case matches:
			value := param(col)
			conditions = append(conditions, "("+equality(cat, col.typ, name, value)+" OR "+absent(name)+" AND "+absent(value)+")")
		case isNull:
			conditions = append(conditions, name+" IS NULL")
		}
	}
	where := " WHERE " + strings.Join(conditions, " AND ")
	switch name := cat.Qualified(t.local.Parent, t.local.Name); {
	case shape[0] == deleteRow:
		return "DELETE FROM " + ownRows(cat, t.local) + where, params
	case shape[0] == insertRow && names == nil:
		return "INSERT INTO " + name + " DEFAULT VALUES", params
	case shape[0] == insertRow:
		return "INSERT INTO " + name + " (" + strings.Join(names, ", ") + ") OVERRIDING SYSTEM VALUE " +
			"VALUES (" + strings.Join(values, ", ") + ")", params
	case names == nil:
		unchanged := types.QuoteIdent(t.columns[0].Name)
		assignments = []string{unchanged + " = " + unchanged}
	}
	return "UPDATE " + ownRows(cat, t.local) + " SET " + strings.Join(assignments, ", ") + where, params
}

// ownRows names a table without its children by inheritance, which are published by themselves.
func ownRows(cat *catalog.Path, r *catalog.Relation) string {
	if r.IsPartitioned() {
		return cat.Qualified(r.Parent, r.Name)
	}
	return "ONLY " + cat.Qualified(r.Parent, r.Name)
}

// absent tests for NULL. IS NULL would also hold for a composite value whose fields are all NULL.
func absent(operand string) string { return "pg_catalog.num_nulls(" + operand + ") = 1" }

// equality compares two values of a type, by their text if it has no equality that a B-tree could use.
func equality(cat *catalog.Path, t *types.Type, left, right string) string {
	switch t = t.Underlying(); {
	case !t.Ordered():
		return left + "::pg_catalog.text = " + right + "::pg_catalog.text"
	case t.Extension != "" && t.Elem == nil:
		return left + " " + cat.QualifiedOperator(t.Extension, "=") + " " + right
	}
	return left + " = " + right
}
