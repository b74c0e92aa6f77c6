package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/txdb/txdb/internal/backup"
	"github.com/txdb/txdb/internal/cluster/salvage"
	"github.com/txdb/txdb/internal/progress"
	"github.com/txdb/txdb/txn"
)

func rescueCommand() *cobra.Command {
	var dir string
	var latest bool
	cmd := &cobra.Command{
		Use:   "rescue --to DIR NODE_DIR...",
		Short: "Make a data directory from the nodes that are left of a cluster which has lost its majority",
		Long: "Read the directories of stopped nodes, without changing them, and write a directory that one process can serve\n" +
			"or that founds a new cluster. The report says what may be missing. Name every directory that has survived.",
	}
	cmd.Flags().StringVar(&dir, "to", "", "the new data `directory`, which must be missing or empty")
	cmd.Flags().BoolVar(&latest, "latest", false, "keep every commit that the survivors hold, even if the result is inconsistent")
	cmd.RunE = func(cmd *cobra.Command, survivors []string) error {
		if dir == "" || len(survivors) == 0 {
			return errors.New("name the new data directory with --to, and then the directories of the surviving nodes")
		}
		return rescue(cmd.Context(), survivors, dir, latest)
	}
	return cmd
}

func rescue(ctx context.Context, survivors []string, dir string, latest bool) error {
	status := progress.New(os.Stderr)
	status.Update("Reading the survivors")
	rescued, err := backup.Rescue(ctx, survivors, dir, latest, func(bytes int64) { status.Update("Writing: %s", formatSize(bytes)) })
	status.Clear()
	for _, damage := range rescued.Damage {
		fmt.Println(damage)
	}
	if err != nil {
		return fmt.Errorf("nothing was rescued: %w", interrupted(ctx, err))
	}
	if err := printShards(rescued.Shards); err != nil {
		return err
	}
	for _, sentence := range explainRescue(rescued, latest) {
		fmt.Println(sentence)
	}
	fmt.Printf("Wrote %s. Serve it alone or found a new cluster with it, and never start the old nodes again.\n", dir)
	return nil
}

// printShards prints what was found of each shard, and an empty line.
func printShards(shards []salvage.Shard) error {
	var rows [][]string
	for number, s := range shards {
		row := []string{strconv.Itoa(number), strconv.Itoa(s.Slots), "missing", "0", "", "", ""}
		if s.From != "" {
			complete := formatMoment(s.Complete)
			if s.Whole {
				complete = "all"
			}
			copies := fmt.Sprintf("%d of %d", s.Copies, s.Voters)
			row = append(row[:2], s.From, copies, fmt.Sprint(s.Entries), fmt.Sprint(s.Unconfirmed), complete)
		}
		rows = append(rows, row)
	}
	err := printTable("SHARD SLOTS FROM COPIES ENTRIES UNCONFIRMED COMPLETE", rows)
	fmt.Println()
	return err
}

func formatMoment(ts txn.Timestamp) string {
	if ts == 0 {
		return "unknown"
	}
	return txn.TimeOf(ts).UTC().Format("2006-01-02 15:04:05.000000 MST")
}

// explainRescue returns the sentences that say what a rescued directory may lack.
func explainRescue(r backup.Rescued, latest bool) (lines []string) {
	say := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	missing := r.Missing()
	var lostSlots int
	var unconfirmed uint64
	othersAreWhole := true
	for _, s := range r.Shards {
		unconfirmed += s.Unconfirmed
		if s.From == "" {
			lostSlots += s.Slots
		} else {
			othersAreWhole = othersAreWhole && s.Whole
		}
	}
	subject := "The data is"
	if len(missing) > 0 {
		subject = "The other shards are"
		say("LOST: no survivor holds a readable copy of shard(s) %s. The rows and index entries in their %d of 1024 slots are gone, "+
			"and so are the tables pinned to them.", strings.Trim(fmt.Sprint(missing), "[]"), lostSlots)
	}
	switch {
	case r.Whole:
		say("The survivors are a majority of every shard, so no acknowledged commit is missing.")
	case othersAreWhole:
		say("%s complete.", subject)
	case r.Complete == 0:
		say("No time is known up to which all shards are complete. Commits may be missing, even acknowledged ones.")
	default:
		say("%s complete up to %s. Later commits may be missing, even acknowledged ones.", subject, formatMoment(r.Complete))
	}
	if unconfirmed > 0 {
		say("%d log entries are not known to be committed. They were applied, since their clients may have been answered.", unconfirmed)
	}
	if r.LeftOut > 0 {
		say("%d later version(s) of rows and index entries were left out, since other shards may lack what goes with them. "+
			"--latest keeps them.", r.LeftOut)
	}
	if r.Consistent {
		say("The result is consistent: each transaction is there whole or not at all.")
	} else {
		say("The result may be INCONSISTENT, because %s. It may hold parts of transactions, and break constraints. "+
			"Run txdb check and REINDEX, and compare each sequence with its table.", whyInconsistent(r, latest))
	}
	if !r.Shards[0].Whole {
		say("Sequences and leases may give out numbers again that they gave out last.")
	}
	if len(r.Prepared) > 0 && r.Whole {
		say("It has %d prepared transaction(s). See pg_prepared_xacts.", len(r.Prepared))
	} else if len(r.Prepared) > 0 {
		say("It has %d prepared transaction(s), which may have been ended since. One that was prepared after the data is "+
			"complete may rest on missing commits. See pg_prepared_xacts.", len(r.Prepared))
	}
	return lines
}

func whyInconsistent(r backup.Rescued, latest bool) string {
	switch {
	case len(r.Missing()) > 0:
		return "shards are missing"
	case latest:
		return "--latest takes each shard as far as it goes"
	}
	return "the replicas have no known moment in common"
}
