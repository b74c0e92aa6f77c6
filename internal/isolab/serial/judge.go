// Package serial decides whether a run was serializable, by running its
// committed transactions one after another in every order until one gives the
// same answers and the same final state. It is internal to txdb.
//
// A session's own transactions keep their order. Rows are compared as multisets.
package serial

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/txdb/txdb/internal/isolab/play"
)

// maxObjections is how many of the rejected orders a verdict explains.
const maxObjections = 4

// Judge keeps the outcomes of the serial orders that it has run.
type Judge struct {
	player   *play.Player
	started  time.Time
	outcomes map[string]*outcome
}

// NewJudge returns a judge that runs its orders on a player.
func NewJudge(player *play.Player) *Judge {
	return &Judge{player, time.Now(), map[string]*outcome{}}
}

// Verdict is an order that explains a run, or the reasons why there is none.
type Verdict struct {
	Serializable bool        `json:"serializable"`
	Order        []string    `json:"serial_order,omitempty"`
	Objections   []Objection `json:"objections,omitempty"`
	// MoreOrders says that further orders were rejected too.
	MoreOrders bool `json:"-"`
}

// Objection is the first thing in which a serial order differs from the run.
type Objection struct {
	Order    []string `json:"order"`
	Subject  string   `json:"subject"` // such as "r2 returns" or "accounts holds"
	Serial   string   `json:"serial"`
	Observed string   `json:"observed"`
}

func (o Objection) String() string {
	return fmt.Sprintf("In the order %s: %s %s, not %s.", cmp.Or(strings.Join(o.Order, ", "), "(none committed)"), o.Subject, o.Serial, o.Observed)
}

// Transactions judges a run, which must have its final state.
func (j *Judge) Transactions(ctx context.Context, trace *play.Trace) (Verdict, error) {
	return j.judge(ctx, trace, false)
}

// Sessions is Transactions for orders in which nothing comes between two
// transactions of a session. If only this fails, somebody has seen or built on
// a state between them.
func (j *Judge) Sessions(ctx context.Context, trace *play.Trace) (Verdict, error) {
	return j.judge(ctx, trace, true)
}

// Divided returns the sessions that committed more than one transaction.
func Divided(trace *play.Trace) (sessions []string) {
	for i, units := range unitsOf(trace) {
		if len(units) > 1 {
			sessions = append(sessions, trace.Sessions[i])
		}
	}
	return sessions
}

type search struct {
	*Judge
	trace         *play.Trace
	waiting       [][]*unit // by session
	wholeSessions bool
	verdict       Verdict
}

func (j *Judge) judge(ctx context.Context, trace *play.Trace, wholeSessions bool) (Verdict, error) {
	s := &search{Judge: j, trace: trace, waiting: unitsOf(trace), wholeSessions: wholeSessions}
	_, err := s.extend(ctx, nil)
	return s.verdict, err
}

// extend tries the orders that start with a prefix, commit order first. It
// returns the length of a prefix that rules out every order that starts with it,
// or 0 if the search is over.
func (s *search) extend(ctx context.Context, order []*unit) (hopeless int, err error) {
	var next []*unit
	for _, units := range s.waiting {
		if len(units) > 0 {
			next = append(next, units[0])
		}
	}
	if next == nil {
		return s.try(ctx, order)
	}
	if s.wholeSessions && order != nil {
		if rest := s.waiting[order[len(order)-1].Session]; len(rest) > 0 {
			next = []*unit{rest[0]}
		}
	}
	slices.SortStableFunc(next, func(a, b *unit) int { return cmp.Compare(a.Ended, b.Ended) })
	for _, u := range next {
		units := s.waiting[u.Session]
		s.waiting[u.Session] = units[1:]
		hopeless, err = s.extend(ctx, append(order, u))
		s.waiting[u.Session] = units
		if err != nil || hopeless <= len(order) {
			return hopeless, err
		}
	}
	return len(order), nil
}

func (s *search) try(ctx context.Context, order []*unit) (hopeless int, err error) {
	names := make([]string, len(order))
	for i, u := range order {
		names[i] = u.Name
	}
	observed := factsOf(order, s.trace.Tables)
	objection, at, err := s.compare(ctx, order, observed)
	switch {
	case err != nil:
		return 0, err
	case objection == nil:
		s.verdict = Verdict{Serializable: true, Order: names}
		return 0, nil
	case len(s.verdict.Objections) == maxObjections:
		s.verdict.MoreOrders = true
	default:
		objection.Order = names
		s.verdict.Objections = append(s.verdict.Objections, *objection)
	}
	return min(at+1, len(order)), nil
}
