package race

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/explore"
	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/proxy"
	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

// maxLockedReads bounds the reads on which FOR UPDATE is tried.
const maxLockedReads = 5

// Fix is a change to the actors that the proxy and the lab can make on their behalf.
type Fix struct {
	// Wrap runs all of each request in one transaction.
	Wrap bool
	// Level is that of every transaction, if it is set.
	Level level.Level
	// Retries starts an actor again if a conflict has aborted it before it committed a write.
	Retries bool
	// Locks has the reads that get FOR UPDATE, as does any other of the same shape.
	Locks []sqltext.Statement
}

func (f Fix) String() string {
	var parts []string
	if f.Wrap {
		parts = append(parts, "run each request in one transaction")
	}
	if f.Level != "" {
		parts = append(parts, "use "+string(f.Level))
	}
	if f.Retries {
		parts = append(parts, "retry a request that fails with 40001 or 40P01")
	}
	for _, read := range f.Locks {
		parts = append(parts, "add FOR UPDATE to "+strings.Join(strings.Fields(read.SQL), " "))
	}
	text := parts[len(parts)-1]
	if len(parts) > 1 {
		text = strings.Join(parts[:len(parts)-1], ", ") + ", and " + text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// rewrite returns the fix's proxy.Config.Rewrite.
func (f Fix) rewrite() func(sqltext.Statement) string {
	if f.Locks == nil {
		return nil
	}
	return func(s sqltext.Statement) string {
		if slices.ContainsFunc(f.Locks, func(read sqltext.Statement) bool { return shapeOf(read) == shapeOf(s) }) {
			return s.SQL + " FOR UPDATE"
		}
		return s.SQL
	}
}

// Trial is a fix, and what a search with it has shown. It is proved if that is safe.
type Trial struct {
	Fix     Fix
	Verdict explore.Verdict
	Orders  int
}

func (s *stage) isTrial() bool { return s.fix.Wrap || s.fix.Retries || s.fix.Locks != nil }

// breaksSQL reports whether a statement that a fix has changed was refused, as FOR UPDATE is with an aggregate.
func (s *stage) breaksSQL(e *Example) bool {
	const activeTransaction = "25001"
	return slices.ContainsFunc(e.Trace.Actions, func(a *play.Action) bool {
		return a.Error != nil && (target.BlamesStatement(a.Error.Code) || a.Error.Code == activeTransaction)
	})
}

// tryFixes searches again with each fix that may remove a race. Of the fixes of one kind, it stops at the first that is proved.
func (s *stage) tryFixes(ctx context.Context, race *Example) (trials []Trial, err error) {
	firstProved := func(fixes ...Fix) bool {
		for _, fix := range fixes {
			if err != nil {
				break
			}
			var trial Trial
			trial, err = s.try(ctx, fix)
			trials = append(trials, trial)
			if trial.Verdict == explore.Safe {
				return true
			}
		}
		return false
	}
	proved := false
	if !race.Record.CycleOfSessions {
		proved = firstProved(s.lockFixes(race, false)...)
		proved = firstProved(s.levelFixes(race, false)...) || proved
	}
	if !proved && race.Trace.HasSeveralTransactions() && !firstProved(Fix{Wrap: true}) {
		firstProved(s.lockFixes(race, true)...)
		firstProved(s.levelFixes(race, true)...)
	}
	return trials, err
}

func (s *stage) try(ctx context.Context, fix Fix) (Trial, error) {
	trial := Trial{Fix: fix, Verdict: explore.Unsafe}
	var report *Report
	err := s.use(ctx, fix)
	if err == nil {
		report, err = s.search(ctx, fmt.Sprint("Trying a fix: ", fix))
	}
	if isActorError(err) {
		s.snapshot = nil
		return trial, nil
	}
	if err != nil {
		return trial, err
	}
	trial.Verdict, trial.Orders = report.Verdict(), report.Orders
	return trial, nil
}

// levelFixes returns retries alone if a transaction was aborted, and then retries at each stronger level.
func (s *stage) levelFixes(race *Example, wrap bool) (fixes []Fix) {
	if len(race.Trace.Aborts()) > 0 && !wrap {
		fixes = append(fixes, Fix{Retries: true})
	}
	snapshot := level.RepeatableRead
	if s.box.IsTxdb { // this one means the same on any server
		snapshot = level.Snapshot
	}
	for _, l := range []level.Level{snapshot, level.Serializable} {
		isStronger := slices.Index(level.All, l) > slices.Index(level.All, s.box.Level)
		if slices.Contains(s.box.Levels, l) && (isStronger || wrap && l == s.box.Level) {
			fixes = append(fixes, Fix{Wrap: wrap, Level: l, Retries: true})
		}
	}
	return fixes
}

// lockFixes returns FOR UPDATE on each read of a race, those of contested tables first, and then on all of those together.
func (s *stage) lockFixes(race *Example, wrap bool) (fixes []Fix) {
	var contested, others []sqltext.Statement
	seen := map[string]bool{}
	for _, a := range race.Trace.Actions {
		for _, read := range a.Statements {
			if !isLockable(read) || s.model.IsInert(read) || !a.LeftOpen && !wrap || seen[shapeOf(read)] {
				continue
			}
			seen[shapeOf(read)] = true
			if s.model.ReadsContested(read) {
				contested = append(contested, read)
			} else { // such as the parent of the rows that are counted
				others = append(others, read)
			}
		}
	}
	reads := slices.Concat(contested, others)
	for _, read := range reads[:min(len(reads), maxLockedReads)] {
		fixes = append(fixes, Fix{Wrap: wrap, Locks: []sqltext.Statement{read}})
	}
	if len(contested) > 1 {
		fixes = append(fixes, Fix{Wrap: wrap, Locks: contested})
	}
	return fixes
}

// isLockable leaves out the queries that have a locking clause, and most that cannot take one.
func isLockable(s sqltext.Statement) bool {
	has := func(word string) bool { return s.Index(word) >= 0 }
	aggregates := func(name string) bool { return s.Index(name, "(") >= 0 && s.Index(name, "(") < s.Index("FROM") }
	return s.Starts("SELECT") && has("FROM") && !slices.ContainsFunc([]string{"FOR", "GROUP", "DISTINCT", "UNION"}, has) &&
		!slices.ContainsFunc([]string{"COUNT", "SUM", "MIN", "MAX", "AVG"}, aggregates)
}

// wrap returns the plan that keeps a statement in its request's one transaction. The request's own become savepoints.
func (r *run) wrap(s *statement) (plan proxy.Plan, err error) {
	a := s.lane.actor
	if a.isCommitting && a.detour.ID() == s.wire.Conn.ID {
		return plan, nil
	}
	if a.detour == nil {
		a.detour, err = s.wire.NewDetour()
		if err != nil {
			return plan, err
		}
	}
	plan.Detour = a.detour
	s.Connection = a.detour.ID()
	if len(s.wire.Parsed) != 1 {
		return plan, nil
	}
	statement := s.wire.Parsed[0]
	switch control, _ := statement.Control(); {
	case control == sqltext.Rollback && s.wire.InTransaction:
		plan.SQL = "ROLLBACK TO txdb_lab"
	case control == sqltext.Rollback || control == sqltext.Commit || statement.Begins() ||
		statement.Starts("SET", "TRANSACTION") || statement.Starts("DEALLOCATE") || statement.Starts("DISCARD"):
		plan.SQL = "SAVEPOINT txdb_lab"
	default:
		return plan, nil
	}
	s.SQL = plan.SQL
	s.Statements = sqltext.Postgres.Split(plan.SQL)
	return plan, nil
}
