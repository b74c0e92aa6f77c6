package deparse

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/types"
)

// asWritten prints the constructs whose form is lost in binding, from the node
// that e was written as. For the others it returns no text.
func (p *Printer) asWritten(e *plan.Expr, node *pg.Node) (string, shape) {
	switch n := node.GetNode().(type) {
	case *pg.Node_BooleanTest:
		return p.operand(p.trace.Exprs[n.BooleanTest.Arg], test, true) + " " + strings.ReplaceAll(n.BooleanTest.Booltesttype.String(), "_", " "), test
	case *pg.Node_TypeCast:
		if r := p.trace.RowTypes[n.TypeCast.TypeName]; r != nil {
			text := "NULL"
			if row := n.TypeCast.Arg.GetRowExpr(); row != nil {
				text = "ROW" + bracketed(p.List(e.Args, ", "))
			} else if !e.IsNullConst() {
				text = bracketed(p.node(n.TypeCast.Arg))
			}
			return text + "::" + p.Catalog.RelationName(r), atom
		}
	case *pg.Node_CollateClause:
		return p.operand(p.trace.Exprs[n.CollateClause.Arg], test, true) + " COLLATE " + types.QuoteIdent(lastName(n.CollateClause.Collname)), quantified
	case *pg.Node_CaseExpr:
		if e.Op == plan.Let {
			e = e.Args[1]
		}
		return p.choice(e, p.trace.Exprs[n.CaseExpr.Arg]), atom
	case *pg.Node_AExpr:
		name := lastName(n.AExpr.Name)
		if n.AExpr.Kind == pg.A_Expr_Kind_AEXPR_NULLIF && e.Op != plan.NullIf {
			return "NULLIF" + bracketed(p.node(n.AExpr.Lexpr)+", "+p.node(n.AExpr.Rexpr)), atom
		}
		if n.AExpr.Kind != pg.A_Expr_Kind_AEXPR_OP || n.AExpr.Lexpr.GetRowExpr() == nil {
			break
		} else if sub := n.AExpr.Rexpr.GetSubLink(); sub.GetSubLinkType() == pg.SubLinkType_EXPR_SUBLINK {
			return bracketed(p.fields(n.AExpr.Lexpr) + " " + name + " " + p.nested(sub.Subselect)), subquery
		} else if n.AExpr.Rexpr.GetRowExpr() != nil && slices.Contains([]string{"<", "<=", ">", ">="}, name) {
			return bracketed("ROW" + p.fields(n.AExpr.Lexpr) + " " + name + " ROW" + p.fields(n.AExpr.Rexpr)), subquery
		}
	case *pg.Node_AIndirection:
		if steps := n.AIndirection.Indirection; len(steps) == 1 && steps[0].GetString_() != nil {
			return bracketed(p.node(n.AIndirection.Arg)) + "." + types.QuoteIdent(lastName(steps)), atom
		} else if subject := p.trace.Exprs[n.AIndirection.Arg]; subject != nil && subject.Type == types.JSONB {
			return p.jsonbSubscripts(e, subject, steps), atom
		}
	case *pg.Node_ColumnRef:
		if e.Op == plan.Const || e.Op == plan.Case && e.Type == types.OID {
			return p.tableOID(n.ColumnRef), atom
		} else if name := p.wholeRow(e); name != "" {
			return name + ".*", atom
		}
	case *pg.Node_JsonObjectConstructor:
		return p.jsonObject(e, n.JsonObjectConstructor), atom
	case *pg.Node_JsonArrayConstructor:
		return p.jsonArray(e, n.JsonArrayConstructor), atom
	case *pg.Node_JsonIsPredicate:
		return p.isJSON(n.JsonIsPredicate), test
	case *pg.Node_GroupingFunc:
		return "GROUPING" + bracketed(join(n.GroupingFunc.Args, ", ", p.node)), atom
	case *pg.Node_SubLink:
		return p.subLink(n.SubLink), subquery
	case *pg.Node_FuncCall:
		return p.writtenCall(e, n.FuncCall)
	}
	return "", atom
}

// jsonbSubscripts prints the subscripts that were bound as a chain of -> and #>. It returns no text if a step is a field.
func (p *Printer) jsonbSubscripts(e, subject *plan.Expr, steps []*pg.Node) string {
	text := ""
	for _, step := range slices.Backward(steps) {
		if step.GetAIndices() == nil || len(e.Args) != 2 {
			return ""
		}
		subscript := e.Args[1]
		if subscript.Op == plan.Array {
			subscript = subscript.Args[0]
		}
		text, e = "["+p.Expr(withoutImplicitCasts(subscript))+"]"+text, e.Args[0]
	}
	return p.container(subject) + text
}

func lastName(names []*pg.Node) string { return names[len(names)-1].GetString_().GetSval() }

func (p *Printer) node(n *pg.Node) string {
	if n == nil {
		return ""
	}
	return p.Expr(p.trace.Exprs[n])
}

// expanded returns the values of a list in which t.* stands for t's columns.
func (p *Printer) expanded(nodes []*pg.Node) []*plan.Expr {
	var values []*plan.Expr
	for _, n := range nodes {
		if star, ok := p.trace.Stars[n]; ok {
			values = append(values, star.Values...)
		} else {
			values = append(values, p.trace.Exprs[n])
		}
	}
	return values
}

func (p *Printer) fields(row *pg.Node) string {
	return bracketed(p.List(p.expanded(row.GetRowExpr().Args), ", "))
}

func (p *Printer) subLink(n *pg.SubLink) string {
	query := p.nested(n.Subselect)
	switch n.SubLinkType {
	case pg.SubLinkType_EXISTS_SUBLINK:
		return "(EXISTS " + query + ")"
	case pg.SubLinkType_ARRAY_SUBLINK:
		return "ARRAY" + query
	case pg.SubLinkType_EXPR_SUBLINK:
		return query
	}
	operator := "IN"
	if n.SubLinkType == pg.SubLinkType_ALL_SUBLINK {
		operator = lastName(n.OperName) + " ALL"
	} else if len(n.OperName) > 0 && lastName(n.OperName) != "=" {
		operator = lastName(n.OperName) + " ANY"
	}
	if n.Testexpr.GetRowExpr() != nil {
		return bracketed(p.fields(n.Testexpr) + " " + operator + " " + query)
	}
	return bracketed(p.operand(p.trace.Exprs[n.Testexpr], test, true) + " " + operator + " " + query)
}

func (p *Printer) writtenCall(e *plan.Expr, n *pg.FuncCall) (string, shape) {
	call := p.trace.Calls[n]
	switch {
	case n.Over == nil && (call.Op != plan.Call || call.Func.NewAggregate == nil):
		if call != e {
			return p.print(call)
		} else if last := len(call.Args) - 1; n.FuncVariadic {
			return types.QuoteIdent(call.Func.Name) + bracketed(p.List(call.Args[:last], ", ")+when(last > 0, ", ")+"VARIADIC "+p.Expr(call.Args[last])), atom
		} else if n.Funcformat == pg.CoercionForm_COERCE_SQL_SYNTAX {
			return p.keywordCall(lastName(n.Funcname), call.Args), atom
		}
		return "", atom
	case n.AggWithinGroup:
		return types.QuoteIdent(call.Func.Name) + bracketed(p.List(call.Args[:len(n.Args)], ", ")) +
			" WITHIN GROUP (ORDER BY " + p.sortKeys(n.AggOrder, p.node) + ")" + p.filter(n), atom
	}
	text := types.QuoteIdent(call.Func.Name) + bracketed(when(n.AggStar, "*")+when(n.AggDistinct, "DISTINCT ")+p.List(call.Args, ", ")+
		prefixed(" ORDER BY ", p.sortKeys(n.AggOrder, p.sortValue))) + p.filter(n)
	if n.Over.GetName() != "" {
		text += " OVER " + types.QuoteIdent(n.Over.Name)
	} else if n.Over != nil {
		text += " OVER " + p.window(n.Over)
	}
	return text, atom
}

func (p *Printer) filter(n *pg.FuncCall) string {
	return when(n.AggFilter != nil, " FILTER (WHERE "+p.node(n.AggFilter)+")")
}

// keywordCall prints a function that has a syntax of its own, or returns no text.
func (p *Printer) keywordCall(name string, args []*plan.Expr) string {
	arg := func(i int) string {
		if i >= len(args) {
			return ""
		}
		return p.Expr(args[i])
	}
	switch name {
	case "extract":
		if args[0].Op == plan.Const && strings.Trim(strings.ToLower(args[0].Value.Str()), "abcdefghijklmnopqrstuvwxyz_") == "" {
			return "EXTRACT(" + args[0].Value.Str() + " FROM " + arg(1) + ")"
		}
	case "timezone":
		if len(args) == 2 {
			return bracketed(p.operand(args[1], test, true) + " AT TIME ZONE " + p.operand(args[0], test, false))
		}
	case "position":
		return "POSITION((" + arg(1) + ") IN (" + arg(0) + "))"
	case "substring":
		if len(args) > 1 && args[1].Type == types.Int4 {
			return "SUBSTRING(" + arg(0) + " FROM " + arg(1) + prefixed(" FOR ", arg(2)) + ")"
		}
	case "overlay":
		return "OVERLAY(" + arg(0) + " PLACING " + arg(1) + " FROM " + arg(2) + prefixed(" FOR ", arg(3)) + ")"
	case "btrim", "ltrim", "rtrim":
		side := map[string]string{"btrim": "BOTH", "ltrim": "LEADING", "rtrim": "TRAILING"}[name]
		return "TRIM(" + side + prefixed(" ", arg(1)) + " FROM " + arg(0) + ")"
	}
	return ""
}

// sortValue prints a key of sorting or grouping, which is bracketed unless it is a column.
func (p *Printer) sortValue(n *pg.Node) string { return p.key(p.trace.Exprs[n]) }

func (p *Printer) key(e *plan.Expr) string {
	text, written := p.Expr(e), p.trace.Written[e]
	isCall := written.GetFuncCall() != nil || e.Op == plan.Call && e.Syntax != plan.AsOperator
	if isCall || p.pretty && e.Op != plan.Column && e.Op != plan.Const {
		return bracketed(text)
	}
	return text
}

func (p *Printer) sortKeys(keys []*pg.Node, value func(*pg.Node) string) string {
	return join(keys, ", ", func(key *pg.Node) string {
		by := key.GetSortBy()
		desc := by.SortbyDir == pg.SortByDir_SORTBY_DESC || by.SortbyDir == pg.SortByDir_SORTBY_USING && lastName(by.UseOp) == ">"
		return value(by.Node) + Order(bind.KeyOrder(desc, by.SortbyNulls))
	})
}

// Order returns the words that follow a sort key, with a space before them.
func Order(o types.KeyOrder) string {
	return when(o.Desc, " DESC") + when(o.Desc && !o.NullsFirst, " NULLS LAST") + when(!o.Desc && o.NullsFirst, " NULLS FIRST")
}

func (p *Printer) window(n *pg.WindowDef) string {
	base := types.QuoteIdent(n.Refname)
	if slices.Contains([]string{"partition", "range", "rows", "groups"}, base) { // here they would start a clause
		base = `"` + base + `"`
	}
	text := when(n.Refname != "", " "+base) +
		prefixed(" PARTITION BY ", join(n.PartitionClause, ", ", p.sortValue)) +
		prefixed(" ORDER BY ", p.sortKeys(n.OrderClause, p.sortValue))
	text += strings.NewReplacer("$1", p.node(n.StartOffset), "$2", p.node(n.EndOffset)).Replace(parser.FrameClause(n))
	return bracketed(strings.TrimPrefix(text, " "))
}
