package serial

import (
	"github.com/txdb/txdb/internal/isolab/outcome"
	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/target"
)

// addAnswers adds the results of an action's statements, and then the error of the next one unless that is nil.
func addAnswers(o *outcome.Outcome, position int, subject string, a *play.Action, answers []target.Result, failure *play.Failure) {
	for _, result := range answers {
		o.Observations = append(o.Observations, outcome.Observation{Position: position, Subject: subject, Result: result, Action: a})
	}
	if failure != nil {
		addAnswers(o, position, subject, a, []target.Result{{Tag: "error " + failure.Code}}, nil)
	}
}

// addEnd adds the final state of a run, and its encore.
func addEnd(o *outcome.Outcome, position int, trace *play.Trace) {
	o.Started, o.Ended = trace.Started, trace.Ended
	o.AddTables(position, "", trace.Tables)
	if trace.Encore == nil {
		return
	}
	before := len(o.Observations)
	for _, a := range trace.Encore.Actions {
		addAnswers(o, position, "if "+trace.Sessions[a.Session]+" then runs once more, "+a.Name+" returns", nil, a.Results, a.Error)
	}
	o.AddTables(position, "if the pollers then run once more, ", trace.Encore.Tables)
	o.Ended = trace.Encore.Ended
	o.Encore = len(o.Observations) - before
}

// outcomeOf lists what the transactions really saw, in the given order.
func outcomeOf(order []*committedTxn, trace *play.Trace) (o outcome.Outcome) {
	for i, txn := range order {
		for _, part := range txn.parts {
			var failure *play.Failure
			if part.Failed() && !part.FailedByConflict() {
				failure = part.Error
			}
			addAnswers(&o, i, part.Name+" returns", part.Action, part.Answers(), failure)
		}
	}
	addEnd(&o, len(order), trace)
	return o
}
