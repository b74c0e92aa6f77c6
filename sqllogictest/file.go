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
	labels      map[string]string    // by label, the hash of the result
	rewrites    map[*record][]string // the new results for --rewrite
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
	f := fileRun{
		options:     o,
		config:      server.Copy(),
		result:      result,
		connections: map[string]*pgconn.PgConn{},
		labels:      map[string]string{},
		rewrites:    map[*record][]string{},
	}
	f.config.Database = "sqllogictest_" + strings.ToLower(rand.Text())
	if err := execOnce(ctx, server, "CREATE DATABASE "+f.config.Database); err != nil {
		return err
	}
	defer func() {
		ctx := context.WithoutCancel(ctx)
		for _, conn := range f.connections {
			_ = conn.Close(ctx) // it may be broken already
		}
		err = errors.Join(err, execOnce(ctx, server, "DROP DATABASE "+f.config.Database))
	}()
	if err := f.run(ctx, script); err != nil || len(f.rewrites) == 0 {
		return err
	}
	return os.WriteFile(result.Path, []byte(script.rewritten(f.rewrites)), 0o666)
}

// execOnce runs SQL on a connection of its own, in PostgreSQL's dialect.
func execOnce(ctx context.Context, server *pgconn.Config, sql string) error {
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
		if r.isPause() {
			time.Sleep(r.sleep)
			continue
		}
		conn, err := f.connection(ctx, r.connection)
		if err != nil {
			return err
		}
		var problem string
		if !excluded[r.line] || !r.isQuery() { // later records may need a statement's effect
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

// connection returns the connection with a name. It opens one on first use, and after the old one has ended.
func (f *fileRun) connection(ctx context.Context, name string) (*pgconn.PgConn, error) {
	if name == "default" {
		name = ""
	}
	if conn := f.connections[name]; conn != nil && !conn.IsClosed() {
		return conn, nil
	}
	conn, err := pgconn.ConnectConfig(ctx, f.config)
	if err != nil {
		return nil, err
	}
	f.connections[name] = conn
	return conn, nil
}
