// Package target gives the lab a place to run SQL: an embedded server, or a
// scratch database on another one. Open finds out what the server offers, and
// Target.WithSandbox runs work in a fresh Sandbox. It is internal to txdb.
package target

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/sqltext"
)

// Config says which server to use and how.
type Config struct {
	DSN      string // empty for embedded servers
	Shards   int
	Settings map[string]string // for every connection; for an embedded server, its defaults
	Dialect  sqltext.Dialect

	// BlockedAfter is how long a step runs before it counts as blocked, on a server that cannot say.
	BlockedAfter time.Duration
	// Timeout is how long a step may run without being blocked.
	Timeout time.Duration
}

// Target is a server, or the means to start one, and what is known of it.
type Target struct {
	Config
	Name   string
	Levels []level.Level
	IsTxdb bool

	remote           *pgconn.Config // nil for embedded servers
	repeatableRead   string         // txdb.repeatable_read, or empty on another server
	blockersOfPID    string         // an expression over pid; empty if the server cannot say
	deadlockSettable bool           // the user may set deadlock_timeout
}

// Open finds out what the server offers.
func Open(ctx context.Context, config Config) (*Target, error) {
	t := &Target{Config: config}
	if config.DSN != "" {
		return t, t.probe(ctx)
	}
	t.Name = "embedded txdb, 1 shard"
	t.Levels = level.All
	t.IsTxdb = true
	t.blockersOfPID = lockBlockers
	if config.Shards != 1 {
		t.Name = fmt.Sprintf("embedded txdb, %d shards", config.Shards)
	}
	return t, t.WithSandbox(ctx, "", func(box *Sandbox) (err error) {
		t.repeatableRead, err = box.control.Value(ctx, "SHOW txdb.repeatable_read")
		return err
	})
}

// IsEmbedded reports whether each sandbox is a server of the lab's own.
func (t *Target) IsEmbedded() bool { return t.remote == nil }

// KnowsBlockers reports whether the server can say who waits for whom.
func (t *Target) KnowsBlockers() bool { return t.blockersOfPID != "" }

// EffectiveLevel returns the level whose guarantees l gives on this server. Only REPEATABLE READ varies.
func (t *Target) EffectiveLevel(l level.Level) level.Level {
	switch {
	case l != level.RepeatableRead || t.repeatableRead == "ssi":
		return l
	case t.repeatableRead == "locking":
		return level.RepeatableRead2PL
	}
	return level.Snapshot
}

// Meaning returns the level that a transaction gets in the sandbox if it asks for one by its name in SQL.
func (b *Sandbox) Meaning(l level.Level) level.Level {
	switch {
	case b.Level != "" && b.Level.SQL() == l.SQL():
		return b.EffectiveLevel(b.Level)
	case l == level.Serializable && !slices.Contains(b.Levels, l):
		return level.Serializable2PL
	}
	return b.EffectiveLevel(l)
}

// Require fails unless the server has all the levels.
func (t *Target) Require(levels ...level.Level) error {
	for _, l := range levels {
		if l != "" && !slices.Contains(t.Levels, l) {
			return fmt.Errorf("%s has no level %s: it has %s", t.Name, l, level.Join(t.Levels))
		}
	}
	return nil
}

// WithSandbox runs work in a new sandbox, and removes that even if ctx has ended.
func (t *Target) WithSandbox(ctx context.Context, l level.Level, work func(*Sandbox) error) error {
	box := &Sandbox{Target: t, Level: l}
	err := box.open(ctx)
	if err == nil {
		err = work(box)
	}
	return errors.Join(err, box.close(ctx))
}

// ForEachLevel calls work for each level, with its index and a sandbox. Embedded
// servers run in parallel. On another server the levels take turns, as they would
// share advisory locks and the names of prepared transactions.
func (t *Target) ForEachLevel(ctx context.Context, levels []level.Level, work func(context.Context, int, *Sandbox) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(1)
	if t.remote == nil {
		group.SetLimit(2 * runtime.GOMAXPROCS(0))
	}
	for i, l := range levels {
		group.Go(func() error {
			return t.WithSandbox(ctx, l, func(box *Sandbox) error { return work(ctx, i, box) })
		})
	}
	return group.Wait()
}
