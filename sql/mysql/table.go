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

// table gathers what the parts of CREATE TABLE or ALTER TABLE lower to.
//
// MySQL's index names belong to their table, and PostgreSQL's to the schema, so
// the index k of table t is called t$k.
type table struct {
	*lowerer
	name        *ast.TableName
	sql         string
	indexes     map[string]string // from MySQL's names to txdb's
	constraints []string          // for CREATE TABLE, or to follow ADD
	after       []string          // statements
	start       uint64            // of AUTO_INCREMENT
}

// table starts from the existing relation, if there is one.
func (l *lowerer) table(n *ast.TableName, existing *catalog.Relation) *table {
	t := &table{lowerer: l, name: n, sql: l.tableName(n), indexes: map[string]string{}}
	if existing != nil {
		for _, ix := range existing.Indexes {
			t.indexes[indexName(&ix)] = ix.Name
		}
	}
	return t
}

func indexName(ix *catalog.Index) string {
	if ix.Primary {
		return "primary"
	}
	_, short, _ := strings.Cut(ix.Name, "$")
	return cmp.Or(short, ix.Name)
}

// newIndex names an index. Without a name of its own it takes its first column's.
func (t *table) newIndex(given string, keys []*ast.IndexPartSpecification) string {
	short := strings.ToLower(given)
	if t.indexes[short] != "" {
		fail(pgerr.DuplicateTable, `index "%s" already exists`, short)
	}
	if short == "" {
		base := "functional_index"
		if keys[0].Column != nil {
			base = keys[0].Column.Name.L
		}
		short = base
		for n := 2; t.indexes[short] != ""; n++ {
			short = fmt.Sprintf("%s_%d", base, n)
		}
	}
	// A renamed table keeps its indexes' names, so the first choice may be taken.
	prefix := truncated(strings.ReplaceAll(t.name.Name.L, "$", "_"), max(maxName-len(short)-5, 1))
	full := prefix + "$" + short
	for n := 2; t.env.Catalog().Lookup(catalog.RelationNames, t.schema(t.name.Schema.L), full) != 0; n++ {
		full = fmt.Sprintf("%s%d$%s", prefix, n, short)
	}
	t.indexes[short] = full
	return quoted(full)
}

// existingIndex returns txdb's name for an index that is about to lose it.
func (t *table) existingIndex(short string) string {
	full := t.indexes[strings.ToLower(short)]
	if full == "" {
		fail(pgerr.UndefinedObject, `index "%s" does not exist`, short)
	}
	delete(t.indexes, strings.ToLower(short))
	return full
}

func (t *table) inSchema(relation string) string {
	return quoted(t.env.Catalog().Schema(t.relation(t.name).Parent).Name) + "." + quoted(relation)
}

func (t *table) dropIndex(short string) string {
	full := t.existingIndex(short)
	if t.relation(t.name).Constraint(full) != nil {
		return "ALTER TABLE " + t.sql + " DROP CONSTRAINT " + quoted(full)
	}
	return "DROP INDEX " + t.inSchema(full)
}

func keyColumns(keys []*ast.IndexPartSpecification) string {
	return "(" + commas(mapped(keys, func(key *ast.IndexPartSpecification) string {
		refuse(key.Column == nil || key.Length > 0, "an expression or a prefix in this key")
		return name(key.Column.Name.L)
	})) + ")"
}

func (t *table) index(given string, unique bool, keys []*ast.IndexPartSpecification) {
	full := t.newIndex(given, keys)
	if unique && !slices.ContainsFunc(keys, func(key *ast.IndexPartSpecification) bool { return key.Column == nil || key.Length > 0 }) {
		t.constraints = append(t.constraints, "CONSTRAINT "+full+" UNIQUE "+keyColumns(keys))
		return
	}
	parts := mapped(keys, func(key *ast.IndexPartSpecification) string {
		switch {
		case key.Column == nil:
			return "(" + t.value(key.Expr) + ")" + direction(key.Desc)
		case unique && key.Length > 0: // a prefix matters only to uniqueness
			return fmt.Sprintf("substr(%s, 1, %d)", name(key.Column.Name.L), key.Length)
		}
		return name(key.Column.Name.L) + direction(key.Desc)
	})
	t.after = append(t.after, "CREATE "+when(unique, "UNIQUE ")+"INDEX "+full+" ON "+t.sql+" ("+commas(parts)+")")
}

func (t *table) constraint(c *ast.Constraint) {
	label := when(c.Name != "", "CONSTRAINT "+name(c.Name)+" ")
	if c.IfNotExists && t.indexes[strings.ToLower(c.Name)] != "" {
		return
	}
	switch c.Tp {
	case ast.ConstraintPrimaryKey:
		t.constraints = append(t.constraints, "PRIMARY KEY "+keyColumns(c.Keys))
	case ast.ConstraintKey, ast.ConstraintIndex:
		t.index(c.Name, false, c.Keys)
	case ast.ConstraintUniq, ast.ConstraintUniqKey, ast.ConstraintUniqIndex:
		t.index(c.Name, true, c.Keys)
	case ast.ConstraintCheck:
		refuse(!c.Enforced, "NOT ENFORCED")
		t.constraints = append(t.constraints, label+"CHECK ("+t.condition(c.Expr)+")")
	case ast.ConstraintForeignKey:
		parent := c.Refer.IndexPartSpecifications
		t.constraints = append(t.constraints, label+"FOREIGN KEY "+keyColumns(c.Keys)+" REFERENCES "+t.tableName(c.Refer.Table)+when(len(parent) > 0, keyColumns(parent))+
			clause("ON DELETE", c.Refer.OnDelete.ReferOpt.String())+clause("ON UPDATE", c.Refer.OnUpdate.ReferOpt.String()))
	default:
		unsupported("a full-text, spatial or vector index")
	}
}

func (t *table) options(options []*ast.TableOption) {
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
			t.start = o.UintValue
		case ast.TableOptionComment:
			t.after = append(t.after, "COMMENT ON TABLE "+t.sql+" IS "+literal(o.StrValue))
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
	refuse(n.Partition != nil, "PARTITION BY")
	refuse(n.TemporaryKeyword == ast.TemporaryGlobal, "a global temporary table")
	t, temporary := l.table(n.Table, nil), n.TemporaryKeyword == ast.TemporaryLocal
	head := "CREATE " + when(temporary, "TEMPORARY ") + "TABLE " + when(n.IfNotExists, "IF NOT EXISTS ") + t.sql
	if r := l.lookup(n.Table); n.IfNotExists && r != nil && r.Temporary == temporary {
		return []string{head + " ()"} // for its notice
	}
	t.options(n.Options)
	switch {
	case n.ReferTable != nil:
		return []string{head + " (LIKE " + l.tableName(n.ReferTable) + " INCLUDING ALL)"}
	case n.Select != nil:
		refuse(len(n.Cols)+len(n.Constraints) > 0, "CREATE TABLE with both definitions and a query")
		return append([]string{head + " AS " + l.query(n.Select)}, t.after...)
	}
	columns := mapped(n.Cols, func(def *ast.ColumnDef) string { return t.column(def).definition(t.start) })
	for _, c := range n.Constraints {
		t.constraint(c)
	}
	return append([]string{head + " (" + commas(append(columns, t.constraints...)) + ")"}, t.after...)
}

// flush returns the given statements, followed by those that the table has gathered.
func (t *table) flush(steps ...string) []string {
	steps = slices.Concat(steps, mapped(t.constraints, func(c string) string { return "ALTER TABLE " + t.sql + " ADD " + c }), t.after)
	t.constraints = nil
	t.after = nil
	return steps
}
