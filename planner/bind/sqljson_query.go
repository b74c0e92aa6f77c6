package bind

import (
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/jsonpath"
)

// jsonOps describes each query function. Its first behavior is the one that applies if none is written.
var jsonOps = map[pg.JsonExprOp]struct {
	op        builtins.JSONOp
	result    *types.Type
	behaviors []builtins.JSONBehavior
}{
	pg.JsonExprOp_JSON_EXISTS_OP: {builtins.JSONExists, types.Bool, []builtins.JSONBehavior{"FALSE", "TRUE", "UNKNOWN", "ERROR"}},
	pg.JsonExprOp_JSON_VALUE_OP:  {builtins.JSONValue, types.Text, []builtins.JSONBehavior{"NULL", "ERROR", "DEFAULT"}},
	pg.JsonExprOp_JSON_QUERY_OP: {
		builtins.JSONQuery, types.JSONB, []builtins.JSONBehavior{"NULL", "ERROR", "EMPTY ARRAY", "EMPTY OBJECT", "DEFAULT"},
	},
}

var jsonWrappers = map[pg.JsonWrapper]builtins.JSONWrapper{
	pg.JsonWrapper_JSW_CONDITIONAL: builtins.WrapSeveral, pg.JsonWrapper_JSW_UNCONDITIONAL: builtins.WrapAlways,
}

// jsonQueryFunction binds JSON_EXISTS, JSON_VALUE or JSON_QUERY.
func (b *binder) jsonQueryFunction(s *scope, n *pg.JsonFuncExpr) *plan.Expr {
	document := b.contextItem(s, n.ContextItem)
	written := b.expr(s, n.Pathspec)
	path := b.tryCoerce(written, types.JSONPath, function.Explicit)
	if path == nil {
		fail(written.Location, pgerr.DatatypeMismatch, "JSON path expression must be of type jsonpath, not of type %s", written.Type)
	}
	passing, values := b.passing(s, n.Passing)
	return b.jsonExpr(s, n, passing, append([]*plan.Expr{document, b.printAs(n.Pathspec, path)}, values...))
}

// contextItem binds the document that a path applies to, as jsonb.
func (b *binder) contextItem(s *scope, n *pg.JsonValueExpr) *plan.Expr {
	e := b.jsonOperand(s, n.RawExpr)
	checkEncoding(e, n.Format)
	if saysFormatJSON(n.Format) {
		e = b.decoded(e, n.Format)
	}
	return b.cast(e, types.JSONB, -1, e.Location)
}

// passing binds the variables of a path.
func (b *binder) passing(s *scope, arguments []*pg.Node) (passing builtins.JSONPassing, values []*plan.Expr) {
	passing.Locale = b.Catalog.InDatabase(b.Catalog.Database, types.Text.Collation()).Collator().Locale()
	for _, node := range arguments {
		passing.Names = append(passing.Names, node.GetJsonArgument().Name)
		values = append(values, b.jsonValue(s, node.GetJsonArgument().Val))
	}
	return passing, values
}

// jsonExpr binds a query function's other clauses. args has its document, its path and the values of its variables.
func (b *binder) jsonExpr(s *scope, n *pg.JsonFuncExpr, passing builtins.JSONPassing, args []*plan.Expr) *plan.Expr {
	out := b.jsonOutputOf(n.Output, jsonOps[n.Op].result)
	e := builtins.JSONExpr{
		JSONPassing: passing, Op: jsonOps[n.Op].op, Column: n.ColumnName, Returning: out.t, Typmod: out.typmod,
		Wrapper: jsonWrappers[n.Wrapper], OmitQuotes: n.Quotes == pg.JsonQuotes_JS_QUOTES_OMIT,
	}
	checkJSONClauses(n, e)
	clauses := []*pg.JsonBehavior{builtins.OnEmpty: n.OnEmpty, builtins.OnError: n.OnError}
	for on, clause := range clauses {
		e.Behaviors[on] = jsonBehavior(n, builtins.JSONCondition(on), clause)
	}
	volatility := b.jsonVolatility(e, args)
	call := b.applyExactly(e.Func(volatility), args, n.Location)
	if !e.HasDefault() {
		call.Typmod = out.typmod
		return call.WithCollation(out.t.Collation())
	}
	call.Fields = e.JSONOutcome()
	return b.evaluateOnce(call, func(outcome *plan.Expr) *plan.Expr {
		var arms []*plan.Expr
		for on, clause := range clauses {
			if e.Behaviors[on] == builtins.BehaviorDefault {
				fn := e.DefaultFunc(builtins.JSONCondition(on), volatility)
				value := b.applyExactly(fn, []*plan.Expr{b.jsonDefault(s, clause.Expr, out)}, clause.Location)
				arms = append(arms, fieldOf(outcome, on), value)
			}
		}
		arms = append(arms, fieldOf(outcome, len(clauses)))
		return combine(plan.Case, plan.ColInfo{Type: out.t, Typmod: out.typmod}, n.Location, arms).WithCollation(out.t.Collation())
	})
}

func checkJSONClauses(n *pg.JsonFuncExpr, e builtins.JSONExpr) {
	format := n.Output.GetReturning().GetFormat()
	t := e.Returning
	switch {
	case e.OmitQuotes && e.Wrapper != builtins.WrapNever:
		fail(n.Location, pgerr.SyntaxError, "SQL/JSON QUOTES behavior must not be specified when WITH WRAPPER is used")
	case !saysFormatJSON(format):
	case e.Op != builtins.JSONQuery:
		fail(format.Location, pgerr.SyntaxError, "cannot specify FORMAT JSON in RETURNING clause of %s()", e.Op)
	case t != types.Bytea && !isDocument(t) && t.Category != types.CategoryString:
		fail(format.Location, pgerr.FeatureNotSupported, "cannot use JSON format with non-string output types")
	}
}

// jsonBehavior reads an ON EMPTY or ON ERROR clause, which may be absent.
func jsonBehavior(n *pg.JsonFuncExpr, on builtins.JSONCondition, clause *pg.JsonBehavior) builtins.JSONBehavior {
	allowed := jsonOps[n.Op].behaviors
	if clause == nil {
		return allowed[0]
	}
	behavior := builtins.JSONBehavior(parser.JSONBehavior(clause))
	if slices.Contains(allowed, behavior) {
		return behavior
	}
	err := pgerr.New(pgerr.SyntaxError, "invalid %s behavior", on).At(clause.Location)
	if n.ColumnName != "" {
		err.Message += fmt.Sprintf(` for column "%s"`, n.ColumnName)
	}
	var names []string
	for _, name := range allowed {
		names = append(names, string(name))
	}
	pgerr.Raise(err.WithDetail("%s() allows only these: %s.", jsonOps[n.Op].op, strings.Join(names, ", ")))
	return ""
}

// jsonDefault binds the expression of a DEFAULT behavior, as the argument of JSONExpr.DefaultFunc.
func (b *binder) jsonDefault(s *scope, node *pg.Node, out jsonOutput) *plan.Expr {
	setsBefore := len(s.sets)
	e := b.expr(s, node)
	switch {
	case !isPlainDefault(node):
		fail(e.Location, pgerr.DatatypeMismatch, "can only specify a constant, non-aggregate function, or operator expression for DEFAULT")
	case len(s.sets) > setsBefore:
		fail(e.Location, pgerr.DatatypeMismatch, "DEFAULT expression must not return a set")
	case !e.Cols().Empty():
		fail(e.Location, pgerr.DatatypeMismatch, "DEFAULT expression must not contain column references")
	case e.Collation() != nil && out.t.Collation() != nil && !e.Collation().Implicit().Same(out.t.Collation()):
		fail(e.Location, pgerr.CollationMismatch, "collation of DEFAULT expression conflicts with RETURNING clause")
	case e.Type == types.JSONB || e.IsNullConst():
		return b.resolveUnknown(e)
	case e.Func == function.ToDomain && e.Type.OID == out.t.OID: // DefaultFunc checks it
		return e.Args[0]
	}
	to := out
	if to.t.Base != nil {
		to = jsonOutput{to.t.Base, to.t.BaseTypmod}
	}
	context := function.Explicit
	if to.t.Category == types.CategoryString || to.t.Category == types.CategoryBits { // an explicit cast would cut it
		context = function.Assignment
	}
	converted := b.tryCoerce(e, to.t, context)
	if converted == nil {
		pgerr.Raise(pgerr.New(pgerr.CannotCoerce, "cannot cast behavior expression of type %s to %s", e.Type, out.t).
			WithHint("You will need to explicitly cast the expression to type %s.", out.t).At(e.Location))
	}
	converted = fitTypmod(converted, to.typmod, castSyntax(context))
	b.printAs(node, converted)
	if out.t.Base != nil {
		b.printAs(node, toDomain(converted, out.t, castSyntax(context)))
	}
	return converted
}

// isPlainDefault reports whether a node is a constant, a call or an operator, under any casts.
func isPlainDefault(node *pg.Node) bool {
	switch n := node.Node.(type) {
	case *pg.Node_TypeCast:
		return isPlainDefault(n.TypeCast.Arg)
	case *pg.Node_CollateClause:
		return isPlainDefault(n.CollateClause.Arg)
	case *pg.Node_FuncCall:
		return n.FuncCall.Over == nil
	case *pg.Node_AConst, *pg.Node_AExpr:
		return true
	}
	return false
}

// jsonVolatility is Immutable if a query function's path is known, and neither it nor any conversion depends on the session.
func (b *binder) jsonVolatility(e builtins.JSONExpr, args []*plan.Expr) function.Volatility {
	castIsStable := func(from, to *types.Type) bool {
		fn, _ := b.Catalog.Registry.FindCast(from, to, function.Explicit)
		return fn != nil && fn.Volatility != function.Immutable
	}
	// A column of JSON_TABLE that asks for errors must be computed even if nothing reads it.
	if e.Column != "" && slices.Contains(e.Behaviors[:], builtins.BehaviorError) {
		return function.Volatile
	}
	if args[1].Op != plan.Const || args[1].IsNullConst() || castIsStable(types.Text, e.Returning) {
		return function.Stable
	}
	times := map[string]jsonpath.TimeKind{}
	for i, value := range slices.Backward(args[2:]) { // the first of a name counts
		if kind, isTime := builtins.PathTimeKind(value.Type); isTime {
			times[e.Names[i]] = kind
		} else if castIsStable(value.Type, types.Text) {
			return function.Stable
		}
	}
	path := pgerr.Must(jsonpath.Parse(args[1].Value.Str()))
	// JSON_VALUE prints a date or time in the session's style.
	if path.MayUseZone(times) || e.Op == builtins.JSONValue && path.MayGiveTime(times) {
		return function.Stable
	}
	return function.Immutable
}
