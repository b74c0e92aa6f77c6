// Package sqllogictest runs files in the sqllogictest format against txdb,
// PostgreSQL, or any other server with their protocol.
//
// It reads the original format and the connection records and error patterns
// of the Rust runner. docs/sqllogictest.md describes both.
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
	"strconv"
	"strings"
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
	if o.Dialect == "mysql" {
		o.Engine = cmp.Or(o.Engine, o.Dialect)
	} else if o.Dialect != "" && o.Dialect != "postgres" {
		return nil, fmt.Errorf("unknown dialect %q: use postgres or mysql", o.Dialect)
	}
	o.Engine, o.Timeout = cmp.Or(o.Engine, defaultEngine), cmp.Or(o.Timeout, DefaultTimeout)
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
	if err := administer(ctx, server, ";"); err != nil {
		return nil, err
	}
	if o.Parallel <= 0 {
		o.Parallel = runtime.GOMAXPROCS(0)
	}
	var (
		running  sync.WaitGroup
		slots    = make(chan struct{}, o.Parallel)
		progress sync.Mutex
		done     int
	)
	for _, file := range report {
		slots <- struct{}{}
		if ctx.Err() != nil {
			break
		}
		running.Go(func() {
			defer func() { <-slots }()
			start := time.Now()
			if err := runFile(ctx, &o, server, file); err != nil {
				file.Failures = append(file.Failures, Failure{Path: file.Path, Message: err.Error()})
			}
			file.Elapsed = time.Since(start)
			progress.Lock()
			defer progress.Unlock()
			done++
			if o.Progress != nil {
				o.Progress(file, done, len(report))
			}
		})
	}
	running.Wait()
	return report, ctx.Err()
}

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

// Exclusions maps the end of a file's path to the lines of the records that do
// not count. An excluded statement is still sent; an excluded query is not.
type Exclusions map[string][]int

// ReadExclusions reads a list with one "file:line" a line. A # starts a comment.
func ReadExclusions(path string) (Exclusions, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	exclusions := Exclusions{}
	for i, line := range strings.Split(strings.TrimPrefix(string(text), "\uFEFF"), "\n") {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		colon := strings.LastIndexByte(line, ':')
		number, err := strconv.Atoi(line[colon+1:])
		if colon < 1 || err != nil {
			return nil, fmt.Errorf("%s:%d: expected file:line, got %q", path, i+1, line)
		}
		exclusions[line[:colon]] = append(exclusions[line[:colon]], number)
	}
	return exclusions, nil
}

func (e Exclusions) linesOf(path string) map[int]bool {
	absolute, _ := filepath.Abs(path) // fails only without a working directory
	lines := map[int]bool{}
	for file, numbers := range e {
		if filepath.Clean(file) == filepath.Clean(path) || strings.HasSuffix(absolute, filepath.Join("/", file)) {
			for _, number := range numbers {
				lines[number] = true
			}
		}
	}
	return lines
}
