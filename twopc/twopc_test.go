package twopc

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

const shards = 3

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start recovers three stores, and counts the log entries that it found there.
func start(t *testing.T, fs vfs.FS) (c *Coordinator, entries int) {
	dir, err := storage.Open(storage.Options{Path: "/", FS: fs, Shards: shards, CacheBytes: 8 << 20, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	t.Cleanup(func() { must(t, dir.Close()) })
	log, err := (&Coordinator{stores: dir.Stores}).Log()
	must(t, err)
	c, err = Recover(dir.Stores)
	must(t, err)
	left, err := c.Log()
	must(t, err)
	if len(left) > 0 {
		t.Errorf("recovery left %v", left)
	}
	return c, len(log)
}

func crash(fs *vfs.MemFS) *vfs.MemFS { return fs.CrashClone(vfs.CrashCloneCfg{}) }

// writing returns a commit that writes a key on every shard.
func writing(key string) *Commit {
	commit := &Commit{Txn: 1}
	for shard := range shards {
		change := (&mvcc.Content{Live: true}).Append(nil)
		commit.Parts = append(commit.Parts, Part{shard, []*mvcc.Write{{Key: []byte(key), Change: change}}})
	}
	return commit
}

// copies counts the shards on which a key's newest version is from the given commit.
func copies(t *testing.T, c *Coordinator, key string, commit mvcc.Timestamp) (n int) {
	for _, store := range c.stores {
		v, err := mvcc.NewVersions(store, &mvcc.Spills{}, 0).Get([]byte(key), &mvcc.Reader{At: mvcc.Latest})
		must(t, err)
		if v.Commit == commit {
			n++
		}
	}
	return n
}

func TestRecoveryAfterEachStepOfTwoRounds(t *testing.T) {
	fs := vfs.NewCrashableMem()
	c, _ := start(t, fs)
	commit := writing("key")
	commit.HasRecords = true
	for _, step := range []struct {
		name            string
		run             func()
		entries, copies int
	}{
		{"prepare", func() { c.Prepare(commit) }, 2, 0},
		{"abort", func() { c.Abort(commit); c.syncAll() }, 0, 0},
		{"decide", func() { c.Prepare(commit); c.Decide(commit, 7) }, 3, 3},
		{"one participant syncs", c.stores[1].Sync, 2, 3},
		{"forget", func() { c.Forget(7); c.stores[0].Sync() }, 0, 3},
	} {
		step.run()
		recovered, entries := start(t, crash(fs))
		if n := copies(t, recovered, "key", 7); entries != step.entries || n != step.copies {
			t.Errorf("after %q: %d log entries and %d shards committed, want %d and %d", step.name, entries, n, step.entries, step.copies)
		}
	}
}

// voteOn writes a commit in one round, of which only the given shards get their batch.
func voteOn(c *Coordinator, reached ShardSet, commit *Commit, ts mvcc.Timestamp) {
	for _, part := range commit.Parts {
		b := c.stores[part.Shard].NewBatch()
		mvcc.Stage(b, part.Writes, ts)
		commit.unsynced = append(commit.unsynced, b)
	}
	c.addVotes(commit, ts)
	for shard, b := range commit.unsynced {
		if reached.Has(shard) {
			b.Sync()
		}
	}
}

const everyShard ShardSet = 1<<shards - 1

func TestOneRoundCommitsOnlyWithEveryVote(t *testing.T) {
	for reached := range everyShard + 1 {
		fs := vfs.NewCrashableMem()
		c, _ := start(t, fs)
		voteOn(c, everyShard, writing("key"), 5)
		voteOn(c, reached, writing("key"), 7)
		voteOn(c, everyShard, writing("later"), 9)
		c.Forget(5)
		want := mvcc.Timestamp(5)
		if reached == everyShard {
			want = 7
		}
		// The second recovery finds a settled time that is after the commit at 7.
		for recovery := range 2 {
			fs = crash(fs)
			c, _ = start(t, fs)
			if n, later := copies(t, c, "key", want), copies(t, c, "later", 9); n != shards || later != shards {
				t.Errorf("with votes %03b, recovery %d left the commit at %d on %d shards, and a later one on %d", reached, recovery,
					want, n, later)
			}
		}
	}
}

func TestShardsForgetTheirVotesInAnyOrder(t *testing.T) {
	for synced := range everyShard + 1 {
		fs := vfs.NewCrashableMem()
		c, _ := start(t, fs)
		commit := writing("key")
		c.Decide(commit, 7)
		c.AwaitDurable(commit)
		c.Forget(6)
		c.syncAll()
		c.Forget(7)
		wantEntries := shards
		for shard, store := range c.stores {
			if synced.Has(shard) {
				store.Sync()
				wantEntries--
			}
		}
		recovered, entries := start(t, crash(fs))
		if n := copies(t, recovered, "key", 7); entries != wantEntries || n != shards {
			t.Errorf("after shards %03b forgot: %d log entries and %d shards committed", synced, entries, n)
		}
	}
}

func TestDamagedRecordsAreRefused(t *testing.T) {
	vote := appendVote(nil, 1, everyShard, writing("key").Parts[0].Writes)
	for _, r := range []storage.Record{
		{Kind: storage.VoteRecord, Name: "short", Value: vote},
		{Kind: storage.VoteRecord, Name: recordName(7), Value: vote[:voteHeaderLen-1]},
		{Kind: storage.VoteRecord, Name: recordName(7), Value: vote[:len(vote)-1]},
		{Kind: storage.VoteRecord, Name: recordName(7), Value: appendVote(nil, 1, 0b110, nil)},
		{Kind: storage.PrepareRecord, Name: recordName(1), Value: []byte{}},
		{Kind: storage.PrepareRecord, Name: recordName(1), Value: []byte{0, 1}},
		{Kind: storage.DecisionRecord, Name: recordName(1), Value: []byte{1}},
	} {
		if _, err := decodeEntry(0, r); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("%v gave %v", r, err)
		}
	}
}
