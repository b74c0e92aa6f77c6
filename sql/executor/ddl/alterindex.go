package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/indexam"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
)

// alterIndex runs ALTER INDEX. It only records what tunes PostgreSQL's storage.
func (d runner) alterIndex(r *catalog.Relation, ix *catalog.Index, commands []*pg.Node) {
	for _, node := range commands {
		switch n := node.GetAlterTableCmd(); n.Subtype {
		case pg.AlterTableType_AT_SetRelOptions, pg.AlterTableType_AT_ResetRelOptions:
			options := n.Def.GetList().Items
			for _, option := range options {
				ix.Options = withoutOption(slices.Clone(ix.Options), option.GetDefElem().Defname)
			}
			if n.Subtype == pg.AlterTableType_AT_SetRelOptions {
				ix.Options = append(ix.Options, parameters(indexam.MethodNamed(ix.AccessMethod()).Parameters, options)...)
			}
		case pg.AlterTableType_AT_SetTableSpace:
			requireDefaultTablespace(n.Name)
		case pg.AlterTableType_AT_SetStatistics:
			requireExpressionKey(ix, int(n.Num))
			d.statisticsTarget(n.Def)
		case pg.AlterTableType_AT_ChangeOwner:
		default:
			unsupported("ALTER INDEX ... %s", parser.ActionName(n))
		}
	}
	d.put(r)
}

// requireExpressionKey checks the number of the column whose statistics ALTER INDEX tunes.
func requireExpressionKey(ix *catalog.Index, number int) {
	switch {
	case number < 1 || number > len(ix.Keys)+len(ix.Include):
		fail(pgerr.UndefinedColumn, `column number %d of relation "%s" does not exist`, number, ix.Name)
	case number > len(ix.Keys) || ix.Keys[number-1].Expr == nil:
		fail(pgerr.FeatureNotSupported, `cannot alter statistics on non-expression column %d of index "%s"`, number, ix.Name)
	}
}
