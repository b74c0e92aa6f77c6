package race

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/txdb/txdb/internal/isolab/proxy"
)

// lane is a connection that an actor is using: it has a statement that is not answered, or a transaction.
// Lanes are numbered by actor, so that it makes no difference which connection a pool hands out.
type lane struct {
	actor  *actor
	number int
	conn   *proxy.Conn
	// hasMattered says that its transaction has run a statement that matters to others.
	hasMattered bool
}

func (l *lane) thread() int { return threadOf(l.actor.index, l.number) }

func (r *run) usesLanes(a *actor) bool {
	for _, l := range r.lanes {
		if l.actor == a {
			return true
		}
	}
	return false
}

// await takes one piece of news from the proxy or the processes, and reports whether that came within the limit.
func (r *run) await(ctx context.Context, limit time.Duration) (hasNews bool, err error) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case event := <-r.proxy.Events:
		if s := r.find(func(s *statement) bool { return s.wire == event }); s != nil {
			s.state = finished
		} else {
			r.arrivals = append(r.arrivals, event)
			r.arrivedAt = time.Now()
			r.movedAt = r.arrivedAt
		}
	case <-r.proxy.Disconnects:
	case <-r.exits:
		r.movedAt = time.Now()
	case <-timer.C:
		return false, nil
	case <-ctx.Done():
	}
	return true, ctx.Err()
}

// assignArrivals gives each statement that has arrived to an actor. Those that came together are taken in the order of their text.
func (r *run) assignArrivals(ctx context.Context) error {
	if r.firstStalled() == nil {
		slices.SortStableFunc(r.arrivals, func(a, b *proxy.Statement) int { return strings.Compare(a.SQL, b.SQL) })
	}
	for len(r.arrivals) > 0 {
		arrival := r.arrivals[0]
		l := r.lanes[arrival.Conn.ID]
		if l == nil {
			l = r.openLane(r.senderOf(arrival.Conn), arrival.Conn)
		}
		s := &statement{wire: arrival, lane: l, enabledBy: l.actor.answeredIn}
		r.noteArrival(s)
		r.statements = append(r.statements, s)
		r.arrivals = r.arrivals[1:]
		if err := s.describe(ctx, r.values); err != nil {
			return err
		}
	}
	r.arrivals = nil
	return nil
}

// noteArrival learns from a statement what its actor has been doing.
func (r *run) noteArrival(s *statement) {
	a := s.lane.actor
	if a.stalled && r.current != a && time.Since(r.answeredAt) < r.patience()/2 {
		s.enabledBy = r.current.answeredIn // what it was waiting for has just happened
	}
	if a.stalled && a.starved && r.uses[s.wire.Conn.ID] > 1 {
		r.lacksConnections = true
	}
	if r.App != "" && a.process != nil && a.process.hasExited() && !s.wire.InTransaction && s.wire.Origin == proxy.FromClient {
		r.linger = max(r.linger, min(longestLinger, quiet+2*r.arrivedAt.Sub(r.answeredAt)))
	}
	r.concurrent = r.concurrent || r.outstanding(a) > 0
	a.stalled, a.done = false, false
}

// senderOf returns the actor on whose behalf a connection that was not in use sends a statement.
func (r *run) senderOf(conn *proxy.Conn) *actor {
	own := slices.IndexFunc(r.actors, func(a *actor) bool {
		return a.detour != nil && a.detour.ID() == conn.ID || r.listeners[a.index] == conn.Listener
	})
	if own >= 0 {
		return r.actors[own]
	}
	// It is the app's. A request that has been waiting for the app gets it once the current one has had its share.
	a := r.current
	if a.process != nil && !a.process.hasExited() && r.outstanding(a) == 0 {
		return a
	}
	return cmp.Or(r.firstStalled(), a)
}

func (r *run) openLane(a *actor, conn *proxy.Conn) *lane {
	var taken []int
	for _, l := range r.lanes {
		if l.actor == a {
			taken = append(taken, l.number)
		}
	}
	for name, value := range conn.Parameters {
		r.model.LearnSetting(name, value)
	}
	l := &lane{actor: a, conn: conn}
	for slices.Contains(taken, l.number) && l.number < maxLanes-1 {
		l.number++
	}
	r.lanes[conn.ID] = l
	return l
}
