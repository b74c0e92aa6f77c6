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

type workload struct {
	name          string
	target        float64 // for txdb ÷ PostgreSQL
	scale, shards int
	level         string
	args          []string // for pgbench; none times the load itself, in rows a second
	script        string   // a custom script, run by one client
	sysbench      string   // the workload, if sysbench drives instead
	clients       int      // in place of the flag's
	cacheMB       int      // in place of 1 GB
	replicated    bool     // three nodes, against a primary with two standbys
	gateway       bool     // txdb's clients connect to a node that is not the arbiter
	slow          bool     // runs only when asked for
}

var workloads = []workload{
	{name: "select", target: 1.3, scale: 10, shards: 1, args: []string{"-S", "-M", "prepared"}},
	{name: "select-simple", target: 1.5, scale: 10, shards: 1, args: []string{"-S", "-M", "simple"}},
	{name: "tpcb", target: 1.3, scale: 10, shards: 1, args: []string{"-M", "prepared"}},
	{name: "tpcb-hot", target: 1.7, scale: 1, shards: 1, args: []string{"-M", "prepared"}},
	{
		name: "update-serializable", target: 1.3, scale: 10, shards: 1, level: "serializable",
		args: []string{"-N", "-M", "prepared", "--max-tries", "0"},
	},
	{name: "tpcb-4-shards", target: 0.8, scale: 10, shards: 4, args: []string{"-M", "prepared"}},
	{name: "tpcb-3-nodes", target: 0.5, scale: 10, shards: 1, replicated: true, args: []string{"-M", "prepared"}},
	{name: "tpcb-3-nodes-gateway", scale: 10, shards: 1, replicated: true, gateway: true, args: []string{"-M", "prepared"}},
	{name: "tpcb-3-nodes-3-shards", scale: 10, shards: 3, replicated: true, args: []string{"-M", "prepared"}},
	{name: "oltp", target: 1.1, shards: 1, sysbench: "oltp_read_write"},
	{name: "load", target: 1.0, scale: 10, shards: 1},
	{
		name: "scan", target: 0.6, scale: 10, shards: 1, args: []string{"-n", "-M", "prepared"},
		script: "SELECT sum(abalance + bid) FROM pgbench_accounts WHERE bid % 2 = 0;",
	},
	{name: "select-scale-100", scale: 100, shards: 1, args: []string{"-S", "-M", "prepared"}, slow: true},
	{name: "tpcb-scale-100", target: 1.0, scale: 100, shards: 1, args: []string{"-M", "prepared"}, slow: true},
	// PostgreSQL holds scale 35 in 530 MB.
	{name: "select-over-cache", scale: 35, shards: 1, cacheMB: 128, args: []string{"-S", "-M", "prepared"}, slow: true},
	{name: "tpcb-over-cache", target: 1.0, scale: 35, shards: 1, cacheMB: 128, args: []string{"-M", "prepared"}, slow: true},
	{name: "tpcb-500-clients", scale: 10, shards: 1, clients: 500, args: []string{"-M", "prepared"}, slow: true},
}

const (
	accountsPerScale = 100_000
	tunedCacheMB     = 1024
)

func workloadNames(slow bool) (names []string) {
	for _, w := range workloads {
		if w.slow == slow {
			names = append(names, w.name)
		}
	}
	return names
}

func (b bench) compare(ctx context.Context, w workload) (txdb, postgres samples, err error) {
	b.clients = cmp.Or(w.clients, b.clients)
	var results [2]samples
	rounds := func(dir string, servers [2]*harness.Server) error {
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
	return results[0], results[1], err
}

func (b *bench) round(ctx context.Context, w workload, server *harness.Server, dir string, first bool) (s sample, err error) {
	if w.sysbench != "" {
		return b.sysbenchRound(ctx, w, server, first)
	}
	if first || w.args == nil {
		s, err = b.load(ctx, w, server)
		if err != nil || w.args == nil {
			return s, err
		}
	}
	logs, err := os.MkdirTemp(dir, "log-")
	if err != nil {
		return s, err
	}
	args := append(slices.Clone(w.args), "-T", strconv.Itoa(b.seconds), "--log", "--log-prefix", filepath.Join(logs, "log"))
	if w.script == "" {
		args = append(args, "-c", strconv.Itoa(b.clients), "-j", "2", "--sampling-rate", "0.1")
	} else {
		path := filepath.Join(dir, "script.sql")
		if err := os.WriteFile(path, []byte(w.script), 0o600); err != nil {
			return s, err
		}
		args = append(args, "-f", path)
	}
	s, err = b.watch(server, func() (harness.LoadResult, error) { return b.postgres.Pgbench(ctx, server, w.level, args...) })
	if err == nil {
		s[p99Millis], err = p99(logs)
	}
	return s, errors.Join(err, os.RemoveAll(logs))
}

func (b *bench) sysbenchRound(ctx context.Context, w workload, server *harness.Server, first bool) (s sample, err error) {
	size := []string{"--tables=4", "--table-size=100000"}
	if first {
		if _, err := harness.Sysbench(ctx, server, "postgres", w.sysbench, append(size, "prepare")...); err != nil {
			return s, err
		}
	}
	return b.watch(server, func() (harness.LoadResult, error) {
		return harness.Sysbench(ctx, server, "postgres", w.sysbench, append(size, "--percentile=99", "--threads="+strconv.Itoa(b.clients), "--time="+strconv.Itoa(b.seconds), "run")...)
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
	s[rate], s[cpuMicros], s[megabytes] = result.PerSecond, (cpuSeconds(server.PIDs()...)-cpu)*1e6/float64(result.Transactions), <-memory
	s[p99Millis] = result.PercentileMillis
	return s, nil
}

func (b *bench) load(ctx context.Context, w workload, server *harness.Server) (s sample, err error) {
	rows := float64(w.scale * accountsPerScale)
	start := time.Now()
	cpu := cpuSeconds(server.PIDs()...)
	_, err = b.postgres.Pgbench(ctx, server, "", "-i", "-q", "-s", strconv.Itoa(w.scale))
	s[rate], s[cpuMicros], s[megabytes] = rows/time.Since(start).Seconds(), (cpuSeconds(server.PIDs()...)-cpu)*1e6/rows, memoryMB(server.PIDs()...)
	return s, err
}
