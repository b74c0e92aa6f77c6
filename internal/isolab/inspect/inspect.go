// Package inspect looks at the server between the moments of a run, and
// records the row versions, the locks and the dependencies among transactions.
// Call Play in place of Player.Play, or give the moments of any run to an Inspector. It is internal to txdb.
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
	"github.com/txdb/txdb/internal/isolab/sqltext"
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
	// IsPartial says that Tables has only those that may have been written.
	IsPartial bool
	// CycleOfSessions says that the edges that are OnCycle form one only if each session is taken as a whole.
	CycleOfSessions bool
}

// view is a way to read the rows: as committed, or with uncommitted writes.
type view int

const (
	committed view = iota
	dirty
)

// Options says what to follow.
type Options struct {
	// Statements are those that the run will send, as far as they are known.
	Statements []sqltext.Statement
	// Session returns the number of the session that a process serves, or -1.
	Session func(pid int) int
	// Tables, if set, names the only tables to follow, in upper case.
	Tables []string
	// CommitsOnly leaves out locks and uncommitted versions. That is much quicker, and finds the same cycles.
	CommitsOnly bool
}

// Inspector watches one run.
type Inspector struct {
	*Record
	options Options
	box     *target.Sandbox
	conns   []*target.Conn // by view
	probes  []*probe
}

// Play runs a script and watches it. The options need no Session, and for Statements default to those of the spec.
func Play(ctx context.Context, player *play.Player, script play.Script, options Options) (*play.Trace, *Record, error) {
	options.Session = player.Session
	if options.Statements == nil {
		options.Statements = player.Spec.Statements()
	}
	in, err := New(ctx, player.Sandbox, options)
	if err != nil {
		return nil, nil, err
	}
	defer in.Close()
	script.Watch = in.Watch
	trace, err := player.Play(ctx, script)
	if err != nil {
		return nil, nil, err
	}
	return trace, in.Finish(trace), nil
}

// New connects an inspector, which must be closed.
func New(ctx context.Context, box *target.Sandbox, options Options) (*Inspector, error) {
	in := &Inspector{Record: &Record{}, options: options, box: box, probes: probesOf(options.Statements)}
	in.IsPartial = options.Tables != nil
	in.SeesUncommitted = box.IsTxdb && !options.CommitsOnly
	levels := []level.Level{committed: level.ReadCommitted, dirty: level.ReadUncommitted}
	if !in.SeesUncommitted {
		levels = levels[:dirty]
	}
	for _, l := range levels {
		conn, err := box.Connect(ctx, l, box.InDialect, target.Setting("default_transaction_read_only", "on"),
			target.Setting("lock_timeout", "5ms"), target.Setting("statement_timeout", "1s"))
		if err != nil {
			in.Close()
			return nil, err
		}
		in.conns = append(in.conns, conn)
	}
	return in, nil
}

// Close ends the inspector's connections.
func (in *Inspector) Close() {
	for _, conn := range in.conns {
		conn.Close()
	}
}

// Watch must be called before the first step of the run, and after each moment.
func (in *Inspector) Watch(ctx context.Context, trace *play.Trace) error {
	now := trace.Moments()
	if now == 0 {
		if err := in.findTables(ctx); err != nil {
			return err
		}
	}
	commits := func(t *play.Transaction) bool { return t.Committed && t.Ended == now }
	if in.options.CommitsOnly && now > 0 && !slices.ContainsFunc(trace.Transactions, commits) {
		return nil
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
	if !in.options.CommitsOnly {
		in.findShards(ctx)
		in.Locks = append(in.Locks, in.locks(ctx, trace))
	}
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
