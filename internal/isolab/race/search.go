package race

import (
	"context"
	"slices"

	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/target"
)

const (
	// maxTries is how often a schedule is run before it counts as one that cannot be followed or repeated.
	maxTries = 3
	// maxShrinkRuns bounds the runs of each attempt at a shorter counter-example.
	maxShrinkRuns = 30
)

// search runs one order from each class of equivalent ones, until one is a race. Those with few reversed races go first.
func (s *stage) search(ctx context.Context, task string) (*Report, error) {
	report := &Report{Options: s.Options}
	search := s.model.NewSearch(nil)
	for runs := 0; report.Race == nil; runs++ {
		schedule, more := search.Next()
		report.CutShort = more && runs == s.Limit
		if !more || report.CutShort {
			break
		}
		e, err := s.follow(ctx, schedule)
		if err != nil {
			return nil, err
		}
		s.Progress(task)
		if !e.Trace.Follows(schedule) {
			report.Missed++
		}
		if search.Add(e.Trace) {
			report.Orders++
		}
		if err := s.note(ctx, report, e); err != nil {
			return nil, err
		}
	}
	report.LacksConnections, report.HidesCommits = s.lacksConnections, s.model.HidesCommits()
	return report, nil
}

// follow runs a schedule, again if the run takes another course.
func (s *stage) follow(ctx context.Context, schedule []play.Choice) (e *Example, err error) {
	for range maxTries {
		e, err = s.play(ctx, script{schedule: schedule})
		if err != nil || e.Trace.Follows(schedule) {
			break
		}
	}
	return e, err
}

// note judges a run, and adds it to a report.
func (s *stage) note(ctx context.Context, report *Report, e *Example) (err error) {
	if err := s.judge(ctx, e); err != nil {
		return err
	}
	failed := func(a *play.Action) bool { return a.Error != nil }
	isUnexplained := e.Unsafe && e.Trace.Breach == nil && !e.Record.HasCycle() && !slices.ContainsFunc(e.Trace.Actions, failed)
	if isUnexplained && !s.recalibrated && !s.isTrial() {
		if err := s.recalibrate(ctx); err != nil {
			return err
		}
		return s.note(ctx, report, e)
	}
	for _, a := range e.Trace.Aborts() {
		if !slices.Contains(report.AbortCodes, a.Error.Code) {
			report.AbortCodes = append(report.AbortCodes, a.Error.Code)
		}
	}
	switch {
	case s.isTrial() && (e.Unsafe || s.breaksSQL(e)):
		report.Race = e
	case e.Unsafe && e.Trace.Breach == nil && s.dependsOnChance:
		report.Missed++
	case e.Unsafe:
		report.Race, err = s.confirm(ctx, e)
		if report.Race == nil {
			report.Missed++
		}
	case e.HarmlessCycle && report.Caution == nil:
		report.Caution = e
	}
	return err
}

// confirm returns a short run with the same race, with all its details. It returns nil if the race cannot be repeated.
func (s *stage) confirm(ctx context.Context, e *Example) (*Example, error) {
	e, err := s.joinTurns(ctx, e)
	if err != nil {
		return nil, err
	}
	for range maxTries {
		again, err := s.playAndJudge(ctx, script{schedule: e.Trace.Schedule(), detailed: true})
		if err != nil || again.Unsafe {
			return again, err
		}
	}
	return nil, nil
}

func (s *stage) playAndJudge(ctx context.Context, script script) (*Example, error) {
	e, err := s.play(ctx, script)
	if err != nil {
		return nil, err
	}
	s.Progress("Shortening the counter-example")
	return e, s.judge(ctx, e)
}

// inspect runs a schedule twice, the first time to learn which queries to follow.
func (s *stage) inspect(ctx context.Context, schedule []play.Choice) (*Example, error) {
	if _, err := s.play(ctx, script{schedule: schedule}); err != nil {
		return nil, err
	}
	return s.playAndJudge(ctx, script{schedule: schedule, detailed: true})
}

// stretches splits a schedule wherever another thread takes over.
func stretches(schedule []play.Choice) (all [][]play.Choice) {
	for i, choice := range schedule {
		if i == 0 || choice.Thread != schedule[i-1].Thread {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], choice)
	}
	return all
}

// joinTurns swaps neighbouring stretches of a race for as long as that leaves fewer of them, and still a race.
func (s *stage) joinTurns(ctx context.Context, e *Example) (*Example, error) {
	for i, runs := 1, 0; runs < maxShrinkRuns; i++ {
		parts := stretches(e.Trace.Schedule())
		if i >= len(parts) || len(parts) <= len(s.Actors)+1 {
			break
		}
		parts[i-1], parts[i] = parts[i], parts[i-1]
		schedule := slices.Concat(parts...)
		if len(stretches(schedule)) >= len(parts) {
			continue
		}
		runs++
		shorter, err := s.playAndJudge(ctx, script{schedule: schedule})
		if err != nil {
			return nil, err
		}
		if shorter.Unsafe && len(stretches(shorter.Trace.Schedule())) < len(parts) {
			e, i = shorter, 0
		}
	}
	return e, nil
}

// dropActors looks for a race among fewer actors.
func dropActors(ctx context.Context, box *target.Sandbox, options Options, race *Example) (*Example, error) {
	options.Limit = maxShrinkRuns
	for i := len(race.Actors) - 1; i >= 0 && len(race.Actors) > 2; i-- {
		var commands []string
		for _, a := range slices.Concat(race.Actors[:i], race.Actors[i+1:]) {
			commands = append(commands, a.Command)
		}
		options.Actors = NameActors(commands)
		err := withStage(ctx, box, options, func(s *stage) error {
			report, err := s.search(ctx, "Shortening the counter-example")
			if err == nil && report.Race != nil {
				race = report.Race
			}
			return err
		})
		if err != nil && !isActorError(err) { // the others may need the actor
			return nil, err
		}
	}
	return race, nil
}
