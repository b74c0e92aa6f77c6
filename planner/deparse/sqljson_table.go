package deparse

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/jsonpath"
)

// jsonTableIndent is how much further in each level of a JSON_TABLE is.
const jsonTableIndent = 4

// jsonTablePrinter prints one JSON_TABLE.
type jsonTablePrinter struct {
	*Printer
	unprinted []bind.FromColumn // in the order that they are printed in
	taken     map[string]bool   // the names of its columns and paths
	unnamed   int               // the names that have been tried for paths without one
}

func (p *Printer) jsonTable(n *pg.JsonTable, it *fromEntry) string {
	t := jsonTablePrinter{Printer: p, unprinted: it.Columns, taken: map[string]bool{n.Pathspec.Name: true}}
	t.noteNames(n.Columns)
	inputs := []*plan.Expr{p.trace.Exprs[n.ContextItem.RawExpr]}
	for _, argument := range n.Passing {
		inputs = append(inputs, p.trace.Exprs[argument.GetJsonArgument().Val.RawExpr])
	}
	text := textIf(n.Lateral || p.readsSibling(inputs), "LATERAL ") + "JSON_TABLE("
	p.indent += jsonTableIndent
	text += p.newline(0) + p.jsonValue(n.ContextItem) + ", " + t.namedPath(n.Pathspec)
	if len(n.Passing) > 0 {
		line := p.newline(jsonTableIndent)
		text += p.newline(0) + "PASSING" + line + joinEach(n.Passing, ","+line, p.jsonArgument)
	}
	text += t.columns(n.Columns) + textIf(n.OnError.GetBtype() == pg.JsonBehaviorType_JSON_BEHAVIOR_ERROR, " ERROR ON ERROR")
	p.indent -= jsonTableIndent
	return text + p.newline(0) + ")"
}

func (t *jsonTablePrinter) noteNames(columns []*pg.Node) {
	for _, node := range columns {
		c := node.GetJsonTableColumn()
		t.taken[c.Name] = true
		t.taken[c.Pathspec.GetName()] = true
		t.noteNames(c.Columns)
	}
}

// pathLiteral prints a path, which the binder has accepted, in its canonical form.
func pathLiteral(text string) string {
	return "'" + strings.ReplaceAll(pgerr.Must(jsonpath.Parse(text)).String(), "'", "''") + "'"
}

func (t *jsonTablePrinter) namedPath(n *pg.JsonTablePathSpec) string {
	name := n.Name
	for name == "" || n.Name == "" && t.taken[name] {
		name = "json_table_path_" + strconv.Itoa(t.unnamed)
		t.unnamed++
	}
	return pathLiteral(n.String_.GetAConst().GetSval().GetSval()) + " AS " + types.QuoteIdent(name)
}

// columns prints a COLUMNS clause, with the nested paths last.
func (t *jsonTablePrinter) columns(nodes []*pg.Node) string {
	isNested := func(node *pg.Node) bool {
		return node.GetJsonTableColumn().Coltype == pg.JsonTableColumnType_JTC_NESTED
	}
	own := slices.DeleteFunc(slices.Clone(nodes), isNested)
	nested := slices.DeleteFunc(slices.Clone(nodes), func(node *pg.Node) bool { return !isNested(node) })
	t.indent += jsonTableIndent
	body := t.newline(0) + joinEach(slices.Concat(own, nested), ","+t.newline(0), t.column)
	t.indent -= jsonTableIndent
	return t.newline(0) + "COLUMNS (" + body + t.newline(0) + ")"
}

func (t *jsonTablePrinter) column(node *pg.Node) string {
	c := node.GetJsonTableColumn()
	if c.Coltype == pg.JsonTableColumnType_JTC_NESTED {
		return "NESTED PATH " + t.namedPath(c.Pathspec) + t.columns(c.Columns)
	}
	info := t.trace.Columns.Info[t.unprinted[0].Col]
	t.unprinted = t.unprinted[1:]
	if c.Coltype == pg.JsonTableColumnType_JTC_FOR_ORDINALITY {
		return types.QuoteIdent(c.Name) + " FOR ORDINALITY"
	}
	op := bind.JSONColumnOp(c, info.Type)
	text := types.QuoteIdent(c.Name) + " " + t.Catalog.TypeName(info.Type, info.Typmod)
	text += textIf(op == pg.JsonExprOp_JSON_EXISTS_OP, " EXISTS")
	text += textIf(info.Type.Category == types.CategoryString, parser.JSONFormat(c.Format))
	options := &pg.JsonFuncExpr{Op: op, Wrapper: c.Wrapper, Quotes: c.Quotes, OnEmpty: c.OnEmpty, OnError: c.OnError}
	return text + " PATH " + pathLiteral(bind.JSONColumnPath(c)) + t.jsonOptions(options)
}
