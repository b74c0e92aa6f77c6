package sqllogictest

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// internalError is the SQLSTATE that never counts as an expected error.
const internalError = "XX000"

// check runs a record and says what is wrong with the outcome, if anything.
func (f *fileRun) check(ctx context.Context, conn *pgconn.PgConn, r *record) string {
	ctx, cancel := context.WithTimeout(ctx, f.options.Timeout)
	defer cancel()
	results, err := conn.Exec(ctx, r.sql).ReadAll()
	serverErr, fromServer := errors.AsType[*pgconn.PgError](err)
	switch {
	case r.wantsError && fromServer && serverErr.Code != internalError:
		return checkError(r, serverErr)
	case err != nil:
		return err.Error()
	case r.wantsError:
		return "succeeded, but an error was expected"
	}
	last := &pgconn.Result{}
	if len(results) > 0 {
		last = results[len(results)-1]
	}
	if r.isQuery() {
		return f.checkRows(r, last)
	}
	if got := last.CommandTag.RowsAffected(); r.count != anyCount && got != r.count {
		return fmt.Sprintf("affected %d rows, expected %d", got, r.count)
	}
	return ""
}

// checkError says how an error differs from the expected one, or returns "".
func checkError(r *record, e *pgconn.PgError) string {
	if r.errorCode != "" && r.errorCode != e.Code {
		return fmt.Sprintf("expected SQLSTATE %s, got %v", r.errorCode, e)
	}
	// The long form is what the Rust runner matches its patterns against.
	long := "db error: " + e.Severity + ": " + e.Message
	if e.Detail != "" {
		long += "\nDETAIL: " + e.Detail
	}
	if e.Hint != "" {
		long += "\nHINT: " + e.Hint
	}
	if r.errorPattern.MatchString(e.Message) || r.errorPattern.MatchString(long) || r.errorPattern.MatchString(e.Code) {
		return ""
	}
	return fmt.Sprintf("expected an error matching %q, got %v", r.errorPattern, e)
}

// checkRows says how a query's result differs from the expected one, or returns "".
func (f *fileRun) checkRows(r *record, result *pgconn.Result) string {
	if len(result.Rows) > 0 && len(result.Rows[0]) != len(r.types) {
		return fmt.Sprintf("returned %d columns, expected %d", len(result.Rows[0]), len(r.types))
	}
	t := newTable(result, r.types, r.sortMode)
	if !t.matches(r.expected) && !matchesAsPrinted(r, result) {
		switch {
		case f.options.Rewrite:
			f.rewrites[r] = t.written(r)
			f.result.Rewritten++
		case isHash(r.expected):
			return diff(r.expected, append([]string{t.hash()}, t.rows()...))
		default:
			return diff(r.expected, t.lines(r))
		}
	}
	if r.label != "" {
		hash := t.hash()
		if earlier, ok := f.labels[r.label]; ok && earlier != hash {
			return fmt.Sprintf("the result differs from that of an earlier query labelled %s", r.label)
		}
		f.labels[r.label] = hash
	}
	return ""
}

// matchesAsPrinted reports whether a record lists its result as the server prints it, as scripts for the Rust runner do.
func matchesAsPrinted(r *record, result *pgconn.Result) bool {
	return !isHash(r.expected) && newTable(result, strings.Repeat("?", len(r.types)), r.sortMode).matches(r.expected)
}
