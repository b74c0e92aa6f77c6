package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// fromFunction is a function in FROM, with its column definition list if it has one.
type fromFunction struct {
	node   *pg.Node
	fields []types.Field
}

// scanFunctions binds a function in FROM, or several in ROWS FROM.
func (b *binder) scanFunctions(s *scope, n *pg.RangeFunction) (plan.Node, *fromItem) {
	defer s.enter("functions in FROM", allowSubqueries)()
	if len(n.Coldeflist) > 0 && (n.Ordinality || len(n.Functions) > 1) {
		fail(noLocation, pgerr.SyntaxError, "WITH ORDINALITY or several functions cannot be used with one column definition list")
	}
	functions := b.listFunctions(n)
	node := &plan.ProjectSet{Input: oneRow()}
	it := &fromItem{name: OutputName(functions[0].node)}
	for _, f := range functions {
		e := b.spreadRecords(b.fromFunctionCall(s, f.node), f.fields)
		name := OutputName(f.node)
		if len(functions) == 1 && n.Alias != nil {
			name = n.Alias.Aliasname
		}
		cols := b.resultColumns(e, name)
		node.Calls = append(node.Calls, plan.SetCall{Expr: e, Cols: cols})
		columns := make([]column, len(cols))
		for i, col := range cols {
			columns[i] = column{name: b.columns.Info[col].Name, col: col}
		}
		if t := e.Type.Underlying(); t.IsComposite() {
			if len(functions) == 1 && !n.Ordinality {
				it.rowType = t
				it.rowColumns = columns[:len(t.Fields)]
			}
			columns = b.visibleColumns(t, cols)
		}
		it.columns = append(it.columns, columns...)
	}
	if n.Ordinality {
		node.Ordinality = b.addColumn(plan.ColInfo{Name: "ordinality", Type: types.Int8, Typmod: -1})
		it.columns = append(it.columns, column{name: "ordinality", col: node.Ordinality})
	}
	it.scalar = len(it.columns) == 1 && !node.Calls[0].Expr.Type.IsRow()
	return node, it
}

// visibleColumns names those of cols, which hold the fields of a composite type, that the text being bound can see.
func (b *binder) visibleColumns(t *types.Type, cols []plan.Col) (columns []column) {
	for _, f := range b.namedFields(t, t.Fields) {
		b.recordUse(f.use)
		columns = append(columns, column{name: f.name, col: cols[f.index]})
	}
	return columns
}

// listFunctions returns the functions of one entry of FROM, where unnest(a, b) stands for ROWS FROM (unnest(a), unnest(b)).
func (b *binder) listFunctions(n *pg.RangeFunction) []fromFunction {
	var functions []fromFunction
	for _, entry := range n.Functions {
		pair := entry.GetList().Items // the function and its own column definition list
		call := pair[0].GetFuncCall()
		fields := b.definedFields(slices.Concat(pair[1].GetList().GetItems(), n.Coldeflist))
		if call == nil || len(call.Args) < 2 || !isUnnest(call) {
			functions = append(functions, fromFunction{pair[0], fields})
			if call != nil {
				b.columnDefs[call] = fields
			}
			continue
		}
		if fields != nil {
			fail(call.Location, pgerr.SyntaxError, "UNNEST() with multiple arguments cannot have a column definition list")
		}
		for _, arg := range call.Args {
			functions = append(functions, fromFunction{node: pg.MakeFuncCallNode(call.Funcname, []*pg.Node{arg}, call.Location)})
		}
	}
	return functions
}

func isUnnest(call *pg.FuncCall) bool {
	name := Strings(call.Funcname)
	return slices.Equal(name, []string{"unnest"}) || slices.Equal(name, []string{"pg_catalog", "unnest"})
}

// fromFunctionCall binds a function in FROM. Here a set-returning call stays a call, and anything else is an ordinary expression.
func (b *binder) fromFunctionCall(s *scope, node *pg.Node) *plan.Expr {
	if call := node.GetFuncCall(); call != nil && call.Over == nil {
		if e := b.resolveCall(s, call); e.Op == plan.Call && e.Func.Rows != nil {
			return e
		}
	}
	return b.resolveUnknown(b.expr(s, node))
}

// definedFields reads a column definition list, which may be absent.
func (b *binder) definedFields(list []*pg.Node) (fields []types.Field) {
	for _, node := range list {
		def := node.GetColumnDef()
		if slices.ContainsFunc(fields, func(f types.Field) bool { return f.Name == def.Colname }) {
			fail(noLocation, pgerr.DuplicateColumn, `column name "%s" specified more than once`, def.Colname)
		}
		t, typmod := b.typeOf(def.TypeName)
		if t.Category == types.CategoryPseudo && !holdsRecords(t) || t == types.Unknown {
			fail(noLocation, pgerr.InvalidTableDefinition, `column "%s" has pseudo-type %s`, def.Colname, t)
		}
		field := types.Field{Name: def.Colname, Type: t}.WithModifier(typmod)
		field.Collation = b.collationFor(t, def.CollClause.GetCollname(), def.Location)
		fields = append(fields, field)
	}
	return fields
}

// spreadRecords makes a function in FROM give a column for each field of its records.
func (b *binder) spreadRecords(e *plan.Expr, defined []types.Field) *plan.Expr {
	hasColumns := e.Op == plan.Call && len(e.Func.Columns) > 0
	switch {
	case !e.Type.IsRow() && defined != nil:
		fail(e.Location, pgerr.SyntaxError, `a column definition list is only allowed for functions returning "record"`)
	case hasColumns && defined != nil:
		fail(e.Location, pgerr.SyntaxError, "a column definition list is redundant for a function with OUT parameters")
	case e.Type != types.RecordType && defined != nil:
		fail(e.Location, pgerr.SyntaxError, "a column definition list is redundant for a function returning a named composite type")
	case !e.Type.IsRow() || hasColumns && e.Func.Rows != nil:
		return e
	case defined == nil && e.RowFields() == nil:
		fail(e.Location, pgerr.SyntaxError, `a column definition list is required for functions returning "record"`)
	case defined == nil:
		defined = e.RowFields()
	}
	if e.Op != plan.Call || e.Syntax != plan.AsFunction {
		e = at(e.Location, plan.NewCall(function.Resolved{Func: builtins.SameRecord, Result: e.Type}, plan.AsFunction, e))
	}
	spread := e.Copy()
	spread.Func = function.SpreadRecords(e.Func, defined)
	spread.Fields = defined
	return spread
}
