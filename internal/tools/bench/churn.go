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
	meanReadMicros := func(t *timer) (micros float64) {
		for range reads {
			micros += t.run("SELECT n FROM counter WHERE id = 1", 1) * 1e6 / reads
		}
		return micros
	}
	err := b.withServers(ctx, 1, defaultCache, func(dir string, servers [2]*harness.Server) error {
		// PostgreSQL is not measured: its updates slow down with every version that it must keep.
		server := servers[txdbServer]
		var updateErr, readErr error
		err := withTimer(ctx, server, func(old *timer) {
			old.run("CREATE TABLE counter AS SELECT 1 AS id, 0 AS n", 1)
			old.run("ALTER TABLE counter ADD PRIMARY KEY (id)", 0)
			old.run("BEGIN ISOLATION LEVEL SNAPSHOT", 0)
			before := meanReadMicros(old)
			_, updateErr = b.script(ctx, server, dir, "UPDATE counter SET n = n + 1 WHERE id = 1;", updates)
			readErr = withTimer(ctx, server, func(fresh *timer) {
				newest := meanReadMicros(fresh)
				inOldSnapshot := meanReadMicros(old)
				table += fmt.Sprintf("txdb\t%.0f\t%.0f\t%.0f\n", before, newest, inOldSnapshot)
			})
		})
		return errors.Join(err, updateErr, readErr)
	})
	return table, err
}

// script runs a pgbench script about the given number of times over all clients, and returns the rate.
func (b *bench) script(ctx context.Context, server *harness.Server, dir, script string, times int) (float64, error) {
	path := filepath.Join(dir, "script.sql")
	if err := os.WriteFile(path, []byte(script), 0o600); err != nil {
		return 0, err
	}
	result, err := b.postgres.Pgbench(ctx, server, "", "-n", "-M", "prepared", "-f", path,
		"-c", strconv.Itoa(b.clients), "-j", "2", "-t", strconv.Itoa(times/b.clients))
	return result.PerSecond, err
}

// takeAndAdd finishes the oldest free job and queues another.
const takeAndAdd = `WITH done AS (
	DELETE FROM jobs WHERE id = (SELECT id FROM jobs ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING payload
)
INSERT INTO jobs (payload) SELECT payload FROM done;`

// queue shows a SKIP LOCKED queue's rate over each fifth of its jobs.
func (b *bench) queue(ctx context.Context) (string, error) {
	const backlog, parts = 1000, 5
	table := fmt.Sprintf("jobs a second, over each %d\n", b.jobs/parts)
	err := b.withServers(ctx, 1, defaultCache, func(dir string, servers [2]*harness.Server) error {
		err := withTimer(ctx, servers[txdbServer], func(t *timer) {
			t.run("CREATE TABLE jobs (id bigserial PRIMARY KEY, payload text)", 0)
			t.run(fmt.Sprintf("INSERT INTO jobs (payload) SELECT md5(i::text) FROM generate_series(1, %d) i", backlog), backlog)
		})
		table += serverNames[txdbServer]
		for part := 0; part < parts && err == nil; part++ {
			var rate float64
			rate, err = b.script(ctx, servers[txdbServer], dir, takeAndAdd, b.jobs/parts)
			table += fmt.Sprintf("\t%.0f", rate)
		}
		// Every run must have found a job, or the rate means nothing.
		done := b.jobs / parts / b.clients * b.clients * parts
		return errors.Join(err, withTimer(ctx, servers[txdbServer], func(t *timer) {
			t.run(fmt.Sprintf("SELECT FROM jobs WHERE id = %d", backlog+done), 1)
		}))
	})
	return table + "\n", err
}
