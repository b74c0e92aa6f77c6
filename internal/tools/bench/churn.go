package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/txdb/txdb/internal/testutil/harness"
)

// oldSnapshot times reads of one row before and after it gains versions that an open snapshot keeps alive.
func (b *bench) oldSnapshot(ctx context.Context) (string, error) {
	const updates, reads = 100_000, 5000
	table := "µs a read\tbefore\tafter, newest\tafter, in the old snapshot\n"
	read := func(t *timer) (micros float64) {
		for range reads {
			micros += t.run("SELECT n FROM counter WHERE id = 1", 1) * 1e6 / reads
		}
		return micros
	}
	err := b.withServers(ctx, 1, 0, func(dir string, servers [2]*harness.Server) (err error) {
		// PostgreSQL's updates slow with every version that it must keep, so it sits this one out.
		var inner error
		err = timed(ctx, servers[0], func(old *timer) {
			old.run("CREATE TABLE counter AS SELECT 1 AS id, 0 AS n", 1)
			old.run("ALTER TABLE counter ADD PRIMARY KEY (id)", 0)
			old.run("BEGIN ISOLATION LEVEL SNAPSHOT", 0)
			before := read(old)
			_, inner = b.script(ctx, servers[0], dir, "UPDATE counter SET n = n + 1 WHERE id = 1;", updates)
			inner = errors.Join(inner, timed(ctx, servers[0], func(fresh *timer) {
				table += fmt.Sprintf("txdb\t%.0f\t%.0f\t%.0f\n", before, read(fresh), read(old))
			}))
		})
		return errors.Join(err, inner)
	})
	return table, err
}

// script runs a pgbench script about so many times in all, and returns the rate.
func (b *bench) script(ctx context.Context, server *harness.Server, dir, script string, times int) (float64, error) {
	path := filepath.Join(dir, "script.sql")
	if err := os.WriteFile(path, []byte(script), 0o600); err != nil {
		return 0, err
	}
	result, err := b.postgres.Pgbench(ctx, server, "", "-n", "-M", "prepared", "-f", path, "-c", strconv.Itoa(b.clients), "-j", "2", "-t", strconv.Itoa(times/b.clients))
	return result.PerSecond, err
}

// takeAndAdd finishes the oldest free job and queues another.
const takeAndAdd = `WITH done AS (DELETE FROM jobs WHERE id = (SELECT id FROM jobs ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING payload)
INSERT INTO jobs (payload) SELECT payload FROM done;`

// queue shows a SKIP LOCKED queue's rate over each fifth of its jobs.
func (b *bench) queue(ctx context.Context) (string, error) {
	const backlog, parts = 1000, 5
	table := fmt.Sprintf("jobs a second, over each %d\n", b.jobs/parts)
	err := b.withServers(ctx, 1, 0, func(dir string, servers [2]*harness.Server) error {
		err := timed(ctx, servers[0], func(t *timer) {
			t.run("CREATE TABLE jobs (id bigserial PRIMARY KEY, payload text)", 0)
			t.run(fmt.Sprintf("INSERT INTO jobs (payload) SELECT md5(i::text) FROM generate_series(1, %d) i", backlog), backlog)
		})
		table += serverNames[0]
		for part := 0; part < parts && err == nil; part++ {
			var rate float64
			rate, err = b.script(ctx, servers[0], dir, takeAndAdd, b.jobs/parts)
			table += fmt.Sprintf("\t%.0f", rate)
		}
		// Every run must have found a job, or the rate means nothing.
		done := b.jobs / parts / b.clients * b.clients * parts
		return errors.Join(err, timed(ctx, servers[0], func(t *timer) {
			t.run(fmt.Sprintf("SELECT FROM jobs WHERE id = %d", backlog+done), 1)
		}))
	})
	return table + "\n", err
}
