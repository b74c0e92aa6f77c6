package sqllogictest

import (
	"crypto/md5"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb/sqllogictest/internal/script"
)

// cell is a rendered value.
type cell struct {
	text   string
	oid    uint32
	letter byte
}

func compareCells(a, b cell) int { return strings.Compare(a.text, b.text) }

// table is a query's rendered and sorted result.
type table [][]cell

func newTable(r *script.Record, result *pgconn.Result, render rendering) table {
	t := make(table, 0, len(result.Rows))
	for _, values := range result.Rows {
		row := make([]cell, len(values))
		for i, value := range values {
			c := cell{text: "NULL", oid: result.FieldDescriptions[i].DataTypeOID, letter: '?'}
			if i < len(r.Types) {
				c.letter = r.Types[i]
			}
			if value != nil {
				c.text = render(c.letter, c.oid, string(value))
			}
			row[i] = c
		}
		if r.Filter == nil || r.Filter.MatchString(joinCells(row, " ")) {
			t = append(t, row)
		}
	}
	return t.sorted(r)
}

// sorted orders a table by its text, in place unless it sorts values.
func (t table) sorted(r *script.Record) table {
	compareRows := func(a, b []cell) int { return slices.CompareFunc(a, b, compareCells) }
	switch r.Sort {
	case script.ValueSort:
		cells := t.cells()
		slices.SortFunc(cells, compareCells)
		return slices.Collect(slices.Chunk(cells, 1))
	case script.RowSort:
		slices.SortFunc(t, compareRows)
	case script.PartialSort:
		for start, end := 0, 0; start < len(t); start = end {
			for end < len(t) && agreeIn(r.SortColumns, t[start], t[end]) {
				end++
			}
			slices.SortFunc(t[start:end], compareRows)
		}
	}
	return t
}

func agreeIn(columns []int, a, b []cell) bool {
	return !slices.ContainsFunc(columns, func(i int) bool { return i < min(len(a), len(b)) && a[i].text != b[i].text })
}

func joinCells(row []cell, separator string) string { return strings.Join(textsOf(row), separator) }

func textsOf(cells []cell) []string {
	texts := make([]string, len(cells))
	for i, c := range cells {
		texts[i] = c.text
	}
	return texts
}

func (t table) cells() []cell    { return slices.Concat(t...) }
func (t table) values() []string { return textsOf(t.cells()) }

func (t table) rows(separator string) []string {
	lines := make([]string, len(t))
	for i, row := range t {
		lines[i] = joinCells(row, separator)
	}
	return lines
}

func (t table) hash() string {
	var text []byte
	cells := t.cells()
	for _, c := range cells {
		text = append(append(text, c.text...), '\n')
	}
	return fmt.Sprintf("%d values hashing to %x", len(cells), md5.Sum(text))
}

var hashLine = regexp.MustCompile(`^\d+ values hashing to [0-9a-f]{32}$`)

func isHash(lines []string) bool { return len(lines) == 1 && hashLine.MatchString(lines[0]) }
