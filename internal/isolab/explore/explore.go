// Package explore runs the interleavings of a spec at each isolation level, and
// finds the levels at which all of them are safe. For each other level it finds a short
// counter-example. Run is the entry point. It is internal to txdb.
package explore

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/target"
)

// DefaultLimit is the number of runs after which the search of a level is cut short.
const DefaultLimit = 20_000

// enoughIfUnsafe is the number of runs after which the search of an unsafe level ends.
const enoughIfUnsafe = 500

// maxAnswers is how many different answers are kept for a step.
const maxAnswers = 12

// Options says how far to look.
type Options struct {
	Levels []level.Level
	Limit  int
	// Seed decides the order of the search.
	Seed uint64
	// Full runs equivalent interleavings too.
	Full bool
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
	// CutShort says that the search ended early. Missed counts the schedules that it could not follow.
	CutShort bool
	Missed   int
	// HidesCommits says that a step runs code that ends transactions, between which no other step can be put.
	HidesCommits bool
	// Unsafe is the same as NotSerializable, unless the spec has an invariant.
	Unsafe, NotSerializable int
	Waits, Aborts           int
	AbortCodes              map[string]int
	// Counterexample is nil unless the level is unsafe.
	Counterexample *Example
	// Caution is an interleaving that is safe, but has a cycle or is not serializable. It may be nil.
	Caution *Example
	// Answers holds what each step's queries returned in transactions that count.
	Answers map[*spec.Block][]string

	counted      []bool // by session, whether a transaction of it counted in any interleaving
	anyCommitted bool
}

// Verdict is what is known of a level.
type Verdict string

// The verdicts. Inconclusive says that all was well in a search that was not complete.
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
	case f.CutShort || f.Missed > 0 || f.HidesCommits:
		return Inconclusive
	}
	return Safe
}

// Run explores a spec.
func Run(ctx context.Context, server *target.Target, s *spec.Spec, options Options) (*Report, error) {
	err := server.WithSandbox(ctx, options.Levels[0], func(box *target.Sandbox) error {
		return checkSerialRuns(ctx, play.New(box, s))
	})
	if err != nil {
		return nil, err
	}
	report := &Report{Options: options, Spec: s, Findings: make([]*Finding, len(options.Levels))}
	err = server.ForEachLevel(ctx, options.Levels, func(ctx context.Context, i int, box *target.Sandbox) error {
		e, err := newExplorer(ctx, box, s, options)
		if err != nil {
			return err
		}
		defer e.player.Close(ctx)
		report.Findings[i] = e.Finding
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
	judge   *Judge
}

func newExplorer(ctx context.Context, box *target.Sandbox, s *spec.Spec, options Options) (*explorer, error) {
	player := play.New(box, s, box.QuickDeadlocks)
	judge, err := NewJudge(ctx, player)
	if err != nil {
		return nil, err
	}
	judge.OneCycleIsEnough = true
	player.KeepSchema = judge.model.KeepsSchema()
	finding := &Finding{
		Level:        box.Level,
		HidesCommits: judge.model.HidesCommits(),
		AbortCodes:   map[string]int{},
		Answers:      map[*spec.Block][]string{},
		counted:      make([]bool, len(s.Sessions)),
	}
	return &explorer{Finding: finding, options: options, player: player, judge: judge}, nil
}

func (e *explorer) run(ctx context.Context) (err error) {
	var source schedules = &everySchedule{}
	if !e.options.Full {
		source = &distinctSchedules{search: e.judge.model.NewSearch(rand.New(rand.NewPCG(e.options.Seed, 0))), missed: &e.Missed}
	}
	var unsafe candidates
	for runs := 0; source.more(); runs++ {
		e.CutShort = runs == e.options.Limit || e.Unsafe > 0 && runs >= enoughIfUnsafe && !e.options.Full
		if e.CutShort {
			break
		}
		example, err := e.next(ctx, source)
		if err != nil {
			return err
		}
		if example != nil && example.Unsafe {
			unsafe.add(example.Trace)
		}
		e.options.Progress()
	}
	e.Counterexample, err = e.shortest(ctx, unsafe)
	return err
}

// next runs, judges and counts an interleaving. It returns nil for one that is equivalent to an earlier one.
func (e *explorer) next(ctx context.Context, source schedules) (*Example, error) {
	trace, err := source.play(ctx, e.player)
	if trace == nil {
		return nil, err
	}
	if trace.Oversized != "" {
		return nil, &target.OversizedError{Table: trace.Oversized}
	}
	example, err := e.judge.Judge(ctx, trace, nil)
	if err != nil {
		return nil, err
	}
	e.count(example)
	return example, nil
}

// count adds one interleaving to the finding's counts.
func (f *Finding) count(e *Example) {
	trace := e.Trace
	f.Interleavings++
	if e.IsAnomalous() {
		f.NotSerializable++
	}
	if e.Unsafe {
		f.Unsafe++
	} else if f.Caution == nil && (e.HarmlessCycle || e.IsAnomalous()) {
		f.Caution = e
	}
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
