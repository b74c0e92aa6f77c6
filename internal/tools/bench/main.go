// Command bench runs pgbench and sysbench against txdb and PostgreSQL in one run and prints
// their ratios. "make bench" builds and starts it.
//
// Each workload gets fresh servers on the same disk, both syncing every commit
// and with 1 GB of cache. They take turns, and each figure is a median.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/txdb/txdb/internal/testutil/harness"
)

// bench holds the command's flags.
type bench struct {
	txdb, dir, suites                       string
	postgres                                harness.Postgres
	seconds, rounds, clients, jobs, minutes int
	delay                                   time.Duration
}

func main() {
	var b bench
	flag.StringVar(&b.txdb, "txdb", "bin/txdb", "the txdb binary")
	flag.StringVar((*string)(&b.postgres), "postgres", "", "absolute path of PostgreSQL's installation")
	flag.StringVar(&b.dir, "dir", "/var/tmp", "where to put the data; must be on a real disk")
	flag.IntVar(&b.seconds, "seconds", 15, "length of a round")
	flag.IntVar(&b.rounds, "rounds", 3, "rounds for each server and workload")
	flag.IntVar(&b.clients, "clients", 16, "pgbench clients")
	flag.StringVar(&b.suites, "suites", "", "directory that holds sqllogictest/, plans/ and tpcc/")
	flag.IntVar(&b.jobs, "jobs", 1_000_000, "jobs that pass through the queue")
	defaults := append(quickWorkloadNames(), "plans", "failover", "slot", "subscriber")
	usage := fmt.Sprintf("workloads to run; also %s; and the studies %s",
		strings.Join(slowWorkloadNames(), ", "), strings.Join(studyNames(), ", "))
	names := flag.String("workloads", strings.Join(defaults, ","), usage)
	flag.IntVar(&b.minutes, "minutes", 10, "length of the endurance study")
	flag.DurationVar(&b.delay, "delay", 0, "added each way between the nodes of the capacity study")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx, strings.Split(*names, ","))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(ctx context.Context, names []string) error {
	if min(b.seconds, b.rounds, b.clients) < 1 {
		return errors.New("seconds, rounds and clients must be at least 1")
	}
	known := slices.Concat(quickWorkloadNames(), slowWorkloadNames(), studyNames())
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("unknown workload %q; choose from %s", name, strings.Join(known, ", "))
		}
	}
	if err := b.runStudies(ctx, names); err != nil {
		return err
	}
	return b.runWorkloads(ctx, names)
}

// runStudies prints a table for each of the names that is a study.
func (b *bench) runStudies(ctx context.Context, names []string) error {
	for _, name := range names {
		study := studies[name]
		if study == nil {
			continue
		}
		rows, err := study(b, ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if err := printTable(rows); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// runWorkloads prints one table for all of the names that are workloads.
func (b *bench) runWorkloads(ctx context.Context, names []string) error {
	var rows string
	for _, w := range workloads {
		if !slices.Contains(names, w.name) {
			continue
		}
		results, loads, err := b.compare(ctx, w)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		rows += results.rows(w.name, w.target)
		if w.loadTarget != 0 {
			rows += loads.rows(w.name+" loading", w.loadTarget)
		}
	}
	if rows == "" {
		return nil
	}
	return printTable("workload\tserver\tper second\tspread\tp99 ms\tCPU µs each\tmemory MB\tratio\ttarget\n" + rows)
}

// rows returns the table's line for each server.
func (c comparison) rows(name string, target float64) string {
	txdb, postgres := c[0], c[1]
	ratio := txdb.median(rate) / postgres.median(rate)
	return fmt.Sprintf("%s\ttxdb\t%s\t%.2f\t%s\n\tPostgreSQL\t%s\t\t\n", name, txdb, ratio, cell("%.1f", target), postgres)
}

// printTable aligns and prints lines whose cells are separated by tabs.
func printTable(rows string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, err := fmt.Fprint(table, "\n", rows)
	return errors.Join(err, table.Flush())
}
