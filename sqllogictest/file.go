package sqllogictest

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb/sqllogictest/internal/script"
)

// fileRun runs one file in a database of its own.
type fileRun struct {
	*suite
	// config names the database in use. databases holds all that were made, and loaded those that the script has named.
	config    *pgconn.Config
	databases []string
	loaded    map[string]string
	// testDir returns a temporary directory, which it makes on first use.
	testDir func() (string, error)

	mu       sync.Mutex // guards what follows, which concurrent records share
	result   *FileResult
	labels   map[string]string           // by label, the hash of the result
	rewrites map[*script.Record][]string // the new results for --rewrite
}

func (s *suite) runFile(ctx context.Context, result *FileResult) (err error) {
	parsed, err := s.parse(result.Path)
	if malformed, ok := errors.AsType[*script.Error](err); ok {
		result.Failures = []Failure{{Path: malformed.Path, Line: malformed.Line, Message: malformed.Message}}
		return nil
	}
	if err != nil || s.ParseOnly {
		return err
	}
	result.Unmet = parsed.Unmet
	if len(parsed.Steps) == 0 {
		return nil
	}
	f := &fileRun{
		suite: s, config: s.server.Copy(), result: result,
		loaded: map[string]string{}, labels: map[string]string{}, rewrites: map[*script.Record][]string{},
	}
	var madeDir string
	f.testDir = sync.OnceValues(func() (_ string, err error) {
		madeDir, err = os.MkdirTemp("", "sqllogictest")
		return madeDir, err
	})
	defer func() {
		err = errors.Join(err, f.dropDatabases(context.WithoutCancel(ctx), err != nil), os.RemoveAll(madeDir))
	}()
	if err := f.useNewDatabase(ctx); err != nil {
		return err
	}
	if err := f.play(ctx, parsed.Steps, parsed.Variables); err != nil || len(f.rewrites) == 0 {
		return err
	}
	result.Rewritten = len(f.rewrites)
	return os.WriteFile(result.Path, []byte(parsed.Rewritten(f.rewrites)), 0o666)
}

func (s *suite) parse(path string) (*script.Script, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	parsed, err := script.Parse(path, string(text), s.syntax, s.hasLabel)
	if err == nil && parsed.Shell != nil && !s.AllowSystem && !s.ParseOnly {
		return nil, &script.Error{Position: *parsed.Shell, Message: "system runs a shell command; that needs --allow-system"}
	}
	return parsed, err
}

func (f *fileRun) useNewDatabase(ctx context.Context) error {
	name := "sqllogictest_" + strings.ToLower(rand.Text())
	if err := execOnce(ctx, f.server, "CREATE DATABASE "+name); err != nil {
		return err
	}
	f.databases = append(f.databases, name)
	f.config.Database = name
	return nil
}

// load changes the database that new connections use.
func (f *fileRun) load(ctx context.Context, step script.Reopen) error {
	const readOnlySetting = "default_transaction_read_only"
	if step.ReadOnly {
		f.config.RuntimeParams[readOnlySetting] = "on"
	} else {
		delete(f.config.RuntimeParams, readOnlySetting)
	}
	if name := f.loaded[step.Database]; name != "" && step.ReadOnly {
		f.config.Database = name
		return nil
	}
	err := f.useNewDatabase(ctx)
	f.loaded[step.Database] = f.config.Database
	return err
}

func (f *fileRun) dropDatabases(ctx context.Context, aborted bool) (err error) {
	if f.KeepDatabaseOnFailure && (aborted || len(f.result.Failures) > 0) {
		f.result.Kept = f.databases
		return nil
	}
	for _, name := range f.databases {
		err = errors.Join(err, execOnce(ctx, f.server, "DROP DATABASE "+name))
	}
	return err
}

// agreesWithLabel reports whether a result is that of the earlier queries with a label.
func (f *fileRun) agreesWithLabel(label, hash string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.labels[label] == "" {
		f.labels[label] = hash
	}
	return f.labels[label] == hash
}

func (f *fileRun) resetLabel(label string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.labels, label)
}

func (f *fileRun) rewrite(r *script.Record, lines []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.rewrites[r] = lines
}

// count notes how a record ended. Its problem is "" if it passed.
func (f *fileRun) count(r *script.Record, problem string, excluded bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case excluded:
		f.result.Excluded++
	case problem == "":
		f.result.Passed++
	default:
		f.result.Failures = append(f.result.Failures, Failure{Path: r.Path, Line: r.Line, SQL: r.Text, Message: problem})
		f.failed.Store(true)
	}
}
