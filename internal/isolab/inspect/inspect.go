// Package inspect looks at the server between the moments of a run, and
// records the row versions, the locks and the dependencies among transactions.
// Call Play in place of Player.Play. It is internal to txdb.
//
// It reads through two connections of its own, one that sees committed rows and,
// on txdb, one that sees uncommitted ones. Neither takes a row lock or leaves a
// read mark, so looking does not change the run. A change is attributed to the
// transaction that wrote or committed at that moment.
package inspect

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/target"
)

// MaxRows is the size past which a table or a query's answer is not followed.
const MaxRows = 100

// Record is what was seen during one run. Moment 0 is before the first step.
type Record struct {
	Tables []*Table
	Locks  [][]Lock // by moment
	Edges  []Edge
	// SeesUncommitted is false on a server that cannot show uncommitted versions.
	SeesUncommitted bool
}

// view is a way to read the rows: as committed, or with uncommitted writes.
type view int

const (
	committed view = iota
	dirty
)

type inspector struct {
	*Record
	player *play.Player
	conns  []*target.Conn // by view
	probes []*probe
}

// Play runs a script and watches it.
func Play(ctx context.Context, player *play.Player, script play.Script) (*play.Trace, *Record, error) {
	box := player.Sandbox
	in := &inspector{Record: &Record{SeesUncommitted: box.IsTxdb}, player: player, probes: probesOf(player.Spec)}
	levels := []level.Level{committed: level.ReadCommitted, dirty: level.ReadUncommitted}
	if !box.IsTxdb {
		levels = levels[:dirty]
	}
	for _, l := range levels {
		conn, err := box.Connect(ctx, l, box.InDialect, target.Setting("default_transaction_read_only", "on"),
			target.Setting("lock_timeout", "5ms"), target.Setting("statement_timeout", "1s"))
		if err != nil {
			return nil, nil, err
		}
		defer conn.Close()
		in.conns = append(in.conns, conn)
	}
	script.Watch = in.recordMoment
	trace, err := player.Play(ctx, script)
	if err != nil {
		return nil, nil, err
	}
	in.deriveEdges(trace)
	return trace, in.Record, nil
}

// recordMoment is the run's Script.Watch.
func (in *inspector) recordMoment(ctx context.Context, trace *play.Trace) error {
	now := trace.Moments()
	if now == 0 {
		if err := in.findTables(ctx); err != nil {
			return err
		}
	}
	for v, conn := range in.conns {
		author := authorAt(trace, view(v))
		// A query that fails, say on a locked table, only leaves a gap in the record.
		for _, table := range in.Tables {
			if rows, err := conn.Query(ctx, table.query); err == nil {
				table.update(rows, view(v), author, now)
			}
		}
		for _, p := range in.probes {
			if answer, err := conn.Query(ctx, p.sql); err == nil {
				p.update(answer, view(v), author, now)
			}
		}
	}
	in.findShards(ctx)
	in.Locks = append(in.Locks, in.locks(ctx, trace))
	return ctx.Err()
}

// authorAt returns the transaction that can have changed a view at the last moment, or nil.
// The committed view changes when a transaction commits, and the dirty view when a statement writes.
func authorAt(trace *play.Trace, v view) *play.Transaction {
	now := trace.Moments()
	var writer *play.Transaction   // its command tags show a write
	var possible *play.Transaction // its tags may not, since a write can hide in a WITH or a function
	for _, t := range trace.Transactions {
		switch {
		case v == committed && t.Committed && t.Ended == now:
			possible = t
			if slices.ContainsFunc(t.Parts, wroteRows) {
				writer = t
			}
		case v == dirty:
			if t.Ended == 0 && succeededAt(t, now) {
				possible = t
			}
			if slices.ContainsFunc(t.Parts, func(p play.Part) bool { return p.Finished == now && wroteRows(p) }) {
				writer = t
			}
		}
	}
	return cmp.Or(writer, possible)
}

func wroteRows(p play.Part) bool { return slices.ContainsFunc(p.Answers(), changesRows) }

func succeededAt(t *play.Transaction, moment int) bool {
	last := t.Parts[len(t.Parts)-1]
	rolledBack := slices.ContainsFunc(last.Answers(), func(r target.Result) bool { return r.Tag == "ROLLBACK" })
	return last.Finished == moment && last.Error == nil && !rolledBack
}

func changesRows(r target.Result) bool {
	verb, _, _ := strings.Cut(r.Tag, " ")
	return slices.Contains([]string{"INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE"}, verb) && !strings.HasSuffix(r.Tag, " 0")
}
