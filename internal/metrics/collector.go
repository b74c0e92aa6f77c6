package metrics

import (
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/txdb/txdb/internal/stat"
	"github.com/txdb/txdb/sql/session"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn"
)

// Source reads an engine's counters at each scrape. A cluster's node has an engine only
// while it is the SQL leader.
type Source struct {
	// Node, in a cluster, returns the node's own figures. It must be set before Serve.
	Node func() Node

	mu       sync.Mutex
	db       *txn.DB // nil while there is no engine
	sessions *session.Manager
	stopped  bool // the node may have been closed
}

// stop waits for a scrape that is reading the node, and keeps later ones from it.
func (c *Source) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = true
}

// Attach replaces the engine. Nil arguments detach it, after which it may be closed.
func (c *Source) Attach(db *txn.DB, sessions *session.Manager) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.db = db
	c.sessions = sessions
}

func (c *Source) diskFull() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.db != nil && c.db.DiskFull()
}

// Describe declares no metrics, which tells Prometheus not to check them. They come and go with the engine.
func (c *Source) Describe(chan<- *prometheus.Desc) {}

// Collect reads the node, if there is one, and the engine, if there is one.
func (c *Source) Collect(ch chan<- prometheus.Metric) {
	out := scrape(ch)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.Node != nil && !c.stopped {
		out.node(c.Node())
	}
	if c.db == nil {
		return
	}
	out.sessions(c.sessions.Stats())
	out.locks(c.db)
	out.transactions(c.db)
	out.slots(c.db)
	out.flag("storage_full", "1 while writes are refused for lack of disk space.", nil, c.db.DiskFull())
	out.counter("delegated_scans_total", "Pieces of scans that ran on another node.", nil, c.db.Delegated().Load())
	if c.Node == nil { // a node reports its replicas instead
		for shard, store := range c.db.StoreStats() {
			out.store(shard, store)
		}
	}
}

// scrape receives the metrics of one request.
type scrape chan<- prometheus.Metric

func describe(name, help string, labels prometheus.Labels) *prometheus.Desc {
	return prometheus.NewDesc("txdb_"+name, help, nil, labels)
}

func (s scrape) counter(name, help string, labels prometheus.Labels, n uint64) {
	s <- prometheus.MustNewConstMetric(describe(name, help, labels), prometheus.CounterValue, float64(n))
}

func (s scrape) gauge(name, help string, labels prometheus.Labels, x float64) {
	s <- prometheus.MustNewConstMetric(describe(name, help, labels), prometheus.GaugeValue, x)
}

func (s scrape) flag(name, help string, labels prometheus.Labels, holds bool) {
	x := 0.0
	if holds {
		x = 1
	}
	s.gauge(name, help, labels, x)
}

func (s scrape) timer(name, help string, labels prometheus.Labels, t *stat.Timer) {
	count, seconds := t.Read()
	s <- prometheus.MustNewConstSummary(describe(name, help, labels), count, seconds, nil)
}

func (s scrape) sessions(stats session.Stats) {
	s.gauge("connections", "Open connections.", nil, float64(stats.Connections))
	s.counter("commits_total", "Transactions committed or prepared, those that only read included.", nil, stats.Commits)
	s.counter("rollbacks_total", "Transactions rolled back, for any reason.", nil, stats.Rollbacks)
	s.counter("slow_queries_total", "Statements that took log_min_duration_statement or longer.", nil, stats.SlowQueries)
	for cause, n := range stats.Aborts {
		s.counter("aborts_total", "Errors that undid a transaction or a savepoint.", prometheus.Labels{"cause": cause}, n)
	}
}

func (s scrape) locks(db *txn.DB) {
	s.timer("lock_wait_seconds", "Waits for locks that have ended.", nil, db.LockWaits())
	waiting := map[int32]bool{}
	for _, w := range db.Waits() {
		waiting[w.Lock.PID] = true
	}
	s.gauge("lock_waiters", "Connections that wait for a lock.", nil, float64(len(waiting)))
}

func (s scrape) slots(db *txn.DB) {
	feed, err := db.Feed()
	if err != nil {
		return
	}
	for _, slot := range feed.Slots() {
		labels := prometheus.Labels{"slot": slot.Name}
		s.gauge("replication_slot_retained_bytes", "Changes that its consumer has not confirmed.", labels, float64(slot.RetainedBytes))
		s.flag("replication_slot_active", "1 while a session is using the slot.", labels, slot.ActivePID != 0)
		s.flag("replication_slot_lost", "1 if the slot has been invalidated.", labels, slot.Lost)
	}
}

func (s scrape) transactions(db *txn.DB) {
	phases := db.CommitPhases()
	timers := map[string]*stat.Timer{"prepare": &phases.Prepare, "decide": &phases.Decide, "apply": &phases.Apply, "abort": &phases.Abort}
	for name, timer := range timers {
		s.timer("twopc_phase_seconds", "Phases of commits over several shards.", prometheus.Labels{"phase": name}, timer)
	}
	var snapshot, prepared time.Duration
	for _, t := range db.Transactions() {
		if t.Snapshot != 0 {
			snapshot = max(snapshot, time.Since(txn.TimeOf(t.Snapshot)))
		}
	}
	all := db.Prepared()
	for _, p := range all {
		prepared = max(prepared, time.Since(p.At))
	}
	s.gauge("oldest_snapshot_age_seconds", "Age of the newest commit in the oldest snapshot in use, or 0.", nil, snapshot.Seconds())
	s.gauge("prepared_transactions", "Prepared transactions.", nil, float64(len(all)))
	s.gauge("oldest_prepared_age_seconds", "Age of the oldest prepared transaction, or 0.", nil, prepared.Seconds())
}

func (s scrape) store(number int, store storage.Stats) {
	shard := prometheus.Labels{"shard": strconv.Itoa(number)}
	s.gauge("storage_bytes", "Disk space in use.", shard, float64(store.DiskBytes))
	s.gauge("storage_compaction_debt_bytes", "Data that compactions have yet to rewrite.", shard, float64(store.CompactionDebt))
	s.counter("storage_log_bytes_total", "Bytes written to the log.", shard, store.LogBytes)
	s.counter("storage_corruptions_total", "Reads that met a damaged file.", shard, store.Corruptions)
}
