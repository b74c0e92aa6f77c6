package target

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/sqltext"
)

const (
	lockBlockers     = "pg_blocking_pids(pid)"
	snapshotBlockers = "pg_safe_snapshot_blocking_pids(pid)"

	connectTimeout = 10 * time.Second
	// probeWait is how long a server has to report a wait that the probe set up.
	probeWait = 2 * time.Second
)

// probe finds out what another server is, which levels it has, and whether it can say who is blocked.
func (t *Target) probe(ctx context.Context) (err error) {
	t.remote, err = pgconn.ParseConfig(t.DSN)
	if err != nil {
		return err
	}
	if t.remote.ConnectTimeout == 0 {
		t.remote.ConnectTimeout = connectTimeout
	}
	return t.WithSandbox(ctx, "", func(box *Sandbox) error {
		serializable := box.valueOrEmpty(ctx, "SHOW txdb.serializable")
		t.IsTxdb = serializable != ""
		if t.IsTxdb {
			t.repeatableRead = box.valueOrEmpty(ctx, "SHOW txdb.repeatable_read")
		}
		t.Name = fmt.Sprintf("%s at %s:%d", box.productName(ctx), t.remote.Host, t.remote.Port)
		if t.Dialect == sqltext.MySQL && !t.IsTxdb {
			return fmt.Errorf("only txdb reads MySQL's syntax, and this server is %s", t.Name)
		}
		for _, l := range level.All {
			if t.mayOffer(l, serializable) && box.offers(ctx, l) {
				t.Levels = append(t.Levels, l)
			}
		}
		if t.Levels == nil {
			return errors.Join(ctx.Err(), fmt.Errorf("%s does not let a connection choose its isolation level", t.Name))
		}
		t.deadlockSettable = !t.IsTxdb && box.valueOrEmpty(ctx, "SELECT set_config('deadlock_timeout', '1s', true)") != ""
		return box.probeBlockers(ctx)
	})
}

// valueOrEmpty returns a query's value, or "" if it fails, as it does on a server that lacks the feature.
func (b *Sandbox) valueOrEmpty(ctx context.Context, sql string) string {
	value, _ := b.control.Value(ctx, sql)
	return value
}

func (b *Sandbox) productName(ctx context.Context) string {
	if b.IsTxdb {
		return "txdb"
	}
	if version := strings.Fields(b.valueOrEmpty(ctx, "SELECT version()")); len(version) > 0 && version[0] != "PostgreSQL" {
		return version[0]
	}
	if version := strings.Fields(b.control.ParameterStatus("server_version")); len(version) > 0 {
		return "PostgreSQL " + version[0]
	}
	return "PostgreSQL ?"
}

// mayOffer rules out the levels that share their SQL name with another, and need a setting that the server does not have.
// serializable is the server's txdb.serializable.
func (t *Target) mayOffer(l level.Level, serializable string) bool {
	switch l {
	case level.CursorStability, level.RepeatableRead2PL:
		return t.IsTxdb
	case level.Serializable2PL:
		return serializable == "locking"
	case level.Serializable:
		return serializable != "locking"
	}
	return true
}

// offers reports whether a connection that asks for a level gets it.
func (b *Sandbox) offers(ctx context.Context, l level.Level) bool {
	conn, err := b.Connect(ctx, l)
	if err != nil {
		return false
	}
	defer conn.Close()
	actual, _ := conn.Value(ctx, "SHOW transaction_isolation")
	return strings.EqualFold(actual, l.SQL())
}

// probeBlockers sets blockersOfPID to the first expression that works on the server. It
// sets up a real wait, since some servers have a pg_blocking_pids that never reports one.
func (b *Sandbox) probeBlockers(ctx context.Context) error {
	holder, err := b.Connect(ctx, "")
	if err != nil {
		return err
	}
	defer holder.Close()
	waiter, err := b.Connect(ctx, "")
	if err != nil {
		return err
	}
	defer waiter.Close()
	const write = "BEGIN; UPDATE probe SET v = v + 1 WHERE k = 1"
	if err := holder.Do(ctx, "CREATE TABLE probe (k int PRIMARY KEY, v int)", "INSERT INTO probe VALUES (1, 0)", write); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, probeWait)
	done := make(chan bool, 1)
	go func() {
		_ = waiter.Do(ctx, write) // only its wait matters
		done <- true
	}()
	defer func() {
		_ = holder.Do(ctx, "ROLLBACK") // failing that, the deadline ends the wait
		<-done
		cancel()
	}()
	for _, expression := range []string{lockBlockers + " || " + snapshotBlockers, lockBlockers} {
		b.blockersOfPID = expression
		for len(done) == 0 {
			blockers, err := b.Blockers(ctx, []int{waiter.PID})
			if err != nil {
				break
			}
			if slices.Contains(blockers[0], holder.PID) {
				return nil
			}
			time.Sleep(time.Millisecond)
		}
	}
	b.blockersOfPID = ""
	return nil
}
