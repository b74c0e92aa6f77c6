package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/matrix"
)

// grid is the matrix. In HTML each cell opens its scenarios.
type grid struct{ *matrix.Matrix }

// Matrix reports what each level does about each anomaly.
func Matrix(source Source, m *matrix.Matrix) *Report {
	r := &Report{title: "Isolation levels against anomalies, on " + source.Server}
	var levels object
	for i, row := range m.Cells {
		var cells object
		for _, cell := range row {
			cells.set(cell.Key, cellData(cell))
		}
		levels.set(string(m.Levels[i]), cells)
	}
	r.data = object{{"server", source.Server}, {"levels", levels}}
	var names []string
	for _, a := range m.Anomalies {
		if textbook := a.Textbook(); textbook != nil {
			names = append(names, a.Key+" covers "+strings.Join(textbook, ", "))
		}
	}
	r.add(grid{m},
		paragraph("OCCURS: the anomaly happened. SOME: in some variants only. "+
			"Otherwise it was prevented, by reading from a snapshot, by a wait for a lock, or by an abort."),
		paragraph("Textbook names: "+strings.Join(names, "; ")+"."),
		paragraph("To watch one:"),
		code(source.command(m.Levels[min(1, len(m.Levels)-1)], "show", "lost-update")))
	return r
}

func cellData(cell matrix.Cell) object {
	data := object{{"result", cell.Result}}
	data.setIf(cell.By != "", "by", cell.By)
	variants := []object{}
	for _, p := range cell.Plays {
		variants = append(variants, playData(p))
	}
	return append(data, object{{"name", cell.Name}, {"textbook_names", list(cell.Textbook())}, {"variants", variants}}...)
}

func playData(p matrix.Play) object {
	data := object{{"variant", p.Name}, {"result", p.Result}}
	data.setIf(p.By != "", "by", p.By)
	return append(data, field{"explanation", p.Explanation})
}

func cellWord(result, by string) string {
	if result == matrix.Prevented {
		return by
	}
	return strings.ToUpper(result)
}

var initials = map[level.Level]string{
	level.ReadUncommitted: "RU", level.ReadCommitted: "RC", level.CursorStability: "CS", level.RepeatableRead: "RR",
	level.RepeatableRead2PL: "RR2PL", level.Snapshot: "SI", level.Serializable: "SSI", level.Serializable2PL: "2PL",
}

// text writes the widest layout that fits: the levels' names, their initials, or their initials without the anomalies' names.
func (g grid) text(w *textWriter) {
	full := table{Head: []string{"", ""}}
	narrow := table{Head: []string{""}}
	var legend []string
	for _, l := range g.Levels {
		full.Head = append(full.Head, strings.ReplaceAll(string(l), " ", "\n"))
		narrow.Head = append(narrow.Head, initials[l])
		legend = append(legend, initials[l]+" is "+strings.Replace(strings.ToLower(string(l)), "2pl", "by locks", 1))
	}
	for column, a := range g.Anomalies {
		var words []string
		for _, row := range g.Cells {
			words = append(words, cellWord(row[column].Result, row[column].By))
		}
		full.Rows = append(full.Rows, append([]string{a.Key, a.Plain}, words...))
		narrow.Rows = append(narrow.Rows, append([]string{a.Key}, words...))
	}
	if full.fits(w.width) {
		full.text(w)
		return
	}
	abbreviated := table{Head: append([]string{""}, narrow.Head...), Rows: full.Rows}
	if abbreviated.fits(w.width) {
		abbreviated.text(w)
	} else {
		narrow.text(w)
	}
	w.wrapped("", "\n"+strings.Join(legend, ", ")+".")
}

func (t table) fits(width int) bool {
	var trial textWriter
	t.text(&trial)
	return !slices.ContainsFunc(strings.Split(trial.String(), "\n"), func(line string) bool { return len(line) > width })
}

func cellTitle(cell matrix.Cell) string {
	name := cell.Name
	for _, other := range cell.Textbook() {
		if other != name {
			name += ", " + other
		}
	}
	return fmt.Sprintf("%s (%s) at %s", cell.Key, name, cell.Level)
}

func playBlocks(p matrix.Play) []block {
	outcome := "It occurs. "
	if p.Result == matrix.Prevented {
		outcome = "It is prevented. "
	}
	return []block{paragraph(p.Scenario.Story), timeline{p.Trace, p.Record}, verdict(outcome + p.Explanation)}
}

// Show reports one anomaly at one level, through its representative variant.
func Show(source Source, cell matrix.Cell) *Report {
	r := &Report{title: cellTitle(cell) + ", on " + source.Server}
	p := cell.Representative()
	r.data = slices.Concat(object{{"server", source.Server}, {"level", cell.Level}, {"anomaly", cell.Key}}, cellData(cell),
		object{{"variant", p.Name}, {"explanation", p.Explanation}}, timeline{p.Trace, p.Record}.data())
	r.add(playBlocks(p)...)
	var others []string
	for _, other := range cell.Plays {
		if other.Name != p.Name {
			result := strings.TrimSuffix(other.Result+": "+other.By, ": ")
			others = append(others, fmt.Sprintf("%s    # %s", source.command(cell.Level, "show", other.Name), result))
		}
	}
	if others != nil {
		r.add(paragraph("Its other variants:"), code(strings.Join(others, "\n")))
	}
	return r
}
