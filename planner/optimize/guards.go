package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
)

// An expression that can fail, such as a / b, is guarded by whatever removes
// the rows that it would fail on: a view's WHERE, a join, another condition.
// Three rules keep a plan from raising an error for such a row.
//
//  1. Conditions that are tested together raise an error only if none of them
//     rejects the row: see eval.Compiler.Filter.
//  2. A condition that is moved ahead of a possible guard becomes tentative. It
//     still serves indexes and hash tables, but lets a row through if it fails.
//     A verifying filter at its old place raises the error if the row gets there.
//  3. A subquery's output that can fail is computed only where it is used: see postpone.

// tentative returns the conditions in a form that may be tested early, and
// those among them that must then be verified. A volatile condition cannot be
// tested twice, so it stays as it is.
func tentative(conditions []*plan.Expr) (early, unverified []*plan.Expr) {
	early = conditions
	for i, e := range conditions {
		if e.Tentative || !e.MayFail() || e.Volatile() {
			continue
		}
		if unverified == nil {
			early = slices.Clone(conditions)
		}
		early[i] = e.Copy()
		early[i].Tentative = true
		unverified = append(unverified, e)
	}
	return early, unverified
}

// verified adds the filter that raises the errors which tentative conditions have put off.
func (o *optimizer) verified(input plan.Node, conditions []*plan.Expr) plan.Node {
	if len(conditions) == 0 {
		return input
	}
	return passing(&plan.Filter{Input: input, Condition: plan.Conjunction(o.finishConditions(conditions)), Verifies: true}, input, 0)
}

// movedConditions is conditions for one in which columns were replaced by their definitions.
func (o *optimizer) movedConditions(e *plan.Expr, wasTentative bool) []*plan.Expr {
	// A constant that was put in may fail where a guard removes the row, so its error is left for run time.
	before := o.err
	conditions := o.conditions(e)
	o.err = before
	if wasTentative {
		conditions, _ = tentative(conditions)
	}
	return conditions
}

// guardsOf widens the columns that a relation requires to those of all
// relations that the conditions join them to, directly or not.
func (g *graph) guardsOf(required plan.ColSet, conditions []*plan.Expr) plan.ColSet {
	var joined plan.ColSet
	for {
		for _, rel := range g.relations {
			if rel.output.Overlaps(required) {
				joined = joined.Union(rel.output)
			}
		}
		for _, e := range conditions {
			if e.Cols().Overlaps(joined) {
				required = required.Union(e.Cols().Intersect(g.output))
			}
		}
		if required.SubsetOf(joined) {
			return required
		}
	}
}

// fallback plans a correlated subquery's relation under the keys that it is
// hashed by, which may guard what it computes. It returns nil if they guard nothing.
func (o *optimizer) fallback(rel *relation, h hashable) plan.Node {
	// Fallbacks within fallbacks would take exponential time to plan.
	if o.inFallback || !plan.MayFail(rel.node) || plan.ReadsCTE(rel.node) {
		return nil
	}
	o.inFallback = true
	r := request{filters: slices.Concat(h.local, h.equalities), needed: rel.needed.Union(plan.ColsOf(h.rest...))}
	node := o.repeatedly(1, &plan.Filter{Input: rel.node}, r)
	o.inFallback = false
	return node
}
