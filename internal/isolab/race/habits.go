package race

import "time"

const (
	// quiet is how long concurrent actors must send nothing to count as having sent all that they will.
	quiet = 30 * time.Millisecond
	// longestLinger is how long the first run waits for statements that the app sends after its response.
	longestLinger = 300 * time.Millisecond
)

// habits is what the runs have shown of the actors. They share it, since one may take the part of another in the next order.
type habits struct {
	// concurrent says that one has sent a statement while another of its own was unanswered.
	concurrent bool
	// linger is how long to wait for statements after a request has exited.
	linger time.Duration
	// slowest is the longest that one took, in a serial run, to send a statement or to exit.
	slowest time.Duration
	// repeats has the most times that one sent a statement in a serial run, by label.
	repeats map[string]int
}

// patience is how long an actor may be silent before it counts as waiting for another outside the database.
func (h *habits) patience() time.Duration { return time.Second + 3*h.slowest }

// pause returns how long nothing must move before the current actor counts as having sent all that it will.
func (r *run) pause() time.Duration {
	a := r.current
	hasExited := a.process != nil && a.process.hasExited()
	switch {
	case r.arrivals == nil && !hasExited && r.outstanding(a) == 0: // it has yet to move
		return 0
	case hasExited && r.App != "" && r.script.learning:
		return longestLinger
	case hasExited && r.linger > 0:
		return r.linger
	case r.script.learning || r.concurrent || r.firstStalled() != nil:
		return quiet
	}
	return 0
}

// count notes that an actor sends a statement. A retry loop repeats one at most once for each other actor.
func (r *run) count(a *actor, s *statement) {
	label := s.label()
	a.sent[label]++
	if r.script.serial == nil {
		a.yields = a.sent[label] > r.repeats[label]+len(r.actors)
	} else {
		r.repeats[label] = max(r.repeats[label], a.sent[label])
	}
}

// giveWay makes an actor's next turn follow one of another actor's in every order, so that a polling loop has an end.
func (r *run) giveWay(a *actor, turn int) {
	a.yields = false
	for _, s := range r.statements {
		if s.lane.actor == a && s.state == held {
			s.enabledBy = turn
		}
	}
}
