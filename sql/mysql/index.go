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

// In MySQL an index's name is unique within its table, and in PostgreSQL within its schema.
// So the index k of table t is called t$k in the catalog. In this file, short is MySQL's name
// and full is the catalog's.

type indexKind int

const (
	plainIndex indexKind = iota
	uniqueIndex
)

// indexName returns MySQL's name for an index of the catalog.
func indexName(ix *catalog.Index) string {
	if ix.Primary {
		return "primary"
	}
	_, short, _ := strings.Cut(ix.Name, "$")
	return cmp.Or(short, ix.Name)
}

// newIndexName chooses and records the catalog's name for a new index, and returns it quoted.
// As in MySQL, an index that is given no name is named after its first column.
func (t *tableDef) newIndexName(given string, keys []*ast.IndexPartSpecification) string {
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
	const reserved = len("9999$") // room for the number and the separator
	prefix := truncated(strings.ReplaceAll(t.name.Name.L, "$", "_"), max(maxName-len(short)-reserved, 1))
	full := prefix + "$" + short
	for n := 2; t.env.Catalog().Lookup(catalog.RelationNames, t.schema(t.name.Schema.L), full) != 0; n++ {
		full = fmt.Sprintf("%s%d$%s", prefix, n, short)
	}
	t.indexes[short] = full
	return exactIdent(full)
}

// releaseIndexName returns the catalog's name for an index that is being dropped or renamed, and frees MySQL's.
func (t *tableDef) releaseIndexName(short string) string {
	full := t.indexes[strings.ToLower(short)]
	if full == "" {
		fail(pgerr.UndefinedObject, `index "%s" does not exist`, short)
	}
	delete(t.indexes, strings.ToLower(short))
	return full
}

// inSchema qualifies the name of an index with the table's schema.
func (t *tableDef) inSchema(relation string) string {
	return exactIdent(t.env.Catalog().Schema(t.relation(t.name).Parent).Name) + "." + exactIdent(relation)
}

func (t *tableDef) dropIndex(short string) string {
	full := t.releaseIndexName(short)
	if t.relation(t.name).Constraint(full) != nil {
		return "ALTER TABLE " + t.sql + " DROP CONSTRAINT " + exactIdent(full)
	}
	return "DROP INDEX " + t.inSchema(full)
}

func isPrefixOrExpression(key *ast.IndexPartSpecification) bool {
	return key.Column == nil || key.Length > 0
}

// keyColumns lowers the bracketed column list of a constraint.
func keyColumns(keys []*ast.IndexPartSpecification) string {
	refuseIf(slices.ContainsFunc(keys, isPrefixOrExpression), "an expression or a prefix in this key")
	columns := mapped(keys, func(key *ast.IndexPartSpecification) string { return ident(key.Column.Name.L) })
	return "(" + commas(columns) + ")"
}

// addIndex adds a UNIQUE constraint where PostgreSQL allows one, and otherwise a CREATE INDEX.
func (t *tableDef) addIndex(given string, kind indexKind, keys []*ast.IndexPartSpecification) {
	unique := kind == uniqueIndex
	full := t.newIndexName(given, keys)
	if unique && !slices.ContainsFunc(keys, isPrefixOrExpression) {
		t.constraints = append(t.constraints, "CONSTRAINT "+full+" UNIQUE "+keyColumns(keys))
		return
	}
	parts := mapped(keys, func(key *ast.IndexPartSpecification) string {
		switch {
		case key.Column == nil:
			return "(" + t.value(key.Expr) + ")" + direction(key.Desc)
		case unique && key.Length > 0: // a prefix matters only to uniqueness
			return fmt.Sprintf("substr(%s, 1, %d)", ident(key.Column.Name.L), key.Length)
		}
		return ident(key.Column.Name.L) + direction(key.Desc)
	})
	t.laterSteps = append(t.laterSteps, "CREATE "+when(unique, "UNIQUE ")+"INDEX "+full+" ON "+t.sql+" ("+commas(parts)+")")
}
