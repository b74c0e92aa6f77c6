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

func (t *Target) probe(ctx context.Context) (err error) {
	t.remote, err = pgconn.ParseConfig(t.DSN)
	if err != nil {
		return err
	}
	if t.remote.ConnectTimeout == 0 {
		t.remote.ConnectTimeout = connectTimeout
	}
	return t.With(ctx, "", func(box *Sandbox) error {
		show := func(sql string) string {
			value, _ := box.control.Value(ctx, sql) // a server that lacks a feature answers with an error
			return value
		}
		serializable := show("SHOW txdb.serializable")
		product := "PostgreSQL " + strings.Fields(box.control.ParameterStatus("server_version") + " ?")[0]
		if version := strings.Fields(show("SELECT version()")); len(version) > 0 && version[0] != "PostgreSQL" {
			product = version[0]
		}
		t.IsTxdb = serializable != ""
		if t.IsTxdb {
			product, t.repeatableRead = "txdb", show("SHOW txdb.repeatable_read")
		}
		t.Name = fmt.Sprintf("%s at %s:%d", product, t.remote.Host, t.remote.Port)
		if t.Dialect == sqltext.MySQL && !t.IsTxdb {
			return fmt.Errorf("only txdb reads MySQL's syntax, and this server is %s", t.Name)
		}
		for _, l := range level.All {
			switch {
			case (l == level.CursorStability || l == level.RepeatableRead2PL) && !t.IsTxdb:
			case l == level.Serializable2PL && serializable != "locking":
			case l == level.Serializable && serializable == "locking":
			case box.offers(ctx, l):
				t.Levels = append(t.Levels, l)
			}
		}
		if t.Levels == nil {
			return errors.Join(ctx.Err(), fmt.Errorf("%s does not let a connection choose its isolation level", t.Name))
		}
		t.deadlockSettable = !t.IsTxdb && show("SELECT set_config('deadlock_timeout', '1s', true)") != ""
		return box.probeBlockers(ctx)
	})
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

// probeBlockers sets up a real wait, since some servers have a pg_blocking_pids
// that never reports one.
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
	for _, b.blockersOfPID = range []string{lockBlockers + " || " + snapshotBlockers, lockBlockers} {
		for len(done) == 0 {
			blockers, err := b.Blockers(ctx, []*Conn{waiter})
			if err != nil {
				break
			} else if slices.Contains(blockers[0], holder.PID) {
				return nil
			}
			time.Sleep(time.Millisecond)
		}
	}
	b.blockersOfPID = ""
	return nil
}
