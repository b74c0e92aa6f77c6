package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb/internal/testutil/harness"
)

// studies are measurements that are not one ratio. Each returns a table of its own.
var studies = map[string]func(*bench, context.Context) (string, error){
	"levels":       (*bench).levels,
	"endurance":    (*bench).endurance,
	"start":        (*bench).start,
	"growth":       (*bench).growth,
	"sqllogictest": (*bench).sqllogictest,
	"old-snapshot": (*bench).oldSnapshot,
	"queue":        (*bench).queue,
	"failover":     (*bench).failover,
	"arbiter":      (*bench).arbiterLimit,
	"large":        (*bench).largeTransaction,
}

var serverNames = [2]string{"txdb", "PostgreSQL"}

func studyNames() []string { return slices.Sorted(maps.Keys(studies)) }

// peakMB is the most memory that a server's main process has held.
func peakMB(server *harness.Server) float64 {
	status := procFields("%d/status", server.PID())
	return field(status, slices.Index(status, "VmHWM:")+1) / 1024
}

// timer runs statements on one connection, until one fails.
type timer struct {
	ctx  context.Context
	conn *pgconn.PgConn
	err  error
}

func timed(ctx context.Context, server *harness.Server, f func(*timer)) error {
	conn, err := pgconn.Connect(ctx, server.URL("postgres"))
	if err != nil {
		return err
	}
	t := &timer{ctx: ctx, conn: conn}
	f(t)
	return errors.Join(t.err, conn.Close(ctx))
}

// seconds times work, which must report the wanted number of rows.
func (t *timer) seconds(rows int, work func() (pgconn.CommandTag, error)) float64 {
	if t.err != nil {
		return 0
	}
	start := time.Now()
	tag, err := work()
	t.err = err
	if err == nil && tag.RowsAffected() != int64(rows) {
		t.err = fmt.Errorf("%s, but %d rows were expected", tag, rows)
	}
	return time.Since(start).Seconds()
}

func (t *timer) run(sql string, rows int) float64 {
	return t.seconds(rows, func() (pgconn.CommandTag, error) { return t.conn.ExecParams(t.ctx, sql, nil, nil, nil, nil).Close() })
}

// shuffledRows gives lines of COPY whose keys are in no order, and whose second column has rows/3 values.
func shuffledRows(rows int) io.ReadCloser {
	const prime = 1_000_003
	reader, writer := io.Pipe()
	go func() {
		out := bufio.NewWriter(writer)
		for i := range rows {
			id := i * prime % rows
			_, _ = fmt.Fprintf(out, "%d\t%d\t%016x and some more text\n", id, id%(rows/3), uint64(i)*0x9E3779B97F4A7C15) // Flush reports it
		}
		writer.CloseWithError(out.Flush())
	}()
	return reader
}

// growth shows how loading, sorting and grouping scale with ten times the rows.
func (b *bench) growth(ctx context.Context) (string, error) {
	sizes, steps := [2]int{300_000, 3_000_000}, [3]string{"COPY", "ORDER BY", "GROUP BY"}
	var seconds [2][2][3][]float64 // by server, size and step
	var peak float64
	for round := range len(sizes) * b.rounds {
		size := round % len(sizes)
		rows := sizes[size]
		err := b.withServers(ctx, 1, 0, func(_ string, servers [2]*harness.Server) (err error) {
			for i := 0; i < len(servers) && err == nil; i++ {
				err = timed(ctx, servers[i], func(t *timer) {
					data := shuffledRows(rows)
					defer func() { _ = data.Close() }()
					t.run("CREATE TABLE items (id int PRIMARY KEY, class int, label text)", 0)
					for step, took := range [3]float64{
						t.seconds(rows, func() (pgconn.CommandTag, error) { return t.conn.CopyFrom(ctx, data, "COPY items FROM STDIN") }),
						t.run("SELECT * FROM items ORDER BY label", rows),
						t.run("SELECT class, count(*), max(label) FROM items GROUP BY class", rows/3),
					} {
						seconds[i][size][step] = append(seconds[i][size][step], took)
					}
				})
			}
			peak = max(peak, peakMB(servers[0]))
			return err
		})
		if err != nil {
			return "", err
		}
	}
	table := fmt.Sprintf("seconds\tserver\t%d rows\t%d rows\tgrowth\n", sizes[0], sizes[1])
	for step, name := range steps {
		for i, s := range seconds {
			small, large := median(s[0][step]), median(s[1][step])
			table += fmt.Sprintf("%s\t%s\t%.2f\t%.2f\t%.1f\n", name, serverNames[i], small, large, large/small)
		}
	}
	return table + fmt.Sprintf("txdb's peak memory: %.0f MB\n", peak), nil
}

// largeTransaction writes ten million rows at once, and then changes them all and rolls back.
func (b *bench) largeTransaction(ctx context.Context) (string, error) {
	const rows = 10_000_000
	table := "seconds\tINSERT and commit\tUPDATE\tROLLBACK\n"
	err := b.withServers(ctx, 3, 0, func(_ string, servers [2]*harness.Server) (err error) {
		for i := 0; i < len(servers) && err == nil; i++ {
			err = timed(ctx, servers[i], func(t *timer) {
				t.run("CREATE TABLE items (id int PRIMARY KEY, n int)", 0)
				insert := t.run(fmt.Sprintf("INSERT INTO items SELECT i, 0 FROM generate_series(1, %d) i", rows), rows)
				t.run("BEGIN", 0)
				table += fmt.Sprintf("%s\t%.1f\t%.1f\t%.1f\n", serverNames[i], insert, t.run("UPDATE items SET n = 1", rows), t.run("ROLLBACK", 0))
				t.run("SELECT FROM items WHERE n = 0", rows)
			})
		}
		table += fmt.Sprintf("txdb's peak memory: %.0f MB\n", peakMB(servers[0]))
		return err
	})
	return table, err
}

// sqllogictest times the outside suite, which both servers must pass.
func (b *bench) sqllogictest(ctx context.Context) (string, error) {
	dir, table := filepath.Join(b.suites, "sqllogictest"), "server\tresult\n"
	run := func(name string, server *harness.Server) error {
		out, err := exec.CommandContext(ctx, b.txdb, "sqllogictest", "--dsn", server.URL("postgres"), "--exclude", filepath.Join(dir, "postgres18-failures.txt"), dir).Output()
		if err != nil {
			return fmt.Errorf("%s: %w\n%s", name, err, out)
		}
		lines := strings.Split(strings.TrimSpace(string(out)), "\n")
		table += name + "\t" + lines[len(lines)-1] + "\n" // the totals
		return nil
	}
	err := b.withServers(ctx, 1, 0, func(_ string, servers [2]*harness.Server) error {
		return errors.Join(run("txdb, 1 shard", servers[0]), run(serverNames[1], servers[1]))
	})
	if err == nil {
		err = b.withServers(ctx, 3, 0, func(_ string, servers [2]*harness.Server) error { return run("txdb, 3 shards", servers[0]) })
	}
	return table, err
}
