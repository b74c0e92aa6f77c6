package sqllogictest

import (
	"crypto/md5"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// table is a query's rendered and sorted result.
type table [][]string

// newTable renders a result by the record's type letters, or as the server sent it.
func newTable(r *record, result *pgconn.Result, byLetter bool) table {
	t := make(table, len(result.Rows))
	for i, row := range result.Rows {
		t[i] = make([]string, len(row))
		for j, value := range row {
			letter := byte('?')
			if byLetter {
				letter = r.types[j]
			}
			t[i][j] = render(letter, result.FieldDescriptions[j].DataTypeOID, value)
		}
	}
	switch r.sortMode {
	case "valuesort":
		t = slices.Collect(slices.Chunk(slices.Sorted(slices.Values(t.values())), 1))
	case "rowsort":
		slices.SortFunc(t, slices.Compare)
	}
	return t
}

var decimal = regexp.MustCompile(`^(-?\d+)(?:\.\d*)?$`)

func render(letter byte, oid uint32, value []byte) string {
	text := string(value)
	if oid == pgtype.BoolOID && letter != 'B' && letter != '?' {
		text = map[string]string{"t": "1", "f": "0"}[text]
	}
	switch {
	case value == nil:
		return "NULL"
	case letter == 'I':
		if parts := decimal.FindStringSubmatch(text); parts != nil && oid == pgtype.NumericOID || oid == pgtype.Int8OID {
			text, _, _ = strings.Cut(text, ".") // may have more digits than a float holds
			return withoutNegativeZero(text)
		}
		return withoutNegativeZero(strconv.FormatFloat(math.Trunc(number(text)), 'f', 0, 64))
	case letter == 'R':
		return withoutNegativeZero(strconv.FormatFloat(number(text), 'f', 3, 64))
	case text == "":
		return "(empty)"
	}
	if letter == '?' {
		return text
	}
	printable := []byte(text)
	for i, c := range printable {
		if c < ' ' || c > '~' {
			printable[i] = '@'
		}
	}
	return string(printable)
}

// number is zero for text that is no number.
func number(text string) float64 {
	n, _ := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return n
}

func withoutNegativeZero(text string) string {
	if text == "-0" || text == "-0.000" {
		return text[1:]
	}
	return text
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
	return slices.EqualFunc(t.values(), expected, sameValue) || len(t) > 0 && len(t[0]) > 1 && slices.EqualFunc(t.rows(), expected, sameRow)
}

// lines lays the result out as the record has its own.
func (t table) lines(r *record) []string {
	if len(r.types) > 1 && !isHash(r.expected) && slices.ContainsFunc(r.expected, func(line string) bool {
		return len(strings.Fields(line)) >= len(r.types)
	}) {
		return t.rows()
	}
	return t.values()
}

// written returns the lines that --rewrite puts under the query.
func (t table) written(r *record) []string {
	lines := t.lines(r)
	unreadable := func(line string) bool {
		return strings.TrimSpace(line) == "" || line[0] == '#' || strings.Contains(line, "\n")
	}
	listed := len(r.expected) > r.hashThreshold || len(lines) < len(t.values())
	if r.hashThreshold > 0 && len(lines) > r.hashThreshold && !listed || slices.ContainsFunc(lines, unreadable) {
		return []string{t.hash()}
	}
	return lines
}

// diff shows the lines between the common start and the common end.
func diff(want, got []string) string {
	const most = 20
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
