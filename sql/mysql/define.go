package mysql

import (
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
)

// define lowers a statement that changes the schema. Such a statement commits the
// open transaction, unless it creates or drops a temporary table.
func (l *lowerer) define(node ast.StmtNode) *Lowered {
	switch n := node.(type) {
	case *ast.CreateTableStmt:
		out := definition("CREATE TABLE", l.createTable(n))
		if n.TemporaryKeyword == ast.TemporaryLocal {
			out.Action = Steps
		}
		return out
	case *ast.AlterTableStmt:
		return definition("ALTER TABLE", l.alterTable(n))
	case *ast.DropTableStmt:
		return l.dropTable(n)
	case *ast.TruncateTableStmt:
		return oneStepDefinition("TRUNCATE TABLE", l.tableName(n.Table)+" RESTART IDENTITY")
	case *ast.RenameTableStmt:
		steps := mapped(n.TableToTables, func(pair *ast.TableToTable) string { return l.renameTable(pair.OldTable, pair.NewTable) })
		return definition("ALTER TABLE", steps)
	case *ast.CreateIndexStmt:
		return definition("CREATE INDEX", l.createIndex(n))
	case *ast.DropIndexStmt:
		t := l.newTableDef(n.Table, l.relation(n.Table))
		return definition("DROP INDEX", t.alter(&ast.AlterTableSpec{Tp: ast.AlterTableDropIndex, Name: n.IndexName, IfExists: n.IfExists}))
	case *ast.CreateViewStmt:
		return &Lowered{Action: Define, Steps: []string{l.createView(n)}}
	case *ast.CreateDatabaseStmt:
		checkDatabaseOptions(n.Options)
		return oneStepDefinition("CREATE SCHEMA", when(n.IfNotExists, "IF NOT EXISTS ")+ident(l.schema(n.Name.L)))
	case *ast.DropDatabaseStmt:
		return oneStepDefinition("DROP SCHEMA", when(n.IfExists, "IF EXISTS ")+ident(l.schema(n.Name.L))+" CASCADE")
	case *ast.AnalyzeTableStmt:
		return oneStepDefinition("ANALYZE", commas(mapped(n.TableNames, l.tableName)))
	}
	words := strings.Fields(node.Text())
	firstWords := strings.Join(words[:min(len(words), 2)], " ")
	unsupported("%s in MySQL's dialect", strings.ToUpper(firstWords))
	return nil
}

func definition(tag string, steps []string) *Lowered {
	return &Lowered{Action: Define, Tag: tag, Steps: steps}
}

// oneStepDefinition returns a single statement, whose leading keywords are also its tag.
func oneStepDefinition(keywords, rest string) *Lowered {
	return definition(keywords, []string{keywords + " " + rest})
}

// dropTable lowers DROP TABLE and DROP VIEW.
func (l *lowerer) dropTable(n *ast.DropTableStmt) *Lowered {
	names := mapped(n.Tables, l.tableName)
	temporary := n.TemporaryKeyword != ast.TemporaryNone
	if temporary {
		names = mapped(n.Tables, func(t *ast.TableName) string { return "pg_temp." + ident(t.Name.L) })
	}
	out := oneStepDefinition(ifElse(n.IsView, "DROP VIEW", "DROP TABLE"), when(n.IfExists, "IF EXISTS ")+commas(names))
	if temporary {
		out.Action = Steps
	}
	return out
}

func (l *lowerer) createIndex(n *ast.CreateIndexStmt) []string {
	refuseIf(n.KeyType > ast.IndexKeyTypeUnique, "a full-text, spatial or vector index")
	kind := ast.ConstraintIndex
	if n.KeyType == ast.IndexKeyTypeUnique {
		kind = ast.ConstraintUniq
	}
	t := l.newTableDef(n.Table, l.relation(n.Table))
	t.addConstraint(&ast.Constraint{Tp: kind, Name: n.IndexName, Keys: n.IndexPartSpecifications, IfNotExists: n.IfNotExists})
	return t.flush()
}

func (l *lowerer) createView(n *ast.CreateViewStmt) string {
	sql := "CREATE " + when(n.OrReplace, "OR REPLACE ") + "VIEW " + l.tableName(n.ViewName) + nameList(n.Cols) + " AS " + l.query(n.Select)
	refuseIf(len(l.readVariables)+len(l.assignedVariables) > 0, "a variable in a view")
	return sql
}

func checkDatabaseOptions(options []*ast.DatabaseOption) {
	for _, o := range options {
		switch o.Tp {
		case ast.DatabaseOptionCollate:
			checkCollation(o.Value)
		case ast.DatabaseOptionCharset:
			checkCharset(o.Value)
		default:
			unsupported("this database option")
		}
	}
}
