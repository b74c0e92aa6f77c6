package deparse

import (
	"strconv"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/types"
)

// Body prints a routine's RETURN or BEGIN ATOMIC, under the names that hold now.
func Body(ctx bind.Context, r *catalog.Routine) (string, error) {
	text := "BEGIN ATOMIC\n"
	for _, source := range r.Statements {
		tree, target, trace, err := bind.TraceBodyStatement(ctx, r, source)
		if err != nil {
			return "", err
		}
		p := &Printer{Context: ctx, trace: trace, view: newViewState(trace), routine: r}
		p.Column = p.columnName
		p.view.level = &queryLevel{} // the routine's own, so that every column is qualified
		p.indent = 1
		switch {
		case r.BodyForm == catalog.ReturnBody:
			p.flat = true
			value := p.typedOutput(trace.Exprs[bind.LoneTarget(tree)], 0, wantedOutputs{types: []*types.Type{types.Text}})
			return "RETURN " + joinLines(value), nil
		case target == nil:
			text += breakLines(p.query(tree.GetSelectStmt(), wantedOutputs{unnamed: true})) + ";\n"
		default:
			text += breakLines(writePrinter{p, target, source.Columns[target.OID]}.statement(tree)) + ";\n"
		}
	}
	return text + "END", nil
}

// param prints a parameter. That of a routine goes by its name, with the routine's wherever a column could hide it.
func (p *Printer) param(e *plan.Expr) string {
	if p.routine == nil || p.routine.Inputs()[e.Index].Name == "" {
		return "$" + strconv.Itoa(e.Index+1)
	}
	name := types.QuoteIdent(p.routine.Inputs()[e.Index].Name)
	if p.view.level.find(named, func(it *fromEntry) bool { return it.name == p.routine.Name }) != nil {
		return "$" + strconv.Itoa(e.Index+1)
	}
	if p.view.level.find(named, func(*fromEntry) bool { return true }) != nil {
		return types.QuoteIdent(p.routine.Name) + "." + name
	}
	return name
}
