package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/inspect"
	"github.com/txdb/txdb/internal/isolab/play"
)

// timeline shows a run with a column for each session. The record may be nil.
type timeline struct {
	trace  *play.Trace
	record *inspect.Record
}

func (t timeline) text(w *textWriter) {
	const gap, narrowest, widest = " | ", 28, 72
	sessions := t.trace.Sessions
	limit := min(widest, max(narrowest, (w.width+len(gap))/len(sessions)-len(gap)))
	widths := make([]int, len(sessions))
	head := make([][]string, len(sessions))
	var rows [][][]string
	place := func(row [][]string, session int, lines []string) {
		row[session] = lines
		for _, line := range lines {
			widths[session] = max(widths[session], columns(line))
		}
	}
	for i, name := range sessions {
		place(head, i, wrap(name, limit))
	}
	for _, e := range entries(t.trace) {
		rows = append(rows, make([][]string, len(sessions)))
		place(rows[len(rows)-1], e.Action.Session, e.lines(limit))
	}
	w.sideBySide(head, widths, gap, 0)
	w.rule(widths, "-+-")
	for _, row := range rows {
		w.sideBySide(row, widths, gap, 0)
	}
	if len(t.trace.Tables) > 0 {
		w.line("")
	}
	for _, line := range t.finalState() {
		w.wrapped("", line)
	}
	if t.record == nil {
		return
	}
	if cycle := slices.DeleteFunc(slices.Clone(t.record.Edges), func(e inspect.Edge) bool { return !e.OnCycle }); len(cycle) > 0 {
		if t.record.CycleOfSessions {
			w.line("\nThe dependencies among the whole requests form a cycle:")
		} else {
			w.line("\nThe dependencies form a cycle:")
		}
		for _, e := range cycle {
			w.wrapped("  ", fmt.Sprintf("%s -%s-> %s: %s", e.From.Name, e.Kind, e.To.Name, e.Reason))
		}
	}
}

func (t timeline) finalState() (lines []string) {
	var empty []string
	for _, table := range t.trace.Tables {
		isFollowed := func(followed *inspect.Table) bool { return followed.Name == table.Name }
		if t.record != nil && t.record.IsPartial && !slices.ContainsFunc(t.record.Tables, isFollowed) {
			continue
		}
		if len(table.Rows) == 0 {
			empty = append(empty, table.Name)
		} else {
			names := strings.Join(table.Columns, ", ")
			lines = append(lines, fmt.Sprintf("At the end, %s (%s) holds %s.", table.Name, names, play.Summary(table.Result)))
		}
	}
	if empty != nil {
		lines = append(lines, "Empty at the end: "+strings.Join(empty, ", ")+".")
	}
	return lines
}

// data returns the run for JSON.
func (t timeline) data() (o object) {
	events := []object{}
	for _, e := range t.trace.Events {
		a := e.Action
		finished := e.Kind != play.Waits
		event := object{
			{"moment", e.Moment}, {"session", t.trace.Sessions[a.Session]}, {"step", a.Name}, {"event", e.Kind}, {"sql", a.Sent.SQL},
		}
		event.setIf(!finished, "waits_for", list(e.Blockers))
		event.setIf(a.Skipped, "skipped", true)
		event.setIf(a.Postponed, "postponed", true)
		event.setIf(finished, "results", list(a.Results))
		event.setIf(finished && a.Error != nil, "error", a.Error)
		event.setIf(finished && a.Abandoned, "cancelled", true)
		event.setIf(finished && a.Notices != nil, "notices", a.Notices)
		events = append(events, event)
	}
	o = object{
		{"permutation", t.trace.Permutation.String()}, {"steps", t.trace.Permutation.Names()},
		{"sessions", t.trace.Sessions}, {"events", events},
	}
	o.setIf(t.trace.Oversized == "", "tables", list(t.trace.Tables))
	if t.record != nil {
		edges := []object{}
		for _, e := range t.record.Edges {
			edges = append(edges, object{
				{"from", e.From.Name}, {"to", e.To.Name}, {"kind", e.Kind}, {"reason", e.Reason}, {"on_cycle", e.OnCycle},
			})
		}
		o.set("dependencies", edges)
	}
	return o
}
