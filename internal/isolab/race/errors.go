package race

import (
	"cmp"
	"errors"
	"fmt"
)

// failure returns the error for an actor that keeps a run from ending.
func (r *run) failure(a *actor, what string) error {
	message := fmt.Sprintf("actor %s (%s) %s", a.Name, a.Command, what)
	if r.script.serial == nil && len(r.trace.Turns) < maxTurns {
		message += fmt.Sprintf(", with --order '%s'", formatSchedule(r.trace.Schedule(), r.Actors))
	}
	output := ""
	if a.process != nil {
		output = a.process.stderr.String()
	}
	return &actorError{message + lastWords(output)}
}

// actorError says that the actors did not run to their ends, or cannot be judged.
type actorError struct{ message string }

func (e *actorError) Error() string { return e.message }

func (r *run) silence(a *actor) error {
	after := "its start"
	for _, action := range r.trace.Actions {
		if action.Session == a.index {
			after = fmt.Sprintf("%q", action.SQL)
		}
	}
	const what = "hangs: it neither sent a statement nor exited in the %v after %s (see --timeout)"
	return r.failure(a, fmt.Sprintf(what, r.box.Timeout, after))
}

// hang returns the error for a run in which no actor can go on.
func (r *run) hang() error {
	blocked := r.find(func(s *statement) bool { return s.state == running })
	if r.firstStalled() != nil || blocked == nil {
		return r.silence(cmp.Or(r.firstStalled(), r.current))
	}
	wait := r.trace.DescribeWait(blocked.Action)
	return r.failure(blocked.lane.actor, fmt.Sprintf("hangs: %s, %q, for %v", wait, blocked.SQL, r.box.Timeout))
}

func isActorError(err error) bool {
	_, is := errors.AsType[*actorError](err)
	return is
}
