package parser

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// writer turns a parse tree into text. The text is for the grammar and not for
// people, so it relies neither on precedence nor on which words are keywords:
// it brackets every operand that is an operation, and quotes names.
type writer struct {
	text strings.Builder
	err  error // set by a node that has no written form here
}

func (w *writer) put(texts ...string) {
	for _, text := range texts {
		w.text.WriteString(text)
	}
}

func (w *writer) putIf(condition bool, text string) {
	if condition {
		w.put(text)
	}
}

// list writes nodes between two texts, with commas.
func (w *writer) list(before string, nodes []*pg.Node, write func(*pg.Node), after string) {
	w.put(before)
	for i, node := range nodes {
		w.putIf(i > 0, ", ")
		write(node)
	}
	w.put(after)
}

// listClause writes nothing for an empty list.
func (w *writer) listClause(keyword string, nodes []*pg.Node, write func(*pg.Node)) {
	if len(nodes) > 0 {
		w.list(keyword, nodes, write, "")
	}
}

// clause writes nothing for a nil node.
func (w *writer) clause(keyword string, node *pg.Node) {
	if node != nil {
		w.put(keyword)
		w.expr(node)
	}
}

func quoted(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func (w *writer) name(node *pg.Node) { w.put(quoted(node.GetString_().GetSval())) }

// objectName writes the dotted name of a function, a type or a collation.
func (w *writer) objectName(parts []*pg.Node) {
	for i, part := range parts {
		w.putIf(i > 0, ".")
		w.put(types.QuoteIdent(part.GetString_().GetSval()))
	}
}

func lastPart(parts []*pg.Node) string { return parts[len(parts)-1].GetString_().GetSval() }

// enumWords turns the name of one of the tree's constants, such as IS_NOT_NULL, into keywords.
func enumWords(constant, prefix string) string {
	return strings.ReplaceAll(strings.TrimPrefix(constant, prefix), "_", " ")
}

// isOperation reports whether an operator beside the node could bind to a part of it.
func isOperation(node *pg.Node) bool {
	switch n := node.Node.(type) {
	case *pg.Node_AExpr, *pg.Node_BoolExpr, *pg.Node_NullTest, *pg.Node_BooleanTest, *pg.Node_CollateClause, *pg.Node_JsonIsPredicate:
		return true
	case *pg.Node_AConst:
		return n.AConst.GetIval().GetIval() < 0 || strings.HasPrefix(n.AConst.GetFval().GetFval(), "-")
	case *pg.Node_SubLink:
		return n.SubLink.Testexpr != nil
	case *pg.Node_FuncCall:
		return n.FuncCall.Funcformat == pg.CoercionForm_COERCE_SQL_SYNTAX
	}
	return false
}

func (w *writer) operand(node *pg.Node) {
	if isOperation(node) {
		w.bracketed(node)
	} else {
		w.expr(node)
	}
}

func (w *writer) bracketed(node *pg.Node) {
	w.put("(")
	w.expr(node)
	w.put(")")
}

func (w *writer) expr(node *pg.Node) {
	switch n := node.Node.(type) {
	case *pg.Node_AConst:
		w.constant(n.AConst)
	case *pg.Node_ColumnRef:
		w.step(n.ColumnRef.Fields[0], "")
		for _, field := range n.ColumnRef.Fields[1:] {
			w.step(field, ".")
		}
	case *pg.Node_AIndirection:
		w.bracketed(n.AIndirection.Arg)
		for _, step := range n.AIndirection.Indirection {
			w.step(step, ".")
		}
	case *pg.Node_AExpr:
		w.operation(n.AExpr)
	case *pg.Node_BoolExpr:
		keyword := strings.TrimSuffix(n.BoolExpr.Boolop.String(), "_EXPR")
		w.putIf(keyword == "NOT", "NOT ")
		for i, arg := range n.BoolExpr.Args {
			w.putIf(i > 0, " "+keyword+" ")
			w.operand(arg)
		}
	case *pg.Node_NullTest:
		w.operand(n.NullTest.Arg)
		w.put(" ", enumWords(n.NullTest.Nulltesttype.String(), ""))
	case *pg.Node_BooleanTest:
		w.operand(n.BooleanTest.Arg)
		w.put(" ", enumWords(n.BooleanTest.Booltesttype.String(), ""))
	case *pg.Node_TypeCast:
		w.operand(n.TypeCast.Arg)
		w.put("::")
		w.typeName(n.TypeCast.TypeName)
	case *pg.Node_CollateClause:
		w.operand(n.CollateClause.Arg)
		w.put(" COLLATE ")
		w.objectName(n.CollateClause.Collname)
	case *pg.Node_CaseExpr:
		w.clause("CASE ", n.CaseExpr.Arg)
		w.putIf(n.CaseExpr.Arg == nil, "CASE")
		for _, arm := range n.CaseExpr.Args {
			w.clause(" WHEN ", arm.GetCaseWhen().Expr)
			w.clause(" THEN ", arm.GetCaseWhen().Result)
		}
		w.clause(" ELSE ", n.CaseExpr.Defresult)
		w.put(" END")
	case *pg.Node_AArrayExpr:
		w.list("ARRAY[", n.AArrayExpr.Elements, w.expr, "]")
	case *pg.Node_RowExpr:
		w.putIf(n.RowExpr.RowFormat == pg.CoercionForm_COERCE_EXPLICIT_CALL, "ROW")
		w.list("(", n.RowExpr.Args, w.expr, ")")
	case *pg.Node_SubLink:
		w.subLink(n.SubLink)
	case *pg.Node_JsonIsPredicate:
		w.operand(n.JsonIsPredicate.Expr)
		w.put(" IS JSON", strings.TrimSuffix(enumWords(n.JsonIsPredicate.ItemType.String(), "JS_TYPE"), " ANY"))
		w.putIf(n.JsonIsPredicate.UniqueKeys, " WITH UNIQUE KEYS")
	default:
		w.callLike(node)
	}
}

func (w *writer) constant(n *pg.A_Const) {
	switch v := n.Val.(type) {
	case *pg.A_Const_Ival:
		w.put(strconv.Itoa(int(v.Ival.Ival)))
	case *pg.A_Const_Fval:
		w.put(v.Fval.Fval)
	case *pg.A_Const_Boolval:
		w.put(strconv.FormatBool(v.Boolval.Boolval))
	case *pg.A_Const_Sval:
		w.put(types.QuoteLiteral(v.Sval.Sval))
	case *pg.A_Const_Bsval: // its first letter is the base
		w.put(v.Bsval.Bsval[:1], types.QuoteLiteral(v.Bsval.Bsval[1:]))
	default:
		w.put("NULL")
	}
}

// step writes a subscript or, after the separator, a field's name or a star.
func (w *writer) step(node *pg.Node, separator string) {
	switch n := node.Node.(type) {
	case *pg.Node_AIndices:
		w.put("[")
		w.clause("", n.AIndices.Lidx)
		w.putIf(n.AIndices.IsSlice, ":")
		w.clause("", n.AIndices.Uidx)
		w.put("]")
	case *pg.Node_AStar:
		w.put(separator, "*")
	default:
		w.put(separator)
		w.name(node)
	}
}

// typeKeywords spells the commonest types as users do, since MySQL's DESCRIBE shows a default's stored text.
var typeKeywords = map[string]string{
	"bool": "boolean", "int2": "smallint", "int4": "int", "int8": "bigint", "float4": "real", "float8": "double precision",
	"numeric": "numeric", "varchar": "varchar", "time": "time", "timestamp": "timestamp",
}

// typeName writes other types by the catalog's name, which unlike a keyword such as char implies no modifier.
func (w *writer) typeName(n *pg.TypeName) {
	keyword := typeKeywords[lastPart(n.Names)]
	if keyword != "" && len(n.Names) == 2 && n.Names[0].GetString_().GetSval() == "pg_catalog" {
		w.put(keyword)
	} else {
		w.objectName(n.Names)
	}
	if len(n.Typmods) > 0 {
		w.list("(", n.Typmods, w.expr, ")")
	}
	for _, bound := range n.ArrayBounds {
		size := int(bound.GetInteger().GetIval())
		w.put("[")
		w.putIf(size >= 0, strconv.Itoa(size))
		w.put("]")
	}
}

func (w *writer) operator(name []*pg.Node) {
	if len(name) == 1 {
		w.put(lastPart(name), " ")
		return
	}
	w.put("OPERATOR(")
	w.objectName(name[:len(name)-1])
	w.put(".", lastPart(name), ") ")
}

var operationKeywords = map[pg.A_Expr_Kind]string{
	pg.A_Expr_Kind_AEXPR_DISTINCT:     "IS DISTINCT FROM ",
	pg.A_Expr_Kind_AEXPR_NOT_DISTINCT: "IS NOT DISTINCT FROM ",
	pg.A_Expr_Kind_AEXPR_LIKE:         "LIKE ",
	pg.A_Expr_Kind_AEXPR_ILIKE:        "ILIKE ",
}

func (w *writer) operation(n *pg.A_Expr) {
	if n.Kind == pg.A_Expr_Kind_AEXPR_NULLIF {
		w.list("NULLIF(", []*pg.Node{n.Lexpr, n.Rexpr}, w.expr, ")")
		return
	}
	if n.Lexpr != nil {
		w.operand(n.Lexpr)
		w.put(" ")
	}
	name, items := lastPart(n.Name), n.Rexpr.GetList().GetItems()
	switch n.Kind {
	case pg.A_Expr_Kind_AEXPR_OP:
		w.operator(n.Name)
		w.operand(n.Rexpr)
	case pg.A_Expr_Kind_AEXPR_OP_ANY, pg.A_Expr_Kind_AEXPR_OP_ALL:
		w.operator(n.Name)
		w.put(enumWords(n.Kind.String(), "AEXPR_OP_"))
		w.bracketed(n.Rexpr)
	case pg.A_Expr_Kind_AEXPR_IN:
		w.putIf(name == "<>", "NOT ")
		w.list("IN (", items, w.expr, ")")
	case pg.A_Expr_Kind_AEXPR_SIMILAR: // the grammar has put the pattern and the escape into a call
		args := n.Rexpr.GetFuncCall().Args
		w.putIf(name == "!~", "NOT ")
		w.template([]string{"SIMILAR TO $1", "SIMILAR TO $1 ESCAPE $2"}[len(args)-1], args)
	case pg.A_Expr_Kind_AEXPR_BETWEEN, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN,
		pg.A_Expr_Kind_AEXPR_BETWEEN_SYM, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		w.template(name+" $1 AND $2", items)
	default:
		w.putIf(strings.HasPrefix(name, "!"), "NOT ")
		w.put(operationKeywords[n.Kind])
		w.operand(n.Rexpr)
	}
}

// template writes text in which $1 to $9 stand for operands, and #1 to #9 for string constants used as keywords.
func (w *writer) template(text string, args []*pg.Node) {
	for {
		i := strings.IndexAny(text, "$#")
		if i < 0 {
			w.put(text)
			return
		}
		w.put(text[:i])
		arg := args[text[i+1]-'1']
		if text[i] == '$' {
			w.operand(arg)
		} else {
			w.put(arg.GetAConst().GetSval().GetSval())
		}
		text = text[i+2:]
	}
}

func (w *writer) subLink(n *pg.SubLink) {
	if n.Testexpr != nil {
		w.operand(n.Testexpr)
		w.put(" ")
	}
	switch {
	case len(n.OperName) > 0:
		w.operator(n.OperName)
		w.put(strings.TrimSuffix(n.SubLinkType.String(), "_SUBLINK"))
	case n.Testexpr != nil:
		w.put("IN ")
	case n.SubLinkType != pg.SubLinkType_EXPR_SUBLINK:
		w.put(strings.TrimSuffix(n.SubLinkType.String(), "_SUBLINK"))
	}
	w.subquery(n.Subselect)
}

func (w *writer) refuse(node *pg.Node) {
	w.err = pgerr.Unsupported("%s in a stored definition", FeatureName(node))
}
