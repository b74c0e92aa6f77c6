package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/inspect"
	"github.com/txdb/txdb/internal/isolab/play"
)

// stepper is a timeline in HTML that the reader can step through, with the versions, locks and dependencies at
// each moment. It needs no script: a radio button for each moment hides all that lacks the moment's CSS class.
type stepper struct {
	ID       int
	Sessions []string
	Entries  []timed[entry]
	Final    []string

	// The rest is empty for a run that was not inspected.
	Moments         []moment
	Tables          []versionTable
	SeesUncommitted bool
	Locks           []timed[inspect.Lock]
	NoLocks         string
	Graph           *graph
	Reasons         []timed[string]
}

// timed is something that shows at the moments that its CSS classes name.
type timed[T any] struct {
	Item T
	When string
}

type moment struct {
	Number, Previous, Next int
	Last                   bool
	Caption                string
}

type versionTable struct {
	*inspect.Table
	Keys []timed[versionRow]
}

type versionRow struct {
	Key, Shard string
	Versions   []timed[version]
}

type version struct{ Values, State, Note string }

// during returns the CSS classes of the moments in [from, to).
func (s *stepper) during(from, to int) string {
	var classes []string
	for n := from; n < min(to, len(s.Moments)); n++ {
		classes = append(classes, fmt.Sprintf("at%d", n))
	}
	return strings.Join(classes, " ")
}

// from returns the classes of a moment and all later ones.
func (s *stepper) from(moment int) string { return s.during(moment, inspect.Never) }

func newStepper(id int, t timeline) *stepper {
	s := &stepper{ID: id, Sessions: t.trace.Sessions, Final: t.finalState()}
	last := t.trace.Moments()
	for n := 0; n <= last && t.record != nil; n++ {
		s.Moments = append(s.Moments, moment{
			Number: n, Previous: max(0, n-1), Next: (n + 1) % (last + 1), Last: n == last, Caption: "before the first step",
		})
	}
	for _, e := range slices.Backward(entries(t.trace)) { // backwards, so that a moment's first event gives its caption
		s.Entries = append(s.Entries, timed[entry]{e, s.from(e.Moment)})
		if t.record != nil {
			s.Moments[e.Moment].Caption = fmt.Sprintf("after %s: %s", t.trace.Sessions[e.Action.Session], e.Action.Name)
		}
	}
	slices.Reverse(s.Entries)
	if t.record != nil {
		s.addVersions(t.record)
		s.addLocks(t.record.Locks)
		s.addGraph(t)
	}
	return s
}

func (s *stepper) addVersions(record *inspect.Record) {
	s.SeesUncommitted = record.SeesUncommitted
	for _, t := range record.Tables {
		table := versionTable{Table: t}
		for _, row := range t.Rows {
			if !t.TooLarge {
				item := versionRow{Key: row.Key, Shard: row.Shard, Versions: s.versionsOf(row)}
				table.Keys = append(table.Keys, timed[versionRow]{item, s.from(row.Versions[0].Written)})
			}
		}
		s.Tables = append(s.Tables, table)
	}
}

// versionsOf lists each version once for each state that it passes through.
func (s *stepper) versionsOf(row *inspect.Row) (all []timed[version]) {
	for i, v := range row.Versions {
		values := "deleted"
		if v.Values != nil {
			values = v.Values.String()
		}
		writer := "setup"
		if v.Writer != nil {
			writer = v.Writer.Name
		} else if v.Written > 0 {
			writer = "unknown"
		}
		replaced := inspect.Never
		for _, later := range row.Versions[i+1:] {
			replaced = min(replaced, later.Committed)
		}
		add := func(state, note string, from, to int) {
			if when := s.during(from, to); when != "" {
				all = append(all, timed[version]{version{values, state, writer + ", " + note}, when})
			}
		}
		add("pending", "uncommitted", v.Written, min(v.Committed, v.Undone))
		add("current", "current", v.Committed, replaced)
		add("old", "old", max(v.Committed, replaced), inspect.Never)
		add("undone", "discarded", v.Undone, inspect.Never)
	}
	return all
}

func (s *stepper) addLocks(byMoment [][]inspect.Lock) {
	for n, locks := range byMoment {
		if len(locks) == 0 {
			s.NoLocks += " " + s.during(n, n+1)
		}
		for _, lock := range locks {
			i := slices.IndexFunc(s.Locks, func(known timed[inspect.Lock]) bool { return known.Item == lock })
			if i < 0 {
				i = len(s.Locks)
				s.Locks = append(s.Locks, timed[inspect.Lock]{Item: lock})
			}
			s.Locks[i].When += " " + s.during(n, n+1)
		}
	}
}

func (s *stepper) addGraph(t timeline) {
	txns := slices.DeleteFunc(slices.Clone(t.trace.Transactions), (*play.Transaction).SessionOnly)
	names := make([]string, len(txns))
	for i, txn := range txns {
		names[i] = txn.Name
	}
	s.Graph = newGraph(names)
	for i, txn := range txns {
		end := "rolled back"
		if txn.Committed {
			end = "committed"
		}
		if txn.Ended > 0 {
			s.Graph.Nodes[i].Captions = []timed[string]{{end, s.from(txn.Ended)}}
		}
	}
	cycleFrom := 0
	for _, e := range t.record.Edges {
		from, to := slices.Index(txns, e.From), slices.Index(txns, e.To)
		if from < 0 || to < 0 {
			continue
		}
		when := s.from(e.Moment)
		s.Graph.connect(from, to, e.Kind, e.Kind+" timed "+when)
		s.Reasons = append(s.Reasons, timed[string]{e.Kind + ": " + e.Reason + ".", when})
		if e.OnCycle {
			cycleFrom = max(cycleFrom, e.Moment, e.From.Ended)
		}
	}
	for _, a := range t.trace.Waiters() {
		start := t.trace.Events[slices.IndexFunc(t.trace.Events, func(e play.Event) bool { return e.Action == a })].Moment
		s.Reasons = append(s.Reasons, timed[string]{t.trace.DescribeWait(a) + ", and still does.", s.during(start, a.Finished)})
	}
	if cycleFrom > 0 {
		reason := "Committed transactions form a cycle, so no serial order fits."
		if t.record.CycleOfSessions {
			reason = "The whole requests form a cycle, so no serial order of them fits."
		}
		s.Reasons = append(s.Reasons, timed[string]{reason, "conclusion " + s.from(cycleFrom)})
	}
}
