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

// serverPairFunc is work on txdb and PostgreSQL, with a directory for its files.
type serverPairFunc func(dir string, servers [2]*harness.Server) error

// The indexes of the servers in a pair.
const (
	txdbServer = iota
	postgresServer
)

var serverNames = [2]string{txdbServer: "txdb", postgresServer: "PostgreSQL"}

// The cache sizes that the servers are started with.
const (
	defaultCache = 0 // each server's own default
	tunedCacheMB = 1024
)

// withDir runs f with a temporary directory, which it then removes.
func (b *bench) withDir(f func(dir string) error) (err error) {
	dir, err := os.MkdirTemp(b.dir, "txdb-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := os.Chmod(dir, 0o755); err != nil { // PostgreSQL may run as another user
		return err
	}
	return f(dir)
}

// tuning returns txdb's flags and PostgreSQL's settings for a cache size.
func (b *bench) tuning(cacheMB int) (flags, settings []string) {
	if cacheMB == defaultCache {
		return nil, nil
	}
	size := fmt.Sprintf("%dMB", cacheMB)
	return []string{"--cache", size}, []string{
		"shared_buffers=" + size, "max_wal_size=4GB", "max_connections=" + strconv.Itoa(max(100, b.clients+10)),
	}
}

// withServers runs f on a fresh txdb and a fresh PostgreSQL.
func (b *bench) withServers(ctx context.Context, shards, cacheMB int, f serverPairFunc) error {
	flags, settings := b.tuning(cacheMB)
	return b.withDir(func(dir string) (err error) {
		ours, err := harness.StartTxdb(b.txdb, append(flags, "--data", filepath.Join(dir, "txdb"), "--shards", strconv.Itoa(shards))...)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, ours.Stop()) }()
		theirs, err := b.postgres.Start(ctx, filepath.Join(dir, "postgres"), settings...)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, theirs.Stop()) }()
		return f(dir, [2]*harness.Server{ours, theirs})
	})
}

// withCluster runs f on three fresh nodes.
func (b *bench) withCluster(ctx context.Context, shards int, f func(c *harness.Cluster, leader *harness.Node) error) error {
	flags, _ := b.tuning(tunedCacheMB)
	return b.withDir(func(dir string) (err error) {
		c := &harness.Cluster{Binary: b.txdb, Dir: dir, Flags: flags}
		defer func() { err = errors.Join(err, c.Stop()) }()
		if err := c.Start(ctx, 3, shards); err != nil {
			return err
		}
		leader, err := c.Leader(ctx)
		if err != nil {
			return err
		}
		return f(c, leader)
	})
}

// withReplicatedServers runs f on three replicas each of txdb and PostgreSQL. In both, a commit waits until two have synced it.
func (b *bench) withReplicatedServers(ctx context.Context, w workload, f serverPairFunc) error {
	return b.withCluster(ctx, w.shards, func(c *harness.Cluster, entry *harness.Node) error {
		if w.gateway {
			entry = c.Others(entry)[0]
		}
		for _, node := range c.Others(entry) {
			entry.Replicas = append(entry.Replicas, &node.Server)
		}
		return b.withStandbys(ctx, c.Dir, func(primary *harness.Server) error {
			return f(c.Dir, [2]*harness.Server{&entry.Server, primary})
		})
	})
}

// withStandbys runs f on a PostgreSQL that has two standbys under quorum commit.
func (b *bench) withStandbys(ctx context.Context, dir string, f func(primary *harness.Server) error) (err error) {
	_, settings := b.tuning(tunedCacheMB)
	primary, err := b.postgres.Start(ctx, filepath.Join(dir, "postgres"), append(settings, "synchronous_standby_names=ANY 1 (a,b)")...)
	if err != nil {
		return err
	}
	defer func() {
		for _, server := range append([]*harness.Server{primary}, primary.Replicas...) {
			err = errors.Join(err, server.Stop())
		}
	}()
	for _, name := range []string{"a", "b"} {
		standby, err := b.postgres.StartStandby(ctx, primary, filepath.Join(dir, name), settings...)
		if err != nil {
			return err
		}
		primary.Replicas = append(primary.Replicas, standby)
	}
	err = harness.Await(ctx, func(ctx context.Context) error {
		var voting int
		const query = "SELECT count(*) FROM pg_stat_replication WHERE sync_state = 'quorum'"
		err := harness.QueryRow(ctx, primary.URL("postgres"), query, &voting)
		if err == nil && voting != len(primary.Replicas) {
			return fmt.Errorf("%d standbys are in the quorum", voting)
		}
		return err
	})
	if err != nil {
		return err
	}
	return f(primary)
}
