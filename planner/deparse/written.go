package deparse

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/types"
)

// asWritten prints the constructs whose form is lost in binding, from the node
// that e was written as. For the others it returns no text.
func (p *Printer) asWritten(e *plan.Expr, node *pg.Node) (string, precedence) {
	switch n := node.GetNode().(type) {
	case *pg.Node_BooleanTest:
		keywords := strings.ReplaceAll(n.BooleanTest.Booltesttype.String(), "_", " ")
		return p.operand(p.trace.Exprs[n.BooleanTest.Arg], precOperator, onLeft) + " " + keywords, precOperator
	case *pg.Node_TypeCast:
		return parenthesized(p.node(n.TypeCast.Arg)) + "::" + p.Catalog.TypeName(e.Type, -1), precAtom
	case *pg.Node_CollateClause:
		collation := p.Catalog.CollationName(p.trace.Collations[n.CollateClause])
		return p.operand(p.trace.Exprs[n.CollateClause.Arg], precOperator, onLeft) + " COLLATE " + collation, precQuantified
	case *pg.Node_CaseExpr:
		if e.Op == plan.Let {
			e = e.Args[1]
		}
		return p.caseExpr(e, p.trace.Exprs[n.CaseExpr.Arg]), precAtom
	case *pg.Node_AExpr:
		if n.AExpr.Kind == pg.A_Expr_Kind_AEXPR_NULLIF && e.Op != plan.NullIf {
			return "NULLIF" + parenthesized(p.node(n.AExpr.Lexpr)+", "+p.node(n.AExpr.Rexpr)), precAtom
		}
		return p.rowComparison(e, n.AExpr), precSubquery
	case *pg.Node_AIndirection:
		return p.indirection(e, n.AIndirection), precAtom
	case *pg.Node_ColumnRef:
		isTableOID := e.Op == plan.Const || e.Op == plan.Case && e.Type == types.OID
		if isTableOID || e.Op == plan.Column && p.trace.Columns.Info[e.Col].Position < 0 {
			return p.systemColumn(n.ColumnRef), precAtom
		}
		if name := p.wholeRow(e); name != "" {
			return name + ".*", precAtom
		}
	case *pg.Node_JsonIsPredicate:
		return p.isJSON(n.JsonIsPredicate), precOperator
	case *pg.Node_GroupingFunc:
		return "GROUPING" + parenthesized(joinEach(n.GroupingFunc.Args, ", ", p.node)), precAtom
	case *pg.Node_SubLink:
		return p.subLink(n.SubLink), precSubquery
	case *pg.Node_FuncCall:
		return p.writtenCall(e, n.FuncCall)
	}
	return p.sqlJSON(e, node), precAtom
}

// rowComparison prints the comparison of a row with a subquery, or an inequality of two rows. It returns no text for any other operator.
func (p *Printer) rowComparison(e *plan.Expr, n *pg.A_Expr) string {
	if n.Kind != pg.A_Expr_Kind_AEXPR_OP || n.Lexpr.GetRowExpr() == nil {
		return ""
	}
	name := lastName(n.Name)
	if sub := n.Rexpr.GetSubLink(); sub.GetSubLinkType() == pg.SubLinkType_EXPR_SUBLINK {
		return parenthesized(p.fields(n.Lexpr) + " " + p.writtenOperator(e, name) + " " + p.nestedQuery(sub.Subselect))
	}
	if n.Rexpr.GetRowExpr() != nil && slices.Contains([]string{"<", "<=", ">", ">="}, name) {
		return parenthesized("ROW" + p.fields(n.Lexpr) + " " + p.writtenOperator(e, name) + " ROW" + p.fields(n.Rexpr))
	}
	return ""
}

// writtenOperator prints the operator of a comparison that was bound as test. For rows, the first pair of fields decides its schema.
func (p *Printer) writtenOperator(test *plan.Expr, symbol string) string {
	for test != nil && test.Op != plan.Call && len(test.Args) > 0 {
		test = test.Args[0]
	}
	if test == nil || test.Op != plan.Call {
		return symbol
	}
	if name := p.Catalog.OperatorName(test.Func); strings.HasSuffix(name, "."+symbol+")") {
		return name
	}
	if p.Catalog.Sees(test.Func.Extension) {
		return symbol
	}
	return p.Catalog.QualifiedOperator(test.Func.Extension, symbol)
}

// indirection prints the selection of one field, or subscripts that were bound as operators. Otherwise it returns no text.
func (p *Printer) indirection(e *plan.Expr, n *pg.A_Indirection) string {
	steps := n.Indirection
	subject := p.trace.Exprs[n.Arg]
	if len(steps) == 1 && steps[0].GetString_() != nil && e.Op != plan.Field {
		return p.selectedField(subject, e, lastName(steps))
	}
	if subject != nil && (subject.Type.Underlying() == types.JSONB || p.Catalog.Registry.SubscriptsOf(subject.Type.Underlying()) != nil) {
		return p.jsonbSubscripts(e, subject, steps)
	}
	return ""
}

// selectedField prints (row).written, which was bound to e, under the name that holds now.
func (p *Printer) selectedField(row, e *plan.Expr, written string) string {
	name := written
	switch i := slices.IndexFunc(row.Args, func(field *plan.Expr) bool { return plan.Equal(field, e) }); {
	case row.Op == plan.Row && i >= 0 && e.Op == plan.Column && p.wholeRow(row) != "":
		return p.Column(e.Col)
	case row.Op == plan.Row && i >= 0:
		name = row.RowFields()[i].Name
	case e.Op == plan.Field:
		name = e.Args[0].RowFields()[e.Index].Name
	case e.Op == plan.Call && e.Syntax == plan.AsFunction && len(e.Args) > 0 && withoutImplicitCasts(e.Args[0]) == row:
		return p.funcName(e.Func) + parenthesized(p.Expr(e.Args[0]))
	}
	return p.fieldBase(row) + "." + types.QuoteIdent(name)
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
		text = "[" + p.Expr(withoutImplicitCasts(subscript)) + "]" + text
		e = e.Args[0]
	}
	return p.subscriptBase(subject) + text
}

func lastName(names []*pg.Node) string { return names[len(names)-1].GetString_().GetSval() }

// node prints what a node of the parse tree was bound to. For nil it returns no text.
func (p *Printer) node(n *pg.Node) string {
	if n == nil {
		return ""
	}
	if n.GetSetToDefault() != nil {
		return "DEFAULT"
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

// fields prints the values of a row constructor, without the word ROW.
func (p *Printer) fields(row *pg.Node) string {
	return parenthesized(joinEach(p.expanded(row.GetRowExpr().Args), ", ", p.listed))
}

func (p *Printer) subLink(n *pg.SubLink) string {
	query := p.nestedQuery(n.Subselect)
	switch n.SubLinkType {
	case pg.SubLinkType_EXISTS_SUBLINK:
		return "(EXISTS " + query + ")"
	case pg.SubLinkType_ARRAY_SUBLINK:
		return "ARRAY" + query
	case pg.SubLinkType_EXPR_SUBLINK:
		return query
	}
	operator := "="
	if len(n.OperName) > 0 {
		operator = lastName(n.OperName)
	}
	operator = p.writtenOperator(p.trace.Tests[n], operator)
	switch {
	case n.SubLinkType == pg.SubLinkType_ALL_SUBLINK:
		operator += " ALL"
	case operator == "=":
		operator = "IN"
	default:
		operator += " ANY"
	}
	if n.Testexpr.GetRowExpr() != nil {
		return parenthesized(p.fields(n.Testexpr) + " " + operator + " " + query)
	}
	return parenthesized(p.operand(p.trace.Exprs[n.Testexpr], precOperator, onLeft) + " " + operator + " " + query)
}
