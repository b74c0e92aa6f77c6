package mysql

import (
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

// maxName is the longest name, in bytes.
const maxName = 63

// truncated cuts text to at most so many bytes, at a character boundary.
func truncated(text string, bytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), bytes)], "")
}

// ident quotes a name from the user's text. It folds the name to lower case, since the dialect ignores case.
func ident(text string) string { return exactIdent(strings.ToLower(text)) }

// exactIdent quotes a name and keeps its case, as a name from the catalog needs.
func exactIdent(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }

// schema maps one of MySQL's databases to a schema. The name of the
// connection's own database stands for public.
func (l *lowerer) schema(database string) string {
	database = strings.ToLower(database)
	if database == strings.ToLower(l.env.Database()) && l.env.Catalog().FindSchema(database) == 0 {
		return "public"
	}
	return database
}

// tableName lowers a reference to a table, and notes that the statement needs a transaction.
func (l *lowerer) tableName(n *ast.TableName) string {
	refuseIf(len(n.PartitionNames) > 0, "PARTITION")
	refuseIf(n.TableSample != nil, "TABLESAMPLE")
	refuseIf(n.AsOf != nil, "AS OF TIMESTAMP")
	l.transactional = true
	return when(n.Schema.L != "", ident(l.schema(n.Schema.L))+".") + ident(n.Name.L)
}

// lookup returns the relation with a name, or nil.
func (l *lowerer) lookup(n *ast.TableName) *catalog.Relation {
	path := l.env.Catalog()
	return path.Relation(path.Lookup(catalog.RelationNames, l.schema(n.Schema.L), truncated(n.Name.L, maxName)))
}

// relation returns the relation with a name, or raises an error.
func (l *lowerer) relation(n *ast.TableName) *catalog.Relation {
	r := l.lookup(n)
	if r == nil {
		pgerr.Raise(catalog.UndefinedRelation(n.Schema.L, n.Name.L))
	}
	return r
}
