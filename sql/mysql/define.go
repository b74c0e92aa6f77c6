package mysql

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/txdb/txdb/sql/pgerr"
)

// define lowers a statement that changes the schema.
func (l *lowerer) define(node ast.StmtNode) *Lowered {
	out := &Lowered{Action: Define}
	one := func(tag, rest string) { out.Tag, out.Steps = tag, []string{tag + " " + rest} }
	switch n := node.(type) {
	case *ast.CreateTableStmt:
		out.Tag, out.Steps = "CREATE TABLE", l.createTable(n)
		if n.TemporaryKeyword == ast.TemporaryLocal {
			out.Action = Steps
		}
	case *ast.AlterTableStmt:
		out.Tag, out.Steps = "ALTER TABLE", l.alterTable(n)
	case *ast.DropTableStmt:
		names := mapped(n.Tables, l.tableName)
		if n.TemporaryKeyword != ast.TemporaryNone {
			out.Action, names = Steps, mapped(n.Tables, func(t *ast.TableName) string { return "pg_temp." + name(t.Name.L) })
		}
		one(cmp.Or(when(n.IsView, "DROP VIEW"), "DROP TABLE"), when(n.IfExists, "IF EXISTS ")+commas(names))
	case *ast.TruncateTableStmt:
		one("TRUNCATE TABLE", l.tableName(n.Table)+" RESTART IDENTITY")
	case *ast.RenameTableStmt:
		out.Tag = "ALTER TABLE"
		for _, pair := range n.TableToTables {
			out.Steps = append(out.Steps, l.renameTable(pair.OldTable, pair.NewTable))
		}
	case *ast.CreateIndexStmt:
		refuse(n.KeyType > ast.IndexKeyTypeUnique, "a full-text, spatial or vector index")
		t, kind := l.table(n.Table, l.relation(n.Table)), ast.ConstraintIndex
		if n.KeyType == ast.IndexKeyTypeUnique {
			kind = ast.ConstraintUniq
		}
		t.constraint(&ast.Constraint{Tp: kind, Name: n.IndexName, Keys: n.IndexPartSpecifications, IfNotExists: n.IfNotExists})
		out.Tag, out.Steps = "CREATE INDEX", t.flush()
	case *ast.DropIndexStmt:
		out.Tag, out.Steps = "DROP INDEX", l.table(n.Table, l.relation(n.Table)).alter(&ast.AlterTableSpec{
			Tp: ast.AlterTableDropIndex, Name: n.IndexName, IfExists: n.IfExists,
		})
	case *ast.CreateViewStmt:
		refuse(n.CheckOption == ast.CheckOptionLocal || strings.HasSuffix(strings.ToLower(strings.Join(strings.Fields(n.Text()), " ")), "check option"), "WITH CHECK OPTION")
		out.Steps = []string{"CREATE " + when(n.OrReplace, "OR REPLACE ") + "VIEW " + l.tableName(n.ViewName) + nameList(n.Cols) + " AS " + l.query(n.Select)}
		refuse(len(l.read)+len(l.written) > 0, "a variable in a view")
	case *ast.CreateDatabaseStmt:
		for _, o := range n.Options {
			if o.Tp == ast.DatabaseOptionCollate {
				checkCollation(o.Value)
			} else {
				refuse(o.Tp != ast.DatabaseOptionCharset, "this database option")
				checkCharset(o.Value)
			}
		}
		one("CREATE SCHEMA", when(n.IfNotExists, "IF NOT EXISTS ")+name(l.schema(n.Name.L)))
	case *ast.DropDatabaseStmt:
		one("DROP SCHEMA", when(n.IfExists, "IF EXISTS ")+name(l.schema(n.Name.L))+" CASCADE")
	case *ast.AnalyzeTableStmt:
		one("ANALYZE", commas(mapped(n.TableNames, l.tableName)))
	default:
		words := strings.Fields(node.Text())
		unsupported("%s in MySQL's dialect", strings.ToUpper(strings.Join(words[:min(len(words), 2)], " ")))
	}
	return out
}

func (l *lowerer) renameTable(from, to *ast.TableName) string {
	refuse(to.Schema.L != from.Schema.L, "moving a table to another database")
	return "ALTER TABLE " + l.tableName(from) + " RENAME TO " + name(to.Name.L)
}

func (l *lowerer) alterTable(n *ast.AlterTableStmt) (steps []string) {
	t := l.table(n.Table, l.relation(n.Table))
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

func (t *table) alter(spec *ast.AlterTableSpec) (steps []string) {
	add := func(action string) { steps = append(steps, "ALTER TABLE "+t.sql+" "+action) }
	r := t.relation(t.name)
	if p := spec.Position; p != nil && p.Tp != ast.ColumnPositionNone {
		live := r.LiveColumns()
		refuse(spec.Tp != ast.AlterTableAddColumns || p.Tp == ast.ColumnPositionFirst || len(live) == 0 || r.ColumnIndex(p.RelativeColumn.Name.L) != live[len(live)-1],
			"placing a column anywhere but last")
	}
	switch spec.Tp {
	case ast.AlterTableAddColumns:
		for _, def := range spec.NewColumns {
			if !spec.IfNotExists || r.ColumnIndex(def.Name.Name.L) < 0 {
				for _, action := range t.addColumn(def) {
					add(action)
				}
			}
		}
		for _, c := range spec.NewConstraints {
			t.constraint(c)
		}
	case ast.AlterTableAddConstraint:
		t.constraint(spec.Constraint)
	case ast.AlterTableDropColumn:
		add("DROP COLUMN " + when(spec.IfExists, "IF EXISTS ") + name(spec.OldColumnName.Name.L))
	case ast.AlterTableDropPrimaryKey:
		steps = []string{t.dropIndex("primary")}
	case ast.AlterTableDropIndex:
		if !spec.IfExists || t.indexes[strings.ToLower(spec.Name)] != "" {
			steps = []string{t.dropIndex(spec.Name)}
		}
	case ast.AlterTableDropForeignKey:
		add("DROP CONSTRAINT " + when(spec.IfExists, "IF EXISTS ") + name(spec.Name))
	case ast.AlterTableDropCheck:
		add("DROP CONSTRAINT " + name(spec.Constraint.Name))
	case ast.AlterTableRenameColumn:
		add("RENAME COLUMN " + name(spec.OldColumnName.Name.L) + " TO " + name(spec.NewColumnName.Name.L))
	case ast.AlterTableRenameIndex:
		steps = []string{"ALTER INDEX " + t.inSchema(t.existingIndex(spec.FromKey.L)) + " RENAME TO " + t.newIndex(spec.ToKey.L, nil)}
	case ast.AlterTableModifyColumn, ast.AlterTableChangeColumn:
		for _, action := range t.changeColumn(cmp.Or(spec.OldColumnName, spec.NewColumns[0].Name), spec.NewColumns[0]) {
			add(action)
		}
	case ast.AlterTableAlterColumn:
		def, action := spec.NewColumns[0], " DROP DEFAULT"
		if len(def.Options) > 0 {
			action = " SET DEFAULT " + t.value(def.Options[0].Expr)
		}
		add("ALTER COLUMN " + name(def.Name.Name.L) + action)
	case ast.AlterTableOption:
		t.options(spec.Options)
		for _, position := range r.LiveColumns() {
			if t.start > 0 && t.counter(r, position) != nil {
				steps = append(steps, t.advanceCounter(r.Columns[position].Name, t.start-1))
			}
		}
	case ast.AlterTableLock, ast.AlterTableAlgorithm, ast.AlterTableForce, ast.AlterTableEnableKeys,
		ast.AlterTableDisableKeys: // how, not what
	default:
		unsupported("this form of ALTER TABLE")
	}
	return t.flush(steps...)
}

// addColumn gives existing rows the type's zero if the column may not be NULL.
func (t *table) addColumn(def *ast.ColumnDef) []string {
	c := t.column(def)
	base, _, _ := strings.Cut(c.typeName, "(")
	if !c.notNull || c.initial+c.generated != "" || c.autoIncrement || oneOf(base, "date", "time", "timestamp", "jsonb") {
		return []string{"ADD COLUMN " + c.definition(1)}
	}
	c.initial = cmp.Or(when(oneOf(base, "text", "varchar", "bytea"), "''"), "0")
	if len(def.Tp.GetElems()) > 0 {
		c.initial = literal(def.Tp.GetElem(0))
	}
	return []string{"ADD COLUMN " + c.definition(1), "ALTER COLUMN " + c.name + " DROP DEFAULT"}
}

// advanceCounter moves AUTO_INCREMENT past a value and past those in the table.
func (t *table) advanceCounter(column string, past uint64) string {
	return fmt.Sprintf("SELECT mysql_auto_increment(pg_get_serial_sequence(%s, %s)::regclass, n) FROM (SELECT greatest(max(%s), %d)::int8 FROM %s) q (n) WHERE n > 0",
		literal(t.sql), literal(column), quoted(column), past, t.sql)
}

// changeColumn replaces the whole definition of a column, apart from its keys.
func (t *table) changeColumn(old *ast.ColumnName, def *ast.ColumnDef) []string {
	r := t.relation(t.name)
	position := r.ColumnIndex(old.Name.L)
	if position < 0 {
		fail(pgerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, old.Name.L, r.Name)
	}
	c, was := t.column(def), &r.Columns[position]
	refuse(c.generated != "" || was.Generated, "changing a generated column")
	var actions []string
	if check := rangeCheck(was.Name); r.Constraint(strings.Trim(check, `"`)) != nil {
		actions = append(actions, "DROP CONSTRAINT "+check)
	}
	if was.Name != def.Name.Name.L {
		actions = append(actions, "RENAME COLUMN "+quoted(was.Name)+" TO "+c.name)
	}
	alter := func(action string) { actions = append(actions, "ALTER COLUMN "+c.name+" "+action) }
	if was.Identity == "" {
		alter("DROP DEFAULT")
	} else if !c.autoIncrement {
		alter("DROP IDENTITY")
	}
	base, _, _ := strings.Cut(c.typeName, "(")
	alter("TYPE " + c.typeName + " USING " + c.name + "::" + base)
	inKey := r.PrimaryKey() != nil && strings.Contains(commas(mapped(r.ColumnNames(r.PrimaryKey().KeyColumns()), quoted)), quoted(was.Name))
	alter(cmp.Or(when(c.notNull || c.autoIncrement || inKey, "SET"), "DROP") + " NOT NULL")
	if c.initial != "" {
		alter("SET DEFAULT " + c.initial)
	}
	if c.autoIncrement && was.Identity == "" {
		alter("ADD" + identity(1))
		t.after = append(t.after, t.advanceCounter(def.Name.Name.L, 0))
	}
	return actions
}
