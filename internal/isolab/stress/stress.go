// Package stress runs random transactions that append to lists, or reserve from stocks, and read them
// by key and by predicate, and records their history. It is internal to txdb.
package stress

import (
	"context"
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
	Reservations bool // in place of appends
	Progress     func(done int)
}

// Run runs the load in a sandbox and returns its history. After an error the history holds what had happened by then.
func Run(ctx context.Context, box *target.Sandbox, options Options) ([]history.Entry, error) {
	table := []string{"CREATE TABLE lists (k int PRIMARY KEY, grp int NOT NULL, elements text NOT NULL)", "CREATE INDEX ON lists (grp)"}
	if options.Reservations {
		table = stocksTable(box.IsTxdb)
	}
	err := box.Control().Do(ctx, table...)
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

// recorder hands out transactions to the clients, and records their starts and ends.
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
		}
		if !conn.Interrupted(err) && !target.Retryable(err) {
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

// invoke plans the next transaction and records its start. It reports false once the load is over.
func (r *recorder) invoke(process int) (_ plan, more bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	elapsed := time.Since(r.start)
	if r.Transactions > 0 && r.invoked == r.Transactions || r.Duration > 0 && elapsed >= r.Duration {
		return plan{}, false
	}
	r.invoked++
	p := r.workload.plan()
	p.reserves = r.Reservations
	r.record(history.Entry{Process: process, Time: elapsed, Ops: p.ops()})
	return p, true
}

// record needs r.mu held.
func (r *recorder) record(e history.Entry) {
	if r.Reservations {
		e.Capacity = capacity
	}
	r.entries = append(r.entries, e)
}

func (r *recorder) complete(process int, ops []history.Op, outcome history.Outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.record(history.Entry{Outcome: outcome, Process: process, Time: time.Since(r.start), Ops: ops})
	r.ended++
	r.Progress(r.ended)
}
