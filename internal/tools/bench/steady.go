package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/txdb/txdb/internal/testutil/harness"
)

// levels compares SNAPSHOT with SERIALIZABLE on txdb, under a load with few conflicts.
func (b *bench) levels(ctx context.Context) (string, error) {
	names := [2]string{"snapshot", "serializable"}
	w := workload{scale: 10, args: []string{"-N", "-M", "prepared", "--max-tries", "0"}}
	var results [2]samples
	err := b.withServers(ctx, 1, tunedCacheMB, func(dir string, servers [2]*harness.Server) error {
		for round := range 2 * b.rounds {
			w.level = names[round%2]
			s, err := b.round(ctx, w, servers[txdbServer], dir, round == 0)
			if err != nil {
				return err
			}
			results[round%2] = append(results[round%2], s)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("simple-update\tper second\tspread\tp99 ms\tCPU µs each\tmemory MB\tratio\n%s\t%s\t\n%s\t%s\t%.2f\n",
		names[0], results[0], names[1], results[1], results[1].median(rate)/results[0].median(rate)), nil
}

// endurance runs TPC-B on txdb and reports each minute. Every transaction adds a row of history.
func (b *bench) endurance(ctx context.Context) (string, error) {
	w := workload{scale: 10, args: []string{"-n", "-M", "prepared"}}
	table := "minute\tper second\tp99 ms\tmemory MB\tdisk MB\tbytes a row\n"
	rows := float64(w.scale * accountsPerScale)
	minute := *b // the same flags, but with rounds of one minute
	minute.seconds = 60
	err := b.withServers(ctx, 1, tunedCacheMB, func(dir string, servers [2]*harness.Server) error {
		for i := range b.minutes {
			s, err := minute.round(ctx, w, servers[txdbServer], dir, i == 0)
			if err != nil {
				return err
			}
			rows += 60 * s[rate]
			disk := diskBytes(filepath.Join(dir, "txdb"))
			table += fmt.Sprintf("%d\t%.0f\t%.2f\t%.0f\t%.0f\t%.0f\n", i+1, s[rate], s[p99Millis], s[megabytes], disk/(1<<20), disk/rows)
		}
		return nil
	})
	return table, err
}

// diskBytes adds up the sizes of the files under a directory. It skips those that a compaction removes meanwhile.
func diskBytes(dir string) (total float64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			total += float64(info.Size())
		}
		return nil
	})
	return total
}

// start times an empty txdb from the start of its process to its first answer.
func (b *bench) start(ctx context.Context) (string, error) {
	table := "empty server\tms to the first answer\tmemory MB\n"
	for round := range b.rounds {
		dir, err := os.MkdirTemp(b.dir, "txdb-bench-")
		if err != nil {
			return "", err
		}
		began := time.Now()
		server, err := harness.StartTxdb(b.txdb, "--data", dir)
		if err == nil {
			err = withTimer(ctx, server, func(t *timer) { t.run("SELECT 1", 1) })
			table += fmt.Sprintf("round %d\t%d\t%.0f\n", round+1, time.Since(began).Milliseconds(), peakMB(server))
			err = errors.Join(err, server.Stop())
		}
		if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
			return "", err
		}
	}
	return table, nil
}
