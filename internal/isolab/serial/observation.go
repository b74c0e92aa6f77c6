package serial

import (
	"fmt"

	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/target"
)

// observation is something that a run shows: a statement's answer, or a table at the end.
type observation struct {
	position int // of its transaction in the order; after the last for a table
	subject  string
	target.Result
}

func partObservations(position int, original play.Part, answers []target.Result, failure *play.Failure) (observations []observation) {
	subject := original.Name + " returns"
	for _, result := range answers {
		observations = append(observations, observation{position, subject, result})
	}
	if failure != nil && !failedByConflict(original) {
		observations = append(observations, observation{position, subject, target.Result{Tag: fmt.Sprintf("error %s", failure.Code)}})
	}
	return observations
}

func tableObservations(position int, tables []play.Table) (observations []observation) {
	for _, table := range tables {
		observations = append(observations, observation{position, table.Name + " ends up with", table.Result})
	}
	return observations
}

// observationsOf lists what the transactions really saw, in the given order.
func observationsOf(order []*committedTxn, tables []play.Table) (observations []observation) {
	for i, txn := range order {
		for _, part := range txn.parts {
			var failure *play.Failure
			if part.Failed() {
				failure = part.Error
			}
			observations = append(observations, partObservations(i, part, part.Answers(), failure)...)
		}
	}
	return append(observations, tableObservations(len(order), tables)...)
}
