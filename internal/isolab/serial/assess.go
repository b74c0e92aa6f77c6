package serial

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/target"
)

// Assessment is the verdict on a run, with an explanation in plain words.
type Assessment struct {
	Verdict *Verdict // nil if the run could not be checked
	// Headline is one sentence, and Details are the sentences that back it.
	Headline string
	Details  []string
}

// Assess checks whether a run was serializable, and explains the verdict.
func (c *Checker) Assess(ctx context.Context, trace *play.Trace) (Assessment, error) {
	a, err := c.assessOrder(ctx, trace)
	a.Details = append(a.Details, DescribeWaitsAndErrors(trace)...)
	return a, err
}

func (c *Checker) assessOrder(ctx context.Context, trace *play.Trace) (a Assessment, err error) {
	if trace.Oversized != "" {
		a.Headline = fmt.Sprintf("Not compared with serial orders, as %s has more than %d rows.", trace.Oversized, target.MaxTableRows)
		return a, nil
	}
	verdict, err := c.Sessions(ctx, trace)
	if err != nil {
		return a, err
	}
	a.Verdict = &verdict
	a.Headline = headline(verdict)
	if verdict.Serializable {
		return a, nil
	}
	a.Details = append(DescribeMismatches(verdict), missedUpdates(trace)...)
	sessions := multiTransactionSessions(trace)
	if sessions == nil {
		return a, nil
	}
	apart, err := c.Transactions(ctx, trace)
	if apart.Serializable {
		a.Headline = "Not serializable: no serial order of whole sessions gives these results."
		a.Details = append(a.Details, fmt.Sprintf("The order %s does, but it falls between the transactions of %s. "+
			"No level prevents that: make them one transaction.", strings.Join(apart.Order, ", "), strings.Join(sessions, " or ")))
	}
	return a, err
}

func headline(v Verdict) string {
	switch {
	case !v.Serializable:
		return "Not serializable: no serial order of the committed transactions gives these results."
	case len(v.Order) == 0:
		return "No transaction committed."
	case len(v.Order) == 1:
		return fmt.Sprintf("Serializable: only %s committed, with the results that it gets alone.", v.Order[0])
	}
	return "Serializable: the results are those of the order " + strings.Join(v.Order, ", ") + "."
}

// DescribeMismatches returns a sentence for each order that a verdict rejects.
func DescribeMismatches(v Verdict) (sentences []string) {
	for _, o := range v.Mismatches {
		sentences = append(sentences, o.String())
	}
	if v.MoreOrders {
		sentences = append(sentences, "The other orders differ too.")
	}
	return sentences
}

// missedUpdates points out each committed UPDATE that changed no row. That is a sign of optimistic
// locking whose check happens in the application, where the lab cannot see it.
func missedUpdates(trace *play.Trace) (sentences []string) {
	const advice = "%s committed although %s changed no row. If your code rolls back then, say so: " +
		`end that step with "into changed", and add a step "if { :changed = 0 } { ROLLBACK }".`
	for _, t := range trace.Transactions {
		for _, part := range t.Parts {
			for _, result := range part.Answers() {
				if t.Committed && result.Tag == "UPDATE 0" {
					sentences = append(sentences, fmt.Sprintf(advice, t.Name, part.Name))
				}
			}
		}
	}
	return slices.Compact(sentences)
}

// DescribeWaitsAndErrors returns a sentence for each wait and each error of a run.
func DescribeWaitsAndErrors(trace *play.Trace) (sentences []string) {
	for _, a := range trace.Actions {
		switch {
		case a.Abandoned:
			sentences = append(sentences, trace.DescribeWait(a)+" with nothing left to end the wait, so the lab cancelled the step.")
			continue
		case a.Waited:
			sentences = append(sentences, trace.DescribeWait(a)+".")
		}
		if a.Error != nil && a.Error.Code != play.InFailedTransaction {
			sentences = append(sentences, trace.DescribeFailure(a)+".")
		}
	}
	if trace.Teardown != nil {
		sentences = append(sentences, trace.Teardown.Error())
	}
	return sentences
}

// LeadWithInvariant makes the invariants the verdict, and the serial order a detail. breach is nil if they hold.
func (a *Assessment) LeadWithInvariant(breach *play.Breach) {
	a.Details = append([]string{a.Headline}, a.Details...)
	a.Headline = "The invariant holds."
	if breach != nil {
		a.Headline = fmt.Sprintf("The invariant is broken: %s.", breach)
	}
}
