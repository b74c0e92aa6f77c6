package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/inspect"
	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/target"
)

// shownRows is how many rows or messages of a result a timeline shows. JSON has them all.
const shownRows = 20

// timeline shows a run with a column for each session. The record may be nil.
type timeline struct {
	trace  *play.Trace
	record *inspect.Record
}

// entry is an event as both text and HTML show it.
type entry struct {
	play.Event
	Label   string
	SQL     string
	Outcome []outcome
}

// outcome is a line or a result below a statement. Its Kind is a CSS class.
type outcome struct {
	Kind, Text string
	Table      *table
}

func entries(trace *play.Trace) (all []entry) {
	for _, e := range trace.Events {
		a := e.Action
		it := entry{Event: e, Label: a.Name, SQL: dedent(a.SQL)}
		if a.Role == play.Cleanup {
			it.Label = "left open, so the lab sends"
		} else if a.Postponed {
			it.Label += " (postponed)"
		}
		switch {
		case e.Kind == play.Waits && e.Held:
			it.Outcome = []outcome{{Kind: "wait", Text: "held back by its marker"}}
		case e.Kind == play.Waits && e.Blockers == nil:
			it.Outcome = []outcome{{Kind: "wait", Text: "waits"}}
		case e.Kind == play.Waits:
			it.Outcome = []outcome{{Kind: "wait", Text: "waits for " + strings.Join(e.Blockers, " and ")}}
		case e.Kind == play.Resumes:
			it.Label, it.SQL = a.Name+" ends", ""
			fallthrough
		default:
			it.Outcome = outcomes(a, e.Kind == play.Resumes)
		}
		all = append(all, it)
	}
	return all
}

// outcomes leaves out the tags that only repeat a statement, such as BEGIN.
func outcomes(a *play.Action, allTags bool) (all []outcome) {
	for _, notice := range a.Notices[:min(shownRows, len(a.Notices))] {
		all = append(all, outcome{Kind: "notice", Text: notice})
	}
	if len(a.Notices) > shownRows {
		all = append(all, outcome{Kind: "notice", Text: counted(len(a.Notices), "message") + " in all"})
	}
	for i, r := range a.Results {
		switch {
		case len(r.Rows) > 0:
			all = append(all, rowsOutcome(r))
		case r.Rows != nil || allTags || i >= len(a.Statements) || !a.Statements[i].Starts(strings.Fields(r.Tag)...):
			all = append(all, outcome{Kind: "tag", Text: play.Summary(r)})
		}
	}
	switch e := a.Error; {
	case e == nil:
	case a.Abandoned:
		all = append(all, outcome{Kind: "error", Text: "cancelled by the lab, as nothing could end its wait"})
	case e.Code == play.InFailedTransaction:
		all = append(all, outcome{Kind: "notice", Text: "ignored, as the transaction has failed (" + e.Code + ")"})
	default:
		all = append(all, outcome{Kind: "error", Text: fmt.Sprintf("ERROR %s: %s", e.Code, e.Message)})
		if e.Detail != "" {
			all = append(all, outcome{Kind: "notice", Text: e.Detail})
		}
		if !target.Contended(e.Code) {
			all = append(all, outcome{Kind: "notice", Text: strings.TrimSpace(fmt.Sprintf("At line %d. %s", e.Line, e.Hint))})
		}
	}
	return all
}

func rowsOutcome(r target.Result) outcome {
	if len(r.Rows) == 1 && len(r.Columns) == 1 {
		return outcome{Kind: "tag", Text: r.Columns[0] + " = " + target.Text(r.Rows[0][0])}
	}
	o := outcome{Kind: "rows", Table: &table{Head: r.Columns}}
	for _, row := range r.Rows[:min(shownRows, len(r.Rows))] {
		o.Table.Rows = append(o.Table.Rows, row.Texts())
	}
	if len(r.Rows) > shownRows || len(r.Columns) == 0 {
		o.Text = counted(len(r.Rows), "row") + " in all"
	}
	return o
}

// dedent removes the indentation that the lines after the first share.
func dedent(sql string) string {
	lines := strings.Split(strings.ReplaceAll(sql, "\t", "  "), "\n")
	common := len(sql)
	for _, line := range lines[1:] {
		if text := strings.TrimLeft(line, " "); text != "" {
			common = min(common, len(line)-len(text))
		}
	}
	for i, line := range lines[1:] {
		lines[i+1] = line[min(common, len(line)):]
	}
	return strings.Join(lines, "\n")
}

var markers = map[string]string{"tag": "  -> ", "rows": "  -> ", "wait": "  ... ", "error": "  !! ", "notice": "     "}

func (e entry) lines(width int) []string {
	var lines []string
	hang := func(marker, indent, text string) {
		for _, line := range wrap(text, width-len(indent)) {
			lines, marker = append(lines, marker+line), indent
		}
	}
	if first := e.Label + ": " + e.SQL; columns(first) <= width && !strings.Contains(first, "\n") {
		lines = wrap(first, width)
	} else {
		lines = wrap(e.Label+":", width)
		hang("  ", "  ", e.SQL)
	}
	for _, o := range e.Outcome {
		marker, text := markers[o.Kind], o.Text
		if o.Table != nil {
			var grid textWriter
			o.Table.text(&grid)
			text = strings.TrimRight(grid.String()+text, "\n")
		}
		hang(marker, strings.Repeat(" ", len(marker)), text)
	}
	return lines
}

func (t timeline) text(w *textWriter) {
	const gap, narrowest, widest = " | ", 28, 72
	sessions := t.trace.Sessions
	limit := min(widest, max(narrowest, (w.width+len(gap))/len(sessions)-len(gap)))
	widths, head := make([]int, len(sessions)), make([][]string, len(sessions))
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
		w.line("\nThe dependencies form a cycle:")
		for _, e := range cycle {
			w.wrapped("  ", fmt.Sprintf("%s -%s-> %s: %s", e.From.Name, e.Kind, e.To.Name, e.Reason))
		}
	}
}

func (t timeline) finalState() (lines []string) {
	var empty []string
	for _, table := range t.trace.Tables {
		if len(table.Rows) == 0 {
			empty = append(empty, table.Name)
		} else {
			lines = append(lines, fmt.Sprintf("At the end, %s (%s) holds %s.", table.Name, strings.Join(table.Columns, ", "), play.Summary(table.Result)))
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
		a, finished := e.Action, e.Kind != play.Waits
		event := object{{"moment", e.Moment}, {"session", t.trace.Sessions[a.Session]}, {"step", a.Name}, {"event", e.Kind}, {"sql", a.SQL}}
		event.setIf(!finished, "waits_for", list(e.Blockers))
		event.setIf(a.Postponed, "postponed", true)
		event.setIf(finished, "results", list(a.Results))
		event.setIf(finished && a.Error != nil, "error", a.Error)
		event.setIf(finished && a.Abandoned, "cancelled", true)
		event.setIf(finished && a.Notices != nil, "notices", a.Notices)
		events = append(events, event)
	}
	o = object{{"permutation", t.trace.Permutation.String()}, {"steps", t.trace.Permutation.Names()}, {"sessions", t.trace.Sessions}, {"events", events}}
	o.setIf(t.trace.Oversized == "", "tables", list(t.trace.Tables))
	if t.record != nil {
		edges := []object{}
		for _, e := range t.record.Edges {
			edges = append(edges, object{{"from", e.From.Name}, {"to", e.To.Name}, {"kind", e.Kind}, {"reason", e.Reason}, {"on_cycle", e.OnCycle}})
		}
		o.set("dependencies", edges)
	}
	return o
}
