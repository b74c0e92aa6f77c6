package txn

import (
	"archive/zip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

// The sample has directories that a build of data format 3 left when it crashed at each
// step of a commit, which always took two rounds there. It is never written again.
func TestCommitsThatCrashedUnderFormat3(t *testing.T) {
	archive, err := zip.OpenReader("testdata/crashed-format-3.zip")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = archive.Close() }()
	const before, after = "0=10 1=10 2=10", "0=11 1=11 2=11"
	for name, want := range map[string]string{
		"undecided-1-prepared": before, "undecided-2-prepared": before,
		"decided-2-prepared": after, "decided-1-prepared": after, "decided-0-prepared": after,
	} {
		dir := t.TempDir()
		sample, err := fs.Sub(archive, name)
		if err := errors.Join(err, os.CopyFS(dir, sample)); err != nil {
			t.Fatal(err)
		}
		e := open(t, Config{Dir: dir})
		e.expect(want)
		log, err := e.CommitLog()
		e.must(err)
		e.equal(len(log), 0)
		e.close()
	}
}

// whileShardIsSlow runs f while a shard's log cannot finish a sync.
func whileShardIsSlow(d *disk, shard int, f func()) {
	release := make(chan struct{})
	defer close(release)
	d.during(f, func(op errorfs.Op) error {
		if isSync(op) && strings.Contains(op.Path, fmt.Sprint("shard-", shard)) {
			<-release
		}
		return nil
	})
}

func TestNothingRestsOnACommitThatLacksAVote(t *testing.T) {
	e, d := openDisk(t, Config{Shards: 3, separateSyncs: true})
	e.load(0, 10, 1, 10, 2, 10)
	e.Maintain()
	first, second := e.begin(ReadCommitted), e.begin(ReadCommitted)
	e.must(errors.Join(first.add(0, 1), first.add(2, 1)))
	e.clock.Reserve(int(time.Hour)) // so that the clock needs no sync of its own below
	var commits sync.WaitGroup
	whileShardIsSlow(d, 2, func() {
		added := second.blocks(func() error { return second.add(0, 1) })
		commits.Go(func() { e.must(first.Commit()) })
		e.must(errors.Join(added(), second.add(1, 1)))
		commits.Go(func() { e.must(second.Commit()) })
		e.until(func() bool { return goroutinesIn("clock.(*Clock).await", "clock.(*Clock).Publish") == 1 })
		e.Maintain()
		e.dir.Stores[0].Sync()
		e.dir.Stores[1].Sync()
		const before = "0=10 1=10 2=10"
		e.expect(before)
		e.equal(recovered(t, d.crashed(0, 0)), before)

		log, err := e.CommitLog()
		e.must(err)
		e.equal(len(log), 2)
		e.equal([]any{log[0].Kind, log[0].Shard, log[0].Detail}, "[decision 0 commit, once shard(s) 2 have prepared]")
		e.equal([]any{log[1].Kind, log[1].Shard, log[1].Detail}, "[prepare 2 1 write(s), coordinated by shard 0]")

		// A backup has neither the versions nor the records.
		image, err := e.Freeze()
		e.must(err)
		e.must(image.Versions(accounts.prefix(), func(v mvcc.Stored) error {
			e.equal(v.Change().Value(), number(10))
			return nil
		}))
		e.must(image.Records(func(r storage.Record) error {
			e.equal(r.Kind == storage.VoteRecord || r.Kind == storage.SettledRecord, false)
			return nil
		}))
		e.must(image.Close())
	})
	commits.Wait()
	e.equal(recovered(t, d.crashed(0, 0)), "0=12 1=11 2=11")
}

// goroutinesIn counts the goroutines that are in one of the named functions.
func goroutinesIn(functions ...string) (n int) {
	stacks := make([]byte, 1<<20)
	stacks = stacks[:runtime.Stack(stacks, true)]
	for _, name := range functions {
		n += strings.Count(string(stacks), name+"(")
	}
	return n
}
