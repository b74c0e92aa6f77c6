// Package sqllogictest runs files in the sqllogictest format against txdb,
// PostgreSQL, or any other server with their protocol.
//
// Call Run with the server's DSN and the paths, and look at the Report's Total.
// The package reads the formats of SQLite, sqllogictest-rs, DuckDB and
// CockroachDB. docs/sqllogictest.md describes them.
package sqllogictest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb/sqllogictest/internal/script"
)

const (
	defaultEngine  = "postgresql"
	dialectSetting = "txdb.dialect"
)

// DefaultTimeout is how long one record may take unless Options says otherwise.
const DefaultTimeout = 2 * time.Minute

// Options says where and how to run. Only DSN is needed.
type Options struct {
	// DSN names the server. Each file runs in a new database there, which is
	// dropped afterwards.
	DSN string
	// Dialect, if set, is the txdb.dialect of every connection: "postgres" or "mysql".
	Dialect string
	// Engine is the name that skipif and onlyif see; by default "postgresql", or
	// "mysql" in that dialect.
	Engine string
	// Labels are more names for skipif, onlyif and require to see.
	Labels []string
	// Syntax is "classic", "rust", "duckdb" or "cockroach". By default, what is unambiguous of the first two is read.
	Syntax string
	// Extended sends SQL with the extended protocol, which takes one statement at a time.
	Extended bool
	// AllowSystem lets scripts run shell commands.
	AllowSystem bool
	// ParseOnly checks that the files are well formed, and needs no server.
	ParseOnly bool
	// Skip, if set, matches the paths of files to leave out.
	Skip *regexp.Regexp
	// FailFast ends the run at the first failure.
	FailFast bool
	// KeepDatabaseOnFailure keeps the database of a file that fails.
	KeepDatabaseOnFailure bool
	// Parallel is how many files run at once; by default one a processor.
	Parallel int
	// Timeout bounds one record.
	Timeout time.Duration
	// Exclusions lists records that do not count.
	Exclusions Exclusions
	// Rewrite replaces results that differ, in place of failing.
	Rewrite bool
	// Progress, if set, is called as each file ends, one call at a time.
	Progress func(file *FileResult, done, total int)
}

// ErrNoRecords is Run's error if the files had no record to run.
var ErrNoRecords = errors.New("no record was run")

// suite is what the files of one Run share.
type suite struct {
	Options
	syntax script.Syntax
	family *family
	server *pgconn.Config
	failed atomic.Bool
}

// Run runs the given files, those that match the given globs, and the .test and .slt files under the given
// directories. Records that fail are in the report, not in the error.
func Run(ctx context.Context, o Options, paths ...string) (_ Report, err error) {
	s, err := newSuite(o)
	if err != nil {
		return nil, err
	}
	report, err := findFiles(paths, o.Skip)
	if err != nil {
		return nil, err
	}
	if o.ParseOnly {
		return s.runFiles(ctx, report), ctx.Err()
	}
	cleanUp, err := s.prepareServer(ctx)
	if err != nil {
		return nil, err
	}
	report = s.runFiles(ctx, report)
	err = cmp.Or(ctx.Err(), cleanUp())
	if total := report.Total(); err == nil && total.Passed+total.Excluded+len(total.Failures) == 0 {
		err = ErrNoRecords
	}
	return report, err
}

func newSuite(o Options) (*suite, error) {
	switch o.Dialect {
	case "", "postgres":
		o.Engine = cmp.Or(o.Engine, defaultEngine)
	case "mysql":
		o.Engine = cmp.Or(o.Engine, o.Dialect)
	default:
		return nil, fmt.Errorf("unknown dialect %q: use postgres or mysql", o.Dialect)
	}
	o.Timeout = cmp.Or(o.Timeout, DefaultTimeout)
	if o.Parallel <= 0 {
		o.Parallel = runtime.GOMAXPROCS(0)
	}
	s := &suite{Options: o, syntax: script.Syntax(o.Syntax), family: families[script.Syntax(o.Syntax)]}
	if s.family == nil {
		return nil, fmt.Errorf("unknown syntax %q: use classic, rust, duckdb or cockroach", o.Syntax)
	}
	return s, nil
}

func (s *suite) hasLabel(name string) bool {
	return name == s.Engine || name == "postgres" && s.Engine == defaultEngine || slices.Contains(s.Labels, name)
}

func (s *suite) stopping() bool { return s.FailFast && s.failed.Load() }

// prepareServer checks that the server answers, so that an unreachable one is one error and not a failure of every file.
// It also makes the role that CockroachDB's scripts take for granted, unless that exists. cleanUp drops it again.
func (s *suite) prepareServer(ctx context.Context) (cleanUp func() error, err error) {
	s.server, err = pgconn.ParseConfig(s.DSN)
	if err != nil {
		return nil, err
	}
	if s.Dialect != "" {
		s.server.RuntimeParams[dialectSetting] = s.Dialect
	}
	if err := execOnce(ctx, s.server, ";"); err != nil {
		return nil, err
	}
	// If the role cannot be made, only the records that need it fail.
	if s.syntax != script.Cockroach || execOnce(ctx, s.server, "CREATE ROLE testuser") != nil {
		return func() error { return nil }, nil
	}
	return func() error {
		if s.KeepDatabaseOnFailure && s.failed.Load() { // a kept database may depend on it
			return nil
		}
		return execOnce(context.WithoutCancel(ctx), s.server, "DROP ROLE IF EXISTS testuser")
	}, nil
}

// runFiles runs the report's files, Parallel at a time, and returns the results of those that it started.
func (s *suite) runFiles(ctx context.Context, report Report) Report {
	var (
		running    sync.WaitGroup
		slots      = make(chan struct{}, s.Parallel)
		progressMu sync.Mutex // guards done, and serializes the calls of Progress
		done       int
	)
	defer running.Wait()
	for i, file := range report {
		slots <- struct{}{}
		if ctx.Err() != nil || s.stopping() {
			return report[:i]
		}
		running.Go(func() {
			defer func() { <-slots }()
			start := time.Now()
			if err := s.runFile(ctx, file); err != nil {
				file.Failures = append(file.Failures, Failure{Path: file.Path, Message: err.Error()})
			}
			if len(file.Failures) > 0 {
				s.failed.Store(true)
			}
			file.Elapsed = time.Since(start)
			progressMu.Lock()
			defer progressMu.Unlock()
			done++
			if s.Progress != nil {
				s.Progress(file, done, len(report))
			}
		})
	}
	return report
}
