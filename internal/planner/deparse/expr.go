// Package deparse prints bound expressions as SQL, in the form that PostgreSQL
// uses for pg_get_expr and EXPLAIN.
package deparse

import (
	"strconv"
	"strings"

	"github.com/txdb/txdb/internal/planner/bind"
	"github.com/txdb/txdb/internal/planner/plan"
	"github.com/txdb/txdb/internal/sql/catalog"
	"github.com/txdb/txdb/internal/sql/types"
)

// Printer prints the expressions of one statement.
type Printer struct {
	bind.Context
	// Column names a column. Subquery prints an expression's query, brackets included.
	Column   func(plan.Col) string
	Subquery func(*plan.Expr) string

	lets map[plan.Col]string
}

// Stored prints one of a table's stored expressions. position is the column
// that a default or generation expression belongs to, or -1.
func Stored(ctx bind.Context, r *catalog.Relation, source *catalog.Source, position int) (string, error) {
	e, columns, err := bind.Stored(ctx, r, source, position)
	if err != nil {
		return "", err
	}
	p := Printer{Context: ctx, Column: func(col plan.Col) string { return types.QuoteIdent(columns.Info[col].Name) }}
	return p.Expr(withoutImplicitCasts(e)), nil
}

func withoutImplicitCasts(e *plan.Expr) *plan.Expr {
	for e.Syntax == plan.AsImplicitCast {
		e = e.Args[0]
	}
	return e
}

// List prints expressions with a separator between them.
func (p *Printer) List(exprs []*plan.Expr, separator string) string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = p.Expr(e)
	}
	return strings.Join(texts, separator)
}

var (
	suffixes = map[plan.Op]string{plan.IsNull: "IS NULL", plan.IsNotNull: "IS NOT NULL", plan.IsTrue: "IS TRUE", plan.IsFalse: "IS FALSE"}
	infixes  = map[plan.Op]string{plan.And: " AND ", plan.Or: " OR ", plan.IsDistinct: " IS DISTINCT FROM "}
	callLike = map[plan.Op]string{plan.Coalesce: "COALESCE", plan.Greatest: "GREATEST", plan.Least: "LEAST", plan.NullIf: "NULLIF", plan.Row: "ROW"}
)

// Expr prints an expression.
func (p *Printer) Expr(e *plan.Expr) string {
	switch {
	case e.Syntax == plan.AsKeyword:
		return e.Name
	case suffixes[e.Op] != "":
		return "(" + p.Expr(e.Args[0]) + " " + suffixes[e.Op] + ")"
	case infixes[e.Op] != "":
		return "(" + p.List(e.Args, infixes[e.Op]) + ")"
	case callLike[e.Op] != "":
		return callLike[e.Op] + "(" + p.List(e.Args, ", ") + ")"
	case e.Sub != nil:
		return p.Subquery(e)
	}
	switch e.Op {
	case plan.Const:
		return p.constant(e, e.Typmod)
	case plan.Param:
		return "$" + strconv.Itoa(e.Index+1)
	case plan.Column:
		if text, ok := p.lets[e.Col]; ok {
			return text
		}
		return p.Column(e.Col)
	case plan.Let:
		if p.lets == nil {
			p.lets = map[plan.Col]string{}
		}
		p.lets[e.Col] = p.Expr(e.Args[0])
		return p.Expr(e.Args[1])
	case plan.Not:
		return "(NOT " + p.Expr(e.Args[0]) + ")"
	case plan.Case:
		return p.choice(e)
	case plan.AnyOf, plan.AllOf:
		return "(" + p.Expr(e.Args[0]) + " " + e.Func.Name + map[plan.Op]string{plan.AnyOf: " ANY (", plan.AllOf: " ALL ("}[e.Op] + p.Expr(e.Args[1]) + "))"
	case plan.Array:
		if len(e.Args) == 0 {
			return "ARRAY[]::" + p.Catalog.TypeName(e.Type, -1)
		}
		return "ARRAY[" + p.List(e.Args, ", ") + "]"
	case plan.Field:
		return "(" + p.Expr(e.Args[0]) + ")." + types.QuoteIdent(e.Args[0].Fields[e.Index].Name)
	case plan.Element, plan.Slice:
		return p.subscripted(e, e.Args[1:])
	case plan.SetElem, plan.SetSlice:
		return p.subscripted(e, e.Args[1:len(e.Args)-1]) + " := " + p.Expr(e.Args[len(e.Args)-1])
	case plan.CurrentOf:
		return "CURRENT OF " + types.QuoteIdent(e.Value.Str())
	}
	return p.call(e)
}

func (p *Printer) call(e *plan.Expr) string {
	switch {
	case e.Op != plan.Call || e.Syntax == plan.AsExplicitCast || e.Syntax == plan.AsImplicitCast:
		arg := e.Args[0]
		if e.Op == plan.FitTypmod && arg.Op == plan.Const {
			return p.constant(arg, e.Typmod)
		} else if e.Op == plan.FitTypmod && arg.Op != plan.FitTypmod && arg.Syntax == e.Syntax {
			arg = arg.Args[0] // one cast in the text became a conversion and a fitting
		}
		return "(" + p.Expr(arg) + ")::" + p.Catalog.TypeName(e.Type, e.Typmod)
	case e.Syntax == plan.AsOperator && len(e.Args) == 1:
		return "(" + e.Func.Name + " " + p.Expr(e.Args[0]) + ")"
	case e.Syntax == plan.AsOperator:
		return "(" + p.List(e.Args, " "+e.Func.Name+" ") + ")"
	case len(e.Args) == 0 && e.Func.NewAggregate != nil:
		return e.Func.Name + "(*)"
	}
	return types.QuoteIdent(e.Func.Name) + "(" + p.List(e.Args, ", ") + ")"
}

func (p *Printer) constant(e *plan.Expr, typmod int32) string {
	text := "NULL"
	if !e.Value.IsNull() {
		text = string(e.Type.AppendText(p.Env.Style(), nil, e.Value))
		plainNumber := strings.Trim(text, "0123456789.") == ""
		switch {
		case e.Type == types.Bool:
			return strconv.FormatBool(e.Value.Bool())
		case plainNumber && e.Type == types.Int4:
			return text
		case plainNumber && e.Type == types.Numeric && strings.Contains(text, "."):
			if typmod < 0 {
				return text
			}
		default:
			text = "'" + strings.ReplaceAll(text, "'", "''") + "'"
		}
	}
	if e.Type == types.Unknown {
		return text
	} else if e.Type == types.Bpchar && typmod < 0 {
		return text + "::bpchar"
	}
	return text + "::" + p.Catalog.TypeName(e.Type, typmod)
}

func (p *Printer) choice(e *plan.Expr) string {
	text := "CASE"
	for i := 0; i+1 < len(e.Args); i += 2 {
		text += " WHEN " + p.Expr(e.Args[i]) + " THEN " + p.Expr(e.Args[i+1])
	}
	return text + " ELSE " + p.Expr(e.Args[len(e.Args)-1]) + " END"
}

func (p *Printer) subscripted(e *plan.Expr, bounds []*plan.Expr) string {
	text := p.Expr(e.Args[0])
	if e.Args[0].Op != plan.Column {
		text = "(" + text + ")"
	}
	slice := e.Op == plan.Slice || e.Op == plan.SetSlice
	for i, bound := range bounds {
		before, value, after := "[", "", "]"
		if slice && i%2 == 0 {
			after = ":"
		} else if slice {
			before = ""
		}
		if bound.Type != types.Void {
			value = p.Expr(bound)
		}
		text += before + value + after
	}
	return text
}
