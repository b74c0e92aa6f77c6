package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/txdb/txdb/internal/testutil/harness"
)

// slot measures what a replication slot with a consumer costs TPC-B. Rounds with and without it take turns.
func (b *bench) slot(ctx context.Context) (string, error) {
	table := "slot\tper second without\twith\tcost, %\tCPU µs each without\twith\n"
	tpcb := workloads[slices.IndexFunc(workloads, func(w workload) bool { return w.name == "tpcb" })]
	measure := func(dir, name string, server *harness.Server) error {
		var without, with samples
		for round := range b.rounds {
			plain, err := b.round(ctx, tpcb, server, dir, round == 0)
			if err != nil {
				return err
			}
			consumed, err := b.roundWithConsumer(ctx, tpcb, server, dir)
			if err != nil {
				return err
			}
			without = append(without, plain)
			with = append(with, consumed)
		}
		table += fmt.Sprintf("%s\t%.0f\t%.0f\t%.1f\t%.0f\t%.0f\n", name, without.median(rate), with.median(rate),
			100*(1-with.median(rate)/without.median(rate)), without.median(cpuMicros), with.median(cpuMicros))
		return nil
	}
	err := b.withServers(ctx, tpcb.shards, tunedCacheMB, func(dir string, servers [2]*harness.Server) error {
		theirs := servers[postgresServer]
		if err := harness.Exec(ctx, theirs.URL("postgres"), "ALTER SYSTEM SET wal_level = logical"); err != nil {
			return err
		}
		if err := theirs.Restart(ctx, os.Interrupt); err != nil {
			return err
		}
		return errors.Join(measure(dir, serverNames[txdbServer], servers[txdbServer]), measure(dir, serverNames[postgresServer], theirs))
	})
	return table, err
}

// roundWithConsumer has pg_recvlogical take all changes through pgoutput, and checks that it has had them all.
func (b *bench) roundWithConsumer(ctx context.Context, w workload, server *harness.Server, dir string) (s sample, err error) {
	url := server.URL("postgres")
	for _, sql := range []string{
		"CREATE PUBLICATION everything FOR ALL TABLES", "SELECT pg_create_logical_replication_slot('bench', 'pgoutput')",
	} {
		if err := harness.Exec(ctx, url, sql); err != nil {
			return s, err
		}
	}
	consumer := exec.CommandContext(ctx, filepath.Join(string(b.postgres), "bin", "pg_recvlogical"), "--dbname", url, "--slot", "bench",
		"--start", "--no-loop", "--file", os.DevNull, "--fsync-interval", "1", "--status-interval", "1",
		"-o", "proto_version=1", "-o", "publication_names=everything")
	if err := consumer.Start(); err != nil {
		return s, err
	}
	const isFirst = false
	s, err = b.round(ctx, w, server, dir, isFirst)
	if err == nil {
		err = awaitConsumer(ctx, url)
	}
	err = errors.Join(err, consumer.Process.Signal(os.Interrupt), consumer.Wait())
	dropSlot := func(ctx context.Context) error {
		return harness.Exec(ctx, url, "SELECT pg_drop_replication_slot('bench')")
	}
	return s, errors.Join(err, harness.Await(ctx, dropSlot), harness.Exec(ctx, url, "DROP PUBLICATION everything"))
}

func awaitConsumer(ctx context.Context, url string) error {
	var end string
	if err := harness.QueryRow(ctx, url, "SELECT pg_current_wal_lsn()::text", &end); err != nil {
		return err
	}
	return harness.Await(ctx, func(ctx context.Context) error {
		var hasAll bool
		err := harness.QueryRow(ctx, url, "SELECT confirmed_flush_lsn >= '"+end+"' FROM pg_replication_slots", &hasAll)
		if err == nil && !hasAll {
			return errors.New("the consumer is behind")
		}
		return err
	})
}
