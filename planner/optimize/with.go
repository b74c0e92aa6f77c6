package optimize

import "github.com/txdb/txdb/planner/plan"

// cteScan plans a reference to a WITH query. Filters move into the query only if it is inlined.
func (o *optimizer) cteScan(n *plan.CTEScan, r request) plan.Node {
	if n.CTE.Inlined() {
		return o.project(o.inline(n), r)
	}
	scan := &plan.CTEScan{CTE: o.cte(n.CTE), Cols: n.Cols}
	rows := scan.CTE.Input.Props().Rows
	return o.filter(withEstimates(scan, rows, rows), r.filters)
}

// cte plans a WITH query whose result is stored. All its readers share the plan.
func (o *optimizer) cte(c *plan.CTE) *plan.CTE {
	if o.ctes[c] == nil {
		planned := *c
		planned.Input = o.optimizeRepeated(1, c.Input, request{needed: plan.SetOf(c.Cols...)})
		put(&o.ctes, c, &planned)
	}
	return o.ctes[c]
}

// inline returns a WITH query as a subquery of its reader.
func (o *optimizer) inline(n *plan.CTEScan) *plan.Project {
	return &plan.Project{Input: n.CTE.Input, Compute: o.renames(n.Cols, n.CTE.Cols)}
}

func (o *optimizer) recursion(n *plan.Recursion) plan.Node {
	out := &plan.Recursion{Cols: n.Cols, Start: n.Start, Step: n.Step, Distinct: n.Distinct, Round: n.Round}
	out.Start.Input = o.optimize(n.Start.Input, request{needed: plan.SetOf(n.Start.Cols...)})
	out.Step.Input = o.optimizeRepeated(guessedRounds, n.Step.Input, request{needed: plan.SetOf(n.Step.Cols...)})
	start, step := out.Start.Input.Props(), out.Step.Input.Props()
	return withEstimates(out, start.Rows+guessedRounds*step.Rows, start.Cost+guessedRounds*step.Cost)
}
