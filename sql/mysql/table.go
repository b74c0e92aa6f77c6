package mysql

import (
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

// tableDef collects the statements that the parts of a CREATE TABLE or an ALTER TABLE lower to.
type tableDef struct {
	*lowerer
	name               *ast.TableName
	sql                string            // the lowered name
	indexes            map[string]string // from MySQL's index names to those in the catalog
	constraints        []string          // table constraints, for CREATE TABLE or ALTER TABLE ... ADD
	laterSteps         []string          // statements to run after that, such as CREATE INDEX and COMMENT
	autoIncrementStart uint64            // the table option AUTO_INCREMENT, or zero
}

// newTableDef starts a definition. existing is the table to be altered, or nil for a new one.
func (l *lowerer) newTableDef(n *ast.TableName, existing *catalog.Relation) *tableDef {
	t := &tableDef{lowerer: l, name: n, sql: l.tableName(n), indexes: map[string]string{}}
	if existing != nil {
		for _, ix := range existing.Indexes {
			t.indexes[indexName(&ix)] = ix.Name
		}
	}
	return t
}

func (t *tableDef) addConstraint(c *ast.Constraint) {
	label := when(c.Name != "", "CONSTRAINT "+ident(c.Name)+" ")
	if c.IfNotExists && t.indexes[strings.ToLower(c.Name)] != "" {
		return
	}
	switch c.Tp {
	case ast.ConstraintPrimaryKey:
		t.constraints = append(t.constraints, "PRIMARY KEY "+keyColumns(c.Keys))
	case ast.ConstraintKey, ast.ConstraintIndex:
		t.addIndex(c.Name, plainIndex, c.Keys)
	case ast.ConstraintUniq, ast.ConstraintUniqKey, ast.ConstraintUniqIndex:
		t.addIndex(c.Name, uniqueIndex, c.Keys)
	case ast.ConstraintCheck:
		refuseIf(!c.Enforced, "NOT ENFORCED")
		t.constraints = append(t.constraints, label+"CHECK ("+t.condition(c.Expr)+")")
	case ast.ConstraintForeignKey:
		t.constraints = append(t.constraints, label+t.foreignKey(c))
	default:
		unsupported("a full-text, spatial or vector index")
	}
}

func (t *tableDef) foreignKey(c *ast.Constraint) string {
	sql := "FOREIGN KEY " + keyColumns(c.Keys) + " REFERENCES " + t.tableName(c.Refer.Table)
	if referenced := c.Refer.IndexPartSpecifications; len(referenced) > 0 {
		sql += keyColumns(referenced)
	}
	return sql + clause("ON DELETE", c.Refer.OnDelete.ReferOpt.String()) + clause("ON UPDATE", c.Refer.OnUpdate.ReferOpt.String())
}

func (t *tableDef) applyOptions(options []*ast.TableOption) {
	for _, o := range options {
		switch o.Tp {
		case ast.TableOptionEngine:
			if oneOf(o.StrValue, "myisam", "memory", "heap", "csv", "archive", "blackhole", "merge", "mrg_myisam", "federated") {
				pgerr.Raise(pgerr.Unsupported("ENGINE = %s", o.StrValue).WithHint("Every table is transactional. Use InnoDB."))
			}
		case ast.TableOptionCharset:
			checkCharset(o.StrValue)
		case ast.TableOptionCollate:
			checkCollation(o.StrValue)
		case ast.TableOptionAutoIncrement:
			t.autoIncrementStart = o.UintValue
		case ast.TableOptionComment:
			t.laterSteps = append(t.laterSteps, "COMMENT ON TABLE "+t.sql+" IS "+literal(o.StrValue))
		case ast.TableOptionRowFormat, ast.TableOptionKeyBlockSize, ast.TableOptionCompression,
			ast.TableOptionAvgRowLength, ast.TableOptionMaxRows,
			ast.TableOptionMinRows, ast.TableOptionPackKeys, ast.TableOptionStatsPersistent,
			ast.TableOptionStatsAutoRecalc, ast.TableOptionStatsSamplePages,
			ast.TableOptionAutoIdCache, ast.TableOptionShardRowID, ast.TableOptionPreSplitRegion: // these only tune storage
		default:
			unsupported("this table option")
		}
	}
}

func (l *lowerer) createTable(n *ast.CreateTableStmt) []string {
	refuseIf(n.Partition != nil, "PARTITION BY")
	refuseIf(n.TemporaryKeyword == ast.TemporaryGlobal, "a global temporary table")
	t := l.newTableDef(n.Table, nil)
	temporary := n.TemporaryKeyword == ast.TemporaryLocal
	head := "CREATE " + when(temporary, "TEMPORARY ") + "TABLE " + when(n.IfNotExists, "IF NOT EXISTS ") + t.sql
	if r := l.lookup(n.Table); n.IfNotExists && r != nil && r.Temporary == temporary {
		return []string{head + " ()"} // creates nothing, and gives the notice that the table exists
	}
	t.applyOptions(n.Options)
	switch {
	case n.ReferTable != nil:
		return []string{head + " (LIKE " + l.tableName(n.ReferTable) + " INCLUDING ALL)"}
	case n.Select != nil:
		refuseIf(len(n.Cols)+len(n.Constraints) > 0, "CREATE TABLE with both definitions and a query")
		return append([]string{head + " AS " + l.query(n.Select)}, t.laterSteps...)
	}
	columns := mapped(n.Cols, func(def *ast.ColumnDef) string { return t.column(def).definition(t.autoIncrementStart) })
	for _, c := range n.Constraints {
		t.addConstraint(c)
	}
	create := head + " (" + commas(slices.Concat(columns, t.constraints)) + ")"
	return append([]string{create}, t.laterSteps...)
}

// flush returns the given statements, followed by those that t has collected, and empties t.
func (t *tableDef) flush(steps ...string) []string {
	for _, constraint := range t.constraints {
		steps = append(steps, "ALTER TABLE "+t.sql+" ADD "+constraint)
	}
	steps = append(steps, t.laterSteps...)
	t.constraints = nil
	t.laterSteps = nil
	return steps
}
