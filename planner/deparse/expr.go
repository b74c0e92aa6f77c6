// Package deparse prints bound expressions and views as SQL, in the form that
// PostgreSQL uses for pg_get_expr, pg_get_viewdef and EXPLAIN.
//
// EXPLAIN uses a Printer, which prints from the plan alone. View and Expression print a stored definition,
// which must keep the structure that its author wrote but use today's names and show implicit casts. So they
// bind it with a bind.Trace, and then walk its parse tree and look up what each node was bound to.
package deparse

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// Printer prints the expressions of one statement.
type Printer struct {
	bind.Context
	// Column names a column. Subquery prints an expression's query, parentheses included.
	Column   func(plan.Col) string
	Subquery func(*plan.Expr) string

	// lets holds the value of each plan.Let's column, which is printed wherever the column is read.
	lets map[plan.Col]*plan.Expr
	// pretty leaves out the parentheses that precedence makes needless.
	pretty bool
	// trace is set for a stored definition, which is printed on several lines.
	trace  *bind.Trace
	indent int
	// inTrigger is set while a trigger's condition is printed.
	inTrigger bool
	// inDomain is set while a domain's check is printed.
	inDomain bool
	// flat is set if the text is meant for joinLines.
	flat bool
	// castsWritten holds the expressions that the definition's nodes were bound to, and whether such a node is a cast.
	castsWritten map[*plan.Expr]bool
	// routine is set while its body is printed.
	routine *catalog.Routine
	// view is set while a view's query is printed.
	view *viewState
}

// Stored prints one of a table's stored expressions. position is the column
// that a default or generation expression belongs to, or -1.
func Stored(ctx bind.Context, r *catalog.Relation, source *catalog.Source, position int) (string, error) {
	return Expression(ctx, r, source, position, false)
}

// Expression is Stored with the choice of leaving out needless parentheses.
func Expression(ctx bind.Context, r *catalog.Relation, source *catalog.Source, position int, pretty bool) (string, error) {
	e, trace, err := bind.TraceStored(ctx, r, source, position)
	if err != nil {
		return "", err
	}
	p := Printer{Context: ctx, pretty: pretty, trace: trace}
	p.Column = func(col plan.Col) string { return types.QuoteIdent(trace.Columns.Info[col].Name) }
	return breakLines(p.Expr(withoutImplicitCasts(e))), nil
}

// Condition prints a trigger's WHEN.
func Condition(ctx bind.Context, r *catalog.Relation, t *catalog.Trigger, pretty bool) (string, error) {
	e, trace, err := bind.TraceCondition(ctx, r, t)
	if err != nil {
		return "", err
	}
	p := Printer{Context: ctx, pretty: pretty, trace: trace, inTrigger: true}
	p.Column = func(col plan.Col) string {
		info := trace.Columns.Info[col]
		return info.Qualifier + "." + types.QuoteIdent(info.Name)
	}
	return breakLines(p.Expr(withoutImplicitCasts(e))), nil
}

// DomainDefault prints a domain's default.
func DomainDefault(ctx bind.Context, d *catalog.Domain) (string, error) {
	e, trace, err := bind.TraceDomainDefault(ctx, d)
	if err != nil {
		return "", err
	}
	p := Printer{Context: ctx, trace: trace}
	return breakLines(p.Expr(withoutImplicitCasts(e))), nil
}

// DomainCheck prints the condition of a domain's check.
func DomainCheck(ctx bind.Context, d *catalog.Domain, source *catalog.Source, pretty bool) (string, error) {
	e, _, trace, err := bind.TraceDomainCheck(ctx, d, source)
	if err != nil {
		return "", err
	}
	p := Printer{Context: ctx, pretty: pretty, trace: trace, inDomain: true, Column: func(plan.Col) string { return "VALUE" }}
	return breakLines(p.Expr(withoutImplicitCasts(e))), nil
}

// ParamDefault prints the default of a routine's parameter.
func ParamDefault(ctx bind.Context, param catalog.Param) (string, error) {
	e, trace, err := bind.TraceParamDefault(ctx, param)
	if err != nil {
		return "", err
	}
	p := Printer{Context: ctx, trace: trace}
	return breakLines(p.Expr(withoutImplicitCasts(e))), nil
}

func withoutImplicitCasts(e *plan.Expr) *plan.Expr {
	for e.Syntax == plan.AsImplicitCast {
		e = e.Args[0]
	}
	return e
}

// List prints expressions with a separator between them.
func (p *Printer) List(exprs []*plan.Expr, separator string) string {
	return joinEach(exprs, separator, p.Expr)
}

// Expr prints an expression.
func (p *Printer) Expr(e *plan.Expr) string { return p.enclose(p.print(e)) }

var (
	// suffixes holds the operations that are written after their operand.
	suffixes = map[plan.Op]string{
		plan.IsNull: "IS NULL", plan.IsNotNull: "IS NOT NULL", plan.IsTrue: "IS TRUE", plan.IsFalse: "IS FALSE",
	}
	// callLike holds those that are written like a function.
	callLike = map[plan.Op]string{
		plan.Coalesce: "COALESCE", plan.Greatest: "GREATEST", plan.Least: "LEAST", plan.NullIf: "NULLIF",
	}
)

// print returns an expression without its outer parentheses.
func (p *Printer) print(e *plan.Expr) (string, precedence) {
	if p.trace != nil {
		if text, s := p.asWritten(e, p.trace.Written[e]); text != "" {
			return text, s
		}
	}
	switch {
	case e.Syntax == plan.AsKeyword:
		return e.Name, precAtom
	case suffixes[e.Op] != "":
		return p.operand(e.Args[0], precOperator, onLeft) + " " + suffixes[e.Op], precOperator
	case e.Op == plan.Row && e.Type.IsComposite():
		isCast, _ := p.writtenAsCast(e)
		cast := textIf(isCast || p.trace == nil, "::"+p.Catalog.TypeName(e.Type, -1))
		return "ROW" + parenthesized(joinEach(e.Args, ", ", p.listed)) + cast, precAtom
	case e.Op == plan.Row:
		return "ROW" + parenthesized(joinEach(e.Args, ", ", p.listed)), precAtom
	case callLike[e.Op] != "":
		return callLike[e.Op] + "(" + p.List(e.Args, ", ") + ")", precAtom
	case e.Sub != nil:
		return p.Subquery(e), precAtom
	}
	switch e.Op {
	case plan.Column:
		if value := p.lets[e.Col]; value != nil {
			return p.print(value)
		}
		return p.Column(e.Col), precAtom
	case plan.Let:
		if p.lets == nil {
			p.lets = map[plan.Col]*plan.Expr{}
		}
		p.lets[e.Col] = e.Args[0]
		return p.print(e.Args[1])
	case plan.And:
		return p.infix(e.Args, "AND", precAnd)
	case plan.Or:
		return p.infix(e.Args, "OR", precOr)
	case plan.IsDistinct:
		return p.infix(e.Args, "IS DISTINCT FROM", precOperator)
	case plan.Not:
		return "NOT " + p.operand(e.Args[0], precNot, onLeft), precNot
	case plan.AnyOf, plan.AllOf:
		return p.arrayTest(e), precQuantified
	case plan.Call:
		if e.Syntax == plan.AsOperator && e.Func.Name == function.FetchSubscript {
			return p.subscripted(e, e.Args[1:]), precAtom
		}
		if e.Syntax == plan.AsOperator && len(e.Args) == 1 {
			return p.Catalog.OperatorName(e.Func) + " " + p.operand(e.Args[0], precOperator, onRight), precOperator
		}
		if e.Syntax == plan.AsOperator {
			name := p.Catalog.OperatorName(e.Func)
			return p.infix(e.Args, name, operatorPrecedence(name))
		}
	}
	return p.primary(e), precAtom
}

// arrayTest prints "x op ANY (array)" or ALL.
func (p *Printer) arrayTest(e *plan.Expr) string {
	quantifier := " ANY "
	if e.Op == plan.AllOf {
		quantifier = " ALL "
	}
	array := p.operand(e.Args[1], precQuantified, onRight)
	if p.trace != nil && p.trace.Written[e.Args[1]].GetSubLink().GetSubLinkType() == pg.SubLinkType_EXPR_SUBLINK {
		// Without a cast, the subquery's rows would be taken for the elements.
		array = p.Expr(e.Args[1]) + "::" + p.Catalog.TypeName(e.Args[1].Type, e.Args[1].Typmod)
	}
	return p.operand(e.Args[0], precQuantified, onLeft) + " " + p.Catalog.OperatorName(e.Func) + quantifier + parenthesized(array)
}

// primary prints an expression that never needs parentheses around it.
func (p *Printer) primary(e *plan.Expr) string {
	switch e.Op {
	case plan.Const:
		return p.constant(e, e.Typmod)
	case plan.Param:
		return p.param(e)
	case plan.Case:
		return p.caseExpr(e, nil)
	case plan.Array:
		if len(e.Args) == 0 {
			return "ARRAY[]::" + p.Catalog.TypeName(e.Type, -1)
		}
		return "ARRAY[" + p.List(e.Args, ", ") + "]"
	case plan.Field:
		return p.fieldBase(e.Args[0]) + "." + types.QuoteIdent(e.Args[0].RowFields()[e.Index].Name)
	case plan.Element, plan.Slice:
		return p.subscripted(e, e.Args[1:])
	case plan.SetElem, plan.SetSlice:
		return p.subscripted(e, e.Args[1:len(e.Args)-1]) + " := " + p.Expr(e.Args[len(e.Args)-1])
	case plan.CurrentOf:
		return "CURRENT OF " + types.QuoteIdent(e.Value.Str())
	}
	switch {
	case e.Op != plan.Call || e.Syntax == plan.AsExplicitCast || e.Syntax == plan.AsImplicitCast:
		return p.cast(e)
	case len(e.Args) == 0 && e.Func.NewAggregate != nil:
		return p.funcName(e.Func) + "(*)"
	}
	return p.funcName(e.Func) + parenthesized(p.arguments(e))
}

// caseExpr prints CASE. With a subject, each condition is an equality with that on its left.
func (p *Printer) caseExpr(e, subject *plan.Expr) string {
	text := "CASE"
	if p.trace != nil {
		text = p.newline(0) + text
	}
	p.indent += caseIndent
	if subject != nil {
		text += " " + p.Expr(subject)
	}
	for i := 0; i+1 < len(e.Args); i += 2 {
		condition := withoutImplicitCasts(e.Args[i])
		if subject != nil {
			condition = withoutImplicitCasts(condition.Args[1])
		}
		text += p.newline(0) + "WHEN " + p.Expr(condition) + " THEN " + p.Expr(e.Args[i+1])
	}
	text += p.newline(0) + "ELSE " + p.Expr(e.Args[len(e.Args)-1])
	p.indent -= caseIndent
	return text + p.newline(0) + "END"
}

// constant prints a literal. It adds a cast unless reading the literal back would give the same type anyway.
func (p *Printer) constant(e *plan.Expr, typmod int32) string {
	text, isTyped := p.literal(e, typmod)
	if isTyped || e.Type == types.Unknown {
		return text
	}
	return text + "::" + p.Catalog.TypeName(e.Type, typmod)
}

// literal prints a constant without a cast. isTyped says that reading it back would give its type.
func (p *Printer) literal(e *plan.Expr, typmod int32) (text string, isTyped bool) {
	if e.Value.IsNull() {
		return "NULL", false
	}
	text = string(e.Type.AppendText(p.Env.Style(), nil, e.Value))
	plainNumber := strings.Trim(text, "0123456789.") == ""
	switch {
	case e.Type == types.Bool:
		return strconv.FormatBool(e.Value.Bool()), true
	case plainNumber && e.Type == types.Int4:
		return text, true
	case plainNumber && e.Type == types.Numeric && strings.Contains(text, "."):
		return text, typmod < 0
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'", false
}

// Literal prints a value, with the cast that it needs only if typed.
func Literal(ctx bind.Context, t *types.Type, typmod int32, v types.Value, typed bool) string {
	p := &Printer{Context: ctx}
	if typed {
		return p.constant(plan.Constant(t, v), typmod)
	}
	text, _ := p.literal(plan.Constant(t, v), typmod)
	return text
}
