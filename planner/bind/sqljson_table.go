package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
)

// jsonTable is a JSON_TABLE that is being bound. A set-returning call gives the items
// that its paths select, and each of its columns is a query function of one of those.
type jsonTable struct {
	builtins.JSONTable
	b       *binder
	scope   *scope
	values  []plan.Col      // of the variables
	names   map[string]bool // of the columns and paths so far
	scanned []plan.Col      // what the call gives
	compute []plan.Assignment
	item    fromItem
}

// scanJSONTable binds JSON_TABLE, which may read the entries of FROM before it.
func (b *binder) scanJSONTable(s *scope, n *pg.JsonTable) (plan.Node, *fromItem) {
	defer s.enter("functions in FROM", allowSubqueries)()
	t := &jsonTable{b: b, scope: s, names: map[string]bool{}, item: fromItem{name: "json_table"}}
	if n.OnError != nil {
		behavior := parser.JSONBehavior(n.OnError)
		if behavior != "ERROR" && behavior != "EMPTY ARRAY" {
			pgerr.Raise(pgerr.New(pgerr.SyntaxError, "invalid ON ERROR behavior").
				WithDetail("Only EMPTY [ ARRAY ] or ERROR is allowed in the top-level ON ERROR clause.").At(n.OnError.Location))
		}
		t.ErrorOnError = behavior == "ERROR"
	}
	document := b.contextItem(s, n.ContextItem)
	var values []*plan.Expr
	t.JSONPassing, values = b.passing(s, n.Passing)
	input := projection{b: b, input: oneRow()} // so that each variable is computed once
	for i, value := range values {
		t.values = append(t.values, input.add(t.Names[i], value))
	}
	t.addPath(n.Pathspec, n.Columns)
	call := b.applyExactly(t.Func(), append([]*plan.Expr{document}, b.columns.Refs(t.values)...), n.Location)
	rows := &plan.ProjectSet{Input: input.node(), Calls: []plan.SetCall{{Expr: call, Cols: t.scanned}}}
	return (&projection{input: rows, compute: t.compute}).node(), &t.item
}

// claimName refuses a name that another column or path has.
func (t *jsonTable) claimName(name string, location int32) {
	if name != "" && t.names[name] {
		fail(location, pgerr.DuplicateAlias, "duplicate JSON_TABLE column or path name: %s", name)
	}
	t.names[name] = true
}

// addPath adds a path with its own columns, and then the paths that are nested in it. It returns its index.
func (t *jsonTable) addPath(spec *pg.JsonTablePathSpec, columns []*pg.Node) int {
	b := t.b
	b.descend()
	t.claimName(spec.Name, spec.NameLocation)
	index := len(t.Paths)
	t.Paths = append(t.Paths, builtins.JSONTablePath{Text: b.coerce(b.expr(t.scope, spec.String_), types.JSONPath).Value.Str()})
	item := b.addColumn(plan.ColInfo{Name: "item", Type: types.JSONB, Typmod: -1})
	ordinality := b.addColumn(plan.ColInfo{Name: "ordinality", Type: types.Int4, Typmod: -1})
	t.scanned = append(t.scanned, item, ordinality)
	numbered := false
	for _, node := range columns {
		switch c := node.GetJsonTableColumn(); c.Coltype {
		case pg.JsonTableColumnType_JTC_NESTED:
		case pg.JsonTableColumnType_JTC_FOR_ORDINALITY:
			if numbered {
				fail(c.Location, pgerr.SyntaxError, "only one FOR ORDINALITY column is allowed")
			}
			numbered = true
			t.addColumn(c, b.columns.Ref(ordinality))
		default:
			t.addColumn(c, t.columnValue(c, b.columns.Ref(item)))
		}
	}
	for _, node := range columns {
		if c := node.GetJsonTableColumn(); c.Coltype == pg.JsonTableColumnType_JTC_NESTED {
			nested := t.addPath(c.Pathspec, c.Columns)
			t.Paths[index].Nested = append(t.Paths[index].Nested, nested)
		}
	}
	b.depth--
	return index
}

func (t *jsonTable) addColumn(c *pg.JsonTableColumn, value *plan.Expr) {
	t.claimName(c.Name, c.Location)
	col := t.b.columnFor(c.Name, value)
	t.compute = append(t.compute, plan.Assignment{Col: col, Expr: value})
	t.item.columns = append(t.item.columns, column{name: c.Name, col: col})
}

// columnValue binds a column as a query function of its path's item.
func (t *jsonTable) columnValue(c *pg.JsonTableColumn, item *plan.Expr) *plan.Expr {
	b := t.b
	columnType, _ := b.typeOf(c.TypeName)
	path := plan.Constant(types.Unknown, types.NewString(JSONColumnPath(c)))
	path.Location = c.Pathspec.GetLocation()
	call := &pg.JsonFuncExpr{
		Op: JSONColumnOp(c, columnType), ColumnName: c.Name, Location: c.Location,
		Output:  &pg.JsonOutput{TypeName: c.TypeName, Returning: &pg.JsonReturning{Format: c.Format}},
		OnEmpty: c.OnEmpty, OnError: c.OnError, Wrapper: c.Wrapper, Quotes: c.Quotes,
	}
	args := append([]*plan.Expr{item, b.coerce(path, types.JSONPath)}, b.columns.Refs(t.values)...)
	value := b.jsonExpr(t.scope, call, t.JSONPassing, args)
	if columnType.Base == nil {
		return value
	}
	// Where a nested path has no item its columns are NULL, whatever their domains say.
	arms := []*plan.Expr{plan.New(plan.IsNull, types.Bool, item), plan.Constant(value.Type, types.Null), value}
	return combine(plan.Case, plan.ColInfo{Type: value.Type, Typmod: -1}, c.Location, arms)
}

// JSONColumnPath returns the path of a column of JSON_TABLE. If none is written, it is the member of the column's name.
func JSONColumnPath(c *pg.JsonTableColumn) string {
	if c.Pathspec == nil {
		return "$." + json.Quote(c.Name)
	}
	return c.Pathspec.String_.GetAConst().GetSval().GetSval()
}

// JSONColumnOp returns the query function that computes a column of JSON_TABLE, which has type t.
func JSONColumnOp(c *pg.JsonTableColumn, t *types.Type) pg.JsonExprOp {
	t = t.Underlying()
	switch {
	case c.Coltype == pg.JsonTableColumnType_JTC_EXISTS:
		return pg.JsonExprOp_JSON_EXISTS_OP
	case c.Coltype == pg.JsonTableColumnType_JTC_FORMATTED, isDocument(t), t.Elem != nil, t.IsRow(),
		c.Wrapper != pg.JsonWrapper_JSW_UNSPEC, c.Quotes != pg.JsonQuotes_JS_QUOTES_UNSPEC:
		return pg.JsonExprOp_JSON_QUERY_OP
	}
	return pg.JsonExprOp_JSON_VALUE_OP
}
