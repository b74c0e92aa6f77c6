package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// OutputName returns the name that PostgreSQL gives an expression with no alias.
func OutputName(n *pg.Node) string {
	if name, _ := figureName(n); name != "" {
		return name
	}
	return "?column?"
}

// figureName follows PostgreSQL's FigureColname. A strong name, such as a column's,
// survives a cast around it. A weak one, such as "case", gives way to the type's name.
func figureName(node *pg.Node) (name string, strong bool) {
	lastString := func(nodes []*pg.Node) string {
		for _, n := range slices.Backward(nodes) {
			if s := n.GetString_(); s != nil {
				return s.Sval
			}
		}
		return ""
	}
	switch n := node.GetNode().(type) {
	case *pg.Node_ColumnRef:
		name = lastString(n.ColumnRef.Fields)
	case *pg.Node_AIndirection:
		name = lastString(n.AIndirection.Indirection)
		if name == "" {
			return figureName(n.AIndirection.Arg)
		}
	case *pg.Node_FuncCall:
		name = lastString(n.FuncCall.Funcname)
	case *pg.Node_AExpr:
		if n.AExpr.Kind == pg.A_Expr_Kind_AEXPR_NULLIF {
			name = "nullif"
		}
	case *pg.Node_TypeCast:
		name, strong = figureName(n.TypeCast.Arg)
		if !strong {
			return lastString(n.TypeCast.TypeName.Names), false
		}
	case *pg.Node_CollateClause:
		return figureName(n.CollateClause.Arg)
	case *pg.Node_CaseExpr:
		name, strong = figureName(n.CaseExpr.Defresult)
		if !strong {
			return "case", false
		}
	case *pg.Node_SubLink:
		name = subLinkName(n.SubLink)
	case *pg.Node_GroupingFunc:
		name = "grouping"
	case *pg.Node_MergeSupportFunc:
		name = "merge_action"
	case *pg.Node_AArrayExpr:
		name = "array"
	case *pg.Node_JsonObjectConstructor:
		name = "json_object"
	case *pg.Node_JsonArrayConstructor, *pg.Node_JsonArrayQueryConstructor:
		name = "json_array"
	case *pg.Node_JsonObjectAgg:
		name = "json_objectagg"
	case *pg.Node_JsonArrayAgg:
		name = "json_arrayagg"
	case *pg.Node_JsonParseExpr:
		name = "json"
	case *pg.Node_JsonScalarExpr:
		name = "json_scalar"
	case *pg.Node_JsonSerializeExpr:
		name = "json_serialize"
	case *pg.Node_JsonFuncExpr:
		name = strings.ToLower(strings.TrimSuffix(n.JsonFuncExpr.Op.String(), "_OP"))
	case *pg.Node_RowExpr:
		name = "row"
	case *pg.Node_CoalesceExpr:
		name = "coalesce"
	case *pg.Node_MinMaxExpr:
		name = strings.ToLower(strings.TrimPrefix(n.MinMaxExpr.Op.String(), "IS_"))
	case *pg.Node_SqlvalueFunction:
		name = keywordName(n.SqlvalueFunction)
	}
	return name, name != ""
}

// keywordName returns the name of a keyword such as CURRENT_DATE, in lower case.
func keywordName(n *pg.SQLValueFunction) string {
	return strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(n.Op.String(), "SVFOP_"), "_N"))
}

func subLinkName(n *pg.SubLink) string {
	switch n.SubLinkType {
	case pg.SubLinkType_EXISTS_SUBLINK:
		return "exists"
	case pg.SubLinkType_ARRAY_SUBLINK:
		return "array"
	case pg.SubLinkType_EXPR_SUBLINK:
		s := n.Subselect.GetSelectStmt()
		for s.Larg != nil {
			s = s.Larg
		}
		if len(s.TargetList) == 0 {
			return numberedName(0)
		}
		return targetName(s.TargetList[0].GetResTarget())
	}
	return ""
}

func targetName(t *pg.ResTarget) string {
	if t.Name != "" {
		return t.Name
	}
	return OutputName(t.Val)
}
