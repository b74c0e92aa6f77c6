// Package race finds the races among real programs. It starts each as an actor behind package proxy, releases their
// statements in one order after another, and compares each outcome with those of the serial orders. For a race it finds a
// short counter-example, and tries fixes. Search and Replay are the entry points. It is internal to txdb.
//
// Only one actor moves at a time: after an answer is delivered, the lab waits until the actor has sent its next
// statement or has exited. That is also how a statement of a shared web server is known to be a request's.
package race

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/txdb/txdb/internal/isolab/explore"
	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/target"
)

// MaxActors bounds the serial orders, of which there are its factorial.
const MaxActors = 6

// Options says what to run.
type Options struct {
	Setup, Invariants []*spec.Block
	Actors            []Actor
	// App, if set, is a shell command that serves the actors' requests.
	App string
	// OnlyInvariants leaves out the comparison with the serial orders.
	OnlyInvariants bool
	SkipFixes      bool
	Limit          int
	// Progress is called after each run, with what is being done.
	Progress func(task string)
}

// Actor is a shell command that stands for one request.
type Actor struct{ Name, Command string }

// NameActors names each command by the first of its words that no other has, or else by its number.
func NameActors(commands []string) []Actor {
	const longest = 16
	wordsOf := func(command string) []string {
		return strings.FieldsFunc(command, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' })
	}
	var actors []Actor
	for i, command := range commands {
		others := wordsOf(strings.Join(slices.Concat(commands[:i], commands[i+1:]), " "))
		name := fmt.Sprint("actor", i+1)
		for _, word := range wordsOf(command) {
			if len(commands) > 1 && !slices.Contains(others, word) && len(word) <= longest && unicode.IsLetter([]rune(word)[0]) {
				name = word
				break
			}
		}
		actors = append(actors, Actor{name, command})
	}
	return actors
}

// Report is the result of a search, or of a replay.
type Report struct {
	Options
	// Orders counts the runs that were not equivalent to an earlier one.
	Orders int
	// CutShort says that the search reached its limit. Missed counts the orders that could not be followed or repeated.
	CutShort bool
	Missed   int
	// HidesCommits is as in explore.Finding.
	HidesCommits bool
	// LacksConnections says that the app's pool was too small to let the requests go in every order.
	LacksConnections bool
	// Race is nil unless one was found. Caution is a safe run whose dependencies form a cycle, or nil.
	Race, Caution *Example
	Trials        []Trial
	// AbortCodes has the SQLSTATEs with which conflicts aborted transactions.
	AbortCodes []string
}

// Verdict says what the search has shown.
func (r *Report) Verdict() explore.Verdict {
	switch {
	case r.Race != nil:
		return explore.Unsafe
	case r.CutShort || r.Missed > 0 || r.LacksConnections || r.HidesCommits:
		return explore.Inconclusive
	}
	return explore.Safe
}

// Example is a run with its verdict.
type Example struct {
	explore.Example
	Actors []Actor
	Exits  []Exit // by actor
	encore *Example
}

// Search tries every order of the actors' statements, until one is a race.
func Search(ctx context.Context, box *target.Sandbox, options Options) (*Report, error) {
	var report *Report
	err := withStage(ctx, box, options, func(s *stage) (err error) {
		report, err = s.search(ctx, "Searching")
		if err != nil || report.Race == nil || options.SkipFixes {
			return err
		}
		report.Trials, err = s.tryFixes(ctx, report.Race)
		return err
	})
	if err != nil || report.Race == nil {
		return report, err
	}
	report.Race, err = dropActors(ctx, box, options, report.Race)
	return report, err
}

// Replay runs one order, as FormatOrder writes it.
func Replay(ctx context.Context, box *target.Sandbox, options Options, order string) (example *Example, err error) {
	schedule, err := parseOrder(order, options.Actors)
	if err != nil {
		return nil, err
	}
	err = withStage(ctx, box, options, func(s *stage) error {
		example, err = s.inspect(ctx, schedule)
		if err != nil {
			return err
		}
		if ran := FormatOrder(example); !strings.HasPrefix(ran+" ", formatSchedule(schedule, options.Actors)+" ") {
			return fmt.Errorf("the actors cannot run in that order, as one is blocked or done at its turn: they ran as %q", ran)
		}
		return nil
	})
	return example, err
}
