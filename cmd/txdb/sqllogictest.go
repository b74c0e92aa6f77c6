package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"github.com/txdb/txdb"
	"github.com/txdb/txdb/sqllogictest"
)

func sqllogictestCommand() *cobra.Command {
	var (
		options              = sqllogictest.Options{Progress: printProgress}
		embedded             = txdb.Config{Memory: true}
		exclude, junit, skip string
	)
	cmd := &cobra.Command{
		Use:   "sqllogictest PATH...",
		Short: "Run sqllogictest files, each in a fresh database",
		Args:  cobra.MinimumNArgs(1),
	}
	flags := cmd.Flags()
	flags.StringVar(&options.DSN, "dsn", "", "connection string of a server to test, in place of an embedded one")
	flags.IntVar(&embedded.Shards, "shards", 1, "shards of the embedded server")
	flags.IntVarP(&options.Parallel, "parallel", "j", 0, "files to run at once (default one a processor)")
	flags.StringVar(&options.Dialect, "dialect", "", "dialect of the files' SQL: postgres or mysql")
	flags.StringVar(&options.Syntax, "syntax", "", "`family` of the files: classic, rust, duckdb or cockroach")
	flags.StringSliceVar(&options.Labels, "label", nil, "another `name` for skipif, onlyif and require to see; may be repeated")
	flags.BoolVar(&options.Extended, "extended", false, "send SQL with the extended protocol")
	flags.BoolVar(&options.AllowSystem, "allow-system", false, "let the files run shell commands")
	flags.BoolVar(&options.ParseOnly, "parse-only", false, "check that the files are well formed, and run nothing")
	flags.BoolVar(&options.FailFast, "fail-fast", false, "stop at the first failure")
	flags.BoolVar(&options.KeepDatabaseOnFailure, "keep-db-on-failure", false, "do not drop the database of a file that fails; needs --dsn")
	flags.StringVar(&skip, "skip", "", "leave out the files whose path matches this regular `expression`")
	flags.StringVar(&options.Engine, "engine", "", "`name` that skipif and onlyif see (default postgresql, or mysql in that dialect)")
	flags.DurationVar(&options.Timeout, "timeout", sqllogictest.DefaultTimeout, "longest time for one record")
	flags.BoolVar(&options.Rewrite, "rewrite", false, "replace expected results by the actual ones")
	flags.StringVar(&exclude, "exclude", "", "`file` that lists records not to count, as file:line")
	flags.StringVar(&junit, "junit", "", "write a JUnit report to this `file`")
	cmd.MarkFlagsMutuallyExclusive("dsn", "shards")
	cmd.RunE = func(cmd *cobra.Command, paths []string) (err error) {
		if exclude != "" {
			options.Exclusions, err = sqllogictest.ReadExclusions(exclude)
			if err != nil {
				return err
			}
		}
		if skip != "" {
			options.Skip, err = regexp.Compile(skip)
			if err != nil {
				return fmt.Errorf("--skip: %w", err)
			}
		}
		if options.DSN == "" && options.KeepDatabaseOnFailure {
			return errors.New("--keep-db-on-failure needs --dsn, since the embedded server keeps nothing")
		}
		if options.DSN == "" && !options.ParseOnly {
			var server *txdb.Server
			server, err = txdb.Start(embedded)
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, server.Close()) }()
			options.DSN = server.URL()
		}
		if options.ParseOnly {
			options.Progress = printFailures
		}
		start := time.Now()
		report, err := sqllogictest.Run(cmd.Context(), options, paths...)
		if err != nil {
			return err
		}
		total := report.Total()
		if options.ParseOnly {
			fmt.Printf("%d of %d files are well formed\n", len(report)-len(total.Failures), len(report))
		} else {
			fmt.Printf("%s in %.1fs\n", total.Summary(), time.Since(start).Seconds())
		}
		if junit != "" {
			err = writeJUnit(junit, report)
		}
		if len(total.Failures) > 0 {
			err = errors.Join(err, errors.New("some records failed"))
		}
		return err
	}
	return cmd
}

func printFailures(file *sqllogictest.FileResult, _, _ int) {
	for _, failure := range file.Failures {
		fmt.Println(failure)
	}
}

func printProgress(file *sqllogictest.FileResult, done, total int) {
	printFailures(file, done, total)
	fmt.Printf("[%d/%d] %s: %s in %.1fs\n", done, total, file.Path, file.Summary(), file.Elapsed.Seconds())
}

func writeJUnit(path string, report sqllogictest.Report) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(report.WriteJUnit(file), file.Close())
}
