package sqllogictest

import (
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/txdb/txdb/sqllogictest/internal/script"
)

// Each function here says whether a table is what one family of scripts means by a record's listed results.

func sameWords(got, want string) bool { return slices.Equal(strings.Fields(got), strings.Fields(want)) }

// matchesClassic accepts one value a line, whose spaces count, or one row a line.
func matchesClassic(t table, r *script.Record) bool {
	sameValue := func(got cell, want string) bool { return strings.TrimRight(got.text, " ") == want }
	severalColumns := len(t) > 0 && len(t[0]) > 1
	return slices.EqualFunc(t.cells(), r.Expected, sameValue) || severalColumns && slices.EqualFunc(t.rows(" "), r.Expected, sameWords)
}

// ignoreMarker stands for any text, of any number of lines.
const ignoreMarker = "<slt:ignore>"

func hasIgnoreMarker(r *script.Record) bool {
	return slices.ContainsFunc(r.Expected, func(line string) bool { return strings.Contains(line, ignoreMarker) })
}

// matchesCommon is matchesClassic, unless the results can only be meant for the Rust runner.
func matchesCommon(t table, r *script.Record) bool {
	return matchesClassic(t, r) || hasIgnoreMarker(r) && matchesRust(t, r)
}

// matchesRust accepts one row or one value a line. Any run of white space equals any other.
func matchesRust(t table, r *script.Record) bool {
	rows := t.rows(" ")
	if slices.EqualFunc(rows, r.Expected, sameWords) || slices.EqualFunc(t.values(), r.Expected, sameWords) {
		return true
	}
	if !hasIgnoreMarker(r) {
		return false
	}
	words := func(lines []string) string { return strings.Join(strings.Fields(strings.Join(lines, " ")), " ") }
	fragments := strings.Split(words(r.Expected), ignoreMarker)
	for i, fragment := range fragments {
		fragments[i] = regexp.QuoteMeta(strings.TrimSpace(fragment))
	}
	matched, _ := regexp.MatchString("^"+strings.Join(fragments, ".*")+"$", words(rows)) // false for text that is not UTF-8
	return matched
}

// matchesDuckDB accepts one value a line, or rows whose values tabs separate.
func matchesDuckDB(t table, r *script.Record) bool {
	cells := t.cells()
	if len(cells) == len(r.Expected) {
		return slices.EqualFunc(cells, r.Expected, sameInDuckDB)
	}
	var rows [][]string
	for _, line := range r.Expected {
		rows = append(rows, strings.FieldsFunc(line, func(c rune) bool { return c == '\t' }))
	}
	isMalformed := slices.ContainsFunc(rows, func(values []string) bool { return len(values) != len(r.Types) })
	return !isMalformed && slices.EqualFunc(cells, slices.Concat(rows...), sameInDuckDB)
}

// The relative errors that the families allow in a fraction.
const (
	duckDBTolerance    = 0.01
	cockroachTolerance = 1e-14
)

func sameInDuckDB(got cell, want string) bool {
	if matches, isPattern := matchMarked(want, got.text); isPattern {
		return matches
	}
	switch {
	case strings.TrimRight(got.text, " ") == strings.TrimRight(want, " "):
		return true
	case got.oid == pgtype.BoolOID:
		return got.text != "NULL" && strings.EqualFold(want, strconv.FormatBool(got.text == "1"))
	case isFloat(got.oid) || got.oid == pgtype.NumericOID && got.letter == 'R':
		return isClose(got.text, want, duckDBTolerance)
	}
	return isNumber(got.oid) && sameNumber(got.text, want)
}

// matchMarked applies the regular expression in an expected text, if it starts with a marker. A malformed one never passes.
func matchMarked(want, got string) (passes, isPattern bool) {
	pattern, mustMatch := strings.CutPrefix(want, script.RegexMarker)
	pattern, mustDiffer := strings.CutPrefix(pattern, script.NotRegexMarker)
	if !mustMatch && !mustDiffer {
		return false, false
	}
	matched, err := regexp.MatchString("(?s)^(?:"+pattern+")$", got)
	return err == nil && matched == mustMatch, true
}

func isClose(got, want string, tolerance float64) bool {
	a, gotErr := strconv.ParseFloat(got, 64)
	b, wantErr := strconv.ParseFloat(want, 64)
	if gotErr != nil || wantErr != nil {
		return false
	}
	return a == b || math.IsNaN(a) && math.IsNaN(b) || !math.IsInf(b, 0) && math.Abs(a-b) <= math.Abs(b)*tolerance
}

func sameNumber(got, want string) bool {
	if !decimal.MatchString(got) || !decimal.MatchString(want) {
		return false
	}
	a, _ := new(big.Rat).SetString(got)
	b, _ := new(big.Rat).SetString(want)
	return a.Cmp(b) == 0
}

// matchesCockroach compares words, however they are laid out. It sorts the listed results too.
func matchesCockroach(t table, r *script.Record) bool {
	listed := make(table, 0, len(r.Expected))
	for _, line := range r.Expected {
		listed = append(listed, wordsOf([]cell{{text: line}}))
	}
	got := make(table, len(t))
	for i, row := range t {
		got[i] = wordsOf(row)
	}
	return slices.EqualFunc(got.sorted(r).cells(), listed.sorted(r).cells(), func(got, want cell) bool {
		isFraction := isFloat(got.oid) || got.oid == pgtype.NumericOID && got.letter == 'F'
		return got.text == want.text || isFraction && isClose(got.text, want.text, cockroachTolerance)
	})
}

// wordsOf splits cells at white space.
func wordsOf(cells []cell) (words []cell) {
	for _, c := range cells {
		for word := range strings.FieldsSeq(c.text) {
			words = append(words, cell{word, c.oid, c.letter})
		}
	}
	return words
}
