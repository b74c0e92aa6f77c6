package readers_test

import (
	"encoding/binary"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn"
	"github.com/txdb/txdb/txn/readers"
)

// soleReplica is a shard that the SQL leader and its reader share. So it is always current.
type soleReplica struct {
	*storage.Store
	written atomic.Uint64

	mu      sync.Mutex
	watcher readers.Watcher
}

func (r *soleReplica) Submit(changes []byte) func() {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := r.NewBatch()
	b.Merge(changes)
	b.Write()
	if r.watcher != nil {
		r.watcher.Replicated(changes)
	}
	r.written.Add(1)
	return func() {}
}

func (r *soleReplica) Watch(w readers.Watcher) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.watcher = w
}

func (r *soleReplica) Look(lookups ...storage.Lookup) (all []storage.Pairs, _ error) {
	for _, l := range lookups {
		found, complete, err := r.Store.Look(l)
		if err != nil || !complete {
			return nil, errors.Join(err, readers.ErrTooLarge)
		}
		all = append(all, found)
	}
	return all, nil
}

func (r *soleReplica) Confirm(read func() error, _ ...storage.Lookup) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return read()
}

func (r *soleReplica) Freeze() storage.View { return r.Store.Freeze() }
func (r *soleReplica) Written() uint64      { return r.written.Load() }
func (r *soleReplica) IsLocal() bool        { return true }
func (r *soleReplica) Advance(uint64)       {}
func (r *soleReplica) Await() error         { return nil }

type pair struct {
	*testing.T
	leader, reader *txn.DB
	link           link.Link

	mu      sync.Mutex
	catalog []string // the values that the reader has been given
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until", what)
		}
	}
}

// newPair runs before on the SQL leader, and then starts the reader.
func newPair(t *testing.T, before func(*pair)) *pair {
	quiet := slog.New(slog.DiscardHandler)
	node, err := storage.OpenNode(storage.Options{Path: "/data", FS: vfs.NewMem(), CacheBytes: 1 << 20, Logger: quiet})
	must(t, err)
	t.Cleanup(func() { must(t, node.Close()) })
	store, err := node.Shard(0)
	must(t, err)
	replica := &soleReplica{Store: store}
	open := func(cfg txn.Config) *txn.DB {
		cfg.Replicas = node.WithBackends([]storage.Backend{replica}, make([]int, storage.Slots+storage.MaxShards), node.Space)
		cfg.Logger = quiet
		cfg.CacheBytes = 4 << 20
		cfg.SpillBytes = 64 << 10
		db, err := txn.Open(cfg)
		must(t, err)
		t.Cleanup(func() { must(t, db.Close()) })
		return db
	}
	p := &pair{T: t, leader: open(txn.Config{})}
	before(p)
	near, far := link.Pipe()
	p.link = near
	go p.leader.Readers().Serve(far)
	p.reader = open(txn.Config{Standby: true, Reader: &readers.Source{Link: near, Shards: []readers.Shard{replica}}, Watch: p.watch})
	must(t, p.reader.FollowCatalog(txn.Span{Place: txn.Pinned(0), Start: []byte{keyspace.Catalog}, End: []byte{keyspace.Catalog + 1}}))
	return p
}

func (p *pair) watch(changes []txn.Entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range changes {
		p.catalog = append(p.catalog, string(c.Value))
	}
}

const table = 7

func keyOf(id int) []byte {
	return binary.BigEndian.AppendUint32([]byte{2, 0, 0, 0, table}, uint32(id))
}

func (p *pair) begin(db *txn.DB, pid int32) *txn.Txn {
	c := db.NewClient(pid)
	p.Cleanup(c.Close)
	return c.Begin(txn.Options{})
}

// write gives some keys a value, in a transaction that it leaves open.
func (p *pair) write(value string, keys ...[]byte) *txn.Txn {
	t := p.begin(p.leader, 1)
	view, err := t.Statement()
	must(p.T, err)
	defer view.Close()
	for _, key := range keys {
		must(p.T, view.Replace(txn.Pinned(0), key, []byte(value)))
	}
	return t
}

func keysUpTo(count int) (keys [][]byte) {
	for id := range count {
		keys = append(keys, keyOf(id))
	}
	return keys
}

// scan returns the distinct values of the first rows, as an attempt finds them.
func (p *pair) scan(rows int, withSnapshot bool) (values []string, _ readers.Outcome) {
	c := p.reader.NewClient(2)
	defer c.Close()
	c.BeginAttempt(withSnapshot)
	t := c.Begin(txn.Options{})
	err := t.LockTable(table, txn.AccessShare, txn.Wait)
	if err != nil {
		return nil, c.EndAttempt(true)
	}
	view, err := t.Statement()
	if err == nil {
		err = view.Scan(txn.Span{Place: txn.Everywhere, Start: keyOf(0), End: keyOf(rows)}, func(e txn.Entry) error {
			values = append(values, string(e.Value))
			return nil
		})
	}
	return slices.Compact(values), c.EndAttempt(err != nil)
}

// expect repeats a scan until it stands, and requires one value in all rows.
func (p *pair) expect(rows int, withSnapshot bool, want string) {
	p.Helper()
	eventually(p.T, "an attempt stands", func() bool {
		values, outcome := p.scan(rows, withSnapshot)
		if outcome == readers.Succeeded && !slices.Equal(values, []string{want}) {
			p.Fatalf("the reader finds %q, want %q", values, want)
		}
		return outcome == readers.Succeeded
	})
}

func (p *pair) expectOutcome(rows int, want readers.Outcome) {
	p.Helper()
	if _, got := p.scan(rows, false); got != want {
		p.Fatalf("the outcome is %d, want %d", got, want)
	}
}

func TestCachesFollowCommitsAndSpills(t *testing.T) {
	const rows = 2000
	p := newPair(t, func(p *pair) { must(t, p.write("spilled before", keysUpTo(rows)...).Commit()) })
	p.expect(rows, true, "spilled before")
	p.expectOutcome(rows, readers.NeedsSnapshot)

	undone := p.write("undone", keysUpTo(rows)...)
	p.expect(rows, true, "spilled before")
	undone.Rollback()
	running := p.write("spilled", keysUpTo(rows)...)
	p.expect(rows, true, "spilled before")
	must(t, running.Commit())
	p.expect(rows, true, "spilled")

	must(t, p.write("small", keysUpTo(3)...).Commit())
	p.expect(3, false, "small")
	if values, _ := p.scan(rows, true); !slices.Equal(values, []string{"small", "spilled"}) {
		t.Errorf("the reader finds %q", values)
	}
}

func TestCatalogChangesComeOnce(t *testing.T) {
	change := func(p *pair, value string) { must(t, p.write(value, []byte{keyspace.Catalog, 1}).Commit()) }
	p := newPair(t, func(p *pair) { change(p, "first") })
	must(t, p.write("row", keyOf(0)).Commit())
	change(p, "second")
	p.expect(1, false, "row")
	if want := []string{"first", "second"}; !slices.Equal(p.catalog, want) {
		t.Errorf("the reader has %q, want %q", p.catalog, want)
	}
}

func TestExclusiveLockWaitsForAttempts(t *testing.T) {
	var early *txn.Txn
	p := newPair(t, func(p *pair) {
		must(t, p.write("row", keyOf(0)).Commit())
		early = p.begin(p.leader, 3)
		must(t, early.LockTable(table, txn.AccessExclusive, txn.Wait))
	})
	p.expectOutcome(1, readers.Conflicted)
	early.Rollback()
	p.expect(1, false, "row")

	for _, end := range []string{"the attempt ends", "the link breaks"} {
		c := p.reader.NewClient(2)
		eventually(t, "the reader has the lock", func() bool {
			c.BeginAttempt(true)
			read := c.Begin(txn.Options{})
			defer read.Rollback()
			if read.LockTable(table, txn.AccessShare, txn.Wait) == nil {
				return true
			}
			c.EndAttempt(true)
			return false
		})
		writer, locked := p.begin(p.leader, 3), make(chan error)
		go func() { locked <- writer.LockTable(table, txn.AccessExclusive, txn.Wait) }()
		eventually(t, "the writer waits for the reader", func() bool { return slices.Equal(p.leader.BlockedBy(3), []int32{2}) })
		if end == "the link breaks" {
			p.link.Close()
			must(t, <-locked)
			if c.EndAttempt(false) == readers.Succeeded {
				t.Error("an attempt stands after the SQL leader has stopped waiting for it")
			}
		} else {
			c.EndAttempt(false)
			must(t, <-locked)
		}
		writer.Rollback()
		c.Close()
	}
}

func TestAskEndsOnlyWithAnAnswerAnInterruptOrTheLink(t *testing.T) {
	p := newPair(t, func(*pair) {})
	asked, answers := make(chan struct{}, 3), make(chan string)
	defer close(answers)
	p.reader.Subscription().Handle(readers.Sessions, func([]byte) []byte {
		asked <- struct{}{}
		return []byte(<-answers)
	})
	asker := p.leader.NewClient(1)
	defer asker.Close()
	replies := make(chan string, 3)
	askWhile := func(end func()) {
		var ending sync.WaitGroup
		defer ending.Wait()
		ending.Go(func() {
			<-asked
			end()
		})
		asker.AskReaders(readers.Sessions, nil, func(reply []byte) { replies <- string(reply) })
	}

	askWhile(func() { answers <- "first" })
	if len(replies) != 1 || <-replies != "first" {
		t.Fatal("it returned without the answer")
	}
	askWhile(func() { asker.Interrupt(errors.New("canceled")) })
	asker.ClearInterrupt()
	answers <- "late"
	if reply := <-replies; reply != "late" {
		t.Fatalf("after an interrupt it passed on %q", reply)
	}
	askWhile(p.link.Close)
}
