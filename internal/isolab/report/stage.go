package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/inspect"
	"github.com/txdb/txdb/internal/isolab/play"
)

// stage is a timeline in HTML, with what the server held at each moment. It needs
// no script: a radio button for each moment hides all that lacks the moment's class.
type stage struct {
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

// during returns the classes of the moments from one up to, and without, another.
func (s *stage) during(from, to int) string {
	var classes []string
	for n := from; n < min(to, len(s.Moments)); n++ {
		classes = append(classes, fmt.Sprintf("at%d", n))
	}
	return strings.Join(classes, " ")
}

func newStage(id int, t timeline) *stage {
	s := &stage{ID: id, Sessions: t.trace.Sessions, Final: t.finalState()}
	last := t.trace.Moments()
	for n := 0; n <= last && t.record != nil; n++ {
		s.Moments = append(s.Moments, moment{n, max(0, n-1), (n + 1) % (last + 1), n == last, "before the first step"})
	}
	for _, e := range slices.Backward(entries(t.trace)) {
		s.Entries = append(s.Entries, timed[entry]{e, s.during(e.Moment, inspect.Never)})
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

func (s *stage) addVersions(record *inspect.Record) {
	s.SeesUncommitted = record.SeesUncommitted
	for _, t := range record.Tables {
		table := versionTable{Table: t}
		for _, row := range t.Rows {
			if !t.TooLarge {
				table.Keys = append(table.Keys, timed[versionRow]{versionRow{row.Key, row.Shard, s.versionsOf(row)}, s.during(row.Versions[0].Written, inspect.Never)})
			}
		}
		s.Tables = append(s.Tables, table)
	}
}

// versionsOf lists each version once for each state that it passes through.
func (s *stage) versionsOf(row *inspect.Row) (all []timed[version]) {
	for i, v := range row.Versions {
		values, writer, replaced := "deleted", "setup", inspect.Never
		if v.Values != nil {
			values = v.Values.String()
		}
		if v.Writer != nil {
			writer = v.Writer.Name
		} else if v.Written > 0 {
			writer = "unknown"
		}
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

func (s *stage) addLocks(byMoment [][]inspect.Lock) {
	for n, locks := range byMoment {
		if len(locks) == 0 {
			s.NoLocks += " " + s.during(n, n+1)
		}
		for _, lock := range locks {
			i := slices.IndexFunc(s.Locks, func(known timed[inspect.Lock]) bool { return known.Item == lock })
			if i < 0 {
				i, s.Locks = len(s.Locks), append(s.Locks, timed[inspect.Lock]{Item: lock})
			}
			s.Locks[i].When += " " + s.during(n, n+1)
		}
	}
}

func (s *stage) addGraph(t timeline) {
	txns := slices.DeleteFunc(slices.Clone(t.trace.Transactions), (*play.Transaction).Inert)
	names := make([]string, len(txns))
	for i, txn := range txns {
		names[i] = txn.Name
	}
	s.Graph = newGraph(names)
	for i, txn := range txns {
		if end := map[bool]string{true: "committed", false: "rolled back"}[txn.Committed]; txn.Ended > 0 {
			s.Graph.Nodes[i].Captions = []timed[string]{{end, s.during(txn.Ended, inspect.Never)}}
		}
	}
	cycleFrom := 0
	for _, e := range t.record.Edges {
		from, to := slices.Index(txns, e.From), slices.Index(txns, e.To)
		if from < 0 || to < 0 {
			continue
		}
		when := s.during(e.Moment, inspect.Never)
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
		s.Reasons = append(s.Reasons, timed[string]{"Committed transactions form a cycle, so no serial order fits.", "conclusion " + s.during(cycleFrom, inspect.Never)})
	}
}
