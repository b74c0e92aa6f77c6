package sqllogictest

import (
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/txdb/txdb/sqllogictest/internal/script"
)

// family says how one kind of script lists results.
type family struct {
	// renderings holds the ways in which a result may be listed, the usual one first.
	renderings []rendering
	// labels renders the results that a label compares.
	labels  rendering
	matches func(table, *script.Record) bool
	// separator stands between the values of a row.
	separator string
	// anyWidth says that the type letters need not number the columns.
	anyWidth bool
	// byValue says that results are listed one value a line, unless a record shows otherwise.
	byValue bool
	// hasComments says that a line of results which starts with # is one.
	hasComments bool
}

var families = map[script.Syntax]*family{
	script.Common: {
		renderings: []rendering{classic, printed, withWords}, labels: exact, matches: matchesCommon, separator: " ", byValue: true,
	},
	script.Classic: {
		renderings: []rendering{classic}, labels: classic, matches: matchesClassic, separator: " ", byValue: true, hasComments: true,
	},
	script.Rust:      {renderings: []rendering{printed, withWords}, labels: exact, matches: matchesRust, separator: " ", anyWidth: true},
	script.DuckDB:    {renderings: []rendering{withDigits}, labels: exact, matches: matchesDuckDB, separator: "\t"},
	script.Cockroach: {renderings: []rendering{withGoTimes, withDot}, labels: exact, matches: matchesCockroach, separator: "  "},
}

// fitsWidth reports whether a result has as many columns as a record has type letters, or need not.
func (f *family) fitsWidth(r *script.Record, result *pgconn.Result) bool {
	return f.anyWidth || r.Types == "" || len(result.Rows) == 0 || len(result.Rows[0]) == len(r.Types)
}

// accepts reports whether a result is the one that a record lists.
func (f *family) accepts(r *script.Record, result *pgconn.Result) bool {
	if r.ColumnNames {
		if len(r.Expected) == 0 || !sameWords(f.columnNames(result), r.Expected[0]) {
			return false
		}
		r = withExpected(r, r.Expected[1:])
	}
	return slices.ContainsFunc(f.renderings, func(render rendering) bool {
		t := newTable(r, result, render)
		if isHash(r.Expected) {
			return t.hash() == r.Expected[0]
		}
		return f.matches(t, r)
	})
}

func withExpected(r *script.Record, lines []string) *script.Record {
	changed := *r
	changed.Expected = lines
	return &changed
}

func (f *family) columnNames(result *pgconn.Result) string {
	names := make([]string, len(result.FieldDescriptions))
	for i, field := range result.FieldDescriptions {
		names[i] = field.Name
	}
	return strings.Join(names, f.separator)
}

// faithful renders a result in the first way that loses nothing of it, or else in the usual one.
func (f *family) faithful(r *script.Record, result *pgconn.Result) table {
	for _, render := range f.renderings {
		if isFaithful(r, result, render) {
			return newTable(r, result, render)
		}
	}
	return newTable(r, result, f.renderings[0])
}

// isFaithful reports whether a rendering keeps the value of each number, and each other text.
func isFaithful(r *script.Record, result *pgconn.Result, render rendering) bool {
	for _, row := range result.Rows {
		for i, value := range row[:min(len(row), len(r.Types))] {
			oid, text := result.FieldDescriptions[i].DataTypeOID, string(value)
			if value == nil || oid == pgtype.BoolOID {
				continue
			}
			rendered := render(r.Types[i], oid, text)
			if rendered != printed(r.Types[i], oid, text) && (!isNumber(oid) || !sameNumber(rendered, text)) {
				return false
			}
		}
	}
	return true
}

// lines lays a table out as the record's results are: one row a line, or one value a line.
func (f *family) lines(t table, r *script.Record, result *pgconn.Result) []string {
	if r.ColumnNames {
		return append([]string{f.columnNames(result)}, t.rows(f.separator)...)
	}
	holdsRow := func(line string) bool { return len(strings.Fields(line)) >= len(r.Types) }
	if f.byValue && (isHash(r.Expected) || !slices.ContainsFunc(r.Expected, holdsRow)) {
		return t.values()
	}
	return t.rows(f.separator)
}

// written returns the lines that --rewrite puts under a query.
func (f *family) written(r *script.Record, result *pgconn.Result) []string {
	t := f.faithful(r, result)
	lines := f.lines(t, r, result)
	// The parser would not read these lines back as results.
	unreadable := func(line string) bool {
		return strings.TrimSpace(line) == "" || strings.ContainsAny(line, "\r\n") || line[0] == '#' && f.hasComments
	}
	// A result stays a list if the script already lists a long one, or lists it by rows.
	listed := len(r.Expected) > r.HashThreshold || len(lines) < len(t.cells())
	tooLong := r.HashThreshold > 0 && len(lines) > r.HashThreshold
	if tooLong && !listed || slices.ContainsFunc(lines, unreadable) || !f.accepts(withExpected(r, lines), result) {
		lines = lines[:0]
		if r.ColumnNames {
			lines = append(lines, f.columnNames(result))
		}
		return append(lines, t.hash())
	}
	return lines
}

// difference shows how a result differs from the listed one, in the rendering that comes closest.
func (f *family) difference(r *script.Record, result *pgconn.Result) string {
	if isHash(r.Expected) {
		t := newTable(r, result, f.renderings[0])
		return diff(r.Expected, append([]string{t.hash()}, t.rows(f.separator)...))
	}
	best := diff(r.Expected, f.lines(f.faithful(r, result), r, result))
	for _, render := range f.renderings {
		text := diff(r.Expected, f.lines(newTable(r, result, render), r, result))
		if strings.Count(text, "\n") < strings.Count(best, "\n") {
			best = text
		}
	}
	return best
}
