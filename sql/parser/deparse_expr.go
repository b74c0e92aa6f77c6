package parser

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/types"
)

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

// operand writes an expression, in brackets if it is an operation.
func (d *deparser) operand(node *pg.Node) {
	if isOperation(node) {
		d.bracketed(node)
	} else {
		d.expr(node)
	}
}

func (d *deparser) bracketed(node *pg.Node) {
	d.put("(")
	d.expr(node)
	d.put(")")
}

func (d *deparser) expr(node *pg.Node) {
	switch n := node.Node.(type) {
	case *pg.Node_AConst:
		d.constant(n.AConst)
	case *pg.Node_ParamRef:
		d.put("$", strconv.Itoa(int(n.ParamRef.Number)))
	case *pg.Node_SetToDefault:
		d.put("DEFAULT")
	case *pg.Node_ColumnRef:
		d.indirection(n.ColumnRef.Fields[0], "")
		for _, field := range n.ColumnRef.Fields[1:] {
			d.indirection(field, ".")
		}
	case *pg.Node_AIndirection:
		d.bracketed(n.AIndirection.Arg)
		for _, step := range n.AIndirection.Indirection {
			d.indirection(step, ".")
		}
	case *pg.Node_AExpr:
		d.operation(n.AExpr)
	case *pg.Node_BoolExpr:
		keyword := strings.TrimSuffix(n.BoolExpr.Boolop.String(), "_EXPR")
		d.putIf(keyword == "NOT", "NOT ")
		for i, arg := range n.BoolExpr.Args {
			d.putIf(i > 0, " "+keyword+" ")
			d.operand(arg)
		}
	case *pg.Node_NullTest:
		d.operand(n.NullTest.Arg)
		d.put(" ", enumWords(n.NullTest.Nulltesttype.String(), ""))
	case *pg.Node_BooleanTest:
		d.operand(n.BooleanTest.Arg)
		d.put(" ", enumWords(n.BooleanTest.Booltesttype.String(), ""))
	case *pg.Node_TypeCast:
		d.operand(n.TypeCast.Arg)
		d.put("::")
		d.typeName(n.TypeCast.TypeName)
	case *pg.Node_CollateClause:
		d.operand(n.CollateClause.Arg)
		d.put(" COLLATE ")
		d.objectName(n.CollateClause.Collname)
	case *pg.Node_CaseExpr:
		d.clause("CASE ", n.CaseExpr.Arg)
		d.putIf(n.CaseExpr.Arg == nil, "CASE")
		for _, arm := range n.CaseExpr.Args {
			d.clause(" WHEN ", arm.GetCaseWhen().Expr)
			d.clause(" THEN ", arm.GetCaseWhen().Result)
		}
		d.clause(" ELSE ", n.CaseExpr.Defresult)
		d.put(" END")
	case *pg.Node_AArrayExpr:
		d.list("ARRAY[", n.AArrayExpr.Elements, d.expr, "]")
	case *pg.Node_RowExpr:
		d.putIf(n.RowExpr.RowFormat == pg.CoercionForm_COERCE_EXPLICIT_CALL, "ROW")
		d.list("(", n.RowExpr.Args, d.expr, ")")
	case *pg.Node_SubLink:
		d.subLink(n.SubLink)
	case *pg.Node_JsonIsPredicate:
		d.operand(n.JsonIsPredicate.Expr)
		d.put(" IS JSON", strings.TrimSuffix(enumWords(n.JsonIsPredicate.ItemType.String(), "JS_TYPE"), " ANY"))
		d.putIf(n.JsonIsPredicate.UniqueKeys, " WITH UNIQUE KEYS")
	default:
		d.callLike(node)
	}
}

func (d *deparser) constant(n *pg.A_Const) {
	switch v := n.Val.(type) {
	case *pg.A_Const_Ival:
		d.put(strconv.Itoa(int(v.Ival.Ival)))
	case *pg.A_Const_Fval:
		d.put(v.Fval.Fval)
	case *pg.A_Const_Boolval:
		d.put(strconv.FormatBool(v.Boolval.Boolval))
	case *pg.A_Const_Sval:
		d.put(types.QuoteLiteral(v.Sval.Sval))
	case *pg.A_Const_Bsval: // its first letter is the base
		d.put(v.Bsval.Bsval[:1], types.QuoteLiteral(v.Bsval.Bsval[1:]))
	default:
		d.put("NULL")
	}
}

// indirection writes a subscript, or the separator and then a field's name or a star.
func (d *deparser) indirection(node *pg.Node, separator string) {
	switch n := node.Node.(type) {
	case *pg.Node_AIndices:
		d.put("[")
		d.clause("", n.AIndices.Lidx)
		d.putIf(n.AIndices.IsSlice, ":")
		d.clause("", n.AIndices.Uidx)
		d.put("]")
	case *pg.Node_AStar:
		d.put(separator, "*")
	default:
		d.put(separator)
		d.name(node)
	}
}

// typeKeywords spells the commonest types as users do, since MySQL's DESCRIBE shows a default's stored text.
var typeKeywords = map[string]string{
	"bool": "boolean", "int2": "smallint", "int4": "int", "int8": "bigint", "float4": "real", "float8": "double precision",
	"numeric": "numeric", "varchar": "varchar", "time": "time", "timestamp": "timestamp",
}

// typeName writes other types by the catalog's name, which unlike a keyword such as char implies no modifier.
func (d *deparser) typeName(n *pg.TypeName) {
	keyword := typeKeywords[lastPart(n.Names)]
	if keyword != "" && len(n.Names) == 2 && n.Names[0].GetString_().GetSval() == "pg_catalog" {
		d.put(keyword)
	} else {
		d.objectName(n.Names)
	}
	if len(n.Typmods) > 0 {
		d.list("(", n.Typmods, d.expr, ")")
	}
	for _, bound := range n.ArrayBounds {
		size := int(bound.GetInteger().GetIval())
		d.put("[")
		d.putIf(size >= 0, strconv.Itoa(size))
		d.put("]")
	}
}

// operator writes an operator's name and a space.
func (d *deparser) operator(name []*pg.Node) {
	if len(name) == 1 {
		d.put(lastPart(name), " ")
		return
	}
	d.put("OPERATOR(")
	d.objectName(name[:len(name)-1])
	d.put(".", lastPart(name), ") ")
}

var operationKeywords = map[pg.A_Expr_Kind]string{
	pg.A_Expr_Kind_AEXPR_DISTINCT:     "IS DISTINCT FROM ",
	pg.A_Expr_Kind_AEXPR_NOT_DISTINCT: "IS NOT DISTINCT FROM ",
	pg.A_Expr_Kind_AEXPR_LIKE:         "LIKE ",
	pg.A_Expr_Kind_AEXPR_ILIKE:        "ILIKE ",
}

// operation writes an A_Expr: an operator, or a keyword form such as IN, LIKE or BETWEEN.
func (d *deparser) operation(n *pg.A_Expr) {
	if n.Kind == pg.A_Expr_Kind_AEXPR_NULLIF {
		d.list("NULLIF(", []*pg.Node{n.Lexpr, n.Rexpr}, d.expr, ")")
		return
	}
	if n.Lexpr != nil {
		d.operand(n.Lexpr)
		d.put(" ")
	}
	name := lastPart(n.Name)
	items := n.Rexpr.GetList().GetItems()
	switch n.Kind {
	case pg.A_Expr_Kind_AEXPR_OP:
		d.operator(n.Name)
		d.operand(n.Rexpr)
	case pg.A_Expr_Kind_AEXPR_OP_ANY, pg.A_Expr_Kind_AEXPR_OP_ALL:
		d.operator(n.Name)
		d.put(enumWords(n.Kind.String(), "AEXPR_OP_"))
		d.bracketed(n.Rexpr)
	case pg.A_Expr_Kind_AEXPR_IN:
		d.putIf(name == "<>", "NOT ")
		d.list("IN (", items, d.expr, ")")
	case pg.A_Expr_Kind_AEXPR_SIMILAR: // the grammar has put the pattern and the escape into a call
		args := n.Rexpr.GetFuncCall().Args
		d.putIf(name == "!~", "NOT ")
		d.template("SIMILAR TO $1", args)
		if len(args) > 1 {
			d.template(" ESCAPE $2", args)
		}
	case pg.A_Expr_Kind_AEXPR_BETWEEN, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN,
		pg.A_Expr_Kind_AEXPR_BETWEEN_SYM, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		d.template(name+" $1 AND $2", items) // the name is the keywords
	default:
		d.putIf(strings.HasPrefix(name, "!"), "NOT ") // NOT LIKE is the operator !~~
		d.put(operationKeywords[n.Kind])
		d.operand(n.Rexpr)
	}
}

func (d *deparser) subLink(n *pg.SubLink) {
	if n.Testexpr != nil {
		d.operand(n.Testexpr)
		d.put(" ")
	}
	switch {
	case len(n.OperName) > 0:
		d.operator(n.OperName)
		d.put(strings.TrimSuffix(n.SubLinkType.String(), "_SUBLINK"))
	case n.Testexpr != nil:
		d.put("IN ")
	case n.SubLinkType != pg.SubLinkType_EXPR_SUBLINK:
		d.put(strings.TrimSuffix(n.SubLinkType.String(), "_SUBLINK"))
	}
	d.subquery(n.Subselect)
}
