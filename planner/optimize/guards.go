package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
)

// An expression can fail if it raises an error for some values, as a / b does. A guard is whatever
// removes the rows that it would fail on: a view's WHERE b <> 0, a join, or another condition.
// Moving the expression ahead of its guard must not make the query fail. Three rules see to that.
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

// addVerifyingFilter adds the filter that tests tentative conditions again, and so raises the errors that they ignored.
func (o *optimizer) addVerifyingFilter(input plan.Node, conditions []*plan.Expr) plan.Node {
	if len(conditions) == 0 {
		return input
	}
	filter := &plan.Filter{Input: input, Condition: plan.Conjunction(o.planConditions(conditions)), Verifies: true}
	return withInputEstimates(filter, input, 0)
}

// movedConditions is foldConditions for a filter in which columns were replaced by their definitions.
func (o *optimizer) movedConditions(e *plan.Expr, wasTentative bool) []*plan.Expr {
	// Folding may fail on a definition's constants although a guard removes the row, so its error is left for run time.
	before := o.err
	conditions := o.foldConditions(e)
	o.err = before
	if wasTentative {
		conditions, _ = tentative(conditions)
	}
	return conditions
}

// withGuards returns the required columns and those that the conditions join their relations to, directly or not.
func (g *joinGraph) withGuards(required plan.ColSet, conditions []*plan.Expr) plan.ColSet {
	var joined plan.ColSet // all columns of the relations that are required so far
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

// fallback plans the Fallback of a correlated subquery's Lookup. Hashing computes the relation for all keys, although
// the equalities on those keys may guard what it computes. The fallback applies them first. It is nil if they guard nothing.
func (o *optimizer) fallback(rel *relation, h hashConditions) plan.Node {
	// Fallbacks within fallbacks would take exponential time to plan.
	if o.inFallback || !plan.MayFail(rel.node) || plan.ReadsCTE(rel.node) {
		return nil
	}
	o.inFallback = true
	r := request{filters: slices.Concat(h.local, h.equalities), needed: rel.needed.Union(plan.ColsOf(h.rest...))}
	node := o.planRelation(rel, 1, r)
	o.inFallback = false
	return node
}
