// Package stress runs random transactions that append to lists and read them,
// by key and by predicate, and records their history. It is internal to txdb.
package stress

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/txdb/txdb/internal/isolab/history"
	"github.com/txdb/txdb/internal/isolab/target"
)

// Options describes the load. It ends at the first of its limits that is not zero.
type Options struct {
	Transactions int
	Duration     time.Duration
	Clients      int
	Keys         int // in use at a time
	Seed         uint64
	Progress     func(done int)
}

// Run returns the history, which after an error holds what had happened by then.
func Run(ctx context.Context, box *target.Sandbox, options Options) ([]history.Entry, error) {
	err := box.Control().Do(ctx, "CREATE TABLE lists (k int PRIMARY KEY, grp int NOT NULL, elements text NOT NULL)", "CREATE INDEX ON lists (grp)")
	if err != nil {
		return nil, err
	}
	conns, err := box.ConnectMany(ctx, options.Clients, box.QuickDeadlocks)
	if err != nil {
		return nil, err
	}
	r := &recorder{Options: options, workload: newWorkload(options.Seed, options.Keys), start: time.Now()}
	group, ctx := errgroup.WithContext(ctx)
	for process, conn := range conns {
		group.Go(func() error { return r.client(ctx, box, process, conn) })
	}
	err = group.Wait()
	return r.entries, err
}

type recorder struct {
	Options
	start time.Time

	mu             sync.Mutex
	workload       *workload
	entries        []history.Entry
	invoked, ended int
}

// client runs transactions until the load ends. When its server is interrupted, it moves on to the next host.
func (r *recorder) client(ctx context.Context, box *target.Sandbox, process int, conn *target.Conn) error {
	defer func() { conn.Close() }() // so that nobody waits for a client that has given up
	for host := process; ; {
		p, more := r.invoke(process)
		if !more {
			return nil
		}
		limited, cancel := context.WithTimeout(ctx, box.Timeout)
		ops, outcome, err := execute(limited, conn, p)
		cancel()
		r.complete(process, ops, outcome)
		if err == nil {
			continue
		} else if !conn.Interrupted(err) && !target.Retryable(err) {
			return err
		}
		if outcome == history.Unknown {
			process += r.Clients // to Elle, that process is still running its transaction
		}
		conn.Close()
		host++
		next, err := box.Reconnect(ctx, box.QuickDeadlocks, target.FromHost(host))
		if err != nil {
			return err
		}
		conn = next
	}
}

func (r *recorder) invoke(process int) (_ plan, more bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	elapsed := time.Since(r.start)
	if r.Transactions > 0 && r.invoked == r.Transactions || r.Duration > 0 && elapsed >= r.Duration {
		return plan{}, false
	}
	r.invoked++
	p := r.workload.plan()
	r.entries = append(r.entries, history.Entry{Process: process, Time: elapsed, Ops: p.ops()})
	return p, true
}

func (r *recorder) complete(process int, ops []history.Op, outcome history.Outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries = append(r.entries, history.Entry{Outcome: outcome, Process: process, Time: time.Since(r.start), Ops: ops})
	r.ended++
	r.Progress(r.ended)
}

// execute returns an error only if the connection cannot go on. Until COMMIT is sent, every failure is an abort.
func execute(ctx context.Context, conn *target.Conn, p plan) ([]history.Op, history.Outcome, error) {
	var ops []history.Op
	err := conn.Do(ctx, "BEGIN")
	for _, s := range p.statements {
		done := s.ops()
		if err == nil {
			err = s.run(ctx, conn, done)
		}
		ops = append(ops, done...)
	}
	if err == nil && !p.rollBack {
		err = conn.Do(ctx, "COMMIT")
		if err == nil {
			return ops, history.Committed, nil
		} else if !target.Retryable(err) && !target.NothingRan(err) {
			return ops, history.Unknown, err
		}
	}
	// A serializable upsert may also lose a race as a duplicate key.
	if err == nil || target.Retryable(err) || target.Code(err) == "23505" {
		err = conn.Do(ctx, "ROLLBACK")
	}
	return ops, history.Aborted, err
}

// run fills in what the statement's reads return.
func (s statement) run(ctx context.Context, conn *target.Conn, ops []history.Op) error {
	condition := fmt.Sprintf("k = %d", s.key)
	switch s.kind {
	case appendToKey:
		return conn.Do(ctx, fmt.Sprintf("INSERT INTO lists VALUES (%d, %d, '%d') ON CONFLICT (k) DO UPDATE SET elements = lists.elements || ' ' || excluded.elements",
			s.key, s.key/keysPerGroup, s.element))
	case readGroup:
		condition = fmt.Sprintf("grp = %d", s.key/keysPerGroup)
	}
	result, err := conn.Query(ctx, "SELECT k, elements FROM lists WHERE "+condition)
	for i := range ops {
		ops[i].Predicate = true
	}
	for _, row := range result.Rows {
		i := slices.IndexFunc(ops, func(op history.Op) bool { return op.Predicate && fmt.Sprint(op.Key) == target.Text(row[0]) })
		if i < 0 {
			return fmt.Errorf("the search for %s returned the row %s twice, or although it does not match", condition, row)
		}
		ops[i].Predicate = false
		for field := range strings.FieldsSeq(target.Text(row[1])) {
			element, err := strconv.ParseUint(field, 10, 32)
			if err != nil {
				return fmt.Errorf("the search for %s returned the row %s, which nobody wrote", condition, row)
			}
			ops[i].List = append(ops[i].List, history.Atom(element))
		}
	}
	return err
}
