package main

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/txdb/txdb/internal/testutil/harness"
)

const (
	tpccWarehouses = 4
	// tpccRows is about how many rows that is: 499,000 for each warehouse, and the items.
	tpccRows = tpccWarehouses*499_000 + 100_000
	// tpccPause is how long the loader sleeps between making the tables and filling them.
	tpccPause = 30 * time.Second
)

// tpcc runs a command of Percona's TPC-C for sysbench.
func (b *bench) tpcc(ctx context.Context, w workload, server *harness.Server, args ...string) (harness.LoadResult, error) {
	dir, err := filepath.Abs(filepath.Join(b.suites, "tpcc"))
	if err != nil {
		return harness.LoadResult{}, err
	}
	if err := os.Setenv("LUA_PATH", filepath.Join(dir, "?.lua")+";;"); err != nil {
		return harness.LoadResult{}, err
	}
	shared := []string{"--scale=" + strconv.Itoa(tpccWarehouses), "--trx_level=" + w.tpcc}
	return harness.Sysbench(ctx, server, "postgres", filepath.Join(dir, "tpcc.lua"), append(shared, args...)...)
}

// tpccRound is round for TPC-C, whose tables are loaded.
func (b *bench) tpccRound(ctx context.Context, w workload, server *harness.Server) (sample, error) {
	return b.watch(server, func() (harness.LoadResult, error) {
		return b.tpcc(ctx, w, server, "--percentile=99", "--threads="+strconv.Itoa(b.clients), "--time="+strconv.Itoa(b.seconds), "run")
	})
}

// loadTPCC fills the tables, and measures that.
func (b *bench) loadTPCC(ctx context.Context, w workload, server *harness.Server) (s sample, err error) {
	url := server.URL("postgres")
	start := time.Now()
	cpu := cpuSeconds(server.PIDs()...)
	if _, err := b.tpcc(ctx, w, server, "--threads="+strconv.Itoa(tpccWarehouses), "prepare"); err != nil {
		return s, err
	}
	s[rate] = tpccRows / (time.Since(start) - tpccPause).Seconds()
	s[cpuMicros] = (cpuSeconds(server.PIDs()...) - cpu) * 1e6 / tpccRows
	s[megabytes] = memoryMB(server.PIDs()...)
	// The other tables' keys start with the warehouse. PostgreSQL has no such option.
	const placeHistory = `DO $$ BEGIN IF current_setting('txdb.serializable', true) IS NOT NULL THEN
		ALTER TABLE history1 SET (shard_key = h_w_id); END IF; END $$`
	if w.shards > 1 {
		if err := harness.Exec(ctx, url, placeHistory); err != nil {
			return s, err
		}
	}
	return s, harness.Exec(ctx, url, "ANALYZE")
}
