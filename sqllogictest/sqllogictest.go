// Package sqllogictest runs files in the sqllogictest format against txdb,
// PostgreSQL, or any other server with their protocol.
//
// Call Run with the server's DSN and the paths, and look at the Report's Total.
// The package reads the original format, and the connection records and error
// patterns of the Rust runner. docs/sqllogictest.md describes both.
package sqllogictest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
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

// Run runs the given files, and the .test and .slt files under the given
// directories. Records that fail are in the report, not in the error.
func Run(ctx context.Context, o Options, paths ...string) (Report, error) {
	if err := o.fillDefaults(); err != nil {
		return nil, err
	}
	report, err := findFiles(paths)
	if err != nil {
		return nil, err
	}
	server, err := pgconn.ParseConfig(o.DSN)
	if err != nil {
		return nil, err
	}
	if o.Dialect != "" {
		server.RuntimeParams[dialectSetting] = o.Dialect
	}
	// An unreachable server is one error, and not a failure of every file.
	if err := execOnce(ctx, server, ";"); err != nil {
		return nil, err
	}
	runFiles(ctx, &o, server, report)
	return report, ctx.Err()
}

func (o *Options) fillDefaults() error {
	switch o.Dialect {
	case "", "postgres":
		o.Engine = cmp.Or(o.Engine, defaultEngine)
	case "mysql":
		o.Engine = cmp.Or(o.Engine, o.Dialect)
	default:
		return fmt.Errorf("unknown dialect %q: use postgres or mysql", o.Dialect)
	}
	o.Timeout = cmp.Or(o.Timeout, DefaultTimeout)
	if o.Parallel <= 0 {
		o.Parallel = runtime.GOMAXPROCS(0)
	}
	return nil
}

// runFiles runs the report's files, o.Parallel at a time, and fills in their results.
func runFiles(ctx context.Context, o *Options, server *pgconn.Config, report Report) {
	var (
		running    sync.WaitGroup
		slots      = make(chan struct{}, o.Parallel)
		progressMu sync.Mutex // guards done, and serializes the calls of o.Progress
		done       int
	)
	for _, file := range report {
		slots <- struct{}{}
		if ctx.Err() != nil {
			break
		}
		running.Go(func() {
			defer func() { <-slots }()
			start := time.Now()
			if err := runFile(ctx, o, server, file); err != nil {
				file.Failures = append(file.Failures, Failure{Path: file.Path, Message: err.Error()})
			}
			file.Elapsed = time.Since(start)
			progressMu.Lock()
			defer progressMu.Unlock()
			done++
			if o.Progress != nil {
				o.Progress(file, done, len(report))
			}
		})
	}
	running.Wait()
}

// findFiles returns a report with an empty result for each file to run.
func findFiles(paths []string) (report Report, err error) {
	for _, root := range paths {
		info, err := os.Stat(root)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			report = append(report, &FileResult{Path: root})
			continue
		}
		before := len(report)
		// The trailing separator makes the walk follow a root that is a link.
		err = filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
			if ext := filepath.Ext(path); err == nil && !entry.IsDir() && (ext == ".test" || ext == ".slt") {
				report = append(report, &FileResult{Path: path})
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		if len(report) == before {
			return nil, fmt.Errorf("%s holds no .test or .slt files", root)
		}
	}
	if len(report) == 0 {
		return nil, errors.New("no files to run")
	}
	return report, nil
}
