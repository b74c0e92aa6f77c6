package mysql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

func (l *lowerer) alterTable(n *ast.AlterTableStmt) (steps []string) {
	t := l.newTableDef(n.Table, l.relation(n.Table))
	var rename []string // comes last, as the other steps use the old name
	for _, spec := range n.Specs {
		if spec.Tp == ast.AlterTableRenameTable {
			rename = []string{l.renameTable(n.Table, spec.NewTable)}
		} else {
			steps = append(steps, t.alter(spec)...)
		}
	}
	return append(steps, rename...)
}

func (l *lowerer) renameTable(from, to *ast.TableName) string {
	refuseIf(to.Schema.L != from.Schema.L, "moving a table to another database")
	return "ALTER TABLE " + l.tableName(from) + " RENAME TO " + ident(to.Name.L)
}

// alter lowers one subcommand of ALTER TABLE.
func (t *tableDef) alter(spec *ast.AlterTableSpec) (steps []string) {
	add := func(actions ...string) {
		for _, action := range actions {
			steps = append(steps, "ALTER TABLE "+t.sql+" "+action)
		}
	}
	r := t.relation(t.name)
	refuseIf(!keepsColumnOrder(r, spec), "placing a column anywhere but last")
	switch spec.Tp {
	case ast.AlterTableAddColumns:
		for _, def := range spec.NewColumns {
			if spec.IfNotExists && r.ColumnIndex(def.Name.Name.L) >= 0 {
				continue
			}
			add(t.addColumn(def)...)
		}
		for _, c := range spec.NewConstraints {
			t.addConstraint(c)
		}
	case ast.AlterTableAddConstraint:
		t.addConstraint(spec.Constraint)
	case ast.AlterTableDropColumn:
		add("DROP COLUMN " + when(spec.IfExists, "IF EXISTS ") + ident(spec.OldColumnName.Name.L))
	case ast.AlterTableDropPrimaryKey:
		steps = []string{t.dropIndex("primary")}
	case ast.AlterTableDropIndex:
		if !spec.IfExists || t.indexes[strings.ToLower(spec.Name)] != "" {
			steps = []string{t.dropIndex(spec.Name)}
		}
	case ast.AlterTableDropForeignKey:
		add("DROP CONSTRAINT " + when(spec.IfExists, "IF EXISTS ") + ident(spec.Name))
	case ast.AlterTableDropCheck:
		add("DROP CONSTRAINT " + ident(spec.Constraint.Name))
	case ast.AlterTableRenameColumn:
		add("RENAME COLUMN " + ident(spec.OldColumnName.Name.L) + " TO " + ident(spec.NewColumnName.Name.L))
	case ast.AlterTableRenameIndex:
		if spec.ToKey.L == "" {
			fail(pgerr.SyntaxError, "zero-length delimited identifier")
		}
		oldName := t.releaseIndexName(spec.FromKey.L)
		newName := t.newIndexName(spec.ToKey.L, nil)
		steps = []string{"ALTER INDEX " + t.inSchema(oldName) + " RENAME TO " + newName}
	case ast.AlterTableModifyColumn, ast.AlterTableChangeColumn:
		def := spec.NewColumns[0]
		add(t.changeColumn(cmp.Or(spec.OldColumnName, def.Name), def)...)
	case ast.AlterTableAlterColumn:
		def := spec.NewColumns[0]
		action := " DROP DEFAULT"
		if len(def.Options) > 0 {
			action = " SET DEFAULT " + t.value(def.Options[0].Expr)
		}
		add("ALTER COLUMN " + ident(def.Name.Name.L) + action)
	case ast.AlterTableOption:
		t.applyOptions(spec.Options)
		for _, position := range r.LiveColumns() {
			if t.autoIncrementStart > 0 && t.autoIncrementSequence(r, position) != nil {
				steps = append(steps, t.advanceAutoIncrement(r.Columns[position].Name, t.autoIncrementStart-1))
			}
		}
	case ast.AlterTableLock, ast.AlterTableAlgorithm, ast.AlterTableForce, ast.AlterTableEnableKeys,
		ast.AlterTableDisableKeys: // these say how to make a change, and do not affect its result
	default:
		unsupported("this form of ALTER TABLE")
	}
	return t.flush(steps...)
}

// keepsColumnOrder reports whether a subcommand has no FIRST or AFTER, or adds a column after the last one.
func keepsColumnOrder(r *catalog.Relation, spec *ast.AlterTableSpec) bool {
	p := spec.Position
	if p == nil || p.Tp == ast.ColumnPositionNone {
		return true
	}
	live := r.LiveColumns()
	if spec.Tp != ast.AlterTableAddColumns || p.Tp == ast.ColumnPositionFirst || len(live) == 0 {
		return false
	}
	return r.ColumnIndex(p.RelativeColumn.Name.L) == live[len(live)-1]
}

// addColumn returns the subcommands that add a column. If it is NOT NULL and has no default,
// MySQL gives existing rows the type's zero value, which a temporary default does here.
func (t *tableDef) addColumn(def *ast.ColumnDef) []string {
	c := t.column(def)
	hasValue := c.defaultValue != "" || c.generated != "" || c.autoIncrement
	hasZero := !oneOf(c.baseType(), "date", "time", "timestamp", "jsonb")
	if !c.notNull || hasValue || !hasZero {
		return []string{"ADD COLUMN " + c.definition(1)}
	}
	switch {
	case len(def.Tp.GetElems()) > 0: // an ENUM
		c.defaultValue = literal(def.Tp.GetElem(0))
	case oneOf(c.baseType(), "text", "varchar", "bytea"):
		c.defaultValue = "''"
	default:
		c.defaultValue = "0"
	}
	return []string{"ADD COLUMN " + c.definition(1), "ALTER COLUMN " + c.name + " DROP DEFAULT"}
}

// changeColumn returns the subcommands for CHANGE or MODIFY, which replace the whole definition of a column apart from its keys.
func (t *tableDef) changeColumn(old *ast.ColumnName, def *ast.ColumnDef) []string {
	r := t.relation(t.name)
	position := r.ColumnIndex(old.Name.L)
	if position < 0 {
		fail(pgerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, old.Name.L, r.Name)
	}
	c := t.column(def)
	was := &r.Columns[position]
	refuseIf(c.generated != "" || was.Generated, "changing a generated column")
	var actions []string
	if check := typeCheckName(was.Name); r.Constraint(strings.Trim(check, `"`)) != nil {
		actions = append(actions, "DROP CONSTRAINT "+check)
	}
	if was.Name != def.Name.Name.L {
		actions = append(actions, "RENAME COLUMN "+exactIdent(was.Name)+" TO "+c.name)
	}
	alter := func(action string) { actions = append(actions, "ALTER COLUMN "+c.name+" "+action) }
	if was.Identity == "" {
		alter("DROP DEFAULT")
	} else if !c.autoIncrement {
		alter("DROP IDENTITY")
	}
	alter("TYPE " + c.typeName + " USING " + c.name + "::" + c.baseType())
	inPrimaryKey := r.PrimaryKey() != nil && slices.Contains(r.PrimaryKey().KeyColumns(), position)
	if c.notNull || c.autoIncrement || inPrimaryKey {
		alter("SET NOT NULL")
	} else {
		alter("DROP NOT NULL")
	}
	if c.defaultValue != "" {
		alter("SET DEFAULT " + c.defaultValue)
	}
	if c.autoIncrement && was.Identity == "" {
		alter("ADD" + identity(1))
		t.laterSteps = append(t.laterSteps, t.advanceAutoIncrement(def.Name.Name.L, 0))
	}
	return actions
}

// advanceAutoIncrement returns a query that moves a column's sequence beyond past and beyond every value in the table.
func (t *tableDef) advanceAutoIncrement(column string, past uint64) string {
	sequence := fmt.Sprintf("pg_get_serial_sequence(%s, %s)::regclass", literal(t.sql), literal(column))
	highest := fmt.Sprintf("SELECT greatest(max(%s), %d)::int8 FROM %s", exactIdent(column), past, t.sql)
	return fmt.Sprintf("SELECT mysql_auto_increment(%s, n) FROM (%s) q (n) WHERE n > 0", sequence, highest)
}
