package main

import (
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/txdb/txdb/internal/isolab"
	"github.com/txdb/txdb/internal/isolab/cost"
	"github.com/txdb/txdb/internal/isolab/explore"
	"github.com/txdb/txdb/internal/isolab/stress"
)

func labCommand() *cobra.Command {
	lab := &isolab.Lab{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	cmd := &cobra.Command{
		Use:   "lab",
		Short: "Find the races in your programs, and see every anomaly",
		Long: `Without a command, play every anomaly at every isolation level and print the matrix.

Levels: read-uncommitted, read-committed, cursor-stability, repeatable-read-2pl, snapshot,
repeatable-read, serializable and serializable-2pl.

The exit status is 1 if a level is found at fault, 2 after an error, 3 if a search was cut short,
and 130 after Ctrl-C.`,
		Example: `  txdb lab race --setup shop.sql --actor 'python buy.py ann' --actor 'python buy.py bob'
  txdb lab
  txdb lab --format html > lab.html
  txdb lab --dsn postgres://localhost/postgres
  txdb lab show write-skew --level snapshot
  txdb lab explore examples/on-call.spec`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return lab.Matrix(cmd.Context()) },
	}
	cmd.PersistentFlags().StringVar(&lab.Format, "format", "text", "text, json or html")
	specFlags(cmd, lab, "only these `levels`")
	cmd.AddCommand(labRace(lab), labShow(lab), labRun(lab), labExplore(lab), labStress(lab), labCheck(lab), labCost(lab))
	return cmd
}

// exitStatus keeps 1 for the lab's findings, so that CI can tell them from errors.
func exitStatus(cmd *cobra.Command, err error) int {
	for ; cmd != nil; cmd = cmd.Parent() {
		if cmd.Name() == "lab" {
			return isolab.ExitStatus(err)
		}
	}
	return 1
}

func serverFlags(cmd *cobra.Command, lab *isolab.Lab, levelUsage string) {
	flags := cmd.Flags()
	flags.StringSliceVar(&lab.Levels, "level", nil, levelUsage)
	flags.StringVar(&lab.DSN, "dsn", "", "connection string of a server to use, in a scratch database, in place of an embedded one")
	flags.IntVar(&lab.Shards, "shards", 1, "shards of the embedded server")
	flags.StringArrayVar(&lab.Settings, "set", nil, "a setting for every connection, as `name=value` (may be repeated)")
	flags.DurationVar(&lab.Timeout, "timeout", isolab.DefaultTimeout, "longest time for a step that is not blocked")
	cmd.MarkFlagsMutuallyExclusive("dsn", "shards")
}

func specFlags(cmd *cobra.Command, lab *isolab.Lab, levelUsage string) {
	serverFlags(cmd, lab, levelUsage)
	cmd.Flags().StringVar(&lab.Dialect, "dialect", "postgres", "syntax of the SQL: postgres or mysql")
	cmd.Flags().DurationVar(&lab.BlockedAfter, "blocked-after", isolab.DefaultBlockedAfter,
		"time after which a step counts as blocked, if the server cannot say")
}

func labRace(lab *isolab.Lab) *cobra.Command {
	var race isolab.RaceFlags
	cmd := &cobra.Command{
		Use:   "race",
		Short: "Find a race among real programs, and prove a fix",
		Long: `Run programs against each other in every order of their statements that can make a difference.

An actor is a shell command that finds the database through DATABASE_URL or the PG* variables. An order is a race if
the tables and the actors' standard output and exit statuses match no serial order, or if it breaks an invariant.

The exit status is 0 if the actors are safe, 1 if they race, 2 after an error, and 3 if the search is inconclusive.`,
		Example: `  txdb lab race --setup shop.sql --actor 'python buy.py ann' --actor 'python buy.py bob'
  txdb lab race --setup shop.sql --app 'python shop.py' \
    --actor 'curl -s -d who=ann localhost:$PORT/buy' --actor 'curl -s -d who=bob localhost:$PORT/buy'`,
		Args: cobra.NoArgs,
	}
	serverFlags(cmd, lab, "the `level` of every transaction, whatever the programs ask for")
	flags := cmd.Flags()
	flags.StringArrayVar(&race.Setup, "setup", nil,
		"a `file` of SQL that makes the tables and their rows, such as pg_dump's (may be repeated)")
	flags.StringArrayVar(&race.Actors, "actor", nil, "a shell `command` that stands for one request (must be repeated)")
	flags.StringVar(&race.App, "app", "", "a shell `command` that keeps a server running for the actors; $PORT offers it a free port")
	flags.StringArrayVar(&race.Invariants, "invariant", nil, "a `query` that must end up returning true, or no rows (may be repeated)")
	flags.BoolVar(&race.OnlyInvariant, "only-invariant", false, "do not compare with the serial orders")
	flags.StringVar(&race.Order, "order", "", "replay this order of the actors' `turns`")
	flags.BoolVar(&race.NoFixes, "no-fixes", false, "do not try fixes")
	flags.IntVar(&race.Limit, "limit", isolab.DefaultRaceLimit, "runs after which a search is cut short")
	timeout := flags.Lookup("timeout")
	timeout.DefValue = isolab.DefaultRaceTimeout.String()
	timeout.Usage = "longest time for a statement, or for an actor between two"
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !timeout.Changed {
			lab.Timeout = isolab.DefaultRaceTimeout
		}
		// The actors are in process groups of their own, which a closed terminal does not reach.
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
		defer stop()
		return lab.Race(ctx, race)
	}
	return cmd
}

func labShow(lab *isolab.Lab) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show ANOMALY",
		Short:   "Play one anomaly step by step",
		Args:    cobra.MinimumNArgs(1),
		Example: "  txdb lab show G2-item --level snapshot\n  txdb lab show lost update --level serializable",
		RunE: func(cmd *cobra.Command, words []string) error {
			return lab.Show(cmd.Context(), strings.Join(words, " "))
		},
	}
	specFlags(cmd, lab, "the `level` (default read-committed)")
	return cmd
}

func labRun(lab *isolab.Lab) *cobra.Command {
	var permutations []string
	cmd := &cobra.Command{
		Use:   "run FILE.spec",
		Short: "Play the permutations of a file in isolationtester's format",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return lab.Run(cmd.Context(), args[0], permutations) },
	}
	specFlags(cmd, lab, "the `level` of transactions that name none (default the server's)")
	cmd.Flags().StringArrayVar(&permutations, "permutation", nil, "`steps` to play in place of the file's permutations (may be repeated)")
	return cmd
}

func labExplore(lab *isolab.Lab) *cobra.Command {
	var options explore.Options
	cmd := &cobra.Command{
		Use:   "explore FILE.spec",
		Short: "Try every interleaving of a file at every level, and say which levels are safe",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return lab.Explore(cmd.Context(), args[0], options) },
	}
	specFlags(cmd, lab, "only these `levels`, and exit with 1 if one is unsafe")
	cmd.Flags().IntVar(&options.Limit, "limit", explore.DefaultLimit, "runs after which the search of a level is cut short")
	cmd.Flags().Uint64Var(&options.Seed, "seed", 1, "seed of the order in which the search goes")
	cmd.Flags().BoolVar(&options.Full, "full", false, "run equivalent interleavings too")
	return cmd
}

func labStress(lab *isolab.Lab) *cobra.Command {
	var options stress.Options
	var history string
	cmd := &cobra.Command{
		Use:   "stress",
		Short: "Run a random list-append load, and check it for anomalies",
		Args:  cobra.NoArgs,
		Long: `Run a random list-append load, and check it for anomalies.

Clients spread over the hosts of --dsn. One that loses its server tries the others for as long
as --timeout. A COMMIT that gets no answer, or 40003, counts as having an unknown outcome.`,
	}
	serverFlags(cmd, lab, "the `level`; exit with 1 if it shows an anomaly that it forbids (default serializable)")
	flags := cmd.Flags()
	flags.IntVar(&options.Transactions, "transactions", 10_000, "transactions to run")
	flags.DurationVar(&options.Duration, "duration", 0, "time to run for, in place of a number of transactions")
	flags.IntVar(&options.Clients, "clients", 8, "connections")
	flags.IntVar(&options.Keys, "keys", 12, "keys in use at a time; fewer mean more conflicts")
	flags.Uint64Var(&options.Seed, "seed", 1, "seed of the transactions")
	flags.BoolVar(&options.Reservations, "reservations", false, "take from reservable columns, in place of appending to lists")
	flags.StringVar(&history, "history", "", "write the history for Elle to this `file`: as JSON if it ends in .json, and else as EDN")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if flags.Changed("duration") && !flags.Changed("transactions") {
			options.Transactions = 0
		}
		return lab.Stress(cmd.Context(), options, history)
	}
	return cmd
}

func labCheck(lab *isolab.Lab) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Check a history of lists, registers or reservations in Elle's EDN or JSON (- for standard input)",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return lab.Check(cmd.Context(), args[0]) },
	}
	cmd.Flags().StringSliceVar(&lab.Levels, "level", nil,
		"the `level`; exit with 1 if the history has an anomaly that it forbids (default serializable)")
	return cmd
}

func labCost(lab *isolab.Lab) *cobra.Command {
	var options cost.Options
	cmd := &cobra.Command{
		Use:   "cost",
		Short: "Measure throughput, latency, waits and aborts of each level as contention rises",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return lab.Cost(cmd.Context(), options) },
	}
	serverFlags(cmd, lab, "only these `levels`")
	flags := cmd.Flags()
	flags.IntSliceVar(&options.Rows, "rows", []int{10_000, 100, 10, 2}, "sizes of the table; fewer rows mean more contention")
	flags.IntVar(&options.Clients, "clients", 8, "connections")
	flags.DurationVar(&options.Duration, "duration", time.Second, "time for each level and size")
	flags.Uint64Var(&options.Seed, "seed", 1, "seed of the choice of rows")
	return cmd
}
