package executor

import (
	"errors"
	"slices"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/types"
)

// A statement's generic plan suits any values of its parameters, and is kept. A custom plan is made for one run, with the
// values as constants. Only then can LIKE $1 use an index, a partial index apply, or a common value be told from a rare one.
//
// A generic plan that needed no statistics, such as a lookup by a unique key, is always used. Any other statement gets
// custom plans until several in a row were no better. A run that reads many rows starts that count again,
// since planning costs little beside it, and its values may be unlike those that were tried.
const (
	trialPlans = 5
	costlyRows = 5000
	// planningCost is about what making and compiling a plan costs, in the units of plan.Properties.Cost.
	planningCost = 500
)

// wantsCustomPlan reports whether the next run is to be planned for its parameters.
func (s *Statement) wantsCustomPlan() bool {
	if len(s.statistics) == 0 || len(s.Params) == 0 {
		return false
	}
	settings := s.conn.session.Settings()
	return settings.ForceCustom || !settings.ForceGeneric && s.agreed < trialPlans
}

// planFor returns the plan to run a validated statement by, with the given parameters.
func (s *Statement) planFor(params []types.Value) (*plan.Statement, error) {
	if !s.wantsCustomPlan() || len(params) < len(s.Params) {
		return s.planned, nil
	}
	bound, err := s.boundCopy()
	if bound == nil || err != nil {
		return s.planned, err
	}
	custom, _, err := s.conn.optimize(bound, params, nil)
	// The generic plan raises an error in an expression of the parameters only if a row needs its value.
	if eval.Deferrable(err) || errors.Is(err, errRebind) {
		return s.planned, nil
	}
	if err != nil {
		return nil, err
	}
	generic := s.planned.Root
	seemsAsGood := !s.underestimated && generic.Props().Cost <= custom.Root.Props().Cost+planningCost && plan.CostIsWhole(generic)
	sameWrite := func(a, b *plan.CTE) bool { return plan.SameMethods(a.Input, b.Input) }
	if (seemsAsGood || plan.SameMethods(generic, custom.Root)) && slices.EqualFunc(s.planned.Writes, custom.Writes, sameWrite) {
		s.agreed++
	} else {
		s.agreed = 0
	}
	return custom, nil
}

// boundCopy returns the bound statement in a form that planning may add columns to, or nil if the catalog has just changed.
func (s *Statement) boundCopy() (bound *plan.Statement, err error) {
	if len(s.bound.Parents) == 0 {
		bound = new(*s.bound)
		bound.Columns = &plan.Columns{Info: slices.Clip(s.bound.Columns.Info)}
		return bound, nil
	}
	// A table's children are bound during planning, by the binder that made the statement and into its columns.
	err = s.conn.Bind(func(ctx bind.Context) (err error) {
		bound = nil
		if ctx.Catalog == s.path {
			bound, err = s.bind(ctx)
		}
		return err
	})
	return bound, err
}

// noteRun tells the statement of a run that has ended.
func (s *Statement) noteRun(r *Run) {
	if r.program.RowsRead > costlyRows {
		s.agreed = 0
		s.underestimated = s.underestimated || r.planned == s.planned
	}
}
