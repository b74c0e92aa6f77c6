package deparse

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/types"
)

// writtenCall prints e, which was written as the call n. It returns no text if e prints as a plain call.
func (p *Printer) writtenCall(e *plan.Expr, n *pg.FuncCall) (string, precedence) {
	call := p.trace.Calls[n]
	switch {
	case n.Over != nil || call.Op == plan.Call && call.Func.NewAggregate != nil:
		return p.aggregateOrWindowCall(call, n), precAtom
	case call != e: // e is the column that holds a set-returning call's result
		return p.print(call)
	case call.Op == plan.Call && call.Func.OID != 0:
		return p.routineCall(call, n), precAtom
	case n.FuncVariadic:
		return types.QuoteIdent(call.Func.Name) + parenthesized(p.variadicList(call.Args)), precAtom
	case n.Funcformat == pg.CoercionForm_COERCE_SQL_SYNTAX:
		return p.keywordCall(lastName(n.Funcname), call.Args), precAtom
	}
	return "", precAtom
}

// arguments prints those of a call of a built-in function. A quoted literal that is passed as "any" gains no cast.
func (p *Printer) arguments(call *plan.Expr) string {
	printed := make([]string, len(call.Args))
	for i, arg := range call.Args {
		parameters := call.Func.Args
		isAny := len(parameters) > 0 && parameters[min(i, len(parameters)-1)] == types.Any
		// The constant that the binder made of such a literal stands for no node of the query.
		_, written := p.writtenAsCast(arg)
		if isAny && p.trace != nil && !written && arg.Op == plan.Const && arg.Type == types.Text {
			printed[i], _ = p.literal(arg, -1)
		} else {
			printed[i] = p.Expr(arg)
		}
	}
	return strings.Join(printed, ", ")
}

// variadicList prints arguments of which the last is an array of the repeated ones.
func (p *Printer) variadicList(args []*plan.Expr) string {
	last := len(args) - 1
	return p.List(args[:last], ", ") + textIf(last > 0, ", ") + "VARIADIC " + p.Expr(args[last])
}

// routineCall prints a call of a stored function with the arguments that were written, and none of its defaults.
func (p *Printer) routineCall(call *plan.Expr, n *pg.FuncCall) string {
	var args []string
	last := len(call.Args) - 1
	for i, node := range n.Args {
		variadic := textIf(n.FuncVariadic && i == len(n.Args)-1, "VARIADIC ")
		switch named := node.GetNamedArgExpr(); {
		case named != nil:
			value := call.Args[slices.Index(call.Func.ArgNames, named.Name)]
			args = append(args, variadic+types.QuoteIdent(named.Name)+" => "+p.Expr(value))
		case call.Func.Variadic && !n.FuncVariadic && i >= last:
			args = append(args, p.Expr(call.Args[last].Args[i-last]))
		default:
			args = append(args, variadic+p.Expr(call.Args[i]))
		}
	}
	return p.funcName(call.Func) + parenthesized(strings.Join(args, ", "))
}

func (p *Printer) funcName(f *function.Func) string {
	if f.OID != 0 {
		return p.Catalog.RoutineName(p.Catalog.Routine(f.OID))
	}
	return p.Catalog.FuncName(f)
}

func (p *Printer) aggregateOrWindowCall(call *plan.Expr, n *pg.FuncCall) string {
	text := p.funcName(call.Func)
	if n.AggWithinGroup {
		text += parenthesized(p.List(call.Args[:len(n.Args)], ", "))
		text += " WITHIN GROUP (ORDER BY " + p.sortKeys(n.AggOrder, p.node) + ")"
		return text + p.filter(n.AggFilter)
	}
	args := textIf(n.AggStar, "*") + textIf(n.AggDistinct, "DISTINCT ")
	if call.Func.OID != 0 && call.Func.Variadic {
		args += p.variadicList(call.Args)
	} else {
		args += p.arguments(call)
	}
	args += prefixed(" ORDER BY ", p.sortKeys(n.AggOrder, p.sortValue))
	return text + parenthesized(args) + p.filter(n.AggFilter) + p.over(n.Over)
}

// over prints OVER, or nothing if there is no window.
func (p *Printer) over(n *pg.WindowDef) string {
	switch {
	case n == nil:
		return ""
	case n.Name != "":
		return " OVER " + types.QuoteIdent(n.Name)
	}
	return " OVER " + p.window(n)
}

func (p *Printer) filter(condition *pg.Node) string {
	return textIf(condition != nil, " FILTER (WHERE "+p.node(condition)+")")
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
			return parenthesized(p.operand(args[1], precOperator, onLeft) + " AT TIME ZONE " + p.operand(args[0], precOperator, onRight))
		}
		return parenthesized(p.operand(args[0], precOperator, onLeft) + " AT LOCAL")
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

func (p *Printer) window(n *pg.WindowDef) string {
	base := types.QuoteIdent(n.Refname)
	if slices.Contains([]string{"partition", "range", "rows", "groups"}, base) { // here they would start a clause
		base = `"` + base + `"`
	}
	text := textIf(n.Refname != "", " "+base) +
		prefixed(" PARTITION BY ", joinEach(n.PartitionClause, ", ", p.sortValue)) +
		prefixed(" ORDER BY ", p.sortKeys(n.OrderClause, p.sortValue))
	text += strings.NewReplacer("$1", p.node(n.StartOffset), "$2", p.node(n.EndOffset)).Replace(parser.FrameClause(n))
	return parenthesized(strings.TrimPrefix(text, " "))
}
