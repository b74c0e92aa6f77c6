// Package inspect looks at the server between the moments of a run, and
// records the row versions, the locks and the dependencies among transactions.
// It is internal to txdb.
//
// It reads through two connections of its own, one that sees committed rows and,
// on txdb, one that sees uncommitted ones. Neither takes a row lock or leaves a
// read mark, so looking does not change the run. A change is put down to the
// transaction that wrote or committed at that moment.
package inspect

import (
	"context"
	"fmt"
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
	box := player.Box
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
	script.Watch = in.look
	trace, err := player.Play(ctx, script)
	if err != nil {
		return nil, nil, err
	}
	in.deriveEdges(trace)
	return trace, in.Record, nil
}

func (in *inspector) look(ctx context.Context, trace *play.Trace) error {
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
	in.placeRows(ctx)
	in.Locks = append(in.Locks, in.locks(ctx, trace))
	return ctx.Err()
}

// authorAt returns the transaction that can have changed a view at the last moment, or nil.
func authorAt(trace *play.Trace, v view) (author *play.Transaction) {
	now := trace.Moments()
	for _, t := range trace.Transactions {
		wrote := slices.ContainsFunc(t.Parts, func(p play.Part) bool {
			return (v == committed || p.Finished == now) && slices.ContainsFunc(p.Answers(), changesRows)
		})
		if wrote && (v == dirty || t.Committed && t.Ended == now) {
			author = t
		}
	}
	if author == nil { // a write can hide in a WITH or a function
		for _, t := range trace.Transactions {
			if v == committed && t.Committed && t.Ended == now || v == dirty && t.Ended == 0 && succeededAt(t, now) {
				author = t
			}
		}
	}
	return author
}

func succeededAt(t *play.Transaction, moment int) bool {
	last := t.Parts[len(t.Parts)-1]
	return last.Finished == moment && last.Error == nil && !slices.ContainsFunc(last.Answers(), func(r target.Result) bool { return r.Tag == "ROLLBACK" })
}

func changesRows(r target.Result) bool {
	verb, _, _ := strings.Cut(r.Tag, " ")
	return slices.Contains([]string{"INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE"}, verb) && !strings.HasSuffix(r.Tag, " 0")
}

// Lock is a lock that a session holds or waits for.
type Lock struct {
	Session, Object, Mode string
	Granted               bool
}

var plainModes = map[string]string{
	"ForKeyShareLock": "key share", "ForShareLock": "share", "ForNoKeyUpdateLock": "update", "ForUpdateLock": "exclusive",
	"ReadLock": "read", "ReadToWriteLock": "read, to write", "WriteLock": "write", "SIReadLock": "read mark (blocks nobody)",
}

// locks leaves out the weak table locks that every statement takes.
func (in *inspector) locks(ctx context.Context, trace *play.Trace) (locks []Lock) {
	columns := "relation::regclass::text, NULL"
	if in.player.Box.IsTxdb {
		columns = "table_name, key"
	}
	result, _ := in.player.Box.Control().Query(ctx, "SELECT pid, locktype, mode, granted, "+columns+` FROM pg_locks WHERE locktype <> 'virtualxid'
		AND NOT (granted AND locktype = 'relation' AND mode IN ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock'))`) // not every server has it
	for _, row := range result.Rows {
		var pid int
		text := row.Texts()
		if _, err := fmt.Sscan(text[0], &pid); err != nil || in.player.Session(pid) < 0 {
			continue
		}
		lock := Lock{trace.Sessions[in.player.Session(pid)], text[1], text[2], text[3] == "t"}
		switch {
		case row[5] != nil:
			lock.Object = text[4] + " " + text[5]
		case row[4] != nil:
			lock.Object += " of " + text[4]
		case lock.Object == "transactionid" && lock.Granted:
			lock.Object = "its own transaction"
		case lock.Object == "transactionid":
			lock.Object = "another's transaction"
		}
		if plain, ok := plainModes[lock.Mode]; ok {
			lock.Mode = plain
		}
		locks = append(locks, lock)
	}
	slices.SortFunc(locks, func(a, b Lock) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return mergeModes(slices.Compact(locks))
}

// mergeModes gives one line to the modes that a session has on one object.
func mergeModes(sorted []Lock) (merged []Lock) {
	for _, lock := range sorted {
		if i := slices.IndexFunc(merged, func(l Lock) bool { l.Mode = lock.Mode; return l == lock }); i >= 0 {
			merged[i].Mode += " + " + lock.Mode
		} else {
			merged = append(merged, lock)
		}
	}
	return merged
}
