package sqllogictest

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb/sqllogictest/internal/script"
)

// internalError is the SQLSTATE that never counts as an expected error.
const internalError = "XX000"

// outcome is what a record gave.
type outcome struct {
	result  *pgconn.Result
	notices []string
	err     error
}

// check says what is wrong with the outcome of SQL, or returns "". Results that differ go to rewrite instead, unless that is nil.
func (f *fileRun) check(r *script.Record, o outcome, rewrite func([]string)) string {
	switch {
	case o.err != nil && r.Error != nil:
		return f.checkError(r.Error, o.err)
	case o.err != nil:
		return o.err.Error()
	case r.Error != nil && !r.Error.Optional:
		return "succeeded, but an error was expected"
	case r.Notice != nil && !slices.ContainsFunc(o.notices, r.Notice.MatchString):
		return fmt.Sprintf("expected a notice matching %q, got %q", r.Notice, o.notices)
	case r.Notices:
		return f.checkRows(r, resultOf(o.notices), rewrite)
	case r.Kind == script.Query:
		return f.checkRows(r, o.result, rewrite)
	}
	if got := o.result.CommandTag.RowsAffected(); r.Count != script.AnyCount && got != r.Count {
		return fmt.Sprintf("affected %d rows, expected %d", got, r.Count)
	}
	return ""
}

// resultOf makes a result of one column.
func resultOf(lines []string) *pgconn.Result {
	result := &pgconn.Result{FieldDescriptions: make([]pgconn.FieldDescription, 1)}
	for _, line := range lines {
		result.Rows = append(result.Rows, [][]byte{[]byte(line)})
	}
	return result
}

// checkError says how an error differs from the expected one, or returns "".
func (f *fileRun) checkError(want *script.ExpectedError, err error) string {
	code, messages := "", []string{err.Error()}
	e, fromServer := errors.AsType[*pgconn.PgError](err)
	switch {
	case fromServer && e.Code != internalError:
		code, messages = e.Code, f.spellings(e)
	case !errors.Is(err, errNoVariable):
		return err.Error()
	}
	if want.Code != "" && want.Code != code {
		return fmt.Sprintf("expected SQLSTATE %s, got %v", want.Code, err)
	}
	if !slices.ContainsFunc(messages, func(message string) bool { return messageMatches(want, message) }) {
		return fmt.Sprintf("expected an error matching %q, got %v", want.Text, err)
	}
	return ""
}

// spellings returns an error as the runners of the script's family may show it.
func (f *fileRun) spellings(e *pgconn.PgError) []string {
	long := withDetails(e)
	switch f.syntax {
	case script.DuckDB:
		return []string{e.Severity + ": " + long}
	case script.Cockroach:
		return []string{"pq: " + long, "pq: " + e.Message}
	}
	long = e.Severity + ": " + long
	spellings := []string{e.Message, "db error: " + long, "db error\n\nCaused by:\n  " + long}
	if f.syntax == script.Rust {
		return spellings
	}
	return append(spellings, e.Code)
}

func withDetails(e *pgconn.PgError) string {
	text := e.Message
	if e.Detail != "" {
		text += "\nDETAIL: " + e.Detail
	}
	if e.Hint != "" {
		text += "\nHINT: " + e.Hint
	}
	return text
}

func messageMatches(want *script.ExpectedError, message string) bool {
	switch want.Match {
	case script.Pattern:
		return regexp.MustCompile(want.Text).MatchString(message) // the parser has checked it
	case script.Equals:
		return sameWords(message, want.Text)
	}
	if passes, isPattern := matchMarked(want.Text, message); isPattern {
		return passes
	}
	return strings.Contains(message, want.Text)
}

// checkRows says how a query's result differs from the expected one, or returns "".
func (f *fileRun) checkRows(r *script.Record, result *pgconn.Result, rewrite func([]string)) string {
	onlyLabelled := f.syntax == script.DuckDB && r.Label != "" && len(r.Expected) == 0 ||
		f.syntax == script.Cockroach && r.Label != "" && !r.HasResults
	switch {
	case !f.family.fitsWidth(r, result):
		return fmt.Sprintf("returned %d columns, expected %d", len(result.Rows[0]), len(r.Types)) + f.hint(r, result)
	case onlyLabelled || f.family.accepts(r, result):
	case rewrite != nil && f.hint(r, result) == "":
		rewrite(f.family.written(r, result))
	default:
		return f.family.difference(r, result) + f.hint(r, result)
	}
	if r.Label != "" && !f.agreesWithLabel(r.Label, newTable(r, result, f.family.labels).hash()) {
		return fmt.Sprintf("the result differs from that of an earlier query labelled %s", r.Label)
	}
	return ""
}

// hint names the syntax under which a query that has failed without one would pass, or returns "".
func (f *fileRun) hint(r *script.Record, result *pgconn.Result) string {
	if f.syntax != script.Common {
		return ""
	}
	uncommented := slices.DeleteFunc(slices.Clone(r.Expected), func(line string) bool { return line[0] == '#' })
	switch {
	case len(uncommented) < len(r.Expected) && f.family.accepts(withExpected(r, uncommented), result):
		return "\nA result that starts with # is a row. If it is a comment, put a blank line before it, or use --syntax classic."
	case families[script.Rust].accepts(r, result):
		return "\nThis passes with --syntax rust."
	case slices.ContainsFunc(r.Expected, func(line string) bool { return strings.Contains(line, script.RegexMarker) }):
		return "\n" + script.RegexMarker + " needs --syntax duckdb."
	}
	return ""
}
