package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/testutil/harness"
)

// studies are measurements that are not one ratio. Each returns a table of its own.
var studies = map[string]func(*bench, context.Context) (string, error){
	"plans":        (*bench).plans,
	"levels":       (*bench).levels,
	"endurance":    (*bench).endurance,
	"start":        (*bench).start,
	"growth":       (*bench).growth,
	"sqllogictest": (*bench).sqllogictest,
	"old-snapshot": (*bench).oldSnapshot,
	"queue":        (*bench).queue,
	"failover":     (*bench).failover,
	"capacity":     (*bench).capacity,
	"subscriber":   (*bench).subscriber,
	"slot":         (*bench).slot,
	"large":        (*bench).largeTransaction,
}

func studyNames() []string { return slices.Sorted(maps.Keys(studies)) }

// sqllogictest times the outside suite, which both servers must pass.
func (b *bench) sqllogictest(ctx context.Context) (string, error) {
	dir := filepath.Join(b.suites, "sqllogictest")
	exclusions := filepath.Join(dir, "postgres18-failures.txt")
	table := "server\tresult\n"
	run := func(name string, server *harness.Server) error {
		out, err := exec.CommandContext(ctx, b.txdb, "sqllogictest", "--dsn", server.URL("postgres"), "--exclude", exclusions, dir).Output()
		if err != nil {
			return fmt.Errorf("%s: %w\n%s", name, err, out)
		}
		lines := strings.Split(strings.TrimSpace(string(out)), "\n")
		table += name + "\t" + lines[len(lines)-1] + "\n" // the totals
		return nil
	}
	err := b.withServers(ctx, 1, defaultCache, func(_ string, servers [2]*harness.Server) error {
		return errors.Join(run("txdb, 1 shard", servers[txdbServer]), run(serverNames[postgresServer], servers[postgresServer]))
	})
	if err != nil {
		return "", err
	}
	err = b.withServers(ctx, 3, defaultCache, func(_ string, servers [2]*harness.Server) error {
		return run("txdb, 3 shards", servers[txdbServer])
	})
	return table, err
}
