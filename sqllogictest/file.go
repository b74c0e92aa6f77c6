package sqllogictest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// fileRun runs one file in a database of its own.
type fileRun struct {
	options     *Options
	config      *pgconn.Config
	result      *FileResult
	connections map[string]*pgconn.PgConn
	labels      map[string]string // to the hash of the first result
	rewrites    map[*record][]string
}

func runFile(ctx context.Context, o *Options, server *pgconn.Config, result *FileResult) (err error) {
	text, err := os.ReadFile(result.Path)
	if err != nil {
		return err
	}
	script, malformed := parseScript(string(text), o.Engine)
	if malformed != nil {
		result.Failures = []Failure{{Path: result.Path, Line: malformed.line, Message: malformed.message}}
		return nil
	}
	f := fileRun{options: o, config: server.Copy(), result: result,
		connections: map[string]*pgconn.PgConn{}, labels: map[string]string{}, rewrites: map[*record][]string{}}
	f.config.Database = "sqllogictest_" + strings.ToLower(rand.Text())
	if err := administer(ctx, server, "CREATE DATABASE "+f.config.Database); err != nil {
		return err
	}
	defer func() {
		ctx := context.WithoutCancel(ctx)
		for _, conn := range f.connections {
			_ = conn.Close(ctx) // it may be broken already
		}
		err = errors.Join(err, administer(ctx, server, "DROP DATABASE "+f.config.Database))
	}()
	if err := f.run(ctx, script); err != nil || len(f.rewrites) == 0 {
		return err
	}
	return os.WriteFile(result.Path, []byte(script.rewritten(f.rewrites)), 0o666)
}

func administer(ctx context.Context, server *pgconn.Config, sql string) error {
	if server.RuntimeParams[dialectSetting] != "" { // CREATE DATABASE means a schema in MySQL's dialect
		server = server.Copy()
		server.RuntimeParams[dialectSetting] = "postgres"
	}
	conn, err := pgconn.ConnectConfig(ctx, server)
	if err != nil {
		return err
	}
	err = conn.Exec(ctx, sql).Close()
	if err != nil {
		err = fmt.Errorf("%s: %w", sql, err)
	}
	return errors.Join(err, conn.Close(ctx))
}

func (f *fileRun) run(ctx context.Context, s *script) error {
	excluded := f.options.Exclusions.linesOf(f.result.Path)
	for _, r := range s.records {
		if r.sql == "" {
			time.Sleep(r.sleep)
			continue
		}
		conn, err := f.connection(ctx, r.connection)
		if err != nil {
			return err
		}
		var problem string
		if !excluded[r.line] || r.types == "" { // later records may need a statement's effect
			problem = f.check(ctx, conn, r)
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case excluded[r.line] && !conn.IsClosed():
			f.result.Excluded++
		case problem == "":
			f.result.Passed++
		default:
			f.result.Failures = append(f.result.Failures, Failure{Path: f.result.Path, Line: r.line, SQL: r.sql, Message: problem})
		}
		if conn.IsClosed() && problem != "" {
			return fmt.Errorf("the connection ended at line %d, so the rest was not run", r.line)
		}
	}
	return nil
}

func (f *fileRun) connection(ctx context.Context, name string) (*pgconn.PgConn, error) {
	if name == "default" {
		name = ""
	}
	if conn := f.connections[name]; conn != nil && !conn.IsClosed() {
		return conn, nil
	}
	conn, err := pgconn.ConnectConfig(ctx, f.config)
	if err == nil {
		f.connections[name] = conn
	}
	return conn, err
}

// check runs a record and says what is wrong with the outcome, if anything.
func (f *fileRun) check(ctx context.Context, conn *pgconn.PgConn, r *record) string {
	ctx, cancel := context.WithTimeout(ctx, f.options.Timeout)
	defer cancel()
	results, err := conn.Exec(ctx, r.sql).ReadAll()
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case r.wantsError && refused && refusal.Code != "XX000":
		return checkError(r, refusal)
	case err != nil:
		return err.Error()
	case r.wantsError:
		return "succeeded, but an error was expected"
	}
	last := &pgconn.Result{}
	if len(results) > 0 {
		last = results[len(results)-1]
	}
	if r.types != "" {
		return f.checkRows(r, last)
	}
	if got := last.CommandTag.RowsAffected(); r.count >= 0 && got != r.count {
		return fmt.Sprintf("affected %d rows, expected %d", got, r.count)
	}
	return ""
}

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

func (f *fileRun) checkRows(r *record, result *pgconn.Result) string {
	if len(result.Rows) > 0 && len(result.Rows[0]) != len(r.types) {
		return fmt.Sprintf("returned %d columns, expected %d", len(result.Rows[0]), len(r.types))
	}
	t := newTable(r, result, true)
	// Scripts for the Rust runner hold values as the server prints them.
	if !t.matches(r.expected) && (isHash(r.expected) || !newTable(r, result, false).matches(r.expected)) {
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
