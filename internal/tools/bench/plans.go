package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb/internal/testutil/harness"
)

// everydayQuery is a line of plans/queries.tsv.
type everydayQuery struct {
	name, sql string
	params    [][]byte
}

// readQueries reads lines of a name, a query and its parameters, after a heading. Tabs
// separate those three, and spaces the parameters, each of which may be in single quotes.
func readQueries(text string) (queries []everydayQuery, err error) {
	_, text, _ = strings.Cut(text, "\n")
	for line := range strings.Lines(text) {
		fields := strings.Split(strings.TrimRight(line, "\n")+"\t", "\t")
		if len(fields) < 3 {
			return nil, fmt.Errorf("a line has no query: %q", line)
		}
		q := everydayQuery{name: fields[0], sql: fields[1]}
		for rest := strings.TrimSpace(fields[2]); rest != ""; rest = strings.TrimSpace(rest) {
			var param string
			if quoted, ok := strings.CutPrefix(rest, "'"); ok {
				param, rest, _ = strings.Cut(quoted, "'")
			} else {
				param, rest, _ = strings.Cut(rest, " ")
			}
			q.params = append(q.params, []byte(param))
		}
		queries = append(queries, q)
	}
	return queries, nil
}

// plans times everyday queries on a million rows, one at a time.
func (b *bench) plans(ctx context.Context) (table string, err error) {
	dir := filepath.Join(b.suites, "plans")
	text, err := os.ReadFile(filepath.Join(dir, "queries.tsv"))
	if errors.Is(err, fs.ErrNotExist) {
		return "plans is skipped, as there is no " + dir + "\n", nil
	} else if err != nil {
		return "", err
	}
	queries, err := readQueries(string(text))
	if err != nil {
		return "", err
	}
	err = b.withServers(ctx, 1, tunedCacheMB, func(_ string, servers [2]*harness.Server) (err error) {
		var conns [2]*pgconn.PgConn
		for i, server := range servers {
			if err := b.runScript(ctx, server, filepath.Join(dir, "setup.sql")); err != nil {
				return err
			}
			conns[i], err = pgconn.Connect(ctx, server.URL("postgres"))
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, conns[i].Close(ctx)) }()
		}
		table, err = b.timeQueries(ctx, conns, queries)
		return err
	})
	return table, err
}

func (b *bench) runScript(ctx context.Context, server *harness.Server, path string) error {
	psql := filepath.Join(string(b.postgres), "bin", "psql")
	out, err := exec.CommandContext(ctx, psql, "-X", "-q", "-v", "ON_ERROR_STOP=1", "-f", path, server.URL("postgres")).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", path, err, out)
	}
	return nil
}

// A query is slow if txdb takes more than slowFactor times as long as PostgreSQL, plus slowMillis.
const slowFactor, slowMillis = 3, 1

func (b *bench) timeQueries(ctx context.Context, conns [2]*pgconn.PgConn, queries []everydayQuery) (string, error) {
	table := "query\ttxdb ms\tPostgreSQL ms\ttxdb ÷ PostgreSQL\t\n"
	var logs float64
	for _, q := range queries {
		millis, err := b.timeQuery(ctx, conns, q)
		if err != nil {
			return "", fmt.Errorf("%s: %w", q.name, err)
		}
		ours, theirs := millis[txdbServer], millis[postgresServer]
		verdict := ""
		if ours > slowFactor*theirs+slowMillis {
			verdict = "slow"
		}
		logs += math.Log(ours / theirs)
		table += fmt.Sprintf("%s\t%.2f\t%.2f\t%.2f\t%s\n", q.name, ours, theirs, ours/theirs, verdict)
	}
	return table + fmt.Sprintf("geometric mean\t\t\t%.2f\t\n", math.Exp(logs/float64(len(queries)))), nil
}

// timeQuery returns each server's median time. They take turns, after a run that warms the caches, and must return equally many rows.
func (b *bench) timeQuery(ctx context.Context, conns [2]*pgconn.PgConn, q everydayQuery) (medians [2]float64, err error) {
	var millis [2][]float64
	for range 1 + 2*b.rounds + 1 {
		var rows [2]int
		for i, conn := range conns {
			start := time.Now()
			result := conn.ExecParams(ctx, q.sql, q.params, nil, nil, nil).Read()
			millis[i] = append(millis[i], time.Since(start).Seconds()*1000)
			if result.Err != nil {
				return medians, fmt.Errorf("%s: %w", serverNames[i], result.Err)
			}
			rows[i] = len(result.Rows)
		}
		if rows[txdbServer] != rows[postgresServer] {
			return medians, fmt.Errorf("txdb returned %d rows, and PostgreSQL %d", rows[txdbServer], rows[postgresServer])
		}
	}
	return [2]float64{median(millis[0][1:]), median(millis[1][1:])}, nil
}
