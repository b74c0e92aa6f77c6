package sqllogictest

import (
	"crypto/md5"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// table is a query's rendered and sorted result.
type table [][]string

// newTable renders a result with one type letter for each column, and sorts it.
func newTable(result *pgconn.Result, types, sortMode string) table {
	t := make(table, len(result.Rows))
	for i, row := range result.Rows {
		t[i] = make([]string, len(row))
		for j, value := range row {
			t[i][j] = render(types[j], result.FieldDescriptions[j].DataTypeOID, value)
		}
	}
	switch sortMode {
	case "valuesort":
		values := t.values()
		slices.Sort(values)
		t = slices.Collect(slices.Chunk(values, 1))
	case "rowsort":
		slices.SortFunc(t, slices.Compare)
	}
	return t
}

func (t table) values() []string { return slices.Concat(t...) }

func (t table) rows() []string {
	lines := make([]string, len(t))
	for i, row := range t {
		lines[i] = strings.Join(row, " ")
	}
	return lines
}

func (t table) hash() string {
	var text []byte
	values := t.values()
	for _, value := range values {
		text = append(append(text, value...), '\n')
	}
	return fmt.Sprintf("%d values hashing to %x", len(values), md5.Sum(text))
}

var hashLine = regexp.MustCompile(`^\d+ values hashing to [0-9a-f]{32}$`)

func isHash(lines []string) bool { return len(lines) == 1 && hashLine.MatchString(lines[0]) }

// matches accepts a hash, one value a line, or one row a line.
func (t table) matches(expected []string) bool {
	if isHash(expected) {
		return t.hash() == expected[0]
	}
	sameValue := func(got, want string) bool { return strings.TrimRight(got, " ") == want }
	sameRow := func(got, want string) bool { return slices.Equal(strings.Fields(got), strings.Fields(want)) }
	severalColumns := len(t) > 0 && len(t[0]) > 1
	return slices.EqualFunc(t.values(), expected, sameValue) || severalColumns && slices.EqualFunc(t.rows(), expected, sameRow)
}

// lines lays the result out as the record's expected result is: one row a line, or one value a line.
func (t table) lines(r *record) []string {
	holdsRow := func(line string) bool { return len(strings.Fields(line)) >= len(r.types) }
	if len(r.types) > 1 && !isHash(r.expected) && slices.ContainsFunc(r.expected, holdsRow) {
		return t.rows()
	}
	return t.values()
}

// written returns the lines that --rewrite puts under the query.
func (t table) written(r *record) []string {
	lines := t.lines(r)
	// The parser would not read these lines back as results.
	unreadable := func(line string) bool {
		return strings.TrimSpace(line) == "" || line[0] == '#' || strings.Contains(line, "\n")
	}
	// A result stays a list if the script already lists a long one, or lists it by rows.
	listed := len(r.expected) > r.hashThreshold || len(lines) < len(t.values())
	tooLong := r.hashThreshold > 0 && len(lines) > r.hashThreshold
	if tooLong && !listed || slices.ContainsFunc(lines, unreadable) {
		return []string{t.hash()}
	}
	return lines
}

// diff shows the lines between the common start and the common end.
func diff(want, got []string) string {
	const most = 20 // lines on each side
	start := 0
	for start < min(len(want), len(got)) && want[start] == got[start] {
		start++
	}
	for min(len(want), len(got)) > start && want[len(want)-1] == got[len(got)-1] {
		want = want[:len(want)-1]
		got = got[:len(got)-1]
	}
	text := fmt.Sprintf("results differ from line %d (- expected, + actual)", start+1)
	for i, lines := range [][]string{want[start:], got[start:]} {
		for _, line := range lines[:min(len(lines), most)] {
			text += fmt.Sprintf("\n%c %s", "-+"[i], line)
		}
		if len(lines) > most {
			text += fmt.Sprintf("\n%c ... and %d more", "-+"[i], len(lines)-most)
		}
	}
	return text
}
