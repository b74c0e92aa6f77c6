package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/txdb/txdb/internal/testutil/harness"
)

// subscriberScale is pgbench's for the publisher.
const subscriberScale = 10

// subscriber has each server in turn subscribe to a fresh PostgreSQL under TPC-B, which shares the machine with it.
func (b *bench) subscriber(ctx context.Context) (string, error) {
	table := "subscriber\tfirst copy, s\tpublisher per second\tlag at the end, ms\tcatches up per second\tCPU µs each\n"
	for i, name := range serverNames {
		err := b.withServers(ctx, 1, tunedCacheMB, func(dir string, servers [2]*harness.Server) (err error) {
			_, settings := b.tuning(tunedCacheMB)
			publisher, err := b.postgres.Start(ctx, filepath.Join(dir, "publisher"), append(settings, "wal_level=logical")...)
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, publisher.Stop()) }()
			cells, err := (&replication{b, publisher, servers[i]}).measure(ctx)
			table += name + cells + "\n"
			return err
		})
		if err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
	}
	return table, nil
}

// replication is a publisher and its subscriber.
type replication struct {
	*bench
	publisher, subscriber *harness.Server
}

func (r *replication) measure(ctx context.Context) (cells string, _ error) {
	copying, err := r.subscribe(ctx)
	if err != nil {
		return "", err
	}
	var rates, lags, catchUps, cpus []float64
	for range r.rounds {
		live, err := r.load(ctx)
		if err != nil {
			return "", err
		}
		lag, err := r.awaitBalance(ctx)
		if err != nil {
			return "", err
		}
		catchUp, cpu, err := r.catchUp(ctx)
		if err != nil {
			return "", err
		}
		rates = append(rates, live.PerSecond)
		lags = append(lags, lag.Seconds()*1e3)
		catchUps = append(catchUps, catchUp)
		cpus = append(cpus, cpu)
	}
	return fmt.Sprintf("\t%.1f\t%.0f\t%.0f\t%.0f\t%.0f",
		copying.Seconds(), median(rates), median(lags), median(catchUps), median(cpus)), nil
}

// subscribe returns how long the first copy took.
func (r *replication) subscribe(ctx context.Context) (time.Duration, error) {
	_, filled := r.postgres.Pgbench(ctx, r.publisher, "", "-i", "-q", "-s", strconv.Itoa(subscriberScale))
	_, defined := r.postgres.Pgbench(ctx, r.subscriber, "", "-i", "-I", "dtp")
	published := harness.Exec(ctx, r.publisher.URL("postgres"), "CREATE PUBLICATION p FOR ALL TABLES")
	if err := errors.Join(filled, defined, published); err != nil {
		return 0, err
	}
	start := time.Now()
	if err := r.alter(ctx, "CREATE SUBSCRIPTION s CONNECTION '"+r.publisher.URL("postgres")+"' PUBLICATION p"); err != nil {
		return 0, err
	}
	err := r.await(ctx, "SELECT bool_and(srsubstate = 'r')::text FROM pg_subscription_rel", "true")
	return time.Since(start), err
}

func (r *replication) alter(ctx context.Context, sql string) error {
	return harness.Exec(ctx, r.subscriber.URL("postgres"), sql)
}

func (r *replication) load(ctx context.Context) (harness.LoadResult, error) {
	return r.postgres.Pgbench(ctx, r.publisher, "", "-n", "-M", "prepared",
		"-c", strconv.Itoa(r.clients), "-j", "2", "-T", strconv.Itoa(r.seconds))
}

// catchUp times the subscriber alone, on the transactions of a round for which it was disabled.
func (r *replication) catchUp(ctx context.Context) (perSecond, cpuMicros float64, _ error) {
	if err := r.alter(ctx, "ALTER SUBSCRIPTION s DISABLE"); err != nil {
		return 0, 0, err
	}
	backlog, err := r.load(ctx)
	if err != nil {
		return 0, 0, err
	}
	cpu, start := cpuSeconds(r.subscriber.PID()), time.Now()
	if err := r.alter(ctx, "ALTER SUBSCRIPTION s ENABLE"); err != nil {
		return 0, 0, err
	}
	_, err = r.awaitBalance(ctx)
	count := float64(backlog.Transactions)
	return count / time.Since(start).Seconds(), (cpuSeconds(r.subscriber.PID()) - cpu) * 1e6 / count, err
}

// awaitBalance returns how long it takes until the subscriber shows the publisher's last transaction. Each one changes a branch.
func (r *replication) awaitBalance(ctx context.Context) (time.Duration, error) {
	const balances = "SELECT string_agg(bbalance::text, ' ' ORDER BY bid) FROM pgbench_branches"
	start := time.Now()
	var want string
	if err := harness.QueryRow(ctx, r.publisher.URL("postgres"), balances, &want); err != nil {
		return 0, err
	}
	err := r.await(ctx, balances, want)
	return time.Since(start), err
}

// await repeats a query on one connection to the subscriber, so that asking costs it little.
func (r *replication) await(ctx context.Context, sql, want string) error {
	conn, err := pgx.Connect(ctx, r.subscriber.URL("postgres"))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }() // the answer is in
	return harness.Await(ctx, func(ctx context.Context) error {
		var got string
		if err := conn.QueryRow(ctx, sql).Scan(&got); err != nil || got == want {
			return err
		}
		return fmt.Errorf("the subscriber has %s, and not %s", got, want)
	})
}
