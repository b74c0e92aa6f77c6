// Package adya checks a list-append history for the anomalies of Adya's thesis.
// It is internal to txdb.
//
// Every element is appended once and lists only grow, so a read shows the order
// of all versions up to its own. From that follow the dependencies among
// transactions: ww (overwrote), wr (read from) and rw (missed the write of).
// A history is serializable if they form no cycle and every read is of a
// committed, final state.
package adya

import (
	"context"
	"slices"

	"github.com/txdb/txdb/internal/isolab/history"
	"github.com/txdb/txdb/internal/isolab/level"
)

// Kind is a kind of anomaly.
type Kind struct {
	Name, Meaning string
	// allowedBy lists the levels that do not forbid it. Cursor stability goes with read committed.
	allowedBy []level.Level
}

var (
	dirtyLevels     = []level.Level{level.ReadUncommitted}
	weakLevels      = []level.Level{level.ReadUncommitted, level.ReadCommitted, level.CursorStability}
	phantomLevels   = append(slices.Clip(weakLevels), level.RepeatableRead2PL)
	writeSkewLevels = append(slices.Clip(weakLevels), level.Snapshot)

	garbage      = &Kind{"garbage-read", "a read returned an element that nobody appended", nil}
	duplicate    = &Kind{"duplicate-elements", "a read returned an element twice", nil}
	incompatible = &Kind{"incompatible-order", "reads disagree on the order of a list", nil}
	internal     = &Kind{"internal", "a transaction did not see its own appends as it made them", nil}
	g0           = &Kind{"G0", "dirty write: a cycle of overwrites", nil}
	g1a          = &Kind{"G1a", "aborted read", dirtyLevels}
	g1b          = &Kind{"G1b", "intermediate read", dirtyLevels}
	g1c          = &Kind{"G1c", "circular information flow", dirtyLevels}
	lostUpdate   = &Kind{"lost-update", "P4: two transactions read the same version and both wrote", weakLevels}
	gSingle      = &Kind{"G-single", "read skew: a cycle with one missed write", weakLevels}
	gSinglePred  = &Kind{"G-single-predicate", "phantom: a cycle with one missed insert", phantomLevels}
	nonadjacent  = &Kind{"G-nonadjacent", "long fork: a cycle with several missed writes, no two in a row", weakLevels}
	nonadjPred   = &Kind{"G-nonadjacent-predicate", "long fork with a missed insert", phantomLevels}
	g2Item       = &Kind{"G2-item", "write skew: a cycle with several missed writes", writeSkewLevels}
	g2           = &Kind{"G2", "write skew on a predicate: a cycle with several missed writes, an insert among them", append(slices.Clip(phantomLevels), level.Snapshot, level.RepeatableRead)}

	kinds = []*Kind{garbage, duplicate, incompatible, internal, g0, g1a, g1b, g1c, lostUpdate, gSingle, gSinglePred, nonadjacent, nonadjPred, g2Item, g2}
)

// ForbiddenBy reports whether a level promises that the anomaly does not occur.
func (k *Kind) ForbiddenBy(l level.Level) bool { return !slices.Contains(k.allowedBy, l) }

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
	c.examineReads()
	for _, key := range c.keyOrder {
		c.inferEdges(key)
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
	return result, nil
}
