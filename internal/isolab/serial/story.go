package serial

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/play"
)

// Account says in plain words how a run went.
type Account struct {
	Verdict *Verdict // nil if the run could not be judged
	// Headline is one sentence, and Details are the sentences that back it.
	Headline string
	Details  []string
	// Exposed says that the run is serializable only with a session's transactions taken apart.
	Exposed bool
}

// Account judges a run and explains it.
func (j *Judge) Account(ctx context.Context, trace *play.Trace) (a Account, err error) {
	defer func() { a.Details = append(a.Details, incidents(trace)...) }()
	if trace.Oversized != "" {
		a.Headline = fmt.Sprintf("Not compared with serial orders, as %s has more than %d rows.", trace.Oversized, play.MaxTableRows)
		return a, nil
	}
	verdict, err := j.Transactions(ctx, trace)
	if err != nil {
		return a, err
	}
	a.Verdict = &verdict
	switch {
	case !verdict.Serializable:
		a.Headline = "Not serializable: no serial order of the committed transactions gives these results."
		a.Details = append(objections(verdict), missedUpdates(trace)...)
	case len(verdict.Order) == 0:
		a.Headline = "No transaction committed."
	case len(verdict.Order) == 1:
		a.Headline = fmt.Sprintf("Serializable: only %s committed, with the results that it gets alone.", verdict.Order[0])
	default:
		a.Headline = "Serializable: the results are those of the order " + strings.Join(verdict.Order, ", ") + "."
	}
	if divided := Divided(trace); verdict.Serializable && divided != nil {
		whole, err := j.Sessions(ctx, trace)
		a.Exposed = err == nil && !whole.Serializable
		if a.Exposed {
			a.Details = append([]string{fmt.Sprintf("But that order falls between the transactions of %s, and no order of whole sessions gives these results.",
				strings.Join(divided, " or "))}, objections(whole)...)
		}
		return a, err
	}
	return a, nil
}

func objections(v Verdict) (sentences []string) {
	for _, o := range v.Objections {
		sentences = append(sentences, o.String())
	}
	if v.MoreOrders {
		sentences = append(sentences, "The other orders differ too.")
	}
	return sentences
}

// missedUpdates points out optimistic locking whose check the spec leaves to the application.
func missedUpdates(trace *play.Trace) (sentences []string) {
	for _, t := range trace.Transactions {
		for _, part := range t.Parts {
			for _, result := range part.Answers() {
				if t.Committed && result.Tag == "UPDATE 0" {
					sentences = append(sentences, fmt.Sprintf("%s committed although %s changed no row. If your code rolls back then, let the step fail: "+
						"WITH changed AS (UPDATE ... RETURNING 1) SELECT 1 / count(*) FROM changed.", t.Name, part.Name))
				}
			}
		}
	}
	return slices.Compact(sentences)
}

func incidents(trace *play.Trace) (sentences []string) {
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
