package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/txdb/txdb/internal/testutil/harness"
)

// comparison holds the samples of txdb and of PostgreSQL.
type comparison [2]samples

// compare runs a workload's rounds on the two servers in turn. loads is set for TPC-C, which is loaded only once.
// The receiver is a copy, so that it can change clients.
func (b bench) compare(ctx context.Context, w workload) (results, loads comparison, err error) {
	b.clients = cmp.Or(w.clients, b.clients)
	rounds := func(dir string, servers [2]*harness.Server) error {
		for i := 0; i < len(servers) && w.tpcc != ""; i++ {
			s, err := b.loadTPCC(ctx, w, servers[i])
			if err != nil {
				return err
			}
			loads[i] = samples{s}
		}
		for round := range b.rounds {
			for i, server := range servers {
				s, err := b.round(ctx, w, server, dir, round == 0)
				if err != nil {
					return err
				}
				results[i] = append(results[i], s)
			}
			fmt.Printf("%s, round %d: txdb %.1f, PostgreSQL %.1f a second\n",
				w.name, round+1, results[0][round][rate], results[1][round][rate])
		}
		return nil
	}
	if w.replicated {
		err = b.withReplicatedServers(ctx, w, rounds)
	} else {
		err = b.withServers(ctx, w.shards, cmp.Or(w.cacheMB, tunedCacheMB), rounds)
	}
	return results, loads, err
}

// round runs and measures one round. Apart from TPC-C, the first round on a server loads the data before.
func (b *bench) round(ctx context.Context, w workload, server *harness.Server, dir string, first bool) (s sample, err error) {
	if w.tpcc != "" {
		return b.tpccRound(ctx, w, server)
	}
	if w.sysbench != "" {
		return b.sysbenchRound(ctx, w, server, first)
	}
	if w.stock {
		return b.stockRound(ctx, w, server, dir)
	}
	if first || w.args == nil {
		s, err = b.load(ctx, w, server)
		if err != nil || w.args == nil {
			return s, err
		}
	}
	if first && w.setup != "" {
		if err := harness.Exec(ctx, server.URL("postgres"), w.setup); err != nil {
			return s, err
		}
	}
	s, _, err = b.pgbenchRound(ctx, w, server, dir)
	return s, err
}

// pgbenchRound runs pgbench on data that is loaded. It also returns how many transactions that completed.
func (b *bench) pgbenchRound(ctx context.Context, w workload, server *harness.Server, dir string) (s sample, completed int, err error) {
	logs, err := os.MkdirTemp(dir, "log-")
	if err != nil {
		return s, 0, err
	}
	args := append(slices.Clone(w.args), "-T", strconv.Itoa(b.seconds), "--log", "--log-prefix", filepath.Join(logs, "log"))
	if !w.oneClient {
		args = append(args, "-c", strconv.Itoa(b.clients), "-j", "2", "--sampling-rate", "0.1")
	}
	if w.script != "" {
		path, err := writeScript(dir, w.script)
		if err != nil {
			return s, 0, err
		}
		args = append(args, "-f", path)
	}
	s, err = b.watch(server, func() (harness.LoadResult, error) {
		result, err := b.postgres.Pgbench(ctx, server, w.level, args...)
		completed = result.Transactions
		return result, err
	})
	if err == nil {
		s[p99Millis], err = p99(logs)
	}
	return s, completed, errors.Join(err, os.RemoveAll(logs))
}

func writeScript(dir, script string) (path string, err error) {
	path = filepath.Join(dir, "script.sql")
	return path, os.WriteFile(path, []byte(script), 0o600)
}

// sysbenchRound is round for a workload that sysbench drives.
func (b *bench) sysbenchRound(ctx context.Context, w workload, server *harness.Server, first bool) (s sample, err error) {
	sysbench := func(args ...string) (harness.LoadResult, error) {
		size := []string{"--tables=4", "--table-size=100000"}
		return harness.Sysbench(ctx, server, "postgres", w.sysbench, append(size, args...)...)
	}
	if first {
		if _, err := sysbench("prepare"); err != nil {
			return s, err
		}
	}
	return b.watch(server, func() (harness.LoadResult, error) {
		return sysbench("--percentile=99", "--threads="+strconv.Itoa(b.clients), "--time="+strconv.Itoa(b.seconds), "run")
	})
}

// watch measures a server during one round.
func (b *bench) watch(server *harness.Server, round func() (harness.LoadResult, error)) (s sample, err error) {
	// Memory is read late in the round, while the clients are still connected.
	memory := make(chan float64, 1)
	time.AfterFunc(time.Duration(b.seconds)*900*time.Millisecond, func() { memory <- memoryMB(server.PIDs()...) })
	cpu := cpuSeconds(server.PIDs()...)
	result, err := round()
	if err != nil {
		return s, err
	}
	if result.Transactions == 0 {
		return s, errors.New("no transaction was completed")
	}
	s[rate] = result.PerSecond
	s[cpuMicros] = (cpuSeconds(server.PIDs()...) - cpu) * 1e6 / float64(result.Transactions)
	s[megabytes] = <-memory
	s[p99Millis] = result.PercentileMillis
	return s, nil
}

// load fills pgbench's tables, and measures that.
func (b *bench) load(ctx context.Context, w workload, server *harness.Server) (s sample, err error) {
	rows := float64(w.scale * accountsPerScale)
	start := time.Now()
	cpu := cpuSeconds(server.PIDs()...)
	_, err = b.postgres.Pgbench(ctx, server, "", "-i", "-q", "-s", strconv.Itoa(w.scale))
	s[rate] = rows / time.Since(start).Seconds()
	s[cpuMicros] = (cpuSeconds(server.PIDs()...) - cpu) * 1e6 / rows
	s[megabytes] = memoryMB(server.PIDs()...)
	return s, err
}
