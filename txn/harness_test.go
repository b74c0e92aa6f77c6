package txn

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/goleak"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage/keyspace"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// table is a store of integer keys and values, spread over all shards.
type table uint32

const accounts, other table = 1, 2

func (tb table) prefix() []byte {
	return binary.BigEndian.AppendUint32([]byte{keyspace.Relations}, uint32(tb))
}
func (tb table) key(k int) []byte {
	return binary.BigEndian.AppendUint64(tb.prefix(), uint64(k))
}
func (tb table) span(from, to int) Span {
	return Span{Place: Everywhere, Start: tb.key(from), End: tb.key(to)}
}
func (tb table) all() Span { return tb.span(0, 1<<40) }

// placeOf puts key k on shard k modulo the number of shards.
func placeOf(k int) Place { return Place(k % 1024) }
func number(n int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }
func keyOf(e Entry) int   { return int(binary.BigEndian.Uint64(e.Key[5:])) }
func valueOf(e Entry) int { return int(binary.BigEndian.Uint64(e.Value)) }

const absent = -1

func testConfig(cfg Config) Config {
	if cfg.FS == nil && cfg.Dir == "" {
		cfg.FS = vfs.NewMem()
	}
	if cfg.CacheBytes == 0 {
		cfg.CacheBytes = 24 << 20
	}
	cfg.Reservable = numbers{}
	cfg.Logger = slog.New(slog.DiscardHandler)
	if cfg.Fatal == nil {
		cfg.Fatal = func(err error) { panic(err) }
	}
	cfg.DescribeKey = func(key []byte) (string, string) {
		if len(key) < 13 {
			return "accounts", ""
		}
		return "accounts", fmt.Sprintf("(id)=(%d)", keyOf(Entry{Ref: Ref{Key: key}}))
	}
	return cfg
}

// env is an open database in a test.
type env struct {
	testing.TB
	*DB
	cfg   Config
	pids  atomic.Int32
	conns []*conn
}

func open(t testing.TB, cfg Config) *env {
	t.Helper()
	e := &env{TB: t, cfg: testConfig(cfg)}
	e.reopen()
	t.Cleanup(e.close)
	return e
}

func (e *env) reopen() {
	e.Helper()
	db, err := Open(e.cfg)
	e.must(err)
	e.DB = db
}

func (e *env) close() {
	if e.DB == nil {
		return
	}
	for _, c := range e.conns {
		c.client.Close()
	}
	e.must(e.Close())
	e.DB, e.conns = nil, nil
}

// crash loses all that was not synced, and starts again.
func (e *env) crash() {
	e.Helper()
	survivor := e.cfg.FS.(*vfs.MemFS).CrashClone(vfs.CrashCloneCfg{})
	e.close()
	e.cfg.FS = survivor
	e.reopen()
}

func onShards(t *testing.T, cfg Config, test func(*env)) {
	for _, cfg.Shards = range []int{1, 3} {
		t.Run(fmt.Sprintf("%d shards", cfg.Shards), func(t *testing.T) { test(open(t, cfg)) })
	}
}

func (e *env) must(err error) {
	e.Helper()
	if err != nil {
		e.Fatalf("%v (%s)", err, pgerr.From(err).Detail)
	}
}

func (e *env) fails(err error, code pgerr.Code, parts ...string) {
	e.Helper()
	if !pgerr.Is(err, code) {
		e.Fatalf("got error %v, want %s", err, code)
	}
	for _, part := range parts {
		if text := err.Error() + "\n" + pgerr.From(err).Detail; !strings.Contains(text, part) {
			e.Fatalf("error %q lacks %q", text, part)
		}
	}
}

func (e *env) equal(got, want any) {
	e.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		e.Fatalf("got %v, want %v", got, want)
	}
}

// load commits the pairs key, value, key, value...
func (e *env) load(pairs ...int) {
	e.Helper()
	c := e.begin(ReadCommitted)
	for pair := range slices.Chunk(pairs, 2) {
		e.must(c.insert(pair[0], pair[1]))
	}
	e.must(c.Commit())
}

// expect checks the committed contents of accounts.
func (e *env) expect(want string) {
	e.Helper()
	c := e.begin(Snapshot)
	defer c.Rollback()
	e.equal(c.list(), want)
}

// conn does to accounts what an executor would.
type conn struct {
	*Txn
	env    *env
	client *Client
	pid    int32
}

func (e *env) connect() *conn {
	c := &conn{env: e, pid: e.pids.Add(1)}
	c.client = e.NewClient(c.pid)
	e.conns = append(e.conns, c)
	return c
}

func (e *env) begin(level Level) *conn { return e.connect().begin(Options{Level: level}) }

func (c *conn) begin(opts Options) *conn {
	c.Txn = c.client.Begin(opts)
	return c
}

func (c *conn) run(quiet bool, f func(*View) error) error {
	v, err := c.newView(quiet)
	if err != nil {
		return err
	}
	defer v.Close()
	return f(v)
}

func lockForRead(v *View, e Entry) (Entry, bool, error) {
	if !v.LocksReads() {
		return e, true, v.RecordRow(e.Key)
	}
	newer, outcome, err := v.LockRow(e.Ref, ForShare, Wait)
	if outcome == Changed {
		e = newer
	}
	return e, err == nil && outcome != Deleted, err
}

func (c *conn) read(k int) (value int, err error) {
	value = absent
	err = c.run(false, func(v *View) error {
		e, ok, err := v.Get(placeOf(k), accounts.key(k), false)
		if ok {
			e, ok, err = lockForRead(v, e)
			if ok {
				value = valueOf(e)
			}
		}
		return err
	})
	return value, err
}

func (c *conn) get(k int) int {
	c.env.Helper()
	value, err := c.read(k)
	c.env.must(err)
	return value
}

func (c *conn) scan(span Span, visit func(k, value int)) error {
	return c.run(false, func(v *View) error {
		var reads RowReads
		err := v.Scan(span, func(e Entry) (err error) {
			ok := true
			if v.RecordsRows() {
				reads.Add(e.Key)
			} else {
				e, ok, err = lockForRead(v, e)
			}
			if ok {
				visit(keyOf(e), valueOf(e))
			}
			return err
		})
		return cmp.Or(reads.Flush(v), err)
	})
}

func (c *conn) list() string {
	c.env.Helper()
	var pairs []string
	c.env.must(c.scan(accounts.all(), func(k, value int) { pairs = append(pairs, fmt.Sprintf("%d=%d", k, value)) }))
	return strings.Join(pairs, " ")
}

func insert(v *View, k, value int) error {
	duplicate, err := v.Insert(placeOf(k), accounts.key(k), number(value))
	if duplicate {
		return pgerr.New(pgerr.UniqueViolation, "duplicate key %d", k)
	}
	return err
}

func (c *conn) insert(k, value int) error {
	return c.run(true, func(v *View) error { return insert(v, k, value) })
}

func modify(v *View, e Entry, mode RowMode, write func(*View, Entry) error) error {
	newer, outcome, err := v.LockRowToWrite(e.Ref, mode)
	if err != nil || outcome > Changed {
		return err
	} else if outcome == Changed {
		e = newer
	}
	return write(v, e)
}

func (c *conn) modify(k int, mode RowMode, write func(*View, Entry) error) error {
	return c.run(true, func(v *View) error {
		e, ok, err := v.Get(placeOf(k), accounts.key(k), true)
		if !ok {
			return err
		}
		return modify(v, e, mode, write)
	})
}

func adding(delta int) func(*View, Entry) error {
	return func(v *View, e Entry) error { return v.Update(e.Ref, number(valueOf(e)+delta), false) }
}

func (c *conn) add(k, delta int) error { return c.modify(k, ForNoKeyUpdate, adding(delta)) }

func (c *conn) addToAll(delta int) error {
	return c.run(true, func(v *View) error {
		span := accounts.all()
		span.ForWrite = true
		return v.Scan(span, func(e Entry) error { return modify(v, e, ForNoKeyUpdate, adding(delta)) })
	})
}

func (c *conn) set(k, value int) error {
	return c.modify(k, ForNoKeyUpdate, func(v *View, e Entry) error { return v.Update(e.Ref, number(value), false) })
}

func (c *conn) delete(k int) error {
	return c.modify(k, ForUpdate, func(v *View, e Entry) error { return v.Delete(e.Ref) })
}

func (c *conn) move(from, to int) error {
	return c.modify(from, ForUpdate, func(v *View, e Entry) error {
		if err := v.Move(e.Ref, placeOf(to), accounts.key(to)); err != nil {
			return err
		}
		return insert(v, to, valueOf(e))
	})
}

func (c *conn) lock(k int, mode RowMode, wait WaitPolicy) (outcome Outcome, err error) {
	err = c.run(false, func(v *View) error {
		e, ok, err := v.Get(placeOf(k), accounts.key(k), true)
		outcome = Deleted
		if ok {
			_, outcome, err = v.LockRow(e.Ref, mode, wait)
		}
		return err
	})
	return outcome, err
}

func (c *conn) mustLock(k int, mode RowMode) error {
	_, err := c.lock(k, mode, Wait)
	return err
}

// start runs f in the background until it ends or c is blocked.
func (c *conn) start(f func() error) (result func() error, blocked bool) {
	done := make(chan error, 1)
	go func() { done <- f() }()
	c.env.until(func() bool {
		blocked = len(c.env.BlockedBy(c.pid)) > 0
		return blocked || len(done) > 0
	})
	return func() error { return <-done }, blocked
}

// blocks starts f, which must come to wait, and returns how to get its result.
func (c *conn) blocks(f func() error) func() error {
	c.env.Helper()
	result, blocked := c.start(f)
	if !blocked {
		c.env.Fatalf("did not wait, and returned %v", result())
	}
	return result
}

func (e *env) until(condition func() bool) {
	e.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); runtime.Gosched() {
		if time.Now().After(deadline) {
			e.Fatal("a condition never came true")
		}
	}
}

func (e *env) countVersions(tb table) (n int) {
	e.must(e.Versions(tb.prefix(), func(VersionInfo) error { n++; return nil }))
	return n
}
