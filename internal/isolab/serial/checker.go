// Package serial decides whether a run was serializable. It replays the run's
// committed transactions one after another, in every order, until one order gives
// the same answers and the same final state. Make a Checker with NewChecker, and
// call Assess for each trace. It is internal to txdb.
//
// A session is one request, so nothing may come between its transactions. Rows are compared as multisets.
package serial

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/outcome"
	"github.com/txdb/txdb/internal/isolab/play"
)

// maxMismatches is how many of the rejected orders a verdict explains.
const maxMismatches = 4

// Checker checks the runs of one spec. It caches the outcome of each serial order that it has replayed.
type Checker struct {
	player     *play.Player
	references map[string]*reference
}

// NewChecker returns a checker that replays serial orders on a player.
func NewChecker(player *play.Player) *Checker {
	return &Checker{player: player, references: map[string]*reference{}}
}

// Verdict is an order that explains a run, or the reasons why there is none.
type Verdict struct {
	Serializable bool       `json:"serializable"`
	Order        []string   `json:"serial_order,omitempty"`
	Mismatches   []Mismatch `json:"objections,omitempty"`
	// MoreOrders says that further orders were rejected too.
	MoreOrders bool `json:"-"`
	// ReordersWriters says that the order has transactions that may write in another order than that of their commits.
	ReordersWriters bool `json:"-"`
	// Unchecked has the observations that fit the order only without some volatile values.
	Unchecked []outcome.Unchecked `json:"-"`
}

// Mismatch is the first thing in which a serial order differs from the run.
type Mismatch struct {
	Order []string `json:"order"`
	outcome.Difference
}

func (o Mismatch) String() string {
	order := cmp.Or(strings.Join(o.Order, ", "), "(none committed)")
	return fmt.Sprintf("In the order %s: %s %s, not %s.", order, o.Subject, o.Serial, o.Observed)
}

// Transactions looks for a serial order of a run's transactions. The trace must have its final state.
func (c *Checker) Transactions(ctx context.Context, trace *play.Trace) (Verdict, error) {
	s := &search{Checker: c, trace: trace}
	return s.run(ctx)
}

// Sessions is like Transactions, but tries only the orders in which nothing comes between
// two transactions of a session. If Transactions finds an order and Sessions does not,
// another session has seen or built on a state between two such transactions.
func (c *Checker) Sessions(ctx context.Context, trace *play.Trace) (Verdict, error) {
	s := &search{Checker: c, trace: trace, wholeSessions: true}
	return s.run(ctx)
}

// multiTransactionSessions returns the sessions that committed more than one transaction.
func multiTransactionSessions(trace *play.Trace) (sessions []string) {
	for i, txns := range committedBySession(trace) {
		if len(txns) > 1 {
			sessions = append(sessions, trace.Sessions[i])
		}
	}
	return sessions
}

// search is a depth-first search for a serial order.
type search struct {
	*Checker
	trace         *play.Trace
	waiting       [][]*committedTxn // by session, those that are not yet in the order
	wholeSessions bool
	// awaitTicks says to let the clock tick, and replay an order again, before it is rejected.
	awaitTicks bool
	verdict    Verdict
}

func (s *search) run(ctx context.Context) (Verdict, error) {
	s.waiting = committedBySession(s.trace)
	_, err := s.extend(ctx, nil)
	if err != nil || s.verdict.Serializable || s.player.FixesClock() {
		return s.verdict, err
	}
	s.verdict = Verdict{}
	s.awaitTicks = true
	_, err = s.extend(ctx, nil)
	return s.verdict, err
}

// extend tries the orders that start with a prefix, commit order first. It returns
// 0 if one fits. Otherwise it returns the length of a prefix that rules out every
// order that starts with it, so that the search can backtrack that far.
func (s *search) extend(ctx context.Context, order []*committedTxn) (deadPrefix int, err error) {
	var next []*committedTxn
	for _, txns := range s.waiting {
		if len(txns) > 0 {
			next = append(next, txns[0])
		}
	}
	if next == nil {
		return s.try(ctx, order)
	}
	if s.wholeSessions && order != nil {
		if rest := s.waiting[order[len(order)-1].Session]; len(rest) > 0 {
			next = []*committedTxn{rest[0]}
		}
	}
	slices.SortStableFunc(next, byEnd)
	for _, txn := range next {
		txns := s.waiting[txn.Session]
		s.waiting[txn.Session] = txns[1:]
		deadPrefix, err = s.extend(ctx, append(order, txn))
		s.waiting[txn.Session] = txns
		if err != nil || deadPrefix <= len(order) {
			return deadPrefix, err
		}
	}
	return len(order), nil
}

func byEnd(a, b *committedTxn) int { return cmp.Compare(a.Ended, b.Ended) }

// try compares one complete order with the run. Its result is that of extend.
func (s *search) try(ctx context.Context, order []*committedTxn) (deadPrefix int, err error) {
	names := make([]string, len(order))
	for i, txn := range order {
		names[i] = txn.Name
	}
	difference, unchecked, err := s.compare(ctx, order)
	switch {
	case err != nil:
		return 0, err
	case difference == nil:
		s.verdict = Verdict{Serializable: true, Order: names, Unchecked: unchecked}
		writers := slices.DeleteFunc(slices.Clone(order), (*committedTxn).OnlyReads)
		s.verdict.ReordersWriters = !slices.IsSortedFunc(writers, byEnd)
		return 0, nil
	case len(s.verdict.Mismatches) == maxMismatches:
		s.verdict.MoreOrders = true
	default:
		s.verdict.Mismatches = append(s.verdict.Mismatches, Mismatch{names, *difference})
	}
	return min(difference.Position+1, len(order)), nil
}
