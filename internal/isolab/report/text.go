package report

import (
	"io"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"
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

// Printable spells out the characters with which a value could take over a terminal.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '\t':
			out.WriteString("  ")
		case r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)):
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

func (w *textWriter) line(text string) { w.WriteString(strings.TrimRight(text, " ") + "\n") }

// wrapped starts with a marker, and indents the later lines as far.
func (w *textWriter) wrapped(marker, text string) {
	for _, line := range wrap(text, min(w.width, proseWidth)-len(marker)) {
		w.line(marker + line)
		marker = strings.Repeat(" ", len(marker))
	}
}

func runeWidth(r rune) int {
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	} else if unicode.Is(unicode.Mn, r) {
		return 0
	}
	return 1
}

func columns(text string) (n int) {
	for _, r := range text {
		n += runeWidth(r)
	}
	return n
}

func padding(text string, to int) string { return strings.Repeat(" ", max(0, to-columns(text))) }

// wrap breaks lines at spaces, or anywhere if it must.
func wrap(text string, limit int) (lines []string) {
	for line := range strings.SplitSeq(Printable(text), "\n") {
		start, used, space := 0, 0, -1
		for at, r := range line {
			if r == ' ' && at > start && line[at-1] != ' ' {
				space = at
			}
			used += runeWidth(r)
			if used <= limit || at == start {
				continue
			}
			if space > start {
				lines, start = append(lines, line[start:space]), space+1
			} else {
				lines, start = append(lines, line[start:at]), at
			}
			used = columns(line[start : at+len(string(r))])
		}
		lines = append(lines, line[start:])
	}
	return lines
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

// text lets a cell have several lines.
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
