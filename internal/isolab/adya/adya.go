// Package adya checks a history for the anomalies of Adya's thesis.
// Check is the entry point. It is internal to txdb.
//
// Every element is appended once and lists only grow, so a read shows the order
// of all versions up to its own. From that follow the dependencies among
// transactions: ww (overwrote), wr (read from) and rw (missed the write of).
// A history is serializable if they form no cycle and every read is of a
// committed, final state. registers.go infers what it can for writes that replace
// a value, and reservations.go for writes that commute. order.go adds the orders of
// processes and of real time.
package adya

import (
	"context"
	"slices"

	"github.com/txdb/txdb/internal/isolab/history"
	"github.com/txdb/txdb/internal/isolab/level"
)

// Anomaly is an example of one kind.
type Anomaly struct {
	*Kind
	// Count is the number of cases. Cycles are not counted, and have 0.
	Count int
	Txns  []history.Txn
	// Links holds, for a cycle, the kind of the edge from each of Txns to the next.
	Links       []string
	Explanation []string
	// Shortest is false if the search for a shorter cycle was cut off.
	Shortest bool
}

// Result is all that was found in a history.
type Result struct {
	History   *history.History
	Outcomes  map[history.Outcome]int
	Anomalies []*Anomaly
}

// Satisfies reports whether the history shows nothing that a level forbids.
func (r *Result) Satisfies(l level.Level) bool {
	return !slices.ContainsFunc(r.Anomalies, func(a *Anomaly) bool { return a.ForbiddenBy(l) })
}

// Check finds an example of each kind of anomaly in a history.
func Check(ctx context.Context, h *history.History) (*Result, error) {
	c := &checker{History: h, keys: map[history.Atom]*keyState{}, found: map[*Kind]*Anomaly{}, graph: graph{nodes: len(h.Txns)}}
	if err := c.indexAppends(); err != nil {
		return nil, err
	}
	switch {
	case h.Registers:
		c.inferFromRegisters()
	case h.Reservations:
		c.inferFromReservations()
	default:
		c.inferFromLists()
	}
	if err := c.findCycles(ctx); err != nil {
		return nil, err
	}
	result := &Result{History: h, Outcomes: map[history.Outcome]int{}}
	for _, t := range h.Txns {
		result.Outcomes[t.Outcome]++
	}
	for _, kind := range kinds {
		if a := c.found[kind]; a != nil {
			result.Anomalies = append(result.Anomalies, a)
		}
	}
	if len(result.Anomalies) > 0 { // it is not serializable, so a cycle that needs an order tells nothing more
		return result, nil
	}
	disorder, err := c.findDisorder(ctx)
	if disorder != nil {
		result.Anomalies = append(result.Anomalies, disorder)
	}
	return result, err
}
