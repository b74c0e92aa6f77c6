// Package explore runs the interleavings of a spec at each isolation level, and
// finds the levels at which all of them are serializable. For each other level it
// finds a short counter-example. Run is the entry point. It is internal to txdb.
package explore

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/txdb/txdb/internal/isolab/inspect"
	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/serial"
	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/target"
)

// DefaultLimit is the number of interleavings past which a level is sampled.
const DefaultLimit = 2000

// maxAnswers is how many different answers are kept for a step.
const maxAnswers = 12

// Options says how far to look.
type Options struct {
	Levels []level.Level
	Limit  int
	Seed   uint64
	// Progress is called after each interleaving, from several goroutines.
	Progress func()
}

// Report is the result for a spec.
type Report struct {
	Options
	Spec     *spec.Spec
	Findings []*Finding // by level
	Warnings []string
}

// Finding is the result at one level. The counts are of interleavings.
type Finding struct {
	Level         level.Level
	Interleavings int
	Sampled       bool
	Unsafe        int
	Waits, Aborts int
	AbortCodes    map[string]int
	// Counterexample is nil unless the level is unsafe.
	Counterexample *Example
	// Answers holds what each step's queries returned in transactions that count.
	Answers map[*spec.Block][]string

	counted      []bool // by session, whether a transaction of it counted in any interleaving
	anyCommitted bool
}

// Verdict is what is known of a level.
type Verdict string

// The verdicts. Inconclusive says that all was well in a sample.
const (
	Safe         Verdict = "safe"
	Unsafe       Verdict = "unsafe"
	Inconclusive Verdict = "inconclusive"
)

// Verdict judges the level.
func (f *Finding) Verdict() Verdict {
	switch {
	case f.Unsafe > 0:
		return Unsafe
	case f.Sampled:
		return Inconclusive
	}
	return Safe
}

// Example is a run with its assessment. Record is nil if the run was not inspected.
type Example struct {
	Trace      *play.Trace
	Record     *inspect.Record
	Assessment serial.Assessment
}

// Run explores a spec.
func Run(ctx context.Context, server *target.Target, s *spec.Spec, options Options) (*Report, error) {
	err := server.WithSandbox(ctx, options.Levels[0], func(box *target.Sandbox) error {
		return checkStatements(ctx, play.New(box, s))
	})
	if err != nil {
		return nil, err
	}
	report := &Report{Options: options, Spec: s, Findings: make([]*Finding, len(options.Levels))}
	err = server.ForEachLevel(ctx, options.Levels, func(ctx context.Context, i int, box *target.Sandbox) error {
		player := play.New(box, s, box.QuickDeadlocks)
		report.Findings[i] = &Finding{
			Level:      box.Level,
			AbortCodes: map[string]int{},
			Answers:    map[*spec.Block][]string{},
			counted:    make([]bool, len(s.Sessions)),
		}
		e := &explorer{Finding: report.Findings[i], options: options, player: player, checker: serial.NewChecker(player)}
		return e.run(ctx)
	})
	if err != nil {
		return nil, err
	}
	report.Warnings = warnings(s, report.Findings)
	return report, nothingToCompare(s, report.Findings)
}

// explorer explores one level.
type explorer struct {
	*Finding
	options Options
	player  *play.Player
	checker *serial.Checker
}

func (e *explorer) run(ctx context.Context) (err error) {
	tree := play.Tree{Random: rand.New(rand.NewPCG(e.options.Seed, 0))}
	var unsafe candidates
	for !tree.Exhausted() && e.Interleavings < e.options.Limit {
		trace, err := e.player.Play(ctx, tree.Next(e.player.Spec, play.Script{Tables: true}))
		if err != nil {
			return err
		}
		if trace.Oversized != "" {
			return fmt.Errorf("%s: table %s has more than %d rows, too many to compare after every interleaving",
				e.player.Spec.Path, trace.Oversized, play.MaxTableRows)
		}
		assessment, err := e.checker.Assess(ctx, trace)
		if err != nil {
			return err
		}
		if isUnsafe(assessment) {
			e.Unsafe++
			unsafe.add(trace)
		}
		e.count(trace)
		e.options.Progress()
	}
	e.Sampled = !tree.Exhausted()
	e.Counterexample, err = e.shortest(ctx, unsafe)
	return err
}

func isUnsafe(a serial.Assessment) bool { return a.Verdict != nil && !a.Verdict.Serializable }

// count adds one interleaving to the finding's counts.
func (f *Finding) count(trace *play.Trace) {
	f.Interleavings++
	if len(trace.Waiters()) > 0 {
		f.Waits++
	}
	codes := map[string]bool{}
	for _, t := range trace.Transactions {
		if i := slices.IndexFunc(t.Parts, play.Part.Failed); i >= 0 && !t.Committed {
			codes[t.Parts[i].Error.Code] = true
		}
		if t.Counts() && !t.SessionOnly() {
			f.counted[t.Session] = true
			f.anyCommitted = f.anyCommitted || t.Committed
			f.noteAnswers(t)
		}
	}
	for code := range codes {
		f.AbortCodes[code]++
	}
	if len(codes) > 0 {
		f.Aborts++
	}
}

func (f *Finding) noteAnswers(t *play.Transaction) {
	for _, part := range t.Parts {
		for _, result := range part.Answers() {
			known := f.Answers[part.Block]
			answer := play.Summary(result)
			if at, found := slices.BinarySearch(known, answer); result.Rows != nil && !found && len(known) < maxAnswers {
				f.Answers[part.Block] = slices.Insert(known, at, answer)
			}
		}
	}
}
