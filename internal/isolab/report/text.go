package report

import (
	"io"
	"strings"
)

// proseWidth keeps sentences readable on a wide terminal.
const proseWidth = 100

type textWriter struct {
	strings.Builder
	width int
}

func (r *Report) writeText(out io.Writer, width int) error {
	w := &textWriter{width: width}
	w.wrapped("", r.title)
	for _, b := range r.blocks {
		part := &textWriter{width: width}
		b.text(part)
		if part.Len() > 0 {
			w.WriteString("\n" + part.String())
		}
	}
	_, err := io.WriteString(out, w.String())
	return err
}

func (w *textWriter) line(text string) { w.WriteString(strings.TrimRight(text, " ") + "\n") }

// wrapped writes wrapped text after a marker, and indents the later lines by the marker's width.
func (w *textWriter) wrapped(marker, text string) {
	for _, line := range wrap(text, min(w.width, proseWidth)-len(marker)) {
		w.line(marker + line)
		marker = strings.Repeat(" ", len(marker))
	}
}

func (h heading) text(w *textWriter) {
	title := Printable(string(h))
	w.line(title)
	w.line(strings.Repeat("=", min(w.width, columns(title))))
}

func (p paragraph) text(w *textWriter) { w.wrapped("", string(p)) }
func (v verdict) text(w *textWriter)   { w.wrapped("", string(v)) }

func (b bullets) text(w *textWriter) {
	for _, item := range b {
		w.wrapped("  - ", item)
	}
}

func (c code) text(w *textWriter) {
	for line := range strings.SplitSeq(Printable(string(c)), "\n") {
		w.line("    " + line)
	}
}

// text writes the table. A cell may have several lines.
func (t table) text(w *textWriter) {
	const widestCell = 70
	widths := make([]int, len(t.Head))
	var rows [][][]string
	for _, row := range append([][]string{t.Head}, t.Rows...) {
		cells := make([][]string, len(row))
		for i, cell := range row {
			cells[i] = wrap(cell, widestCell)
			for _, line := range cells[i] {
				widths[i] = max(widths[i], columns(line))
			}
		}
		rows = append(rows, cells)
	}
	for i, cells := range rows {
		w.sideBySide(cells, widths, "  ", t.Numbers)
		if i == 0 {
			w.rule(widths, "  ")
		}
	}
}

func (w *textWriter) rule(widths []int, gap string) {
	dashes := make([]string, len(widths))
	for i, n := range widths {
		dashes[i] = strings.Repeat("-", n)
	}
	w.line(strings.Join(dashes, gap))
}

// sideBySide writes one row, whose cells are lists of lines. numbers is as in table.
func (w *textWriter) sideBySide(cells [][]string, widths []int, gap string, numbers int) {
	height := 0
	for _, lines := range cells {
		height = max(height, len(lines))
	}
	for n := range height {
		parts := make([]string, len(cells))
		for i, lines := range cells {
			if n < len(lines) {
				parts[i] = lines[n]
			}
			if numbers > 0 && i >= numbers {
				parts[i] = padding(parts[i], widths[i]) + parts[i]
			} else {
				parts[i] += padding(parts[i], widths[i])
			}
		}
		w.line(strings.Join(parts, gap))
	}
}
