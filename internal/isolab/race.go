package isolab

import (
	"context"
	"errors"
	"fmt"

	"github.com/txdb/txdb/internal/isolab/explore"
	"github.com/txdb/txdb/internal/isolab/race"
	"github.com/txdb/txdb/internal/isolab/report"
	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

// RaceFlags holds the flags of Race. docs/race.md describes them.
type RaceFlags struct {
	Setup, Actors, Invariants []string
	App, Order                string
	OnlyInvariant, NoFixes    bool
	Limit                     int
}

// Race looks for a race among programs, or replays one order of them. It fails unless they are safe.
func (l *Lab) Race(ctx context.Context, flags RaceFlags) error {
	return l.execute(ctx, func(c *command) (result *report.Report, err error) {
		options, err := flags.options()
		if err != nil {
			return nil, err
		}
		at, err := c.oneLevel("")
		if err != nil {
			return nil, err
		}
		if err := c.connect(ctx); err != nil {
			return nil, err
		}
		runs := 0
		options.Progress = func(task string) {
			runs++
			c.status.Update("Run %d. %s", runs, report.Printable(task))
		}
		line := report.RaceCommand{Source: c.source, Level: at, Words: flags.words()}
		verdict := explore.Safe
		err = c.server.WithSandbox(ctx, at, func(box *target.Sandbox) error {
			if flags.Order != "" {
				example, err := race.Replay(ctx, box, options, flags.Order)
				if err != nil {
					return err
				}
				result = report.RaceReplay(line, example)
				if example.Unsafe {
					verdict = explore.Unsafe
				}
				return nil
			}
			found, err := race.Search(ctx, box, options)
			if err != nil {
				return err
			}
			result, verdict = report.Race(line, found), found.Verdict()
			return nil
		})
		return result, errors.Join(err, raceObjections[verdict])
	})
}

var raceObjections = map[explore.Verdict]error{
	explore.Unsafe:       &Violation{"the actors race"},
	explore.Inconclusive: fmt.Errorf("%w: not every order was run", errInconclusive),
}

func (f RaceFlags) options() (race.Options, error) {
	options := race.Options{
		Actors: race.NameActors(f.Actors), App: f.App, OnlyInvariants: f.OnlyInvariant, SkipFixes: f.NoFixes, Limit: f.Limit,
	}
	switch {
	case len(f.Actors) < 2 && f.Invariants == nil || len(f.Actors) == 0 || len(f.Actors) > race.MaxActors:
		return options, fmt.Errorf("give --actor from 2 to %d times, or once with an --invariant", race.MaxActors)
	case f.OnlyInvariant && f.Invariants == nil:
		return options, errors.New("--only-invariant needs an --invariant")
	case f.Limit < 1:
		return options, errLimit
	}
	for _, path := range f.Setup {
		blocks, err := spec.ReadSetup(path, sqltext.Postgres)
		if err != nil {
			return options, err
		}
		options.Setup = append(options.Setup, blocks...)
	}
	for _, sql := range f.Invariants {
		block := &spec.Block{Name: "the invariant", Session: spec.NoSession, SQL: sql, Statements: sqltext.Postgres.Split(sql)}
		options.Invariants = append(options.Invariants, block)
	}
	return options, nil
}

// words returns the flags that a replay needs, other than the actors.
func (f RaceFlags) words() (words []string) {
	for _, path := range f.Setup {
		words = append(words, "--setup", path)
	}
	if f.App != "" {
		words = append(words, "--app", f.App)
	}
	for _, sql := range f.Invariants {
		words = append(words, "--invariant", sql)
	}
	if f.OnlyInvariant {
		words = append(words, "--only-invariant")
	}
	return words
}
