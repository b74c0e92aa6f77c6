package deparse

import (
	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
)

// Policy prints a policy's condition. Its table's columns are qualified only inside subqueries.
func Policy(ctx bind.Context, r *catalog.Relation, source *catalog.Source, pretty bool) (string, error) {
	e, item, trace, err := bind.TracePolicy(ctx, r, source)
	if err != nil {
		return "", err
	}
	p := &Printer{Context: ctx, pretty: pretty, trace: trace, view: newViewState(trace)}
	p.Column = p.columnName
	table := []*fromEntry{{FromItem: item, name: r.Name, columns: map[plan.Col]string{}}}
	for _, c := range item.Columns {
		table[0].columns[c.Col] = r.Columns[c.Attnum-1].Name
	}
	p.view.level = &queryLevel{named: table, visible: table, bare: true}
	return breakLines(p.Expr(withoutImplicitCasts(e))), nil
}
