package report

import (
	"fmt"
	"strings"

	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/target"
)

// shownRows is how many rows or messages of a result a timeline shows. JSON has them all.
const shownRows = 20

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
		it := entry{Event: e, Label: a.Name, SQL: dedent(a.Sent.SQL)}
		if a.Role == play.Cleanup {
			it.Label = "left open, so the lab sends"
		} else if a.Postponed {
			it.Label += " (postponed)"
		}
		switch {
		case a.Skipped:
			it.SQL = ""
			it.Outcome = []outcome{{Kind: "notice", Text: "skipped"}}
		case e.Kind == play.Waits && e.Held:
			it.Outcome = []outcome{{Kind: "wait", Text: "held back by its marker"}}
		case e.Kind == play.Waits && e.Blockers == nil:
			it.Outcome = []outcome{{Kind: "wait", Text: "waits"}}
		case e.Kind == play.Waits:
			it.Outcome = []outcome{{Kind: "wait", Text: "waits for " + strings.Join(e.Blockers, " and ")}}
		case e.Kind == play.Resumes:
			it.Label = a.Name + " ends"
			it.SQL = ""
			it.Outcome = outcomes(e)
		default:
			it.Outcome = outcomes(e)
		}
		all = append(all, it)
	}
	return all
}

// outcomes returns the notices, results and error of a finished action. It leaves out the tags
// that only repeat a statement, such as BEGIN, unless the statement was shown earlier as waiting.
func outcomes(event play.Event) (all []outcome) {
	a := event.Action
	allTags := event.Kind == play.Resumes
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
		if !target.IsConflict(e.Code) && e.Line > 0 {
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

// markers holds what precedes each kind of outcome in text.
var markers = map[string]string{"tag": "  -> ", "rows": "  -> ", "wait": "  ... ", "error": "  !! ", "notice": "     "}

// lines lays the entry out for a column of the given width.
func (e entry) lines(width int) []string {
	var lines []string
	hang := func(marker, indent, text string) {
		for _, line := range wrap(text, width-len(indent)) {
			lines = append(lines, marker+line)
			marker = indent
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
